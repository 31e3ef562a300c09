//! Names that a model cannot tell apart: composed and decomposed accents, unusual spaces, undecodable bytes.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

/// The entry of `folder` that looks like `name`, if exactly one does.
pub(super) fn find(folder: &Path, name: &OsStr) -> Option<OsString> {
    if name.as_encoded_bytes().iter().all(u8::is_ascii_graphic) {
        return None;
    }

    let wanted = appearance(name);
    let mut found = None;
    for entry in folder.read_dir().ok()?.flatten() {
        let candidate = entry.file_name();
        if appearance(&candidate) != wanted {
            continue;
        }
        if found.is_some() {
            return None;
        }
        found = Some(candidate);
    }
    found
}

/// Equal for names that look alike.
fn appearance(name: &OsStr) -> String {
    name.to_string_lossy().nfc().map(with_plain_space).collect()
}

fn with_plain_space(character: char) -> char {
    match character {
        '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' => ' ',
        other => other,
    }
}
