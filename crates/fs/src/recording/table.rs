//! The paths that a watched command has touched and that are not filed yet. Replaying its log gives the same table.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::log::Line;
use super::original::{Original, Touched, look_at};
use crate::journal::layout::Journal;
use crate::journal::record::StoredPath;
use crate::sys::{FileId, Meta, Timestamp};

pub(super) struct Row {
    pub original: Option<Original>,
    pub stage: Stage,
}

#[derive(Clone, Copy)]
pub(super) enum Stage {
    /// The command last touched it at this time, when this was there.
    Active { at: Instant, meta: Option<Meta> },
    /// The command is done with it, and left this.
    Settled(Option<Meta>),
}

#[derive(Default)]
pub(super) struct Table {
    pub rows: BTreeMap<PathBuf, Row>,
    /// Where each file that has not been saved was at first. It may have been moved or linked since.
    intact: HashMap<FileId, Vec<PathBuf>>,
}

/// Whether nobody has changed an entry in between. Its `ctime` would also move with its other names.
fn is_same(first: Option<Meta>, second: Option<Meta>) -> bool {
    match (first, second) {
        (Some(first), Some(second)) => first.has_contents_of(&second) && first.mode == second.mode,
        (first, second) => first.is_none() && second.is_none(),
    }
}

impl Row {
    /// Whether someone else has changed the path since the command was done with it.
    pub fn is_overtaken(&self, now: Option<Meta>) -> bool {
        matches!(self.stage, Stage::Settled(left) if !is_same(left, now))
    }
}

impl Table {
    pub fn apply(&mut self, line: Line, journal: &Journal) {
        match line {
            Line::Start(_) => {}
            Line::First { path, original } => {
                let meta = original.as_ref().map(|original| original.meta);
                if let Some(original) = original.as_ref().filter(|original| original.is_intact_file()) {
                    self.intact.entry(original.meta.id).or_default().push(path.to_path_buf());
                }
                self.rows
                    .insert(path.to_path_buf(), Row { original, stage: Stage::Active { at: Instant::now(), meta } });
            }
            Line::Saved { path, contents } => {
                if let Some(Row { original: Some(original), .. }) = self.rows.get_mut(&*path) {
                    original.contents = contents;
                    self.intact.remove(&original.meta.id);
                }
            }
            Line::Settled { path, meta } => self.set_stage(&path, Stage::Settled(meta)),
            Line::Unsettled { path } => self.set_stage(&path, Stage::Active { at: Instant::now(), meta: None }),
            Line::Filing { number, paths } if journal.change(number).exists() => self.remove(&paths),
            Line::Filing { .. } => {}
            Line::Filed { paths } => self.remove(&paths),
        }
    }

    pub fn set_stage(&mut self, path: &Path, stage: Stage) {
        if let Some(row) = self.rows.get_mut(path) {
            row.stage = stage;
        }
    }

    fn remove(&mut self, paths: &[StoredPath]) {
        for path in paths {
            if let Some(Row { original: Some(original), .. }) = self.rows.remove(&**path)
                && let Some(names) = self.intact.get_mut(&original.meta.id)
            {
                names.retain(|name| *name != **path);
            }
        }
    }

    /// The paths whose first contents are those of this file, and are not saved yet.
    pub fn unsaved_names_of(&self, file: &Meta) -> Vec<PathBuf> {
        let mut names = self.intact.get(&file.id).cloned().unwrap_or_default();
        names.retain(|name| {
            let original = self.rows.get(name).and_then(|row| row.original.as_ref());
            original.is_some_and(|original| original.meta.has_contents_of(file))
        });
        names
    }

    /// Whether it has `path`, or something below it.
    pub fn has_any_at(&self, path: &Path) -> bool {
        let mut from_there = self.rows.range::<Path, _>((Bound::Included(path), Bound::Unbounded));
        from_there.next().is_some_and(|(first, _)| first.starts_with(path))
    }

    /// The row at `path` with what the command left there. `end` is when the command ended, if that was a while ago.
    pub fn touched(&self, path: &Path, end: Option<Timestamp>) -> std::io::Result<Option<Touched>> {
        let Some(row) = self.rows.get(path) else { return Ok(None) };
        let now = look_at(path)?;

        let mut touched = Touched {
            path: path.to_owned(),
            before: row.original.clone(),
            after: now,
            is_overtaken: false,
            is_unseen: false,
        };
        match row.stage {
            Stage::Settled(left) if row.is_overtaken(now) => {
                touched.after = left;
                touched.is_overtaken = true;
            }
            Stage::Settled(_) => {}
            Stage::Active { .. } => touched.is_overtaken = now.zip(end).is_some_and(|(now, end)| now.changed > end),
        }
        Ok(Some(touched))
    }
}
