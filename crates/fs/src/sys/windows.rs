//! Windows. A file's mode is its read-only flag, and a junction counts as a link.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::windows::fs::{FileExt, FileTypeExt, MetadataExt, OpenOptionsExt, symlink_dir, symlink_file};
use std::path::{Component, Path, PathBuf};

use super::{FileId, Kind, Meta, Owner, Timestamp, exists, is_missing};

const OPEN_REPARSE_POINT: u32 = 0x0020_0000;
/// Lets a folder be opened.
const BACKUP_SEMANTICS: u32 = 0x0200_0000;
const SHARE_READ_AND_WRITE: u32 = 3;
const READ_AND_WRITE_ATTRIBUTES: u32 = 0x180;
const STOPPED_ON_SYMLINK: i32 = 681;
/// A file's time is a count of ticks since 1601.
const TICKS_PER_SECOND: i64 = 10_000_000;
const NANOSECONDS_PER_TICK: i64 = 100;
const SECONDS_TO_1970: i64 = 11_644_473_600;

const FOLDER_MODE: u32 = 0o755;
const READ_ONLY_MODE: u32 = 0o444;
const WRITABLE_MODE: u32 = 0o644;
const OWNER_MAY_WRITE: u32 = 0o200;

/// Besides the ports, such as `COM1` and `LPT1`.
const DEVICE_NAMES: [&str; 6] = ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"];

/// Opens the entry itself, even if it is a link or a folder.
fn open_entry(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    options.custom_flags(OPEN_REPARSE_POINT | BACKUP_SEMANTICS).open(path)
}

fn refuse_link(file: File) -> io::Result<File> {
    if file.metadata()?.is_symlink() {
        return Err(io::Error::from_raw_os_error(STOPPED_ON_SYMLINK));
    }
    Ok(file)
}

/// Opens a folder so that no one can rename it while it is open.
fn pin_folder(folder: &Path) -> io::Result<File> {
    let file = match open_entry(folder, File::options().read(true).share_mode(SHARE_READ_AND_WRITE)) {
        Ok(file) => file,
        // One that may only be passed through is not this user's to rename either.
        Err(_) => open_entry(folder, File::options().access_mode(0))?,
    };
    refuse_link(file)
}

/// Does `work` while the folders above `path` are held open, from the top, so that none can be swapped for a link.
fn pinned<T>(path: &Path, work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let above: Vec<&Path> = path.ancestors().skip(1).filter(|folder| folder.parent().is_some()).collect();
    let _held = above.into_iter().rev().map(pin_folder).collect::<io::Result<Vec<File>>>()?;
    work()
}

fn open(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    pinned(path, || open_entry(path, options).and_then(refuse_link))
}

pub(crate) fn open_read(path: &Path) -> io::Result<File> {
    open(path, File::options().read(true))
}

/// For changing its mode and times.
pub(crate) fn open_folder(path: &Path) -> io::Result<File> {
    open(path, File::options().access_mode(READ_AND_WRITE_ATTRIBUTES))
}

pub(crate) fn open_write(path: &Path) -> io::Result<File> {
    open(path, File::options().read(true).write(true))
}

pub(crate) fn create_new(path: &Path, _mode: u32) -> io::Result<File> {
    open(path, File::options().read(true).write(true).create_new(true))
}

fn timestamp(ticks: u64) -> Timestamp {
    let ticks = ticks.cast_signed();
    Timestamp {
        seconds: ticks / TICKS_PER_SECOND - SECONDS_TO_1970,
        nanoseconds: ticks % TICKS_PER_SECOND * NANOSECONDS_PER_TICK,
    }
}

pub(crate) fn meta_of(file: &File) -> io::Result<Meta> {
    let metadata = file.metadata()?;
    let information = winapi_util::file::information(file)?;

    let kind = Kind::from(metadata.file_type());
    let mode = if kind == Kind::Directory {
        FOLDER_MODE
    } else if metadata.permissions().readonly() {
        READ_ONLY_MODE
    } else {
        WRITABLE_MODE
    };
    Ok(Meta {
        kind,
        size: metadata.len(),
        mode,
        owner: Owner { user: 0, group: 0 },
        links: information.number_of_links(),
        id: FileId { device: information.volume_serial_number(), inode: information.file_index() },
        modified: timestamp(metadata.last_write_time()),
        changed: timestamp(metadata.creation_time()),
    })
}

/// The entry itself, never what it links to. `None` if there is none.
pub fn meta(path: &Path) -> io::Result<Option<Meta>> {
    let found = pinned(path, || {
        let file = open_entry(path, File::options().access_mode(0))?;
        meta_of(&file)
    });
    match found {
        Ok(meta) => Ok(Some(meta)),
        Err(error) if is_missing(&error) => Ok(None),
        Err(error) => Err(error),
    }
}

pub(crate) fn may_write(path: &Path) -> bool {
    path.is_dir() || open_write(path).is_ok()
}

/// The entries of a folder, sorted by name.
pub(crate) fn children(path: &Path) -> io::Result<Vec<(OsString, Meta)>> {
    // Pinning the folders above a made-up entry pins `path` itself too.
    let entries = pinned(&path.join("any"), || fs::read_dir(path))?;

    let mut found: Vec<(OsString, Meta)> = Vec::new();
    for entry in entries {
        let entry = entry?;
        if let Some(meta) = meta(&entry.path())? {
            found.push((entry.file_name(), meta));
        }
    }
    found.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
    Ok(found)
}

/// Renames, replacing `to` if it exists.
pub(crate) fn rename_over(from: &Path, to: &Path) -> io::Result<()> {
    pinned(from, || pinned(to, || fs::rename(from, to)))
}

/// Renames, failing if `to` exists.
pub(crate) fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    if exists(to)? {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    rename_over(from, to)
}

pub(crate) fn make_dir(path: &Path, _mode: u32) -> io::Result<()> {
    pinned(path, || fs::create_dir(path))
}

/// Removes an entry of this kind. A folder must be empty.
pub fn remove(path: &Path, kind: Kind) -> io::Result<()> {
    pinned(path, || {
        let is_folder = kind == Kind::Directory || path.symlink_metadata()?.file_type().is_symlink_dir();
        if is_folder { fs::remove_dir(path) } else { fs::remove_file(path) }
    })
}

pub(crate) fn read_link(path: &Path) -> io::Result<PathBuf> {
    pinned(path, || path.read_link())
}

pub(crate) fn make_link(target: &Path, path: &Path) -> io::Result<()> {
    let is_folder = path.parent().is_some_and(|folder| folder.join(target).is_dir());
    pinned(path, || if is_folder { symlink_dir(target, path) } else { symlink_file(target, path) })
}

pub(crate) fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    let is_read_only = mode & OWNER_MAY_WRITE == 0;
    let meta = file.metadata()?;
    let mut permissions = meta.permissions();
    if meta.is_dir() || permissions.readonly() == is_read_only {
        return Ok(());
    }
    permissions.set_readonly(is_read_only);
    file.set_permissions(permissions)
}

/// Like `set_mode`, for an entry that need not be writable.
pub(crate) fn change_mode(path: &Path, mode: u32) -> io::Result<()> {
    set_mode(&open_folder(path)?, mode)
}

/// Gives the file at `from` a second name.
pub(crate) fn hard_link(from: &Path, to: &Path) -> io::Result<()> {
    pinned(from, || pinned(to, || fs::hard_link(from, to)))
}

pub(crate) fn set_owner(_: &File, _: Owner) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// A replacement file would lack the access list and the other streams. This fails, so files are written in place.
pub(crate) fn copy_attributes(_: &File, _: &File) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Creates `path` and its parents. In the user's profile they are theirs alone.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// For a file that only this user may open, which it takes from its folder.
pub fn private_options() -> OpenOptions {
    File::options()
}

/// Reads at an offset.
pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.seek_read(buffer, offset)
}

/// The name that a program or a stored record spells in these bytes.
pub fn name_of(bytes: Vec<u8>) -> OsString {
    String::from_utf8_lossy(&bytes).into_owned().into()
}

/// Windows has no numeric ids for users and groups.
pub fn user() -> Option<(u32, u32)> {
    None
}

/// Fails for a name by which the system would open something other than it says, and so pass the denied paths.
pub(crate) fn check_name(part: &OsStr) -> Result<(), &'static str> {
    let Some(Component::Normal(name)) = Path::new(part).components().next() else {
        let bytes = part.as_encoded_bytes();
        if bytes.starts_with(br"\\.\") || bytes.starts_with(br"\\?\") {
            return Err("write it with a drive letter or as a share");
        }
        return Ok(());
    };

    let name = name.to_string_lossy().to_ascii_uppercase();
    if name.contains(':') || name.ends_with(['.', ' ']) {
        return Err("a name cannot hold a colon, or end in a dot or a space");
    }
    if is_device_name(&name) {
        return Err("that is a device's name");
    }
    Ok(())
}

/// `name` is in upper case. An extension makes no difference: `NUL.TXT` is the device too.
fn is_device_name(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end();
    let is_port = stem.chars().count() == 4
        && (stem.starts_with("COM") || stem.starts_with("LPT"))
        && stem.ends_with(char::is_numeric);
    is_port || DEVICE_NAMES.contains(&stem)
}
