//! Writing to the settings file: atomically, and keeping its comments and layout.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use toml_edit::{Array, DocumentMut};
use toolrack_host::{Access, create_private_dir};

use crate::gate::Allowed;
use crate::{Error, Result, bail, error};

/// Adds the rules and folders of an answer "always".
pub(crate) fn add_allowed(document: &mut DocumentMut, allowed: &Allowed) -> Result<()> {
    let rules = allowed.rules.iter().map(|rule| ("security", "allow", rule.to_string()));
    let folders = allowed.folders.iter().map(|(folder, access)| {
        ("files", if *access == Access::Write { "roots" } else { "read_roots" }, folder.display().to_string())
    });
    let private = allowed.private.iter().map(|to| ("network", "allow_private", format!("{}:{}", to.host, to.port)));
    for (table, key, value) in rules.chain(folders).chain(private) {
        let members = document.entry(table).or_insert(toml_edit::table()).as_table_like_mut();
        let list =
            members.and_then(|members| members.entry(key).or_insert(toml_edit::value(Array::new())).as_array_mut());
        let list = list.ok_or_else(|| error!(InvalidArguments, "{table}.{key} in the settings is not a list"))?;
        if !list.iter().any(|known| known.as_str() == Some(&value)) {
            list.push(value);
        }
    }
    Ok(())
}

pub(super) fn update(file: &Path, change: impl FnOnce(&mut DocumentMut) -> Result<()>) -> Result<()> {
    // A settings file is often a link into a folder of dotfiles.
    let file = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    let (folder, failed) = (file.parent().unwrap_or(&file), |cause| Error::io(file.display(), &cause));
    // Other threads and other toolracks wait here; an editor does not, so the file is also compared at the end.
    let _turn = create_private_dir(folder).map(|()| toolrack_host::lock_folder(folder)).map_err(failed)?;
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
