//! The finished changes of a workspace.

use std::path::Path;
use std::time::UNIX_EPOCH;

use super::author::is_in_live_family;
use super::record::{Record, Step, undone_mark, undone_paths};
use super::{Journal, change_id};
use crate::{Files, Place, recording, sys};
use toolrack_types::{Result, bail};

/// A finished change.
#[derive(Debug)]
pub struct Past {
    pub(super) journal: Journal,
    pub(super) number: u64,
    pub(super) record: Record,
}

impl Past {
    /// `None` if the journal has no such change.
    pub(crate) fn load(journal: &Journal, number: u64) -> Result<Option<Self>> {
        let folder = journal.change(number);
        let mut record = Record::load(&folder).map_err(journal.error())?;
        if record.is_none() && folder.exists() {
            record = Some(Record::lost(&folder, number));
        }
        Ok(record.map(|record| Self { journal: journal.clone(), number, record }))
    }

    /// Its id.
    pub fn id(&self) -> String {
        change_id(self.number)
    }

    /// Whether its record has been lost, so that it cannot be undone.
    pub fn is_damaged(&self) -> bool {
        self.record.steps.is_empty() && self.record.header.undoes.is_empty()
    }

    /// Whether it has been taken back.
    pub fn is_undone(&self) -> bool {
        undone_mark(&self.record.folder).exists()
    }

    /// Whether some of its paths have been taken back, and others have not.
    pub fn is_partly_undone(&self) -> bool {
        !self.is_undone() && !undone_paths(&self.record.folder).is_empty()
    }

    /// Whether it is an undo. One that takes back an undo is none.
    pub fn is_undo(&self) -> bool {
        self.record.header.is_undo
    }

    /// The ids of the changes that it takes back.
    pub fn undoes(&self) -> Vec<String> {
        self.record.header.undoes.iter().map(|undone| change_id(undone.number)).collect()
    }

    /// The ids of the changes that it makes again, after an undo took them back.
    pub fn redoes(&self) -> Vec<String> {
        let mut ids = Vec::new();
        for undone in &self.record.header.undoes {
            if let Ok(Some(undo)) = Self::load(&self.journal, undone.number) {
                ids.extend(undo.undoes());
            }
        }
        ids
    }

    /// When it was made, in seconds since 1970.
    pub fn unix_time(&self) -> Option<u64> {
        if let Some(time) = self.record.header.time {
            return Some(time);
        }
        let modified = self.record.folder.join("record").metadata().ok()?.modified().ok()?;
        Some(modified.duration_since(UNIX_EPOCH).ok()?.as_secs())
    }

    /// The tool that made it, if that was recorded.
    pub fn tool(&self) -> Option<&str> {
        Some(&self.record.header.author.as_ref()?.tool)
    }

    /// The name of whoever it was made for, if that was recorded.
    pub fn caller(&self) -> Option<&str> {
        Some(&self.record.header.author.as_ref()?.caller)
    }

    /// The id of the session that made it, if that was recorded.
    pub fn session(&self) -> Option<&str> {
        Some(&self.record.header.author.as_ref()?.session)
    }

    /// The command that made it, without secrets.
    pub fn command(&self) -> Option<&str> {
        self.record.header.author.as_ref()?.command.as_deref()
    }

    /// The same, unless `files` are those of another caller on a shared server.
    pub fn command_for(&self, files: &Files) -> Option<&str> {
        let looker = files.scope().roots().folders.caller.as_deref();
        if looker.is_some() && looker != self.caller() { None } else { self.command() }
    }

    /// What that command changed besides, which cannot be undone.
    pub fn uncovered(&self) -> &[String] {
        &self.record.header.uncovered
    }

    /// Whether it may be a person's work. A scan found it while a job ran for long.
    pub fn is_uncertain(&self) -> bool {
        self.record.header.is_uncertain
    }

    /// Whether the session of `files` made it, or a sub-agent of that session which has ended.
    pub fn is_own(&self, files: &Files) -> bool {
        match (&files.grant.author, self.session()) {
            (Some(author), Some(session)) => author.session.owns(session, &files.scope.roots().folders),
            _ => false,
        }
    }

    /// Whether the session that made it still lives.
    pub fn has_live_session(&self, files: &Files) -> bool {
        self.session().is_some_and(|session| is_in_live_family(session, &files.scope.roots().folders))
    }

    /// Whether it was made in the workspace of `files`.
    pub fn is_in_workspace(&self, files: &Files) -> bool {
        *self.record.header.workspace == *files.scope.roots().base()
    }

    /// What it touched, less the folders that it made on the way to something else.
    pub fn places(&self, files: &Files) -> Vec<Place> {
        places_of(&innermost(self.record.steps.iter().flat_map(Step::paths).collect()), files)
    }

    /// Whether it touched nothing but the `file_cache_dir` of another caller.
    fn is_another_callers(&self, folders: &crate::Folders) -> bool {
        let mut paths = self.record.steps.iter().flat_map(Step::paths).peekable();
        paths.peek().is_some() && paths.all(|path| folders.is_another_callers(path))
    }
}

/// Those `paths` that hold none of the others, sorted.
pub(super) fn innermost(mut paths: Vec<&Path>) -> Vec<&Path> {
    // In this order, what a folder holds comes right before it.
    paths.sort_unstable_by(|a, b| b.cmp(a));
    paths.dedup_by(|later, earlier| earlier.starts_with(later));
    paths.reverse();
    paths
}

pub(super) fn places_of(paths: &[&Path], files: &Files) -> Vec<Place> {
    paths.iter().map(|path| files.scope.place(path.to_path_buf(), sys::kind(path).unwrap_or(None))).collect()
}

impl Files {
    /// The change with this id, of whichever workspace.
    pub fn past_change(&self, id: &str) -> Result<Past> {
        let own = Journal::of(self.scope.roots());
        if let Ok(number) = id.trim().trim_start_matches('c').parse() {
            let is_visible = |past: &Past| !past.is_another_callers(&self.scope.roots().folders);
            if let Some(past) = Past::load(&own, number)?.filter(is_visible) {
                return Ok(past);
            }
            for journal in own.with_siblings() {
                if let Some(past) = Past::load(&journal, number)?.filter(is_visible) {
                    return Ok(past);
                }
            }
        }
        bail!(NotFound, "there is no change \"{id:.40}\"; changes lists the ids")
    }

    /// The workspace's changes, the latest first, less those that were undos.
    pub fn past_changes(&self) -> impl Iterator<Item = Result<Past>> + use<> {
        let folders = self.scope.roots().folders.clone();
        let is_hidden = move |past: &Past| past.is_another_callers(&folders);
        changes_in(Journal::of(self.scope.roots())).filter(move |past| !past.as_ref().is_ok_and(&is_hidden))
    }

    /// The workspace's undos that have not been undone themselves, the latest first, among its last `count` records.
    pub fn past_undos(&self, count: usize) -> Result<Vec<Past>> {
        let journal = Journal::of(self.scope.roots());
        let mut undos = Vec::new();
        for number in journal.numbers().into_iter().take(count) {
            undos.extend(Past::load(&journal, number)?.filter(|past| past.record.header.is_undo && !past.is_undone()));
        }
        Ok(undos)
    }

    /// Adds to the history what running commands have changed so far, and what killed ones had.
    pub fn update_history(&self) {
        recording::catch_up(&self.scope);
    }
}

/// The latest first, less those that were undos.
pub(super) fn changes_in(journal: Journal) -> impl Iterator<Item = Result<Past>> {
    journal.numbers().into_iter().filter_map(move |number| match Past::load(&journal, number) {
        Ok(Some(past)) if !past.record.header.is_undo => Some(Ok(past)),
        Ok(_) => None,
        Err(error) => Some(Err(error)),
    })
}
