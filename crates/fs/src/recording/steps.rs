//! From what was at some paths and what is there now, to the steps that lead from the one to the other.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::moves::{self, Move};
use super::original::{Loss, MAX_COPIED_FILE_BYTES, Original, Saved, Touched, copy_file};
use super::report::Findings;
use crate::Scope;
use crate::git::{self, GitPart};
use crate::journal::chunks::{ChunkStore, ChunkWriter, Packed, sha256_of};
use crate::journal::fingerprint;
use crate::journal::record::{Removed, RewriteStep, Step};
use crate::journal::versions::MAX_SHOWN_BYTES;
use crate::sys::{self, FileId, Kind, Meta};
use toolrack_types::Cancel;

/// A change keeps this much of its new contents, which serve only its diff.
const MAX_KEPT_NEW_BYTES: u64 = 64 << 20;
/// This much of what was moved is read, so that an undo can tell whether it has been edited since.
const MAX_FINGERPRINTED_BYTES: u64 = 64 << 20;
/// In place of a hash, for contents that could not be read in time. It matches none.
const UNKNOWN: &str = "";

/// A step, with what the journal keeps for it.
pub(super) struct Found {
    pub step: Step,
    pub old_contents: Option<Packed>,
    pub new_contents: Option<Packed>,
    /// A file that is itself the backup.
    pub old_file: Option<PathBuf>,
}

impl From<Step> for Found {
    fn from(step: Step) -> Self {
        Self { step, old_contents: None, new_contents: None, old_file: None }
    }
}

/// The steps by kind. In this order of kinds, each finds what it needs.
#[derive(Default)]
struct Phases {
    rewrites: Vec<Found>,
    removed_files: Vec<Found>,
    made_folders: Vec<Found>,
    moves: Vec<Found>,
    /// Each folder before those in it. The steps are taken in the other order.
    removed_folders: Vec<Found>,
    added: Vec<Found>,
    modes: Vec<Found>,
}

pub(super) struct Comparison<'a> {
    pub scope: &'a Scope,
    pub store: &'a ChunkStore,
    pub writer: &'a mut ChunkWriter,
    pub findings: &'a mut Findings,
}

struct Builder<'a> {
    with: Comparison<'a>,
    phases: Phases,
    kept_new_bytes: u64,
    fingerprinted_bytes: u64,
}

/// Empty if nothing that counts has changed.
pub(super) fn compare(mut touched: Vec<Touched>, with: Comparison) -> io::Result<Vec<Found>> {
    touched.retain(|one| one.before.is_some() || one.after.is_some());
    touched.sort_by(|a, b| a.path.cmp(&b.path));
    let found = moves::find(&touched);
    let mut builder = Builder { with, phases: Phases::default(), kept_new_bytes: 0, fingerprinted_bytes: 0 };

    let mut explained = found.carried;
    for Move { from, to } in found.moves {
        builder.add_move(&touched, from, to);
        explained.extend([from, to]);
    }
    builder.rescue_moved_contents(&mut touched, &mut explained)?;

    for (index, one) in touched.iter().enumerate() {
        if !explained.contains(&index) {
            builder.add(one)?;
        }
    }

    let Phases { rewrites, removed_files, made_folders, moves, mut removed_folders, added, modes } = builder.phases;
    removed_folders.reverse();
    Ok([rewrites, removed_files, made_folders, moves, removed_folders, added, modes].into_iter().flatten().collect())
}

impl Builder<'_> {
    fn add_move(&mut self, touched: &[Touched], from: usize, to: usize) {
        let source = &touched[from];
        let target = &touched[to];
        let (Some(before), Some(after)) = (&source.before, &target.after) else { return };
        if let Some(replaced) = &target.before {
            self.add_removal(&target.path, replaced);
        }

        self.fingerprinted_bytes += after.size;

        // A folder gets none, since builds and caches inside it would soon make every undo a conflict.
        let mut moved_fingerprint = None;
        if target.is_overtaken {
            moved_fingerprint = Some(UNKNOWN.into());
        } else if self.fingerprinted_bytes <= MAX_FINGERPRINTED_BYTES && after.kind != Kind::Directory {
            moved_fingerprint = fingerprint(&target.path, &Cancel::default()).unwrap_or(None);
        }
        let (from, to) = (source.path.clone().into(), target.path.clone().into());
        let holds = sys::children(&target.path).unwrap_or_default().pop().map(|(name, _)| PathBuf::from(name).into());
        self.phases.moves.push(Step::Move { from, to, fingerprint: moved_fingerprint, holds }.into());
        self.add_mode(&target.path, &before.meta, after);
    }

    /// Saves the files that were moved in a way that no single step describes, such as two that swapped places.
    fn rescue_moved_contents(&mut self, touched: &mut [Touched], explained: &mut HashSet<usize>) -> io::Result<()> {
        let mut present: HashMap<FileId, (usize, Meta)> = HashMap::new();
        for (index, one) in touched.iter().enumerate() {
            if let Some(after) = one.after.filter(|_| !one.is_overtaken) {
                present.insert(after.id, (index, after));
            }
        }

        for index in 0..touched.len() {
            let Some(before) = &touched[index].before else { continue };
            let is_in_place = touched[index].after.is_some_and(|after| after.has_contents_of(&before.meta));
            if !before.is_intact_file() || is_in_place || explained.contains(&index) {
                continue;
            }
            let Some(&(holder, meta)) = present.get(&before.meta.id) else { continue };
            if !meta.has_contents_of(&before.meta) {
                continue;
            }

            let contents = copy_file(&touched[holder].path, &meta, self.with.writer, &mut 0)?;
            if matches!(contents, Saved::Lost(_)) {
                // An undo that took it from there and could not put it back would lose it.
                explained.insert(holder);
            }
            if let Some(before) = &mut touched[index].before {
                before.contents = contents;
            }
        }
        Ok(())
    }

    fn add(&mut self, one: &Touched) -> io::Result<()> {
        let path = &one.path;
        let is_in_store = git::part_of(path, self.with.scope.roots()) == Some(GitPart::Store);
        match (&one.before, &one.after) {
            // An empty folder in its place would pass for the whole.
            (Some(_), None) if one.is_unseen => self.with.findings.note_ignored(path, self.with.scope),
            _ if one.is_unseen => {}
            (Some(before), None) => {
                self.add_removal(path, before);
            }
            _ if is_in_store => {}
            (None, None) => {}
            (None, Some(after)) => self.add_creation(one, after)?,
            (Some(before), Some(after)) if is_same_but_for_mode(one, before, after) => {
                self.add_mode(path, &before.meta, after)
            }
            (Some(before), Some(after)) => {
                if let Saved::Packed(old) = &before.contents
                    && can_be_rewritten_back(&before.meta, after)
                {
                    self.add_rewrite(one, &before.meta, old, after)?;
                } else if self.add_removal(path, before) {
                    self.add_creation(one, after)?;
                }
            }
        }
        Ok(())
    }

    fn add_mode(&mut self, path: &Path, before: &Meta, after: &Meta) {
        if before.mode != after.mode && after.kind != Kind::Symlink {
            self.phases.modes.push(Step::SetMode { path: path.into(), before: before.mode, after: after.mode }.into());
        }
    }

    /// False if what was there could not be saved.
    fn add_removal(&mut self, path: &Path, before: &Original) -> bool {
        let removal = |was| Found::from(Step::Remove { path: path.into(), was });
        let Meta { mode, owner, modified, .. } = before.meta;
        let found = match &before.contents {
            _ if before.meta.kind == Kind::Directory => {
                self.phases.removed_folders.push(removal(Some(Removed::Folder { mode })));
                return true;
            }
            Saved::Target(target) => removal(Some(Removed::Link { target: target.clone() })),
            Saved::Linked(file) => Found { old_file: Some(file.to_path_buf()), ..removal(None) },
            Saved::Packed(packed) => {
                Found { old_contents: Some(packed.clone()), ..removal(Some(Removed::File { mode, owner, modified })) }
            }
            Saved::Lost(loss) => return self.add_loss(path, *loss),
            Saved::Nowhere | Saved::Blob { .. } => return self.add_loss(path, Loss::Unreadable),
        };
        self.phases.removed_files.push(found);
        true
    }

    fn add_loss(&mut self, path: &Path, loss: Loss) -> bool {
        self.with.findings.note_uncovered(format!("{} ({})", self.with.scope.show(path), loss.reason()));
        false
    }

    fn add_creation(&mut self, one: &Touched, after: &Meta) -> io::Result<()> {
        let path = &one.path;
        if after.kind == Kind::Directory {
            self.phases.made_folders.push(Step::MakeDir { path: path.clone().into() }.into());
            return Ok(());
        }

        let new = self.read_new(one, after)?;
        let fingerprint =
            if new.sha256.is_some() { None } else { fingerprint(path, &Cancel::default()).unwrap_or(None) };
        let step = Step::Add { path: path.clone().into(), from: path.clone().into(), fingerprint, sha256: new.sha256 };
        self.phases.added.push(Found { new_contents: new.kept, ..step.into() });
        Ok(())
    }

    fn add_rewrite(&mut self, one: &Touched, before: &Meta, old: &Packed, after: &Meta) -> io::Result<()> {
        let path = &one.path;
        let is_index = git::part_of(path, self.with.scope.roots()) == Some(GitPart::Index);
        if is_index && !one.is_overtaken && self.stages_the_same(old, path) {
            return Ok(());
        }
        let new = self.read_new(one, after)?;
        if new.sha256.as_ref() == Some(&old.sha256) {
            self.add_mode(path, before, after);
            return Ok(());
        }

        let step = Step::Rewrite(RewriteStep {
            path: path.clone().into(),
            after_sha256: new.sha256.unwrap_or(UNKNOWN.into()),
            mode_before: before.mode,
            mode_after: after.mode,
            in_place: false,
        });
        self.phases.rewrites.push(Found { old_contents: Some(old.clone()), new_contents: new.kept, ..step.into() });
        Ok(())
    }

    fn stages_the_same(&self, old: &Packed, index: &Path) -> bool {
        let mut before = Vec::new();
        let mut after = Vec::new();
        self.with.store.open(old).read_to_end(&mut before).is_ok()
            && sys::open_read(index).and_then(|mut file| file.read_to_end(&mut after)).is_ok()
            && git::stage_the_same(&before, &after)
    }

    fn read_new(&mut self, one: &Touched, after: &Meta) -> io::Result<NewContents> {
        if one.is_overtaken {
            return Ok(NewContents { sha256: Some(UNKNOWN.into()), kept: None });
        }
        let is_readable = after.kind == Kind::File && after.size <= MAX_COPIED_FILE_BYTES;
        let Some(Ok(file)) = is_readable.then(|| sys::open_read(&one.path)) else { return Ok(NewContents::default()) };

        // An undo needs the index, to tell a later `git status` from a later `git add`.
        let is_index = git::part_of(&one.path, self.with.scope.roots()) == Some(GitPart::Index);
        if !is_index && (after.size > MAX_SHOWN_BYTES || self.kept_new_bytes + after.size > MAX_KEPT_NEW_BYTES) {
            return Ok(NewContents { sha256: sha256_of(file).ok(), kept: None });
        }
        // Even an empty file takes a block or so.
        self.kept_new_bytes += after.size.max(32 << 10);
        let kept = self.with.writer.put(file)?;
        Ok(NewContents { sha256: Some(kept.sha256.clone()), kept: Some(kept) })
    }
}

#[derive(Default)]
struct NewContents {
    /// There is none for a link, or a file that is too large or cannot be read.
    sha256: Option<String>,
    kept: Option<Packed>,
}

fn is_same_but_for_mode(one: &Touched, before: &Original, after: &Meta) -> bool {
    match &before.contents {
        _ if before.meta.kind != after.kind => false,
        _ if after.kind == Kind::Directory => true,
        Saved::Target(old) if !one.is_overtaken => sys::read_link(&one.path).is_ok_and(|new| new == **old),
        // A file's time may be too coarse to show a write, so what has been saved is compared.
        Saved::Packed(_) if !one.is_overtaken => false,
        _ => before.meta.has_contents_of(after),
    }
}

/// A rewrite reaches all the names that the file has now, which must be those that it had.
fn can_be_rewritten_back(before: &Meta, after: &Meta) -> bool {
    after.kind == Kind::File && after.size <= MAX_COPIED_FILE_BYTES && (after.links == 1 || after.id == before.id)
}
