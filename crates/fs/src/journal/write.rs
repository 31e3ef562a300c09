//! The two ways of giving a file new contents: through a replacement that is renamed over it, or in place.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use crate::sys;

/// An empty file at `scratch` with the owner and attributes of `path`.
pub(super) fn create_replacement(path: &Path, scratch: &Path, mode: u32) -> io::Result<File> {
    let original = sys::open_read(path)?;
    let replacement = sys::create_new(scratch, sys::PRIVATE_FILE_MODE)?;

    let owner = sys::meta_of(&original)?.owner;
    if sys::meta_of(&replacement)?.owner != owner {
        sys::set_owner(&replacement, owner)?;
    }
    sys::copy_attributes(&original, &replacement)?;
    sys::set_mode(&replacement, mode)?;
    Ok(replacement)
}

/// Fills an empty file. Sync it before the rename, or a power cut could leave an empty file where the user's was.
pub(super) fn fill(mut file: &File, bytes: &[u8], mode: u32) -> io::Result<()> {
    file.write_all(bytes)?;
    // Writing clears the set-id bits.
    sys::set_mode(file, mode)
}

/// Writes in place. If that breaks off, the file holds a mix of the old and the new contents.
pub(super) fn overwrite(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    let mut file = sys::open_write(path)?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)?;
    if sys::meta_of(&file)?.mode != mode {
        sys::set_mode(&file, mode)?;
    }
    file.sync_data()
}
