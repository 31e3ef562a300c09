//! The record of one change, as stored.
//!
//! It is a file of three lines, each written before what it describes: the header as JSON, the steps as JSON, and
//! the progress, which is a `.` for each step that may have begun and a final `!` once all are done.
//!
//! Version 2 added who made the change and when, the steps of commands, and undos of several changes or of some paths.
//! Each new field has a default, so a record of version 1 is read as it is.

use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Deref;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::author::Signature;
use super::backups::{new_name, old_name};
use crate::stored::is_newer_than;
use crate::sys::{Owner, Timestamp};

const FORMAT: u32 = 2;
const FILE_NAME: &str = "record";
const STEP_BEGUN: u8 = b'.';
const ALL_DONE: u8 = b'!';

/// A path in JSON: a string, or its bytes if it is not UTF-8.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "JsonPath", into = "JsonPath")]
pub(crate) struct StoredPath(PathBuf);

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

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Header {
    format: u32,
    pub number: u64,
    /// Where relative paths were when the change was made.
    pub workspace: StoredPath,
    /// In seconds since 1970.
    #[serde(default)]
    pub time: Option<u64>,
    #[serde(default)]
    pub author: Option<Signature>,
    #[serde(default)]
    pub maker: Maker,
    /// A scan found it while a job ran for long, so it may be a person's work.
    #[serde(default)]
    pub is_uncertain: bool,
    /// What the command changed besides, which cannot be undone.
    #[serde(default)]
    pub uncovered: Vec<String>,
    /// What this change takes back.
    #[serde(default)]
    pub undoes: Vec<Undone>,
    /// In version 1, the one change that it takes back.
    #[serde(default, skip_serializing)]
    reverts: Option<u64>,
    /// An undo, which a plain `undo` passes over. The undo of an undo is an ordinary change.
    pub is_undo: bool,
    /// For each step, a name beside its target that it may use meanwhile.
    pub scratch: Vec<StoredPath>,
}

impl Header {
    /// For a file tool's change that is made now.
    pub fn new(number: u64, workspace: &Path, author: Option<Signature>) -> Self {
        Self {
            format: FORMAT,
            number,
            workspace: workspace.into(),
            time: Timestamp::now().seconds.try_into().ok(),
            author,
            maker: Maker::FileTool,
            is_uncertain: false,
            uncovered: Vec::new(),
            undoes: Vec::new(),
            reverts: None,
            is_undo: false,
            scratch: Vec::new(),
        }
    }
}

/// What made a change. An undo counts as made by what it takes back.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Maker {
    #[default]
    FileTool,
    /// A command with the rights that every command has.
    Command,
    /// A command that was let out of the sandbox.
    ExemptCommand,
}

/// A change that another takes back.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Undone {
    pub number: u64,
    /// If there are any, only these paths of it.
    pub paths: Vec<StoredPath>,
}

/// One step of a change. What was at its path before is kept at its [`backup_path`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub(crate) enum Step {
    Rewrite(RewriteStep),
    MakeDir {
        path: StoredPath,
    },
    /// Something new, which came from the step's scratch name or from an earlier change's backup.
    Add {
        path: StoredPath,
        from: StoredPath,
        fingerprint: Option<String>,
        /// Of a file's contents, which may be kept at [`new_contents_path`].
        #[serde(default, skip_serializing_if = "Option::is_none")]
        sha256: Option<String>,
    },
    Remove {
        path: StoredPath,
        /// What it was, unless the entry itself is kept.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        was: Option<Removed>,
    },
    SetMode {
        path: StoredPath,
        before: u32,
        after: u32,
    },
    /// There is no fingerprint if another step vouches for the contents.
    Move {
        from: StoredPath,
        to: StoredPath,
        fingerprint: Option<String>,
        /// For a folder with no fingerprint: a name in it, which tells it from one that has taken its place.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        holds: Option<StoredPath>,
    },
}

/// An entry that a command removed.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Removed {
    /// Its contents are packed.
    File {
        mode: u32,
        owner: Owner,
        modified: Timestamp,
    },
    Link {
        target: StoredPath,
    },
    /// What it held has steps of its own.
    Folder {
        mode: u32,
    },
}

/// New contents for a file, which are kept at [`new_contents_path`] unless they are large.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct RewriteStep {
    pub path: StoredPath,
    pub after_sha256: String,
    pub mode_before: u32,
    pub mode_after: u32,
    /// The file is overwritten and not renamed over.
    pub in_place: bool,
}

impl Step {
    /// The path that it acts on, which for a move is the source.
    pub fn path(&self) -> &Path {
        match self {
            Self::Rewrite(step) => &step.path,
            Self::MakeDir { path } | Self::Add { path, .. } => path,
            Self::Remove { path, .. } | Self::SetMode { path, .. } => path,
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
pub(crate) struct Record {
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

        let mut header: Header = serde_json::from_value(header).map_err(damaged)?;
        if let Some(number) = header.reverts {
            header.undoes.push(Undone { number, paths: Vec::new() });
        }
        Ok(Some(Self {
            folder: folder.to_owned(),
            header,
            steps,
            steps_begun: progress.iter().take_while(|&&byte| byte == STEP_BEGUN).count(),
            is_done: progress.last() == Some(&ALL_DONE),
            progress_offset: (bytes.len() - progress.len()) as u64,
        }))
    }

    /// Stands in for the record of a finished change that a power cut has left empty.
    pub fn lost(folder: &Path, number: u64) -> Self {
        let header = Header { time: None, ..Header::new(number, Path::new(""), None) };
        Self { folder: folder.to_owned(), header, steps: Vec::new(), steps_begun: 0, is_done: true, progress_offset: 0 }
    }

    /// Notes that only the first `steps_begun` steps are still to be rolled back.
    pub fn rewind(&self, steps_begun: usize) -> io::Result<()> {
        let file = File::options().write(true).open(self.folder.join(FILE_NAME))?;
        file.set_len(self.progress_offset + steps_begun as u64)
    }
}

/// The file or folder beside the record that holds what a step replaced or removed.
pub(crate) fn backup_path(folder: &Path, step: usize) -> PathBuf {
    folder.join(old_name(step))
}

/// Holds what a step writes, or a backup that is still being copied.
pub(crate) fn new_contents_path(folder: &Path, step: usize) -> PathBuf {
    folder.join(new_name(step))
}

/// The mark of a change that has been taken back.
pub(crate) fn undone_mark(folder: &Path) -> PathBuf {
    folder.join("undone")
}

/// Lists the paths of a change that have been taken back, while its others have not.
fn undone_paths_file(folder: &Path) -> PathBuf {
    folder.join("undone-paths")
}

pub(crate) fn undone_paths(folder: &Path) -> Vec<StoredPath> {
    let bytes = fs::read(undone_paths_file(folder)).unwrap_or_default();
    serde_json::from_slice(&bytes).unwrap_or_default()
}

/// Notes in a change's `folder` that it, or some of it, has been taken back.
pub(crate) fn mark_undone(folder: &Path, undone: &Undone) -> io::Result<()> {
    if undone.paths.is_empty() {
        return fs::write(undone_mark(folder), "");
    }
    let mut paths = undone_paths(folder);
    paths.extend_from_slice(&undone.paths);
    crate::stored::replace(&undone_paths_file(folder), &serde_json::to_vec(&paths)?)
}

/// A record being written.
pub(crate) struct Recorder {
    file: File,
    path: PathBuf,
}

impl Recorder {
    pub fn start(folder: &Path, header: &Header) -> io::Result<Self> {
        fs::create_dir(folder)?;
        let path = folder.join(FILE_NAME);
        let mut recorder = Self { file: File::create_new(&path)?, path };
        recorder.write_line(header)?;
        Ok(recorder)
    }

    pub fn write_steps(&mut self, steps: &[Step]) -> io::Result<()> {
        self.write_line(&steps)
    }

    pub fn begin_steps(&mut self, count: usize) -> io::Result<()> {
        self.file.write_all(&vec![STEP_BEGUN; count])
    }

    /// Takes back the marks of the last `count` steps, which were not begun after all.
    pub fn withdraw_steps(&mut self, count: usize) -> io::Result<()> {
        let length = self.file.metadata()?.len();
        self.file.set_len(length.saturating_sub(count as u64))
    }

    pub fn path(&self) -> &Path {
        &self.path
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
