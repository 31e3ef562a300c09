//! A recording's own folder, and the log in it. The log has a line of JSON for each thing that must outlast a kill.
//!
//! Its process holds the lock beside it, and renews its time each second. So a log whose lock is free is of a toolrack that has
//! died, and its time says when.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::Method;
use super::original::{Original, Saved};
use crate::journal::layout::Journal;
use crate::journal::lock::{Lock, Sharing};
use crate::journal::record::{Header, StoredPath};
use crate::journal::tree;
use crate::sys::{self, Meta, Timestamp};
use toolrack_types::random_name;

const FILE_NAME: &str = "log";
const LOCK_NAME: &str = "lock";
const SCAN_PREFIX: &str = "scan-";
/// A folder that has had no header for this long will get none.
const START_TIMEOUT: Duration = Duration::from_secs(60);
/// A command can go on for this long after its log was last renewed: until the next tick, and while it is being ended.
const LAST_WRITES_SECONDS: i64 = 4;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Line {
    /// The first line: what the header of each of its changes starts from.
    Start(Header),
    /// A path is touched for the first time.
    First { path: StoredPath, original: Option<Original> },
    /// The contents that were at this path at first have been saved.
    Saved { path: StoredPath, contents: Saved },
    /// The command has left the path alone for a while, and this is what is there.
    Settled { path: StoredPath, meta: Option<Meta> },
    /// It is touched again.
    Unsettled { path: StoredPath },
    /// These paths are about to be filed as this change. They have been, if it exists.
    Filing { number: u64, paths: Vec<StoredPath> },
    /// These paths are done with.
    Filed { paths: Vec<StoredPath> },
}

pub(super) struct Log {
    pub folder: PathBuf,
    pub header: Header,
    file: File,
    _lock: Lock,
}

/// The folders of the workspace's recordings.
pub(super) fn folders(journal: &Journal) -> Vec<PathBuf> {
    let Ok(entries) = journal.recordings().read_dir() else { return Vec::new() };
    entries.flatten().map(|entry| entry.path()).collect()
}

pub(super) fn is_of_scan(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(SCAN_PREFIX.as_bytes()))
}

/// A line that a kill or a full disk has torn is passed over.
pub(super) fn read_lines(folder: &Path) -> io::Result<impl Iterator<Item = Line> + use<>> {
    let lines = BufReader::new(File::open(folder.join(FILE_NAME))?).split(b'\n').map_while(Result::ok);
    Ok(lines.filter_map(|line| serde_json::from_slice(&line).ok()))
}

/// When the recording began, by the file system's clock, which may lag behind the system's.
pub(super) fn start_time(folder: &Path) -> Option<Timestamp> {
    Some(sys::meta(&folder.join(LOCK_NAME)).ok()??.modified)
}

pub(super) fn read_header(folder: &Path) -> Option<Header> {
    match read_lines(folder).ok()?.next()? {
        Line::Start(header) => Some(header),
        _ => None,
    }
}

pub(super) fn chunks_in_use(folder: &Path) -> io::Result<Vec<String>> {
    let lines = match read_lines(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        lines => lines?,
    };
    let mut chunks = Vec::new();
    for line in lines {
        if let Line::Saved { contents: Saved::Packed(packed), .. } = line {
            chunks.extend(packed.chunks);
        }
    }
    Ok(chunks)
}

impl Log {
    pub fn create(journal: &Journal, header: Header, method: Method) -> io::Result<Self> {
        let prefix = if method == Method::Scan { SCAN_PREFIX } else { "" };
        let folder = journal.recordings().join(format!("{prefix}{}", random_name('r')));
        sys::create_private_dir(&folder)?;

        let started = Self::start(&folder, header);
        if started.is_err() {
            let _ = tree::remove(&folder);
        }
        started
    }

    fn start(folder: &Path, header: Header) -> io::Result<Self> {
        let lock = Lock::on(&folder.join(LOCK_NAME), Sharing::Exclusive)?;
        let file = File::options().append(true).create_new(true).open(folder.join(FILE_NAME))?;
        let mut log = Self { folder: folder.to_owned(), header: header.clone(), file, _lock: lock };
        log.append(&[Line::Start(header)])?;
        Ok(log)
    }

    /// `None` if its process lives.
    pub fn take_if_orphaned(folder: &Path) -> io::Result<Option<Self>> {
        if let Ok(file) = File::options().append(true).open(folder.join(FILE_NAME)) {
            // If this fails, its process has just removed the folder.
            let Ok(Some(lock)) = Lock::try_on(&folder.join(LOCK_NAME)) else { return Ok(None) };
            if let Some(header) = read_header(folder) {
                return Ok(Some(Self { folder: folder.to_owned(), header, file, _lock: lock }));
            }
        }

        let made = folder.metadata().and_then(|meta| meta.modified());
        if made.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > START_TIMEOUT)) {
            tree::remove(folder)?;
        }
        Ok(None)
    }

    pub fn append(&mut self, lines: &[Line]) -> io::Result<()> {
        // The line break comes first, so that a torn line cannot spoil the next.
        let mut bytes = Vec::new();
        for line in lines {
            bytes.push(b'\n');
            serde_json::to_writer(&mut bytes, line)?;
        }
        self.file.write_all(&bytes)
    }

    pub fn renew(&self) {
        let _ = self.file.set_modified(SystemTime::now());
    }

    /// For an orphan: whatever has changed after this time is not the command's work.
    pub fn end_of_command(&self) -> io::Result<Timestamp> {
        let renewed = sys::meta_of(&self.file)?.modified;
        Ok(Timestamp { seconds: renewed.seconds.saturating_add(LAST_WRITES_SECONDS), ..renewed })
    }

    pub fn remove(self) {
        // Without its log, nobody can take the folder for an orphan's.
        let _ = fs::remove_file(self.folder.join(FILE_NAME));
        let folder = self.folder.clone();
        drop(self);
        let _ = fs::remove_dir_all(folder);
    }
}
