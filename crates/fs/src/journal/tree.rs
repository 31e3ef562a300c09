//! Listing, copying and removing a file or a whole folder, never through a link.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use crate::paths::joined;
use crate::sys::{self, Kind, Meta};
use toolrack_types::Cancel;

/// A mode without its set-id and sticky bits.
const PERMISSION_BITS: u32 = 0o777;
/// What it takes to remove the entries of a folder.
const OWNER_WRITE_AND_ENTER: u32 = 0o300;

pub(super) fn check_cancelled(cancel: &Cancel) -> io::Result<()> {
    cancel.check().map_err(io::Error::other)
}

/// `root` and all below it, relative to `root`, each folder before its contents.
pub(crate) fn entries(root: &Path, cancel: &Cancel) -> io::Result<Vec<(PathBuf, Meta)>> {
    let Some(root_meta) = sys::meta(root)? else { return Err(io::ErrorKind::NotFound.into()) };

    // The list is also the queue of folders that are still to be read.
    let mut all = vec![(PathBuf::new(), root_meta)];
    let mut next = 0;
    while let Some((relative, meta)) = all.get(next) {
        next += 1;
        if meta.kind != Kind::Directory {
            continue;
        }
        check_cancelled(cancel)?;
        let folder = relative.clone();
        for (name, meta) in sys::children(&joined(root, &folder))? {
            all.push((folder.join(name), meta));
        }
    }
    Ok(all)
}

/// Copies contents, modes and links. Pipes and sockets hold no data and are left out.
///
/// With `keep_identity` it also copies owners, attributes and times, as a move would keep them.
pub(super) fn copy(from: &Path, to: &Path, keep_identity: bool, cancel: &Cancel) -> io::Result<()> {
    let all = entries(from, cancel)?;
    for (relative, meta) in &all {
        check_cancelled(cancel)?;
        let source = joined(from, relative);
        let target = joined(to, relative);
        match meta.kind {
            Kind::Directory => sys::make_dir(&target, sys::PRIVATE_FOLDER_MODE)?,
            Kind::Symlink => sys::make_link(&sys::read_link(&source)?, &target)?,
            Kind::File => {
                let mut source = sys::open_read(&source)?;
                let mut target = sys::create_new(&target, sys::PRIVATE_FILE_MODE)?;
                io::copy(&mut source, &mut target)?;
                copy_metadata(&source, &target, meta, keep_identity)?;
            }
            Kind::Other => {}
        }
    }

    // Folders come last, since filling one changes its time and its mode may forbid that.
    for (relative, meta) in all.iter().rev() {
        if meta.kind == Kind::Directory {
            let source = sys::open_read(&joined(from, relative))?;
            let target = sys::open_folder(&joined(to, relative))?;
            copy_metadata(&source, &target, meta, keep_identity)?;
        }
    }
    Ok(())
}

fn copy_metadata(source: &File, target: &File, meta: &Meta, keep_identity: bool) -> io::Result<()> {
    if !keep_identity {
        return sys::set_mode(target, meta.mode & PERMISSION_BITS);
    }
    // Only root may give files away, and the other file system may lack attributes.
    let _ = sys::set_owner(target, meta.owner);
    let _ = sys::copy_attributes(source, target);
    target.set_modified(meta.modified.to_system_time())?;
    sys::set_mode(target, meta.mode)
}

/// Removes `root` and all below it, if it exists.
pub(crate) fn remove(root: &Path) -> io::Result<()> {
    let all = match entries(root, &Cancel::default()) {
        Ok(all) => all,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        Err(error) => return Err(error),
    };

    for (relative, meta) in &all {
        let can_be_emptied = meta.mode & OWNER_WRITE_AND_ENTER == OWNER_WRITE_AND_ENTER;
        if meta.kind == Kind::Directory && !can_be_emptied {
            let folder = sys::open_read(&joined(root, relative))?;
            sys::set_mode(&folder, meta.mode | sys::PRIVATE_FOLDER_MODE)?;
        }
    }
    for (relative, meta) in all.iter().rev() {
        sys::remove(&joined(root, relative), meta.kind)?;
    }
    Ok(())
}
