//! Writing to the settings file: atomically, and keeping its comments and layout.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use toml_edit::{Array, DocumentMut};
use toolrack_host::{Access, create_private_dir};

use crate::gate::Allowed;

/// Adds the rules and folders of an answer "always".
pub(crate) fn save_allowed(file: &Path, allowed: &Allowed) -> io::Result<()> {
    update(file, |document| {
        let rules = allowed.rules.iter().map(|rule| ("security", "allow", rule.to_string()));
        let folders = allowed.folders.iter().map(|(folder, access)| {
            ("files", if *access == Access::Write { "roots" } else { "read_roots" }, folder.display().to_string())
        });
        for (table, key, value) in rules
            .chain(folders)
            .chain(allowed.private.iter().map(|to| ("network", "allow_private", format!("{}:{}", to.host, to.port))))
        {
            let table = document.entry(table).or_insert(toml_edit::table()).as_table_like_mut()?;
            let list = table.entry(key).or_insert(toml_edit::value(Array::new())).as_array_mut()?;
            if !list.iter().any(|known| known.as_str() == Some(&value)) {
                list.push(value);
            }
        }
        Some(())
    })
}

fn update(file: &Path, change: impl FnOnce(&mut DocumentMut) -> Option<()>) -> io::Result<()> {
    // A settings file is often a link into a folder of dotfiles.
    let file = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    let folder = file.parent().ok_or(io::ErrorKind::InvalidInput)?;
    create_private_dir(folder)?;
    let old = match fs::read_to_string(&file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        old => old?,
    };
    let (bom, text) = old.split_at(if old.starts_with('\u{feff}') { 3 } else { 0 });
    let mut document: DocumentMut = text.parse().map_err(io::Error::other)?;
    change(&mut document).ok_or_else(|| io::Error::other("the file has a value of the wrong type"))?;
    let new = document.to_string();
    let new = if old.contains("\r\n") { new.replace("\r\n", "\n").replace('\n', "\r\n") } else { new };

    let staged = folder.join(format!(".toolrack-{}.toml", std::process::id()));
    let stage = || {
        let mut staging = File::create(&staged)?;
        fs::metadata(&file).map_or(Ok(()), |meta| staging.set_permissions(meta.permissions()))?;
        staging.write_all(format!("{bom}{new}").as_bytes())?;
        staging.sync_data()?;
        if fs::read_to_string(&file).unwrap_or_default() != old {
            return Err(io::Error::other("the file was changed meanwhile"));
        }
        fs::rename(&staged, &file)
    };
    stage().inspect_err(|_| _ = fs::remove_file(&staged))
}
