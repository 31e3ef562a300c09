//! Recording a command whose system calls the sandbox holds: each file is saved just before it would be lost.
//!
//! A held call may yet fail, so nothing is concluded from it. Only what is on disk afterwards counts.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::filing::Filing;
use super::log::{self, Line, Log};
use super::original::{Original, Saved, copy_file, look_at};
use super::report::Findings;
use super::risk::{Assessor, Endangered};
use super::table::{Stage, Table};
use super::{Change, Method, Subject};
use crate::Scope;
use crate::journal::chunks::ChunkStore;
use crate::journal::layout::Journal;
use crate::journal::record::StoredPath;
use crate::journal::tidy::Usage;
use crate::sys::{self, Kind, Meta, Timestamp};
use toolrack_types::random_name;

/// A system call that has been let go has been made by this time.
const SETTLE_TIME: Duration = Duration::from_secs(1);
/// A recording follows no more paths at once.
pub(super) const MAX_PATHS: usize = 500_000;

pub(super) struct Watched {
    scope: Arc<Scope>,
    journal: Journal,
    assessor: Assessor,
    /// There is none while the table is empty.
    log: Option<Log>,
    table: Table,
    copied_bytes: u64,
    /// What it has added to the chunks since it last filed.
    stored_bytes: u64,
    last_tick: Instant,
}

/// Files what the command of a killed toolrack had changed.
pub(super) fn recover(log: Log, scope: &Arc<Scope>) -> io::Result<()> {
    let mut watched = Watched::new(scope.clone());
    for line in log::read_lines(&log.folder)? {
        watched.table.apply(line, &watched.journal);
    }
    let end = log.end_of_command()?;
    watched.log = Some(log);

    let paths = watched.table.rows.keys().cloned().collect();
    watched.file(paths, Some(end), &mut Findings::default())
}

impl Watched {
    pub fn new(scope: Arc<Scope>) -> Self {
        Self {
            journal: Journal::of(scope.roots()),
            assessor: Assessor::new(scope.clone()),
            scope,
            log: None,
            table: Table::default(),
            copied_bytes: 0,
            stored_bytes: 0,
            last_tick: Instant::now(),
        }
    }

    pub fn has_touched(&self, path: &Path) -> bool {
        self.table.has_any_at(path)
    }

    pub fn before(&mut self, change: Change, subject: &Subject, findings: &mut Findings) -> io::Result<()> {
        let risk = self.assessor.assess(change, &self.table, findings);
        self.note(risk.touched, subject, findings)?;
        for file in &risk.endangered {
            self.save(file)?;
        }
        Ok(())
    }

    /// Notes that these paths are being touched, and what is at each now.
    fn note(
        &mut self,
        paths: BTreeMap<PathBuf, Option<Meta>>,
        subject: &Subject,
        findings: &mut Findings,
    ) -> io::Result<()> {
        let is_overtaken = |(path, now): (&PathBuf, &Option<Meta>)| {
            self.table.rows.get(path).is_some_and(|row| row.is_overtaken(*now))
        };
        if paths.iter().any(is_overtaken) {
            // Undoing what comes now must lead back to the other writer's version.
            self.checkpoint(findings);
        }

        let mut lines = Vec::new();
        for (path, meta) in &paths {
            match self.table.rows.get(path).map(|row| row.stage) {
                Some(Stage::Active { .. }) => {}
                Some(Stage::Settled(_)) => lines.push(Line::Unsettled { path: path.clone().into() }),
                None if self.table.rows.len() + lines.len() >= MAX_PATHS => findings.note_too_many_paths(),
                None => lines.push(Line::First { path: path.clone().into(), original: Original::of(path, *meta) }),
            }
        }
        if self.log.is_none() && !lines.is_empty() {
            self.log = Some(Log::create(&self.journal, subject.header()?, Method::Watch)?);
        }
        self.write(lines)?;

        for (path, meta) in paths {
            self.table.set_stage(&path, Stage::Active { at: Instant::now(), meta });
        }
        Ok(())
    }

    /// The table takes the lines only once the log has them.
    fn write(&mut self, lines: Vec<Line>) -> io::Result<()> {
        let Some(log) = self.log.as_mut().filter(|_| !lines.is_empty()) else { return Ok(()) };
        log.append(&lines)?;
        for line in lines {
            self.table.apply(line, &self.journal);
        }
        Ok(())
    }

    /// Saves the file, if it still holds what was at some covered path at first.
    fn save(&mut self, file: &Endangered) -> io::Result<()> {
        let names = self.table.unsaved_names_of(&file.meta);
        let Some(log) = self.log.as_ref().filter(|_| !names.is_empty()) else { return Ok(()) };

        let mut writer = ChunkStore::of(&self.journal).writer()?;
        let mut contents = copy_file(&file.path, &file.meta, &mut writer, &mut self.copied_bytes)?;
        // A file that is only losing a name can be given another, whatever its size.
        if matches!(contents, Saved::Lost(_)) && file.is_removal {
            let second_name = log.folder.join(random_name('f'));
            if sys::hard_link(&file.path, &second_name).is_ok() {
                contents = Saved::Linked(second_name.into());
            }
        }

        let lines = names.into_iter().map(|path| Line::Saved { path: path.into(), contents: contents.clone() });
        self.write(lines.collect())?;
        self.stored_bytes += writer.added_bytes;
        Ok(())
    }

    /// Notes what the command has left at the paths that it is done with. A later change there is then someone else's.
    pub fn tick(&mut self) {
        let Some(log) = self.log.as_ref().filter(|_| self.last_tick.elapsed() >= SETTLE_TIME) else { return };
        log.renew();

        let mut lines = Vec::new();
        for (path, row) in &self.table.rows {
            if matches!(row.stage, Stage::Active { at, .. } if at.elapsed() >= SETTLE_TIME)
                && let Ok(meta) = look_at(path)
                && !is_being_written(path, meta)
            {
                lines.push(Line::Settled { path: path.clone().into(), meta });
            }
        }
        let _ = self.write(lines);
        self.last_tick = Instant::now();
    }

    /// Files all but the paths that the command is still working on.
    pub fn checkpoint(&mut self, findings: &mut Findings) {
        let mut done = Vec::new();
        for (path, row) in &self.table.rows {
            let now = look_at(path).unwrap_or(None);
            let is_busy = match row.stage {
                // The call that was let go last may not have been made yet.
                Stage::Active { at, meta } if meta == now && at.elapsed() < SETTLE_TIME => true,
                Stage::Active { .. } => is_being_written(path, now),
                Stage::Settled(_) => false,
            };
            if !is_busy {
                done.push(path.clone());
            }
        }
        if let Err(cause) = self.file(done, None, findings) {
            findings.note_unfiled(&cause);
        }
    }

    /// If this fails, the log stays, and is filed later like that of a killed toolrack.
    pub fn finish(mut self, findings: &mut Findings) {
        let paths = self.table.rows.keys().cloned().collect();
        if let Err(cause) = self.file(paths, None, findings) {
            findings.note_unfiled(&cause);
        }
    }

    fn file(&mut self, paths: Vec<PathBuf>, end: Option<Timestamp>, findings: &mut Findings) -> io::Result<()> {
        let Some(log) = &mut self.log else { return Ok(()) };
        let mut touched = Vec::new();
        for path in &paths {
            match self.table.touched(path, end) {
                Ok(one) => touched.extend(one),
                Err(_) => findings.note_uncovered(format!("{} (it cannot be looked at)", self.scope.show(path))),
            }
        }

        let stored: Vec<StoredPath> = paths.iter().map(|path| path.clone().into()).collect();
        let filing = Filing::prepare(&self.scope, &log.folder, &log.header, touched, findings)?;
        if let Some(filing) = filing {
            log.append(&[Line::Filing { number: filing.number(), paths: stored.clone() }])?;
            findings.note_change(filing.publish()?);
            super::after_own_change(&self.scope, &paths.iter().map(PathBuf::as_path).collect::<Vec<_>>());
        }

        let _ = log.append(&[Line::Filed { paths: stored.clone() }]);
        self.table.apply(Line::Filed { paths: stored }, &self.journal);
        if let Some(log) = self.log.take_if(|_| self.table.rows.is_empty()) {
            log.remove();
            self.copied_bytes = 0;
        }
        self.journal.note_usage(Usage { bytes: std::mem::take(&mut self.stored_bytes), ..Usage::default() });
        self.journal.tidy_unless_busy();
        Ok(())
    }
}

fn is_being_written(path: &Path, meta: Option<Meta>) -> bool {
    meta.is_some_and(|meta| meta.kind == Kind::File) && sys::may_be_open_for_writing(path)
}
