//! Recording a command by scans, where no sandbox reports its system calls.
//!
//! A scan cannot tell who made a difference. If no scanned command runs in the workspace, in any process, it is a person's
//! and is only taken into the baseline. Otherwise it is credited to one of those commands.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::filing::Filing;
use super::log::{self, Log};
use super::original::{Loss, Saved, Touched};
use super::report::Findings;
use super::scan::{Differences, Scan};
use super::{Method, Subject, baseline};
use crate::Scope;
use crate::git::{self, BlobReader};
use crate::journal::chunks::{ChunkStore, ChunkWriter};
use crate::journal::layout::Journal;
use crate::journal::lock::{Lock, Sharing};
use crate::journal::record::Header;
use crate::journal::tidy::Usage;
use crate::sys::{self, FileId, Kind, Timestamp};
use toolrack_types::lock;

/// In a recording's folder: the mark of a command that no call waits for, and the numbers of its changes.
const BACKGROUND_MARK: &str = "background";
const NUMBERS_FILE: &str = "filed";
/// A job that has been left alone for this long is a server or a watcher, and a person may well be working beside it.
const LONG_IN_BACKGROUND: Duration = Duration::from_secs(120);
/// This many entries of an ignored folder are looked at, to learn whether the command has changed it.
const SAMPLED_ENTRIES: usize = 500;

pub(super) struct Scanned {
    log: Log,
    started: Timestamp,
    reported_changes: usize,
}

/// The command that a scan's differences are credited to.
struct Credited<'a> {
    folder: PathBuf,
    header: Header,
    /// For an orphan: what has changed after this is not its work.
    end: Option<Timestamp>,
    findings: &'a mut Findings,
}

impl Scanned {
    pub fn start(subject: &Subject) -> io::Result<Self> {
        super::recover_recordings(&subject.scope);
        subject.journal.create()?;
        let _lock = lock_baseline(&subject.journal)?;
        scan(&subject.scope, None, newest_running(&subject.journal, &mut Findings::default()))?;

        let log = Log::create(&subject.journal, subject.header()?, Method::Scan)?;
        let started = log::start_time(&log.folder).unwrap_or(Timestamp::now());
        Ok(Self { log, started, reported_changes: 0 })
    }

    pub fn tick(&self) {
        self.log.renew();
    }

    pub fn leave_in_background(&self) {
        let _ = File::create_new(self.log.folder.join(BACKGROUND_MARK));
    }

    pub fn checkpoint(&mut self, subject: &Subject, findings: &mut Findings) {
        if let Err(cause) = lock_baseline(&subject.journal).and_then(|_lock| self.scan_own(subject, findings)) {
            findings.note_unfiled(&cause);
        }
    }

    /// If this fails, the log stays, and is filed later like that of a killed toolrack.
    pub fn finish(mut self, subject: &Subject, findings: &mut Findings) {
        let finished = lock_baseline(&subject.journal).and_then(|_lock| {
            self.scan_own(subject, findings)?;
            self.log.remove();
            Ok(())
        });
        if let Err(cause) = finished {
            findings.note_unfiled(&cause);
        }
        subject.journal.tidy_unless_busy();
    }

    fn scan_own(&mut self, subject: &Subject, findings: &mut Findings) -> io::Result<()> {
        let credited = Credited::of(&self.log.folder, self.log.header.clone(), findings);
        for folder in scan(&subject.scope, None, Some(credited))? {
            if has_changed_since(&folder, self.started) {
                findings.note_ignored(&folder, &subject.scope);
            }
        }

        // Other scans may have credited changes to it too.
        let numbers = fs::read_to_string(self.log.folder.join(NUMBERS_FILE)).unwrap_or_default();
        for number in numbers.lines().skip(self.reported_changes).flat_map(str::parse) {
            findings.note_change(number);
        }
        self.reported_changes = numbers.lines().count();
        Ok(())
    }
}

impl<'a> Credited<'a> {
    fn of(folder: &Path, mut header: Header, findings: &'a mut Findings) -> Self {
        let left_at = folder.join(BACKGROUND_MARK).metadata().and_then(|meta| meta.modified());
        header.is_uncertain = left_at.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > LONG_IN_BACKGROUND));
        Self { folder: folder.to_owned(), header, end: None, findings }
    }
}

/// Files what the command of a killed toolrack had changed.
pub(super) fn recover(log: Log, scope: &Arc<Scope>) -> io::Result<()> {
    let _lock = lock_baseline(&Journal::of(scope.roots()))?;
    let mut findings = Findings::default();
    let mut credited = Credited::of(&log.folder, log.header.clone(), &mut findings);
    credited.end = Some(log.end_of_command()?);
    scan(scope, None, Some(credited))?;
    log.remove();
    Ok(())
}

/// If a scanned command is running, files what has changed at `paths`, or anywhere, as its work.
pub(super) fn credit_running(scope: &Arc<Scope>, paths: Option<&[&Path]>) {
    let journal = Journal::of(scope.roots());
    if is_any_running(&journal)
        && let Ok(_lock) = lock_baseline(&journal)
    {
        // If this fails, the command's own last scan tries again.
        let _ = scan(scope, paths, newest_running(&journal, &mut Findings::default()));
    }
}

/// Takes what has changed at `paths` into the baseline. With no command running, the next scan does that anyway.
pub(super) fn pass_over(scope: &Arc<Scope>, paths: &[&Path]) {
    let journal = Journal::of(scope.roots());
    if is_any_running(&journal)
        && let Ok(_lock) = lock_baseline(&journal)
    {
        let _ = scan(scope, Some(paths), None);
    }
}

fn lock_baseline(journal: &Journal) -> io::Result<Lock> {
    Lock::on(&baseline::lock_file(journal), Sharing::Exclusive)
}

fn is_any_running(journal: &Journal) -> bool {
    log::folders(journal).iter().any(|folder| log::is_of_scan(folder))
}

fn newest_running<'a>(journal: &Journal, findings: &'a mut Findings) -> Option<Credited<'a>> {
    let folders = log::folders(journal).into_iter().filter(|folder| log::is_of_scan(folder));
    let running = folders.filter_map(|folder| Some((log::read_header(&folder)?, folder)));
    let (header, folder) = running.max_by_key(|(header, _)| header.time)?;
    Some(Credited::of(&folder, header, findings))
}

/// Brings the baseline up to date, and gives the folders that it leaves out. The caller holds the baseline's lock.
fn scan(scope: &Arc<Scope>, paths: Option<&[&Path]>, credited: Option<Credited>) -> io::Result<Vec<PathBuf>> {
    let journal = Journal::of(scope.roots());
    let mut writer = ChunkStore::of(&journal).writer()?;
    let mut baseline = lock(&scope.roots().shared.recordings.baseline);
    baseline.catch_up(&journal)?;

    let mut differences = Scan::new(scope, &baseline, &mut writer, credited.is_some()).run(paths)?;
    // The change is filed first, since after the update nothing else would know what was there before.
    if let Some(credited) = credited {
        file(scope, &mut differences, credited, &mut writer)?;
    }
    baseline.update(differences.updates, &journal)?;
    if writer.added_bytes > 0 {
        journal.note_usage(Usage { bytes: writer.added_bytes, ..Usage::default() });
    }
    Ok(differences.left_out)
}

fn file(scope: &Scope, differences: &mut Differences, credited: Credited, writer: &mut ChunkWriter) -> io::Result<()> {
    let Credited { folder, header, end, findings } = credited;
    for lost in &differences.lost_folders {
        findings.note_ignored(lost, scope);
    }
    if differences.has_too_many_paths {
        findings.note_too_many_paths();
    }

    let mut touched = std::mem::take(&mut differences.touched);
    if let Some(end) = end {
        for one in &mut touched {
            one.is_overtaken = one.after.is_some_and(|after| after.changed > end);
        }
        touched.retain(|one| !one.is_overtaken || one.before.is_some());
    }
    if let Some(started) = log::start_time(&folder) {
        leave_out_older_files(&mut touched, started, scope, findings);
    }
    if touched.is_empty() {
        return Ok(());
    }
    fetch_blobs(scope, &mut touched, writer)?;

    if let Some(filing) = Filing::prepare(scope, &folder, &header, touched, findings)? {
        let number = filing.publish()?;
        let numbers = File::options().append(true).create(true).open(folder.join(NUMBERS_FILE));
        let _ = numbers.and_then(|mut file| file.write_all(format!("{number}\n").as_bytes()));
    }
    Ok(())
}

/// A file that has appeared, and is older than the command, was moved here from where no scan looks. An undo could only
/// take it away, and not put it back.
fn leave_out_older_files(touched: &mut Vec<Touched>, started: Timestamp, scope: &Scope, findings: &mut Findings) {
    let mut known_ids: HashSet<FileId> = HashSet::new();
    for before in touched.iter().filter_map(|one| one.before.as_ref()) {
        known_ids.insert(before.meta.id);
    }

    // What is in a folder that has moved moves back with it.
    let mut moved_folders = HashSet::new();
    for one in touched.iter() {
        if let Some(after) = one.after
            && after.kind == Kind::Directory
            && known_ids.contains(&after.id)
            && sys::birth(&one.path).is_none_or(|birth| birth < started)
        {
            moved_folders.insert(one.path.clone());
        }
    }

    touched.retain(|one| {
        let is_in_moved_folder = one.path.ancestors().any(|above| moved_folders.contains(above));
        if is_in_moved_folder || !has_come_from_outside(one, &known_ids, started) {
            return true;
        }
        findings.note_uncovered(format!("{} (moved from where undo does not reach)", scope.show(&one.path)));
        false
    });
}

fn has_come_from_outside(one: &Touched, known_ids: &HashSet<FileId>, started: Timestamp) -> bool {
    let (None, Some(after)) = (&one.before, one.after) else { return false };
    // A file with another name is not lost when this one is taken away.
    if after.kind != Kind::File || after.links > 1 || known_ids.contains(&after.id) {
        return false;
    }
    sys::birth(&one.path).is_some_and(|birth| birth < started)
}

/// Copies the old contents that only git has into the journal, which must not depend on the repository.
fn fetch_blobs(scope: &Scope, touched: &mut [Touched], writer: &mut ChunkWriter) -> io::Result<()> {
    let mut readers: HashMap<PathBuf, Option<BlobReader>> = HashMap::new();
    for before in touched.iter_mut().filter_map(|one| one.before.as_mut()) {
        let Saved::Blob { git_folder, id } = &before.contents else { continue };
        let reader =
            readers.entry(git_folder.to_path_buf()).or_insert_with(|| BlobReader::start(git_folder, id, scope).ok());

        let read = reader.as_mut().map(|reader| reader.read(id, before.meta.size));
        if matches!(read, Some(Err(_))) {
            *reader = None;
        }
        before.contents = match read {
            Some(Ok(Some(bytes))) if git::is_blob(&bytes, &hex::decode(id).unwrap_or_default()) => {
                Saved::Packed(writer.put(&bytes[..])?)
            }
            _ => Saved::Lost(Loss::Unreadable),
        };
    }
    Ok(())
}

/// Looks at the entries nearest the top, where a build or an install nearly always leaves a trace.
fn has_changed_since(folder: &Path, time: Timestamp) -> bool {
    let Ok(Some(meta)) = sys::meta(folder) else { return false };
    let mut pending = VecDeque::from([(folder.to_owned(), meta)]);
    let mut listed = 0;
    while let Some((path, meta)) = pending.pop_front() {
        if meta.modified >= time || meta.changed >= time {
            return true;
        }
        if meta.kind == Kind::Directory && listed < SAMPLED_ENTRIES {
            let children = sys::children(&path).unwrap_or_default();
            listed += children.len();
            pending.extend(children.into_iter().map(|(name, meta)| (path.join(name), meta)));
        }
    }
    false
}
