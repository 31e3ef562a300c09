//! Writing to the settings file: in one step, and keeping its comments and layout.

use std::path::Path;
use std::{fs, io};

use toml_edit::DocumentMut;
use toolrack_fs::{create_private_dir, lock_folder, stored};
use toolrack_types::{Error, Result, bail, error};

const BOM: &str = "\u{feff}";

fn read_or_empty(file: &Path) -> io::Result<String> {
    match fs::read_to_string(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        read => read,
    }
}

pub(super) fn update(file: &Path, change: impl FnOnce(&mut DocumentMut) -> Result<()>) -> Result<()> {
    // A settings file is often a link into a folder of dotfiles.
    let file = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    let folder = file.parent().unwrap_or(&file);
    let failed = |cause| Error::io(file.display(), &cause);
    create_private_dir(folder).map_err(failed)?;
    // Other threads and other toolracks wait here; an editor does not, so the file is also compared at the end.
    let _lock = lock_folder(folder);

    let old = read_or_empty(&file).map_err(failed)?;
    let bom = if old.starts_with(BOM) { BOM } else { "" };
    let mut document: DocumentMut =
        old[bom.len()..].parse().map_err(|cause| error!(InvalidArguments, "mend {} first: {cause}", file.display()))?;
    change(&mut document)?;
    let mut new = format!("{bom}{document}");
    if old.contains("\r\n") {
        new = new.replace("\r\n", "\n").replace('\n', "\r\n");
    }

    if read_or_empty(&file).map_err(failed)? != old {
        bail!(Conflict, "{} was changed meanwhile; try again", file.display());
    }
    stored::replace(&file, new.as_bytes()).map_err(failed)
}
