//! The record of one change, as stored.
//!
//! It is a file of three lines, each written before what it describes: the header as JSON, the steps as JSON, and
//! the progress, which is a `.` for each step begun and a final `!` once all are done.

use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Deref;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub(super) const FORMAT: u32 = 1;
const FILE: &str = "record";

/// A path in JSON: a string, or its bytes if it is not UTF-8.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "Spelling", into = "Spelling")]
pub(super) struct Stored(pub PathBuf);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Spelling {
    Text(String),
    Bytes(Vec<u8>),
}

impl From<Spelling> for Stored {
    fn from(spelling: Spelling) -> Self {
        Self(match spelling {
            Spelling::Text(text) => text.into(),
            Spelling::Bytes(bytes) => crate::name_of(bytes).into(),
        })
    }
}

impl From<Stored> for Spelling {
    fn from(path: Stored) -> Self {
        path.0.into_os_string().into_string().map_or_else(|other| Self::Bytes(other.into_encoded_bytes()), Self::Text)
    }
}

impl From<&Path> for Stored {
    fn from(path: &Path) -> Self {
        Self(path.to_owned())
    }
}

impl Deref for Stored {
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
    pub workspace: Stored,
    /// The change that this one takes back.
    pub reverts: Option<u64>,
    /// An undo, which a plain `undo` passes over. The undo of an undo is an ordinary change.
    pub is_undo: bool,
    /// For each step, a name beside its target that it may use meanwhile.
    pub scratch: Vec<Stored>,
}

/// What was at the path of step N before is kept as the file or folder `N` beside the record.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub(super) enum Step {
    /// New contents for a file. In place, they are kept as `N.new`.
    Rewrite {
        path: Stored,
        after_sha256: String,
        mode_before: u32,
        mode_after: u32,
        in_place: bool,
    },
    MakeDir {
        path: Stored,
    },
    /// Something new, which came from the step's scratch name or from an earlier change's keeping.
    Add {
        path: Stored,
        from: Stored,
        fingerprint: Option<String>,
    },
    Remove {
        path: Stored,
    },
    /// There is no fingerprint if another step vouches for the contents.
    Move {
        from: Stored,
        to: Stored,
        fingerprint: Option<String>,
    },
}

impl Step {
    pub fn paths(&self) -> Vec<&Path> {
        match self {
            Self::Rewrite { path, .. } | Self::MakeDir { path } | Self::Add { path, .. } | Self::Remove { path } => {
                vec![path]
            }
            Self::Move { from, to, .. } => vec![from, to],
        }
    }
}

#[derive(Debug)]
pub(super) struct Record {
    pub folder: PathBuf,
    pub header: Header,
    pub steps: Vec<Step>,
    pub begun: usize,
    pub done: bool,
    progress_at: u64,
}

impl Record {
    /// `None` if not even the header was written. A newer or damaged record is an error.
    pub fn load(folder: &Path) -> io::Result<Option<Self>> {
        let bytes = match fs::read(folder.join(FILE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            bytes => bytes?,
        };
        let mut lines = bytes.split_inclusive(|&byte| byte == b'\n');
        let mut whole_line = || lines.next().filter(|line| line.ends_with(b"\n"));
        let Some(first) = whole_line() else { return Ok(None) };
        let damaged = |error| io::Error::other(format!("the record in {} is damaged ({error})", folder.display()));
        let header: serde_json::Value = serde_json::from_slice(first).map_err(damaged)?;
        if header["format"].as_u64() > Some(FORMAT.into()) {
            return Err(io::Error::other(format!("{} was written by a newer toolrack; upgrade", folder.display())));
        }
        let second = whole_line();
        let steps = second.map(serde_json::from_slice).transpose().map_err(damaged)?.unwrap_or_default();
        let progress = lines.next().unwrap_or_default();
        Ok(Some(Self {
            folder: folder.to_owned(),
            header: serde_json::from_value(header).map_err(damaged)?,
            steps,
            begun: progress.iter().take_while(|&&byte| byte == b'.').count(),
            done: progress.ends_with(b"!"),
            progress_at: (bytes.len() - progress.len()) as u64,
        }))
    }

    /// Notes that only the first `begun` steps are still to be rolled back.
    pub fn rewind(&self, begun: usize) -> io::Result<()> {
        File::options().write(true).open(self.folder.join(FILE))?.set_len(self.progress_at + begun as u64)
    }
}

pub(super) fn kept(folder: &Path, step: usize) -> PathBuf {
    folder.join(step.to_string())
}

pub(super) fn kept_new(folder: &Path, step: usize) -> PathBuf {
    folder.join(format!("{step}.new"))
}

/// The mark of a change that has been taken back.
pub(super) fn undone_mark(folder: &Path) -> PathBuf {
    folder.join("undone")
}

/// A record being written.
pub(super) struct Recorder(File);

impl Recorder {
    pub fn start(folder: &Path, header: &Header) -> io::Result<Self> {
        fs::create_dir(folder)?;
        let mut recorder = Self(File::create_new(folder.join(FILE))?);
        recorder.line(header)?;
        Ok(recorder)
    }

    pub fn line(&mut self, value: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(value)?;
        line.push(b'\n');
        self.0.write_all(&line)
    }

    pub fn begin_step(&mut self) -> io::Result<()> {
        self.0.write_all(b".")
    }

    pub fn finish(&mut self) -> io::Result<()> {
        self.0.write_all(b"!")
    }
}
