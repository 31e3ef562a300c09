//! Names that a model cannot tell apart: composed and decomposed accents, unusual spaces, undecodable bytes.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

fn appearance(name: &OsStr) -> String {
    let plain_space = |c: char| if matches!(c, '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}') { ' ' } else { c };
    name.to_string_lossy().nfc().map(plain_space).collect()
}

/// The one entry of `folder` that looks like `name`.
pub(super) fn find(folder: &Path, name: &OsStr) -> Option<OsString> {
    if name.as_encoded_bytes().iter().all(u8::is_ascii_graphic) {
        return None;
    }
    let wanted = appearance(name);
    let mut alike =
        folder.read_dir().ok()?.flatten().map(|entry| entry.file_name()).filter(|n| appearance(n) == wanted);
    alike.next().filter(|_| alike.next().is_none())
}
