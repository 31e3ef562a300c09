//! Linux, macOS and their kin.

use std::ffi::{OsStr, OsString};
use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{self as raw, AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;

use super::{FileId, Kind, Meta, Owner, PRIVATE_FILE_MODE, PRIVATE_FOLDER_MODE, Timestamp, exists, is_missing};

/// The permissions, with the set-id and sticky bits.
const MODE_BITS: u32 = 0o7777;
/// The kernel's limit, for the list of extended attributes and for each value.
const MAX_ATTRIBUTE_BYTES: usize = 64 << 10;

impl From<raw::Stat> for Meta {
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between platforms")]
    fn from(stat: raw::Stat) -> Self {
        let kind = match FileType::from_raw_mode(stat.st_mode) {
            FileType::RegularFile => Kind::File,
            FileType::Directory => Kind::Directory,
            FileType::Symlink => Kind::Symlink,
            _ => Kind::Other,
        };
        Self {
            kind,
            size: stat.st_size as u64,
            mode: stat.st_mode as u32 & MODE_BITS,
            owner: Owner { user: stat.st_uid, group: stat.st_gid },
            links: stat.st_nlink as u64,
            id: FileId { device: stat.st_dev as u64, inode: stat.st_ino as u64 },
            modified: Timestamp { seconds: stat.st_mtime as i64, nanoseconds: stat.st_mtime_nsec as i64 },
            changed: Timestamp { seconds: stat.st_ctime as i64, nanoseconds: stat.st_ctime_nsec as i64 },
        }
    }
}

/// For opening a folder only to reach what is in it.
#[cfg(target_os = "linux")]
const TRAVERSE: OFlags = OFlags::PATH.union(OFlags::DIRECTORY);
#[cfg(not(target_os = "linux"))]
const TRAVERSE: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY);

/// Opens `path`, and fails if any part of it is a link.
fn open(path: &Path, flags: OFlags, mode: u32) -> io::Result<OwnedFd> {
    let flags = flags | OFlags::CLOEXEC;
    let mode = Mode::from_raw_mode(mode as _);

    #[cfg(target_os = "linux")]
    match raw::openat2(raw::CWD, path, flags, mode, raw::ResolveFlags::NO_SYMLINKS) {
        // Old kernels lack the call, and some container filters refuse it.
        Err(Errno::NOSYS | Errno::PERM) => {}
        result => return Ok(result?),
    }
    open_stepwise(path, flags, mode)
}

/// Opens one folder after another, from the root down.
fn open_stepwise(path: &Path, flags: OFlags, mode: Mode) -> io::Result<OwnedFd> {
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
        return Ok(raw::open(path, flags, mode)?);
    };

    let folder_flags = TRAVERSE | OFlags::CLOEXEC | OFlags::NOFOLLOW;
    let mut folder = raw::open("/", folder_flags, Mode::empty())?;
    for part in parent.iter().skip(1) {
        folder = raw::openat(&folder, part, folder_flags, Mode::empty())?;
    }
    Ok(raw::openat(&folder, name, flags | OFlags::NOFOLLOW, mode)?)
}

/// The folder that holds `path`, and its name there.
fn open_parent(path: &Path) -> io::Result<(OwnedFd, &OsStr)> {
    let folder = open(path.parent().unwrap_or(path), TRAVERSE, 0)?;
    let name = path.file_name().unwrap_or(OsStr::new("."));
    Ok((folder, name))
}

/// Opens without blocking, in case the file has just become a pipe.
pub(crate) fn open_read(path: &Path) -> io::Result<File> {
    open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY, 0).map(File::from)
}

/// For changing its mode and times.
pub(crate) fn open_folder(path: &Path) -> io::Result<File> {
    open_read(path)
}

pub(crate) fn open_write(path: &Path) -> io::Result<File> {
    open(path, OFlags::WRONLY | OFlags::NONBLOCK | OFlags::NOCTTY, 0).map(File::from)
}

pub(crate) fn create_new(path: &Path, mode: u32) -> io::Result<File> {
    open(path, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL, mode).map(File::from)
}

pub(crate) fn meta_of(file: &File) -> io::Result<Meta> {
    Ok(raw::fstat(file)?.into())
}

/// The entry itself, never what it links to. `None` if there is none.
pub fn meta(path: &Path) -> io::Result<Option<Meta>> {
    match stat_entry(path) {
        Ok(stat) => Ok(Some(stat.into())),
        Err(error) if is_missing(&error) => Ok(None),
        Err(error) => Err(error),
    }
}

fn stat_entry(path: &Path) -> io::Result<raw::Stat> {
    let (folder, name) = open_parent(path)?;
    Ok(raw::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?)
}

pub(crate) fn may_write(path: &Path) -> bool {
    raw::accessat(raw::CWD, path, raw::Access::WRITE_OK, AtFlags::EACCESS).is_ok()
}

/// The entries of a folder, sorted by name.
pub(crate) fn children(path: &Path) -> io::Result<Vec<(OsString, Meta)>> {
    let folder = open(path, OFlags::RDONLY | OFlags::DIRECTORY, 0)?;
    let mut found: Vec<(OsString, Meta)> = Vec::new();
    for entry in raw::Dir::read_from(&folder)? {
        let entry = entry?;
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        if name == "." || name == ".." {
            continue;
        }
        match raw::statat(&folder, entry.file_name(), AtFlags::SYMLINK_NOFOLLOW) {
            Ok(stat) => found.push((name.to_owned(), stat.into())),
            // It was removed after it was listed.
            Err(Errno::NOENT) => {}
            Err(error) => return Err(error.into()),
        }
    }
    found.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
    Ok(found)
}

/// Renames, replacing `to` if it exists.
pub(crate) fn rename_over(from: &Path, to: &Path) -> io::Result<()> {
    let (from_folder, from_name) = open_parent(from)?;
    let (to_folder, to_name) = open_parent(to)?;
    Ok(raw::renameat(from_folder, from_name, to_folder, to_name)?)
}

/// Renames, failing if `to` exists.
pub(crate) fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    let (from_folder, from_name) = open_parent(from)?;
    let (to_folder, to_name) = open_parent(to)?;
    match raw::renameat_with(from_folder, from_name, to_folder, to_name, raw::RenameFlags::NOREPLACE) {
        // Some network file systems lack the flag.
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
        result => return Ok(result?),
    }

    if exists(to)? {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    rename_over(from, to)
}

pub(crate) fn make_dir(path: &Path, mode: u32) -> io::Result<()> {
    let (folder, name) = open_parent(path)?;
    Ok(raw::mkdirat(folder, name, Mode::from_raw_mode(mode as _))?)
}

/// Removes an entry of this kind. A folder must be empty.
pub fn remove(path: &Path, kind: Kind) -> io::Result<()> {
    let (folder, name) = open_parent(path)?;
    let flags = if kind == Kind::Directory { AtFlags::REMOVEDIR } else { AtFlags::empty() };
    Ok(raw::unlinkat(folder, name, flags)?)
}

pub(crate) fn read_link(path: &Path) -> io::Result<PathBuf> {
    let (folder, name) = open_parent(path)?;
    let target = raw::readlinkat(folder, name, Vec::new())?;
    Ok(OsString::from_vec(target.into_bytes()).into())
}

pub(crate) fn make_link(target: &Path, path: &Path) -> io::Result<()> {
    let (folder, name) = open_parent(path)?;
    Ok(raw::symlinkat(target, folder, name)?)
}

pub(crate) fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    Ok(raw::fchmod(file, Mode::from_raw_mode(mode as _))?)
}

/// Like `set_mode`, for an entry that need not be readable.
pub(crate) fn change_mode(path: &Path, mode: u32) -> io::Result<()> {
    let mode = Mode::from_raw_mode(mode as _);
    #[cfg(target_os = "linux")]
    {
        // Linux has no call that leaves a link alone, but a descriptor's name in /proc leads to just that entry.
        use std::os::fd::AsRawFd;
        let entry = open(path, OFlags::PATH, 0)?;
        if Meta::from(raw::fstat(&entry)?).kind == Kind::Symlink {
            return Err(Errno::LOOP.into());
        }
        Ok(raw::chmod(format!("/proc/self/fd/{}", entry.as_raw_fd()), mode)?)
    }
    #[cfg(not(target_os = "linux"))]
    {
        let (folder, name) = open_parent(path)?;
        Ok(raw::chmodat(folder, name, mode, AtFlags::SYMLINK_NOFOLLOW)?)
    }
}

/// Gives the file at `from` a second name.
pub(crate) fn hard_link(from: &Path, to: &Path) -> io::Result<()> {
    let (from_folder, from_name) = open_parent(from)?;
    let (to_folder, to_name) = open_parent(to)?;
    Ok(raw::linkat(from_folder, from_name, to_folder, to_name, AtFlags::empty())?)
}

pub(crate) fn set_owner(file: &File, owner: Owner) -> io::Result<()> {
    std::os::unix::fs::fchown(file, Some(owner.user), Some(owner.group))
}

/// Copies the extended attributes, which carry access lists and security labels.
pub(crate) fn copy_attributes(from: &File, to: &File) -> io::Result<()> {
    let mut names = vec![0u8; MAX_ATTRIBUTE_BYTES];
    let names_length = match raw::flistxattr(from, &mut names[..]) {
        Ok(length) => length,
        Err(Errno::NOTSUP) => return Ok(()),
        Err(error) => return Err(error.into()),
    };

    // Most files have no attributes, so this is allocated only when one is met.
    let mut value = Vec::new();
    for name in names[..names_length].split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
        let name = OsStr::from_bytes(name);
        value.resize(MAX_ATTRIBUTE_BYTES, 0u8);
        let length = raw::fgetxattr(from, name, &mut value[..])?;
        raw::fsetxattr(to, name, &value[..length], raw::XattrFlags::empty())?;
    }
    Ok(())
}

/// Creates `path` and its parents, for this user alone.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(PRIVATE_FOLDER_MODE).create(path)
}

/// For a file that only this user may open.
pub fn private_options() -> OpenOptions {
    let mut options = File::options();
    options.mode(PRIVATE_FILE_MODE);
    options
}

/// Reads at an offset.
pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(buffer, offset)
}

/// The name that a program or a stored record spells in these bytes.
pub fn name_of(bytes: Vec<u8>) -> OsString {
    OsString::from_vec(bytes)
}

/// The user's and the group's id.
pub fn user() -> Option<(u32, u32)> {
    let user = rustix::process::geteuid().as_raw();
    let group = rustix::process::getegid().as_raw();
    Some((user, group))
}

/// Fails for a name by which the system would open something other than it says. Only Windows has such names.
pub(crate) fn check_name(_: &OsStr) -> Result<(), &'static str> {
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_way_of_opening_follows_a_link() {
        let scratch = tempfile::tempdir().unwrap();
        let base = scratch.path().canonicalize().unwrap();
        std::fs::create_dir(base.join("real")).unwrap();
        std::fs::write(base.join("real/f"), "x").unwrap();
        make_link(Path::new("real"), &base.join("folder")).unwrap();
        make_link(Path::new("f"), &base.join("real/file")).unwrap();
        for (name, opens) in [("real/f", true), ("folder/f", false), ("real/file", false)] {
            assert_eq!(open_read(&base.join(name)).is_ok(), opens, "{name}");
            assert_eq!(open_stepwise(&base.join(name), OFlags::RDONLY, Mode::empty()).is_ok(), opens, "{name}");
        }
    }
}
