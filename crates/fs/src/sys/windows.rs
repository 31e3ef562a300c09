//! Windows. A file's mode is its read-only flag, and a junction counts as a link.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::windows::fs::{FileExt, FileTypeExt, MetadataExt, OpenOptionsExt, symlink_dir, symlink_file};
use std::path::{Component, Path, PathBuf};

use super::{Kind, Meta, exists};

const OPEN_REPARSE_POINT: u32 = 0x0020_0000;
/// Lets a folder be opened.
const BACKUP_SEMANTICS: u32 = 0x0200_0000;
const SHARE_READ_AND_WRITE: u32 = 3;
const READ_AND_WRITE_ATTRIBUTES: u32 = 0x180;
const STOPPED_ON_SYMLINK: i32 = 681;
/// A file's time counts these a second, from 1601.
const TICKS: i64 = 10_000_000;
const SECONDS_TO_1970: i64 = 11_644_473_600;

fn open_entry(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    options.custom_flags(OPEN_REPARSE_POINT | BACKUP_SEMANTICS).open(path)
}

fn unless_link(file: File) -> io::Result<File> {
    if file.metadata()?.is_symlink() { Err(io::Error::from_raw_os_error(STOPPED_ON_SYMLINK)) } else { Ok(file) }
}

/// Does `work` while the folders above `path` are held open, from the top, so that none can be swapped for a link.
fn pinned<T>(path: &Path, work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let above: Vec<_> = path.ancestors().skip(1).filter(|folder| folder.parent().is_some()).collect();
    let hold = |folder: &&Path| {
        let held = open_entry(folder, File::options().read(true).share_mode(SHARE_READ_AND_WRITE));
        // One that may only be passed through is not this user's to rename either.
        held.or_else(|_| open_entry(folder, File::options().access_mode(0))).and_then(unless_link)
    };
    let _held = above.iter().rev().map(hold).collect::<io::Result<Vec<_>>>()?;
    work()
}

fn open(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    pinned(path, || open_entry(path, options).and_then(unless_link))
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

pub(crate) fn meta_of(file: &File) -> io::Result<Meta> {
    let (meta, more) = (file.metadata()?, winapi_util::file::information(file)?);
    let time = |ticks: u64| (ticks.cast_signed() / TICKS - SECONDS_TO_1970, ticks.cast_signed() % TICKS * 100);
    let kind = Kind::from(meta.file_type());
    Ok(Meta {
        kind,
        size: meta.len(),
        mode: match kind {
            Kind::Directory => 0o755,
            _ if meta.permissions().readonly() => 0o444,
            _ => 0o644,
        },
        owner: (0, 0),
        links: more.number_of_links(),
        inode: (more.volume_serial_number(), more.file_index()),
        modified: time(meta.last_write_time()),
        changed: time(meta.creation_time()),
    })
}

/// The entry itself, never what it links to. `None` if there is none.
pub fn meta(path: &Path) -> io::Result<Option<Meta>> {
    match pinned(path, || meta_of(&open_entry(path, File::options().access_mode(0))?)) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        meta => meta.map(Some),
    }
}

pub(crate) fn may_write(path: &Path) -> bool {
    path.is_dir() || open_write(path).is_ok()
}

/// The entries of a folder, sorted by name.
pub(crate) fn children(path: &Path) -> io::Result<Vec<(OsString, Meta)>> {
    let mut found = Vec::new();
    for entry in pinned(&path.join("any"), || fs::read_dir(path))? {
        let entry = entry?;
        found.extend(meta(&entry.path())?.map(|meta| (entry.file_name(), meta)));
    }
    found.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(found)
}

pub(crate) fn rename_over(from: &Path, to: &Path) -> io::Result<()> {
    pinned(from, || pinned(to, || fs::rename(from, to)))
}

/// Renames, failing if `to` exists.
pub(crate) fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    if exists(to)? { Err(io::ErrorKind::AlreadyExists.into()) } else { rename_over(from, to) }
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
    let (meta, is_read_only) = (file.metadata()?, mode & 0o200 == 0);
    let mut permissions = meta.permissions();
    if meta.is_dir() || permissions.readonly() == is_read_only {
        return Ok(());
    }
    permissions.set_readonly(is_read_only);
    file.set_permissions(permissions)
}

pub(crate) fn set_owner(_: &File, _: (u32, u32)) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// A stand-in would lack the access list and the other streams, so by failing this has files written in place.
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

pub fn user() -> Option<(u32, u32)> {
    None
}

/// Fails for a name by which the system would open something else than it says, and so pass the denied paths.
pub(crate) fn check_name(name: &OsStr) -> Result<(), &'static str> {
    let Some(Component::Normal(name)) = Path::new(name).components().next() else {
        let is_device = name.as_encoded_bytes().starts_with(br"\\.\") || name.as_encoded_bytes().starts_with(br"\\?\");
        return if is_device { Err("write it with a drive letter or as a share") } else { Ok(()) };
    };
    let name = name.to_string_lossy().to_ascii_uppercase();
    let stem = name.split('.').next().unwrap_or_default().trim_end();
    let is_port = stem.chars().count() == 4
        && (stem.starts_with("COM") || stem.starts_with("LPT"))
        && stem.ends_with(char::is_numeric);
    match () {
        () if name.contains(':') || name.ends_with(['.', ' ']) => {
            Err("a name cannot hold a colon, or end in a dot or a space")
        }
        () if is_port || ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&stem) => {
            Err("that is a device's name")
        }
        () => Ok(()),
    }
}
