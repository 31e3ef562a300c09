//! File operations on real paths that refuse to follow any symbolic link.
//!
//! Paths are judged after their links are resolved. If a part has become a link by the time it is used, the
//! operation fails instead of going where the link points.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

pub use dunce::canonicalize as canonical;
pub use os::*;
use serde::Serialize;

/// What a directory entry is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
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

impl From<std::fs::FileType> for Kind {
    fn from(kind: std::fs::FileType) -> Self {
        match () {
            () if kind.is_file() => Self::File,
            () if kind.is_dir() => Self::Directory,
            () if kind.is_symlink() => Self::Symlink,
            () => Self::Other,
        }
    }
}

/// The facts about an entry. Two equal values mean that it has not changed in between.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "they are the fields of stat")]
pub struct Meta {
    pub kind: Kind,
    pub size: u64,
    pub mode: u32,
    pub owner: (u32, u32),
    pub links: u64,
    pub inode: (u64, u64),
    pub modified: (i64, i64),
    pub changed: (i64, i64),
}

pub(crate) fn exists(path: &Path) -> io::Result<bool> {
    Ok(meta(path)?.is_some())
}

pub(crate) fn file_size(path: &Path) -> Option<u64> {
    meta(path).ok().flatten().filter(|meta| meta.kind == Kind::File).map(|meta| meta.size)
}

/// Whether toolrack runs as the superuser.
pub fn is_root() -> bool {
    matches!(user(), Some((0, _)))
}

/// Whether every change to `folder` is made by this machine, and so can be watched.
#[cfg(target_os = "linux")]
pub fn is_local(folder: &Path) -> bool {
    /// ext4, XFS, Btrfs, tmpfs, overlayfs, ZFS and F2FS.
    const LOCAL: [u32; 7] = [0xef53, 0x5846_5342, 0x9123_683e, 0x0102_1994, 0x794c_7630, 0x2fc1_2fc1, 0xf2f5_2010];
    rustix::fs::statfs(folder).is_ok_and(|system| LOCAL.contains(&(system.f_type as u32)))
}

/// No folder can be watched on this system.
#[cfg(not(target_os = "linux"))]
pub fn is_local(_: &Path) -> bool {
    false
}

/// What tells the file at `path` from one that takes its place.
pub fn identity(path: &Path) -> Option<(u64, u64)> {
    meta(&canonical(path).ok()?).ok()?.map(|meta| meta.inode)
}

/// An entry that exists and is no link, as its folder spells it: not in another case, nor by its short name.
pub(crate) fn own_spelling(path: PathBuf) -> PathBuf {
    let has_other_spellings = cfg!(any(windows, target_os = "macos")) && path.file_name().is_some();
    let real = has_other_spellings.then(|| canonical(&path).ok()).flatten();
    real.as_deref().and_then(Path::file_name).map(|name| path.with_file_name(name)).unwrap_or(path)
}

/// `part` in upper case, if it is a drive's name. Alone, that stands for the drive's current folder, so it is not looked up.
pub(crate) fn drive(part: &std::ffi::OsStr) -> Option<std::ffi::OsString> {
    let is_drive = cfg!(windows) && matches!(part.as_encoded_bytes(), [letter, b':'] if letter.is_ascii_alphabetic());
    is_drive.then(|| part.to_ascii_uppercase())
}

/// What stands for a folder when it is locked. Windows locks only files.
pub fn folder_lock(path: &Path) -> io::Result<File> {
    if cfg!(windows) { File::create(path.join(".lock")) } else { File::open(path) }
}

/// A folder that is kept from others who ask for it until this is dropped, where folders can be locked.
pub fn lock_folder(path: &Path) -> Option<File> {
    folder_lock(path).ok().filter(|folder| folder.lock().is_ok())
}

/// The path as results and patterns spell it on every system.
pub fn slashed(path: &Path) -> Cow<'_, str> {
    if cfg!(windows) { path.to_string_lossy().replace('\\', "/").into() } else { path.to_string_lossy() }
}
