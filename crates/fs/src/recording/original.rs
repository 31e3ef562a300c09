//! What was at a path before a command touched it.

use std::io::{self, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::journal::chunks::{ChunkWriter, Packed};
use crate::journal::record::StoredPath;
use crate::sys::{self, Kind, Meta};

/// The contents of a larger file are not copied.
pub(super) const MAX_COPIED_FILE_BYTES: u64 = 256 << 20;
/// One command's recording, or one scan, copies no more than this.
pub(super) const MAX_COPIED_BYTES: u64 = 2 << 30;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Original {
    pub meta: Meta,
    pub contents: Saved,
}

/// Where the contents of an entry can be had.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Saved {
    /// It is a folder, or a file that is still intact, perhaps under another name.
    Nowhere,
    /// It is a symbolic link to this path.
    Target(StoredPath),
    Packed(Packed),
    /// The file itself has this second name, in the recording's folder.
    Linked(StoredPath),
    /// The repository with this git folder has them, under this id.
    Blob {
        git_folder: StoredPath,
        id: String,
    },
    /// They could not be saved, for this reason.
    Lost(Loss),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Loss {
    TooLarge,
    TooMuch,
    Unreadable,
}

impl Loss {
    pub fn reason(self) -> &'static str {
        match self {
            Self::TooLarge => "over 256 MiB",
            Self::TooMuch => "past the limit of 2 GiB",
            Self::Unreadable => "its contents could not be read",
        }
    }
}

impl Original {
    /// It reads a link's target, and no file's contents. A pipe or a socket holds nothing, and so counts as `None`.
    pub fn of(path: &Path, meta: Option<Meta>) -> Option<Self> {
        let meta = meta?;
        let contents = match meta.kind {
            Kind::Other => return None,
            Kind::Symlink => match sys::read_link(path) {
                Ok(target) => Saved::Target(target.into()),
                Err(_) => Saved::Lost(Loss::Unreadable),
            },
            Kind::File | Kind::Directory => Saved::Nowhere,
        };
        Some(Self { meta, contents })
    }

    pub fn is_intact_file(&self) -> bool {
        self.meta.kind == Kind::File && self.contents == Saved::Nowhere
    }
}

/// Copies the file into the journal, unless that would pass a limit. An error is the journal's, such as a full disk.
pub(super) fn copy_file(
    path: &Path,
    meta: &Meta,
    writer: &mut ChunkWriter,
    copied_bytes: &mut u64,
) -> io::Result<Saved> {
    if meta.size > MAX_COPIED_FILE_BYTES {
        return Ok(Saved::Lost(Loss::TooLarge));
    }
    if *copied_bytes + meta.size > MAX_COPIED_BYTES {
        return Ok(Saved::Lost(Loss::TooMuch));
    }
    let Ok(file) = sys::open_read(path) else { return Ok(Saved::Lost(Loss::Unreadable)) };

    *copied_bytes += meta.size;
    // It may be growing.
    Ok(Saved::Packed(writer.put(file.take(meta.size))?))
}

/// One path that a command may have changed.
pub(super) struct Touched {
    pub path: std::path::PathBuf,
    pub before: Option<Original>,
    /// What the command left there.
    pub after: Option<Meta>,
    /// Someone else has changed it since, so what the command left cannot be read any more.
    pub is_overtaken: bool,
    /// It is a folder that a scan did not look into. All that can be undone is its move.
    pub is_unseen: bool,
}

/// What is at `path` now, with a pipe or a socket as `None`.
pub(super) fn look_at(path: &Path) -> io::Result<Option<Meta>> {
    match sys::meta(path) {
        Ok(meta) => Ok(meta.filter(|meta| meta.kind != Kind::Other)),
        // A folder above it has become a link.
        Err(_) if path.ancestors().skip(1).any(Path::is_symlink) => Ok(None),
        Err(error) => Err(error),
    }
}
