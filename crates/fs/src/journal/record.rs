//! The record of one change, as stored.
//!
//! It is a file of three lines, each written before what it describes: the header as JSON, the steps as JSON, and
//! the progress, which is a `.` for each step begun and a final `!` once all are done.

use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Deref;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::stored::is_newer_than;

pub(super) const FORMAT: u32 = 1;
const FILE_NAME: &str = "record";
const STEP_BEGUN: u8 = b'.';
const ALL_DONE: u8 = b'!';

/// A path in JSON: a string, or its bytes if it is not UTF-8.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "JsonPath", into = "JsonPath")]
pub(super) struct StoredPath(PathBuf);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum JsonPath {
    Text(String),
    Bytes(Vec<u8>),
}

impl From<JsonPath> for StoredPath {
    fn from(json: JsonPath) -> Self {
        match json {
            JsonPath::Text(text) => Self(text.into()),
            JsonPath::Bytes(bytes) => Self(crate::name_of(bytes).into()),
        }
    }
}

impl From<StoredPath> for JsonPath {
    fn from(path: StoredPath) -> Self {
        match path.0.into_os_string().into_string() {
            Ok(text) => Self::Text(text),
            Err(not_utf8) => Self::Bytes(not_utf8.into_encoded_bytes()),
        }
    }
}

impl From<PathBuf> for StoredPath {
    fn from(path: PathBuf) -> Self {
        Self(path)
    }
}

impl From<&Path> for StoredPath {
    fn from(path: &Path) -> Self {
        Self(path.to_owned())
    }
}

impl Deref for StoredPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Header {
    pub format: u32,
    pub number: u64,
    /// Where relative paths were when the change was made.
    pub workspace: StoredPath,
    /// The change that this one takes back.
    pub reverts: Option<u64>,
    /// An undo, which a plain `undo` passes over. The undo of an undo is an ordinary change.
    pub is_undo: bool,
    /// For each step, a name beside its target that it may use meanwhile.
    pub scratch: Vec<StoredPath>,
}

/// One step of a change. What was at its path before is kept at its [`backup_path`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub(super) enum Step {
    Rewrite(RewriteStep),
    MakeDir {
        path: StoredPath,
    },
    /// Something new, which came from the step's scratch name or from an earlier change's backup.
    Add {
        path: StoredPath,
        from: StoredPath,
        fingerprint: Option<String>,
    },
    Remove {
        path: StoredPath,
    },
    /// There is no fingerprint if another step vouches for the contents.
    Move {
        from: StoredPath,
        to: StoredPath,
        fingerprint: Option<String>,
    },
}

/// New contents for a file.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct RewriteStep {
    pub path: StoredPath,
    pub after_sha256: String,
    pub mode_before: u32,
    pub mode_after: u32,
    /// The file is overwritten and not renamed over. The new contents are then kept at [`new_contents_path`].
    pub in_place: bool,
}

impl Step {
    /// The path that it acts on, which for a move is the source.
    pub fn path(&self) -> &Path {
        match self {
            Self::Rewrite(step) => &step.path,
            Self::MakeDir { path } | Self::Add { path, .. } | Self::Remove { path } => path,
            Self::Move { from, .. } => from,
        }
    }

    /// Every path that it touches.
    pub fn paths(&self) -> Vec<&Path> {
        match self {
            Self::Move { from, to, .. } => vec![from, to],
            _ => vec![self.path()],
        }
    }
}

/// A record that has been read back.
#[derive(Debug)]
pub(super) struct Record {
    pub folder: PathBuf,
    pub header: Header,
    /// Empty if the change broke off while it was being staged.
    pub steps: Vec<Step>,
    pub steps_begun: usize,
    pub is_done: bool,
    /// Where the third line starts in the file.
    progress_offset: u64,
}

impl Record {
    /// `None` if not even the header was written. A newer or damaged record is an error.
    pub fn load(folder: &Path) -> io::Result<Option<Self>> {
        let bytes = match fs::read(folder.join(FILE_NAME)) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(error),
        };
        let damaged = |error| io::Error::other(format!("the record in {} is damaged ({error})", folder.display()));
        let mut lines = bytes.split_inclusive(|&byte| byte == b'\n');

        // A line without its ending was cut off by a kill, and counts as not written.
        let header: serde_json::Value = match lines.next() {
            Some(line) if line.ends_with(b"\n") => serde_json::from_slice(line).map_err(damaged)?,
            _ => return Ok(None),
        };
        if is_newer_than(&header, FORMAT.into()) {
            return Err(io::Error::other(format!("{} was written by a newer toolrack; upgrade", folder.display())));
        }
        let steps = match lines.next() {
            Some(line) if line.ends_with(b"\n") => serde_json::from_slice(line).map_err(damaged)?,
            _ => Vec::new(),
        };
        let progress = lines.next().unwrap_or_default();

        Ok(Some(Self {
            folder: folder.to_owned(),
            header: serde_json::from_value(header).map_err(damaged)?,
            steps,
            steps_begun: progress.iter().take_while(|&&byte| byte == STEP_BEGUN).count(),
            is_done: progress.last() == Some(&ALL_DONE),
            progress_offset: (bytes.len() - progress.len()) as u64,
        }))
    }

    /// Notes that only the first `steps_begun` steps are still to be rolled back.
    pub fn rewind(&self, steps_begun: usize) -> io::Result<()> {
        let file = File::options().write(true).open(self.folder.join(FILE_NAME))?;
        file.set_len(self.progress_offset + steps_begun as u64)
    }
}

/// The file or folder beside the record that holds what a step replaced or removed.
pub(super) fn backup_path(folder: &Path, step: usize) -> PathBuf {
    folder.join(step.to_string())
}

/// Holds what a step writes in place, or a backup that is still being copied.
pub(super) fn new_contents_path(folder: &Path, step: usize) -> PathBuf {
    folder.join(format!("{step}.new"))
}

/// The mark of a change that has been taken back.
pub(super) fn undone_mark(folder: &Path) -> PathBuf {
    folder.join("undone")
}

/// A record being written.
pub(super) struct Recorder {
    file: File,
}

impl Recorder {
    pub fn start(folder: &Path, header: &Header) -> io::Result<Self> {
        fs::create_dir(folder)?;
        let mut recorder = Self { file: File::create_new(folder.join(FILE_NAME))? };
        recorder.write_line(header)?;
        Ok(recorder)
    }

    pub fn write_steps(&mut self, steps: &[Step]) -> io::Result<()> {
        self.write_line(&steps)
    }

    pub fn begin_step(&mut self) -> io::Result<()> {
        self.file.write_all(&[STEP_BEGUN])
    }

    pub fn finish(&mut self) -> io::Result<()> {
        self.file.write_all(&[ALL_DONE])
    }

    fn write_line(&mut self, value: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(value)?;
        line.push(b'\n');
        self.file.write_all(&line)
    }
}
