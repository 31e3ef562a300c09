//! Waiting until the disk has what was written.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use crate::sys::{self, Kind};

/// For more than this, one sync of each whole file system is quicker.
const MAX_SINGLE_SYNCS: usize = 64;

/// Syncs each of `paths` that exists, and the folder that names it.
pub(crate) fn with_their_folders(paths: &[PathBuf]) -> io::Result<()> {
    let folders: BTreeSet<&Path> = paths.iter().filter_map(|path| path.parent()).collect();
    if paths.len() + folders.len() > MAX_SINGLE_SYNCS && cfg!(target_os = "linux") {
        return file_systems_of(&folders);
    }

    for path in paths {
        if matches!(sys::kind(path), Ok(Some(Kind::File))) {
            sync_file(path)?;
        }
    }
    for folder in folders {
        // Not every system can sync a folder.
        let _ = sys::open_read(folder).and_then(|folder| folder.sync_all());
    }
    Ok(())
}

fn sync_file(path: &Path) -> io::Result<()> {
    // Windows syncs only what is open for writing.
    let opened = if cfg!(windows) { sys::open_write(path) } else { sys::open_read(path) };
    match opened {
        Ok(file) => file.sync_all(),
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(()),
        Err(error) => Err(error),
    }
}

fn file_systems_of(folders: &BTreeSet<&Path>) -> io::Result<()> {
    let mut synced_devices = BTreeSet::new();
    for folder in folders {
        let Ok(folder) = sys::open_read(folder) else { continue };
        if synced_devices.insert(sys::meta_of(&folder)?.id.device) {
            sync_file_system(&folder)?;
        }
    }
    Ok(())
}

#[cfg(target_os = "linux")]
fn sync_file_system(folder: &File) -> io::Result<()> {
    Ok(rustix::fs::syncfs(folder)?)
}

#[cfg(not(target_os = "linux"))]
fn sync_file_system(_: &File) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
