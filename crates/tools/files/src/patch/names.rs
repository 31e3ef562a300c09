//! File names as diffs write them.

use std::iter::Peekable;
use std::str::Bytes;

/// A file's names before and after the change.
pub(super) struct NamePair<T> {
    pub old: T,
    pub new: T,
}

/// The name on a `---`, `+++` or `rename` line: unquoted, and without a timestamp. `None` for `/dev/null`.
pub(super) fn parse_name(text: &str) -> Option<String> {
    let before_timestamp = text.trim_start().split('\t').next().unwrap_or_default();
    let name = before_timestamp.trim_end();
    if name == "/dev/null" {
        return None;
    }
    Some(unquote(name))
}

/// Whether a `---` or `+++` line says that the file does not exist on that side.
pub(super) fn is_missing(text: &str) -> bool {
    if parse_name(text).is_none() {
        return true;
    }
    // `diff -N` dates a missing file at the epoch, in the local time zone.
    let Some((_, timestamp)) = text.split_once('\t') else { return false };
    timestamp.starts_with("1970-01-01 ") || timestamp.starts_with("1969-12-31 ")
}

/// The two names of a `diff --git` line. Names can hold spaces, so this relies on both being equally long.
pub(super) fn git_names(text: &str) -> Option<NamePair<String>> {
    let text = text.trim();
    let (old, new) = text.split_at_checked(text.len() / 2)?;
    let new = new.strip_prefix(' ')?;
    Some(NamePair { old: unquote(old), new: unquote(new) })
}

/// The path that both names have below different first folders, such as `a/` and `b/`.
pub(super) fn path_below_prefixes<'a>(old: &str, new: &'a str) -> Option<&'a str> {
    let (old_prefix, old_path) = old.split_once('/')?;
    let (new_prefix, new_path) = new.split_once('/')?;

    let is_folder_name = |prefix: &str| !matches!(prefix, "" | ".");
    let has_prefixes = old_prefix != new_prefix && is_folder_name(old_prefix) && is_folder_name(new_prefix);
    (has_prefixes && old_path == new_path).then_some(new_path)
}

/// Git quotes an unusual name as C would, with octal escapes for bytes.
fn unquote(text: &str) -> String {
    let inner = text.strip_prefix('"').and_then(|text| text.strip_suffix('"'));
    let Some(inner) = inner else { return text.into() };

    let mut name = Vec::new();
    let mut rest = inner.bytes().peekable();
    while let Some(byte) = rest.next() {
        if byte == b'\\' {
            name.push(unescape(&mut rest));
        } else {
            name.push(byte);
        }
    }
    String::from_utf8_lossy(&name).into()
}

/// Reads what follows a backslash, and gives the byte that it stands for.
fn unescape(rest: &mut Peekable<Bytes>) -> u8 {
    match rest.next() {
        None => b'\\',
        Some(b'n') => b'\n',
        Some(b't') => b'\t',
        Some(b'r') => b'\r',
        Some(first_digit @ b'0'..=b'3') => {
            let mut value = first_digit - b'0';
            for _ in 0..2 {
                let Some(digit) = rest.next_if(|digit| matches!(digit, b'0'..=b'7')) else { break };
                value = value * 8 + (digit - b'0');
            }
            value
        }
        Some(other) => other,
    }
}
