//! Writing to the settings file: atomically, and keeping its comments and layout.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use toml_edit::DocumentMut;
use toolrack_fs::create_private_dir;

use crate::{Error, Result, bail, error};

pub(super) fn update(file: &Path, change: impl FnOnce(&mut DocumentMut) -> Result<()>) -> Result<()> {
    // A settings file is often a link into a folder of dotfiles.
    let file = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    let (folder, failed) = (file.parent().unwrap_or(&file), |cause| Error::io(file.display(), &cause));
    // Other threads and other toolracks wait here; an editor does not, so the file is also compared at the end.
    let _turn = create_private_dir(folder).map(|()| toolrack_fs::lock_folder(folder)).map_err(failed)?;
    let read = || match fs::read_to_string(&file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        read => read.map_err(failed),
    };
    let old = read()?;
    let (bom, text) = old.split_at(if old.starts_with('\u{feff}') { 3 } else { 0 });
    let mut document: DocumentMut =
        text.parse().map_err(|cause| error!(InvalidArguments, "mend {} first: {cause}", file.display()))?;
    change(&mut document)?;
    let new = document.to_string();
    let new = if old.contains("\r\n") { new.replace("\r\n", "\n").replace('\n', "\r\n") } else { new };

    let staged = folder.join(format!(".toolrack-{}.toml", std::process::id()));
    let stage = || {
        let mut staging = File::create(&staged)?;
        fs::metadata(&file).map_or(Ok(()), |meta| staging.set_permissions(meta.permissions()))?;
        staging.write_all(format!("{bom}{new}").as_bytes()).and_then(|()| staging.sync_data())
    };
    let replace = || {
        stage().map_err(failed)?;
        if read()? != old {
            bail!(Conflict, "{} was changed meanwhile; try again", file.display());
        }
        fs::rename(&staged, &file).map_err(failed)
    };
    replace().inspect_err(|_| _ = fs::remove_file(&staged))
}
