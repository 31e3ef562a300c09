//! What the system says about a directory entry.

use std::fs::FileType;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

/// What a directory entry is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A regular file.
    File,
    /// A folder.
    Directory,
    /// A symbolic link.
    Symlink,
    /// A pipe, socket or device.
    Other,
}

impl From<FileType> for Kind {
    fn from(file_type: FileType) -> Self {
        if file_type.is_file() {
            Self::File
        } else if file_type.is_dir() {
            Self::Directory
        } else if file_type.is_symlink() {
            Self::Symlink
        } else {
            Self::Other
        }
    }
}

/// The facts about an entry. Two equal values mean that it has not changed in between.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meta {
    /// What it is.
    pub kind: Kind,
    /// Its length in bytes.
    pub size: u64,
    pub(crate) mode: u32,
    pub(crate) owner: Owner,
    /// How many names it has.
    pub(crate) links: u64,
    pub(crate) id: FileId,
    /// When its contents last changed.
    pub(crate) modified: Timestamp,
    /// When anything about it last changed. On Windows, when it was made.
    pub(crate) changed: Timestamp,
}

impl Meta {
    /// Whether it changed so lately that another change could get the same times. A file system's clock is coarse.
    pub fn is_fresh(&self) -> bool {
        let latest = self.modified.max(self.changed);
        let tick = if latest.nanoseconds == 0 { Duration::from_secs(2) } else { Duration::from_millis(20) };
        latest.to_system_time().elapsed().is_ok_and(|age| age < tick)
    }

    /// Whether both are of one entry that has not been written in between. It may have been moved, or given a mode.
    pub(crate) fn has_contents_of(&self, other: &Self) -> bool {
        let is_unwritten = self.kind == Kind::Directory || (self.size == other.size && self.modified == other.modified);
        self.id == other.id && self.kind == other.kind && is_unwritten
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Owner {
    pub user: u32,
    pub group: u32,
}

/// The same for all hard links to one file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct FileId {
    pub device: u64,
    pub inode: u64,
}

/// A time since 1970.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Timestamp {
    pub seconds: i64,
    pub nanoseconds: i64,
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        let since_1970 = time.duration_since(UNIX_EPOCH).unwrap_or_default();
        Self { seconds: since_1970.as_secs().cast_signed(), nanoseconds: since_1970.subsec_nanos().into() }
    }
}

impl Timestamp {
    pub fn now() -> Self {
        SystemTime::now().into()
    }

    /// A time that is out of range becomes the start of 1970.
    pub fn to_system_time(self) -> SystemTime {
        let seconds = u64::try_from(self.seconds).unwrap_or(0);
        let nanoseconds = u32::try_from(self.nanoseconds).unwrap_or(0);
        UNIX_EPOCH.checked_add(Duration::new(seconds, nanoseconds)).unwrap_or(UNIX_EPOCH)
    }
}
