//! Finding which of many paths exist, when most do not.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::Path;

/// Listing a larger folder takes longer than looking its few wanted names up.
const MAX_NAMES: usize = 256;

/// Remembers what each folder holds, so that one listing stands in for many look-ups.
#[derive(Default)]
pub struct Listings {
    /// `None` for a folder that is too large, or cannot be listed. A path is several times quicker to hash as bytes.
    names: HashMap<OsString, Option<Vec<OsString>>>,
}

impl Listings {
    /// False only if nothing was at `path` when its folder was first asked about.
    pub fn may_exist(&mut self, path: &Path) -> bool {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return true };
        // Some file systems take other spellings of a name. Only those of ASCII are known here.
        if !name.is_ascii() {
            return true;
        }
        if !self.names.contains_key(folder.as_os_str()) {
            let names = if self.is_known_to_be_missing(folder) { Some(Vec::new()) } else { list(folder) };
            self.names.insert(folder.into(), names);
        }
        match self.names.get(folder.as_os_str()) {
            Some(Some(names)) => names.iter().any(|known| known.eq_ignore_ascii_case(name)),
            _ => true,
        }
    }

    /// Goes by the nearest folder above `path` that has been listed.
    fn is_known_to_be_missing(&mut self, path: &Path) -> bool {
        let in_listed_folder = path
            .ancestors()
            .find(|entry| entry.parent().is_some_and(|folder| self.names.contains_key(folder.as_os_str())));
        in_listed_folder.is_some_and(|entry| !self.may_exist(entry))
    }
}

fn list(folder: &Path) -> Option<Vec<OsString>> {
    let entries = match folder.read_dir() {
        Ok(entries) => entries,
        Err(error) if error.kind() == ErrorKind::NotFound => return Some(Vec::new()),
        Err(_) => return None,
    };

    let mut names = Vec::new();
    for entry in entries {
        if names.len() == MAX_NAMES {
            return None;
        }
        names.push(entry.ok()?.file_name());
    }
    Some(names)
}
