//! The limits on a result. What does not fit goes to a file, and the result says where.

use serde_json::Value;
use toolrack_fs::{OutputFile, Roots};

use crate::{Error, Reply, clip};

/// The most text that a result has.
pub const TEXT_BYTES: usize = 30_000;
/// How much text a tool that pages should fill, leaving room for its last line and the gate's notes.
pub const PAGE_BYTES: usize = 28_000;
const DATA_BYTES: usize = 1 << 20;
/// Room for the sentence that says what was cut, and for the path in it.
const MARKER_BYTES: usize = 1000;

fn save(roots: &Roots, extension: &str, content: &str) -> (Option<String>, String) {
    match OutputFile::save(roots, extension, content.as_bytes()) {
        Ok(file) => (Some(file.path().display().to_string()), format!("read or grep all of it in {}", file.describe())),
        Err(error) => (None, format!("the rest could not be saved: {error}")),
    }
}

fn head_and_tail(text: &str, rest: &str) -> String {
    let room = TEXT_BYTES - MARKER_BYTES;
    let (head, tail) = (text.floor_char_boundary(room * 3 / 4), text.ceil_char_boundary(text.len() - room / 4));
    format!("{}…\n[{} bytes cut; {}]\n…{}", &text[..head], tail - head, clip(rest, MARKER_BYTES - 100), &text[tail..])
}

pub(crate) fn bound_reply(reply: &mut Reply, roots: &Roots) {
    let Reply { data: Value::Object(data), text, .. } = reply else { return };
    let mut saved = None;
    let size = |value: &Value| value.to_string().len();
    let mut total: usize = data.iter().map(|(key, value)| key.len() + 4 + size_bound(value)).sum();
    if total > DATA_BYTES - MARKER_BYTES {
        let whole = Value::Object(data.clone());
        total = size(&whole);
        if total > DATA_BYTES - MARKER_BYTES {
            let (path, rest) = save(roots, "json", &format!("{whole:#}"));
            let mut sizes: Vec<_> = data.iter().map(|(key, value)| (key.len() + size(value), key.clone())).collect();
            sizes.sort_unstable();
            while let Some((size, key)) = sizes.pop().filter(|_| total > DATA_BYTES - MARKER_BYTES) {
                data.swap_remove(&key);
                total -= size;
            }
            if text.len() <= TEXT_BYTES {
                text.push_str(&format!("\n[data is over 1 MiB and was cut; {rest}]"));
            }
            saved = Some(path);
        }
    }
    if text.len() > TEXT_BYTES {
        let (path, rest) = save(roots, "txt", text);
        *text = head_and_tail(text, &rest);
        saved.get_or_insert(path);
    }
    if let Some(path) = saved {
        data.insert("truncated".into(), true.into());
        data.insert("output_path".into(), path.into());
    }
}

/// At least the length of the value's JSON. It spares most results from being serialised only to be measured.
fn size_bound(value: &Value) -> usize {
    match value {
        Value::String(text) => 2 + text.len() * 6,
        Value::Array(items) => 2 + items.iter().map(|item| 1 + size_bound(item)).sum::<usize>(),
        Value::Object(members) => {
            2 + members.iter().map(|(key, value)| 4 + key.len() * 6 + size_bound(value)).sum::<usize>()
        }
        _ => 24,
    }
}

pub(crate) fn bound_error(error: &mut Error, roots: &Roots) {
    if error.message.len() > TEXT_BYTES - 100 {
        error.message = head_and_tail(&error.message, &save(roots, "txt", &error.message).1);
    }
}
