//! File operations on real paths that refuse to follow any symbolic link.
//!
//! Paths are judged after their links are resolved. If a part has become a link by the time it is used, the
//! operation fails instead of going where the link points.

mod meta;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

pub use dunce::canonicalize as canonical;
pub(crate) use meta::{FileId, Owner, Timestamp};
pub use meta::{Kind, Meta};
pub use os::*;
pub use toolrack_sandbox::has_writers;

/// The umask narrows the default modes.
pub(crate) const DEFAULT_FILE_MODE: u32 = 0o666;
pub(crate) const DEFAULT_FOLDER_MODE: u32 = 0o777;
pub(crate) const PRIVATE_FILE_MODE: u32 = 0o600;
pub(crate) const PRIVATE_FOLDER_MODE: u32 = 0o700;

/// What is at `path`, or `None` if nothing is.
pub(crate) fn kind(path: &Path) -> io::Result<Option<Kind>> {
    Ok(meta(path)?.map(|meta| meta.kind))
}

/// Makes a link to `target` at `relative` below `folder`, and the folders on the way.
pub fn link_below(folder: &Path, relative: &Path, target: &Path) -> io::Result<()> {
    let mut path = folder.to_owned();
    for name in relative {
        if !exists(&path)? {
            make_dir(&path, PRIVATE_FOLDER_MODE)?;
        }
        path.push(name);
    }
    make_link(target, &path)
}

pub(crate) fn exists(path: &Path) -> io::Result<bool> {
    Ok(meta(path)?.is_some())
}

/// Whether something is at the absolute `path`, with no link or `..` on the way. It is quicker than resolving the path.
pub fn is_real_path(path: &Path) -> bool {
    let has_dots = path.components().any(|part| part == std::path::Component::ParentDir);
    !has_dots && matches!(kind(path), Ok(Some(kind)) if kind != Kind::Symlink)
}

/// `None` for anything but a regular file.
pub(crate) fn file_size(path: &Path) -> Option<u64> {
    match meta(path) {
        Ok(Some(meta)) if meta.kind == Kind::File => Some(meta.size),
        _ => None,
    }
}

/// Whether a failed look-up only means that nothing is at the path.
fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Whether toolrack runs as the superuser.
pub fn is_root() -> bool {
    matches!(user(), Some((0, _)))
}

/// Whether every change to `folder` is made by this machine, and so can be watched.
#[cfg(target_os = "linux")]
pub fn is_local(folder: &Path) -> bool {
    const LOCAL_FILE_SYSTEMS: [u32; 7] = [
        0xef53,      // ext4
        0x5846_5342, // XFS
        0x9123_683e, // Btrfs
        0x0102_1994, // tmpfs
        0x794c_7630, // overlayfs
        0x2fc1_2fc1, // ZFS
        0xf2f5_2010, // F2FS
    ];
    let Ok(file_system) = rustix::fs::statfs(folder) else { return false };
    LOCAL_FILE_SYSTEMS.contains(&(file_system.f_type as u32))
}

/// No folder can be watched on this system.
#[cfg(not(target_os = "linux"))]
pub fn is_local(_: &Path) -> bool {
    false
}

/// False only if no process has the file open for writing, or mapped so.
pub fn may_be_open_for_writing(path: &Path) -> bool {
    let Ok(file) = open_read(path) else { return true };
    has_writers(&file).unwrap_or(true)
}

/// When the entry was made. A move does not change that. `None` if the file system does not say.
pub(crate) fn birth(path: &Path) -> Option<Timestamp> {
    Some(path.symlink_metadata().ok()?.created().ok()?.into())
}

/// The device and inode, which tell the file at `path` from one that takes its place.
pub fn identity(path: &Path) -> Option<(u64, u64)> {
    let real = canonical(path).ok()?;
    let Ok(Some(meta)) = meta(&real) else { return None };
    Some((meta.id.device, meta.id.inode))
}

/// An entry that exists and is no link, as its folder spells it: not in another case, nor by its short name.
pub(crate) fn own_spelling(path: PathBuf) -> PathBuf {
    let has_other_spellings = cfg!(any(windows, target_os = "macos")) && path.file_name().is_some();
    if has_other_spellings
        && let Ok(real) = canonical(&path)
        && let Some(name) = real.file_name()
    {
        return path.with_file_name(name);
    }
    path
}

/// `part` in upper case, if it is a drive's name.
///
/// Alone, that name stands for the drive's current folder, so it is not looked up.
pub(crate) fn drive(part: &OsStr) -> Option<OsString> {
    match part.as_encoded_bytes() {
        [letter, b':'] if cfg!(windows) && letter.is_ascii_alphabetic() => Some(part.to_ascii_uppercase()),
        _ => None,
    }
}

/// What stands for a folder when it is locked. Windows locks only files.
pub fn folder_lock(path: &Path) -> io::Result<File> {
    if cfg!(windows) { File::create(path.join(".lock")) } else { File::open(path) }
}

/// Waits for the folder's lock, which lasts until the result is dropped. `None` where folders cannot be locked.
pub fn lock_folder(path: &Path) -> Option<File> {
    let folder = folder_lock(path).ok()?;
    folder.lock().ok()?;
    Some(folder)
}

/// The path as results and patterns spell it on every system.
pub fn slashed(path: &Path) -> Cow<'_, str> {
    let text = path.to_string_lossy();
    if cfg!(windows) { text.replace('\\', "/").into() } else { text }
}
