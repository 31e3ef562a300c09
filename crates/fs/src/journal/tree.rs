//! Listing, copying, removing and fingerprinting a file or a whole folder, never through a link.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use sha2::{Digest, Sha256};

use crate::paths::joined;
use crate::sys::{self, Kind, Meta};
use toolrack_types::Cancel;

/// A fingerprint reads this much content. Past it, a file's size and time stand in.
const FINGERPRINT_BYTES: u64 = 64 << 20;

fn stop_if(cancel: &Cancel) -> io::Result<()> {
    cancel.check().map_err(io::Error::other)
}

/// `root` and all below it, relative to `root`, each folder before its contents.
pub(crate) fn entries(root: &Path, cancel: &Cancel) -> io::Result<Vec<(PathBuf, Meta)>> {
    let mut all = vec![(PathBuf::new(), sys::meta(root)?.ok_or(io::ErrorKind::NotFound)?)];
    let mut next = 0;
    while let Some((rest, meta)) = all.get(next) {
        if meta.kind == Kind::Directory {
            stop_if(cancel)?;
            let rest = rest.clone();
            all.extend(sys::children(&joined(root, &rest))?.into_iter().map(|(name, meta)| (rest.join(name), meta)));
        }
        next += 1;
    }
    Ok(all)
}

/// Copies contents, modes, times and links. Pipes and sockets hold no data and are left out.
pub(super) fn copy(from: &Path, to: &Path, keep_identity: bool, cancel: &Cancel) -> io::Result<()> {
    let all = entries(from, cancel)?;
    let finish = |source: &File, copy: &File, meta: &Meta| {
        if keep_identity {
            // Only root may give files away, and the other file system may lack attributes.
            let _ = sys::set_owner(copy, meta.owner);
            let _ = sys::copy_attributes(source, copy);
            let (seconds, nanoseconds) = meta.modified;
            let since = Duration::new(seconds.try_into().unwrap_or(0), nanoseconds.try_into().unwrap_or(0));
            copy.set_modified(UNIX_EPOCH.checked_add(since).unwrap_or(UNIX_EPOCH))?;
        }
        sys::set_mode(copy, if keep_identity { meta.mode } else { meta.mode & 0o777 })
    };
    for (rest, meta) in &all {
        stop_if(cancel)?;
        let (source, target) = (joined(from, rest), joined(to, rest));
        match meta.kind {
            Kind::Directory => sys::make_dir(&target, 0o700)?,
            Kind::Symlink => sys::make_link(&sys::read_link(&source)?, &target)?,
            Kind::File => {
                let (mut source, mut target) = (sys::open_read(&source)?, sys::create_new(&target, 0o600)?);
                io::copy(&mut source, &mut target)?;
                finish(&source, &target, meta)?;
            }
            Kind::Other => {}
        }
    }
    for (rest, meta) in all.iter().rev().filter(|(_, meta)| meta.kind == Kind::Directory) {
        finish(&sys::open_read(&joined(from, rest))?, &sys::open_folder(&joined(to, rest))?, meta)?;
    }
    Ok(())
}

/// Removes `root` and all below it, if it exists.
pub(super) fn remove(root: &Path) -> io::Result<()> {
    let all = match entries(root, &Cancel::default()) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        all => all?,
    };
    for (rest, meta) in all.iter().filter(|(_, meta)| meta.kind == Kind::Directory && meta.mode & 0o300 != 0o300) {
        sys::set_mode(&sys::open_read(&joined(root, rest))?, meta.mode | 0o700)?;
    }
    all.iter().rev().try_for_each(|(rest, meta)| sys::remove(&joined(root, rest), meta.kind))
}

/// A hash of the names and contents at `root`, or `None` if there is nothing.
pub(super) fn fingerprint(root: &Path, cancel: &Cancel) -> io::Result<Option<String>> {
    if !sys::exists(root)? {
        return Ok(None);
    }
    let (mut hash, mut budget, mut buffer) = (Sha256::new(), FINGERPRINT_BYTES, Vec::new());
    for (rest, meta) in entries(root, cancel)?.iter().filter(|(_, meta)| meta.kind != Kind::Other) {
        stop_if(cancel)?;
        let path = joined(root, rest);
        buffer.clear();
        let tag = match meta.kind {
            Kind::File if meta.size <= budget => {
                budget -= meta.size;
                sys::open_read(&path)?.take(meta.size).read_to_end(&mut buffer)?;
                b'f'
            }
            Kind::File => {
                buffer.extend(format!("{} {}", meta.size, meta.modified.0).bytes());
                b's'
            }
            Kind::Symlink => {
                buffer.extend(sys::read_link(&path)?.as_os_str().as_encoded_bytes());
                b'l'
            }
            _ => b'd',
        };
        for part in [rest.as_os_str().as_encoded_bytes(), &[0, tag], &(buffer.len() as u64).to_le_bytes(), &buffer] {
            hash.update(part);
        }
    }
    Ok(Some(hex::encode(hash.finalize())))
}
