//! Turning what a command does to the roots into a change in the journal.
//!
//! A [`Recording`] lasts as long as the command's processes. It learns what they change in one of two ways:
//!
//! - `watched`: the sandbox holds each system call that would change a file, and calls [`Recording::before`], which saves
//!   what is about to be lost. That costs nothing for the files that a command leaves alone, and never takes another
//!   program's work for the command's.
//! - `scanned`: where there is no such sandbox, the roots are compared with a `baseline` before and after the command.
//!
//! Either way gives each path with what was there at first (`original`). `steps` compares that with what is there now,
//! and `filing` puts the result in the journal. `coverage` says which paths count. A `log` on disk lets the next start
//! finish the recording of a toolrack that was killed.

mod baseline;
mod coverage;
mod filing;
mod ignore_rules;
mod log;
mod losses;
mod moves;
mod original;
mod report;
mod risk;
mod scan;
mod scanned;
mod steps;
mod table;
mod watched;

use std::collections::HashSet;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, Weak};

pub use losses::{Removal, first_irreplaceable};
pub use report::ChangeReport;

use crate::journal::author::Author;
use crate::journal::layout::Journal;
use crate::journal::record::{Header, Maker};
use crate::{Scope, journal};
use log::Log;
use report::Findings;
use scanned::Scanned;
use toolrack_types::{Error, Result, error, lock, warn};
use watched::Watched;

/// A system call that is about to change files. It may yet fail.
#[derive(Debug, Clone, Copy)]
pub enum Change<'a> {
    /// The file is opened for writing or cut short. It may not exist yet.
    Write(&'a Path),
    /// The entry is removed.
    Remove(&'a Path),
    /// The folder is made.
    MakeFolder(&'a Path),
    /// A link or a pipe is made there, or the entry gets another mode or a second name. No contents are lost.
    Adjust(&'a Path),
    /// The first entry takes the place of the second, or the two swap places.
    Rename(&'a Path, &'a Path),
}

/// How a recording learns what a command changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// The sandbox calls [`Recording::before`].
    Watch,
    /// The roots are scanned.
    Scan,
}

/// What the recordings of one engine share.
#[derive(Default)]
pub(crate) struct Registry {
    running: Mutex<Vec<Weak<Recording>>>,
    rule_cache: ignore_rules::Cache,
    baseline: Mutex<baseline::Baseline>,
}

impl Registry {
    /// The files that a repository tracks now.
    pub(crate) fn tracked(&self, git_folder: &Path) -> Arc<crate::git::Tracked> {
        self.rule_cache.tracked(git_folder)
    }

    fn running(&self) -> Vec<Arc<Recording>> {
        lock(&self.running).iter().filter_map(Weak::upgrade).collect()
    }
}

/// Whose changes are recorded, and where.
struct Subject {
    scope: Arc<Scope>,
    journal: Journal,
    author: Option<Arc<Author>>,
    maker: Maker,
}

impl Subject {
    /// For each of its changes, which then gets a number and a time of its own.
    fn header(&self) -> io::Result<Header> {
        let roots = self.scope.roots();
        let author = self.author.as_ref().map(|author| author.sign(&roots.folders)).transpose()?;
        let mut header = Header::new(0, roots.base(), author);
        header.maker = self.maker;
        Ok(header)
    }
}

/// What one command changes.
pub struct Recording {
    subject: Subject,
    method: Method,
    state: Mutex<State>,
}

struct State {
    /// `None` once the command has ended.
    tracker: Option<Tracker>,
    findings: Findings,
}

enum Tracker {
    Watched(Box<Watched>),
    Scanned(Box<Scanned>),
}

impl std::fmt::Debug for Recording {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Recording")
    }
}

impl Recording {
    /// Call it before the command starts. `is_exempt` says that the gate has let the command out of the sandbox.
    pub fn start(
        scope: &Arc<Scope>,
        author: Option<Arc<Author>>,
        method: Method,
        is_exempt: bool,
    ) -> Result<Arc<Self>> {
        let maker = if is_exempt { Maker::ExemptCommand } else { Maker::Command };
        let subject = Subject { scope: scope.clone(), journal: Journal::of(scope.roots()), author, maker };
        let tracker = match method {
            Method::Watch => Tracker::Watched(Box::new(Watched::new(scope.clone()))),
            Method::Scan => {
                // What watched jobs have changed is theirs.
                checkpoint_watched(scope);
                let scanned = Scanned::start(&subject).map_err(|cause| {
                    let reason = Error::io(subject.journal.folder.display(), &cause).message;
                    error!(Unavailable, "the command did not start, because the undo journal cannot be used: {reason}")
                })?;
                Tracker::Scanned(Box::new(scanned))
            }
        };

        let state = Mutex::new(State { tracker: Some(tracker), findings: Findings::default() });
        let recording = Arc::new(Self { subject, method, state });
        if method == Method::Watch {
            let mut running = lock(&scope.roots().shared.recordings.running);
            running.retain(|other| other.strong_count() > 0);
            running.push(Arc::downgrade(&recording));
        }
        Ok(recording)
    }

    /// Saves what `change` would lose. If that fails, the command must not make the change.
    pub fn before(&self, change: Change) -> io::Result<()> {
        let scope = &self.subject.scope;
        let paths = match change {
            Change::Write(path) | Change::Remove(path) | Change::Adjust(path) | Change::MakeFolder(path) => {
                [path, path]
            }
            Change::Rename(from, to) => [from, to],
        };
        if paths.iter().all(|path| scope.root_of(path).is_none()) && !matches!(change, Change::Write(_)) {
            return Ok(());
        }
        for other in scope.roots().shared.recordings.running() {
            // A folder that exists is not made again.
            if !std::ptr::eq(&*other, self) && !matches!(change, Change::MakeFolder(_)) {
                other.make_way_for(&paths);
            }
        }

        let State { tracker, findings } = &mut *lock(&self.state);
        let Some(Tracker::Watched(watched)) = tracker else { return Ok(()) };
        let saved = watched.before(change, &self.subject, findings);
        if let Err(cause) = &saved {
            findings.note_refusal(&scope.show(paths[1]), cause);
        }
        saved
    }

    /// Files what the command has done to these paths, so that it comes before the next change of them in the history.
    fn make_way_for(&self, paths: &[&Path]) {
        let State { tracker, findings } = &mut *lock(&self.state);
        if let Some(Tracker::Watched(watched)) = tracker
            && paths.iter().any(|path| watched.has_touched(path))
        {
            watched.checkpoint(findings);
        }
    }

    /// Call it about once a second while the command runs.
    pub fn tick(&self) {
        // The command may be waiting for a large file to be saved, and its output must still be read.
        let Ok(mut state) = self.state.try_lock() else { return };
        match &mut state.tracker {
            Some(Tracker::Watched(watched)) => watched.tick(),
            Some(Tracker::Scanned(scanned)) => scanned.tick(),
            None => {}
        }
    }

    /// Says that no call waits for the command any more.
    pub fn leave_in_background(&self) {
        if self.method == Method::Scan
            && let Some(Tracker::Scanned(scanned)) = &lock(&self.state).tracker
        {
            scanned.leave_in_background();
        }
    }

    /// Files what the command has changed so far, but for files that it is still writing.
    pub fn checkpoint(&self) {
        let State { tracker, findings } = &mut *lock(&self.state);
        match tracker {
            Some(Tracker::Watched(watched)) => watched.checkpoint(findings),
            Some(Tracker::Scanned(scanned)) => scanned.checkpoint(&self.subject, findings),
            None => {}
        }
    }

    /// Files the rest. Call it once the command's last process has ended.
    pub fn finish(&self) {
        let State { tracker, findings } = &mut *lock(&self.state);
        match tracker.take() {
            Some(Tracker::Watched(watched)) => watched.finish(findings),
            Some(Tracker::Scanned(scanned)) => scanned.finish(&self.subject, findings),
            None => {}
        }
    }

    /// What has been filed and found since this was last asked.
    pub fn take_report(&self) -> ChangeReport {
        lock(&self.state).findings.take_report(&self.subject.scope)
    }

    /// The same, but it gives nothing rather than wait while a file is being saved.
    pub fn take_report_unless_busy(&self) -> ChangeReport {
        let Ok(mut state) = self.state.try_lock() else { return ChangeReport::default() };
        state.findings.take_report(&self.subject.scope)
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        self.finish();
    }
}

/// Brings older journals to this version, and ends what a killed process left half done in the workspace.
pub fn recover(scope: &Arc<Scope>) -> Result<()> {
    let recovered = journal::recover(scope);
    recover_recordings(scope);
    recovered
}

fn recover_recordings(scope: &Arc<Scope>) {
    let journal = Journal::of(scope.roots());
    for folder in log::folders(&journal) {
        let recovered = match Log::take_if_orphaned(&folder) {
            Ok(Some(log)) if log::is_of_scan(&folder) => scanned::recover(log, scope),
            Ok(Some(log)) => watched::recover(log, scope),
            Ok(None) => Ok(()),
            Err(error) => Err(error),
        };
        if let Err(error) = recovered {
            warn(format_args!("the changes of an interrupted command cannot be filed yet: {error}"));
        }
    }
}

fn checkpoint_watched(scope: &Scope) {
    for recording in scope.roots().shared.recordings.running() {
        recording.checkpoint();
    }
}

/// Files what running commands have changed so far, and what killed ones had.
pub(crate) fn catch_up(scope: &Arc<Scope>) {
    recover_recordings(scope);
    checkpoint_watched(scope);
    scanned::credit_running(scope, None);
}

/// A file tool is about to change `paths`. What commands have done to them comes first in the history.
pub(crate) fn before_own_change(scope: &Arc<Scope>, paths: &[&Path]) {
    recover_recordings(scope);
    for recording in scope.roots().shared.recordings.running() {
        recording.make_way_for(paths);
    }
    scanned::credit_running(scope, Some(paths));
}

/// A change of `paths` has been filed, so no scan must take it for a command's.
pub(crate) fn after_own_change(scope: &Arc<Scope>, paths: &[&Path]) {
    scanned::pass_over(scope, paths);
}

/// The chunks that running commands and the baseline need.
pub(crate) fn chunks_in_use(journal: &Journal) -> io::Result<HashSet<String>> {
    let mut chunks = baseline::chunks_in_use(journal)?;
    for folder in log::folders(journal) {
        chunks.extend(log::chunks_in_use(&folder)?);
    }
    Ok(chunks)
}
