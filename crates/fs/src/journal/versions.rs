//! The contents of a change's files before and after it, for a diff.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::Past;
use super::backups::{Backups, new_name, old_name};
use super::record::{Removed, Step, backup_path};
use crate::text::Document;
use crate::{Access, Files, git, sys};
use toolrack_types::{Result, sha256};

/// The new contents of a larger file are not kept, and no larger version is read.
pub(crate) const MAX_SHOWN_BYTES: u64 = 16 << 20;

/// What was at a path at one time.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Version {
    /// Nothing.
    Absent,
    /// A file with these contents.
    File(Vec<u8>),
    /// A symbolic link to this path.
    Link(PathBuf),
    /// Something that cannot be shown, and why.
    Withheld(&'static str),
}

impl Version {
    /// Decoded and with LF ends, if it is a text file.
    pub fn text(&self) -> Option<String> {
        let Self::File(bytes) = self else { return None };
        Some(Document::parse(bytes, None).ok()?.text().into())
    }
}

/// One file of a change.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Versions {
    /// The real path.
    pub path: PathBuf,
    /// What the change found.
    pub before: Version,
    /// What it left.
    pub after: Version,
    /// The permission bits before and after, if it changed them.
    pub modes: Option<(u32, u32)>,
}

const DENIED: Version = Version::Withheld("it is a denied path");
const NOT_KEPT: Version = Version::Withheld("its contents are not kept");

/// The indexes of the first and the last step at one path.
#[derive(Default)]
struct StepsAt {
    contents: Option<(usize, usize)>,
    modes: Option<(u32, u32)>,
}

impl Past {
    /// Each `wanted` file whose contents or mode it changed, by path. Each is read only when it is asked for.
    pub fn versions(&self, files: &Files, wanted: impl Fn(&Path) -> bool) -> Result<impl Iterator<Item = Versions>> {
        let backups = Backups::of(&self.journal, &self.record).map_err(self.journal.error())?;
        let mut by_path = self.steps_by_path(files);
        by_path.retain(|path, _| wanted(path));

        Ok(by_path.into_iter().map(move |(path, steps)| {
            let (before, after) = match steps.contents {
                None => (Version::Absent, Version::Absent),
                Some(_) if files.hides(path) || files.admit_path(path, false, Access::Read).is_err() => {
                    (DENIED, DENIED)
                }
                Some((first, last)) => (self.before(first, &backups), self.after(last, &backups)),
            };
            Versions { path: path.to_owned(), before, after, modes: steps.modes }
        }))
    }

    fn steps_by_path(&self, files: &Files) -> BTreeMap<&Path, StepsAt> {
        let mut by_path: BTreeMap<&Path, StepsAt> = BTreeMap::new();
        for (index, step) in self.record.steps.iter().enumerate() {
            // A git folder holds mostly binary files, and its settings may hold a token.
            if git::part_of(step.path(), files.scope.roots()).is_some() {
                continue;
            }
            let modes = match step {
                Step::MakeDir { .. } | Step::Move { .. } => continue,
                Step::Remove { was: Some(Removed::Folder { .. }), .. } => continue,
                Step::SetMode { before, after, .. } => Some((*before, *after)),
                Step::Rewrite(step) => Some((step.mode_before, step.mode_after)),
                Step::Add { .. } | Step::Remove { .. } => None,
            };

            let at = by_path.entry(step.path()).or_default();
            at.modes = modes.filter(|(before, after)| before != after).or(at.modes);
            if !matches!(step, Step::SetMode { .. }) {
                let first = at.contents.map_or(index, |(first, _)| first);
                at.contents = Some((first, index));
            }
        }
        by_path.retain(|_, at| at.contents.is_some() || at.modes.is_some());
        by_path
    }

    fn before(&self, index: usize, backups: &Backups) -> Version {
        match &self.record.steps[index] {
            Step::Add { .. } => return Version::Absent,
            Step::Remove { was: Some(Removed::Link { target }), .. } => return Version::Link(target.to_path_buf()),
            _ => {}
        }
        if let Ok(target) = backup_path(&self.record.folder, index).read_link() {
            return Version::Link(target);
        }
        match backups.get(&old_name(index)) {
            Some(backup) if backup.size() > MAX_SHOWN_BYTES => Version::Withheld("it is over 16 MiB"),
            Some(backup) => backup.read().map_or(NOT_KEPT, Version::File),
            None => NOT_KEPT,
        }
    }

    fn after(&self, index: usize, backups: &Backups) -> Version {
        let step = &self.record.steps[index];
        let hash = match step {
            Step::Rewrite(step) => &step.after_sha256,
            Step::Add { sha256: Some(hash), .. } => hash,
            Step::Add { path, .. } => return sys::read_link(path).map_or(NOT_KEPT, Version::Link),
            _ => return Version::Absent,
        };

        let kept = backups.get(&new_name(index)).filter(|backup| backup.size() <= MAX_SHOWN_BYTES);
        if let Some(Ok(bytes)) = kept.map(|backup| backup.read())
            && sha256(&bytes) == *hash
        {
            return Version::File(bytes);
        }

        // If the journal lacks them, the file itself may still have them.
        let mut bytes = Vec::new();
        let read = sys::open_read(step.path()).and_then(|file| file.take(MAX_SHOWN_BYTES).read_to_end(&mut bytes));
        if read.is_ok() && sha256(&bytes) == *hash { Version::File(bytes) } else { NOT_KEPT }
    }
}
