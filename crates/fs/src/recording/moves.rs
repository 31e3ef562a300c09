//! Telling which of a command's removals and creations are really moves. A move needs no copy of the contents.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

use super::original::{Original, Saved, Touched};
use crate::below;
use crate::journal::chunks::sha256_of;
use crate::sys::{self, FileId, Kind};

/// An entry that has gone from one of the touched paths to another. Both are given by their indexes.
#[derive(Clone, Copy)]
pub(super) struct Move {
    pub from: usize,
    pub to: usize,
}

pub(super) struct Moves {
    pub moves: Vec<Move>,
    /// The indexes of the paths that moved with their folder, and so need no step.
    pub carried: HashSet<usize>,
}

/// `touched` is sorted by path.
pub(super) fn find(touched: &[Touched]) -> Moves {
    let targets = pair_up(touched);
    let mut found = Moves { moves: Vec::new(), carried: HashSet::new() };

    for (from, source) in touched.iter().enumerate() {
        let Some(&to) = targets.get(&from) else { continue };
        if found.carried.contains(&from) {
            continue;
        }
        if source.before.as_ref().is_some_and(|before| before.meta.kind == Kind::Directory) {
            // Otherwise its files move one by one, from a folder that is removed to one that is made.
            if !source.is_unseen && !has_moved_whole(touched, &targets, Move { from, to }) {
                continue;
            }
            found.carried.extend(inside(touched, from).chain(inside(touched, to)));
        }
        found.moves.push(Move { from, to });
    }
    found
}

/// For each path that is now empty, the one that has its entry.
fn pair_up(touched: &[Touched]) -> HashMap<usize, usize> {
    let mut gone: HashMap<FileId, Vec<usize>> = HashMap::new();
    for (index, one) in touched.iter().enumerate().rev() {
        if let (Some(before), None) = (&one.before, one.after) {
            gone.entry(before.meta.id).or_default().push(index);
        }
    }

    let mut targets = HashMap::new();
    for (to, target) in touched.iter().enumerate() {
        if let Some(after) = target.after
            && let Some(sources) = gone.get_mut(&after.id)
            && let Some(from) = sources.pop_if(|from| is_move(&touched[*from], target))
        {
            targets.insert(from, to);
        }
    }
    targets
}

fn is_move(source: &Touched, target: &Touched) -> bool {
    let (Some(before), Some(after)) = (&source.before, target.after) else { return false };
    if source.is_unseen {
        // A new folder may have been given the number of one that was removed.
        let is_same_folder = match sys::birth(&target.path) {
            Some(birth) => birth <= before.meta.changed,
            None => after.modified == before.meta.modified,
        };
        return is_same_folder && target.before.is_none() && after.kind == Kind::Directory;
    }
    if target.is_unseen {
        return false;
    }
    let can_be_put_back = match &target.before {
        None => true,
        Some(replaced) if replaced.meta.id == after.id || after.kind == Kind::Directory => false,
        Some(replaced) => matches!(replaced.contents, Saved::Packed(_) | Saved::Linked(_) | Saved::Target(_)),
    };
    can_be_put_back && before.meta.has_contents_of(&after) && still_holds(before, target)
}

/// A new entry may get the number of one that was removed, and `tar` or `cp -p` may give it the same time too.
fn still_holds(before: &Original, target: &Touched) -> bool {
    match &before.contents {
        Saved::Target(old) => sys::read_link(&target.path).is_ok_and(|new| new == **old),
        Saved::Packed(old) => sys::open_read(&target.path).and_then(sha256_of).is_ok_and(|new| new == old.sha256),
        Saved::Lost(_) | Saved::Blob { .. } => {
            sys::birth(&target.path).is_none_or(|birth| birth <= before.meta.changed)
        }
        // It has had a name all along, and so has kept its number.
        Saved::Nowhere | Saved::Linked(_) => true,
    }
}

/// The indexes of the paths below the one at `index`.
fn inside(touched: &[Touched], index: usize) -> Range<usize> {
    let folder = &touched[index].path;
    let count = touched[index + 1..].partition_point(|one| one.path.starts_with(folder));
    index + 1..index + 1 + count
}

/// Whether nothing but the move has happened in either folder.
fn has_moved_whole(touched: &[Touched], targets: &HashMap<usize, usize>, folder: Move) -> bool {
    let old_folder: &Path = &touched[folder.from].path;
    let new_folder: &Path = &touched[folder.to].path;
    let mut sources = inside(touched, folder.from);
    sources.len() == inside(touched, folder.to).len()
        && sources.all(|from| {
            let Some(target) = targets.get(&from).map(|&to| &touched[to]) else { return false };
            let source = &touched[from];
            let has_same_mode =
                source.before.as_ref().map(|before| before.meta.mode) == target.after.map(|after| after.mode);
            target.before.is_none() && has_same_mode && target.path == new_folder.join(below(old_folder, &source.path))
        })
}
