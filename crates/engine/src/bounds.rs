//! The limits on a result. What does not fit goes to a file, and the result says where.

use serde_json::{Map, Value};
use toolrack_api::{Error, Reply, TEXT_BYTES, clip};
use toolrack_fs::{OutputFile, Roots};

/// Room for the sentence that says what was cut, and for the path in it.
const MARKER_BYTES: usize = 1000;
const MAX_DATA_BYTES: usize = (1 << 20) - MARKER_BYTES;
/// The rest is room for the error's code.
const MAX_MESSAGE_BYTES: usize = TEXT_BYTES - 100;

/// The whole of something that was cut.
struct Saved {
    path: Option<String>,
    /// Tells a model where it is, or why it is lost.
    advice: String,
}

fn save(roots: &Roots, extension: &str, content: &str) -> Saved {
    match OutputFile::save(roots, extension, content.as_bytes()) {
        Ok(file) => Saved {
            path: Some(file.path().display().to_string()),
            advice: format!("read or grep all of it in {}", file.describe()),
        },
        Err(error) => Saved { path: None, advice: format!("the rest could not be saved: {error}") },
    }
}

fn head_and_tail(text: &str, advice: &str) -> String {
    let room = TEXT_BYTES - MARKER_BYTES;
    let head = &text[..text.floor_char_boundary(room * 3 / 4)];
    let tail = &text[text.ceil_char_boundary(text.len() - room / 4)..];
    let cut_bytes = text.len() - head.len() - tail.len();
    format!("{head}…\n[{cut_bytes} bytes cut; {}]\n…{tail}", clip(advice, MARKER_BYTES - 100))
}

pub(crate) fn bound_reply(reply: &mut Reply, roots: &Roots) {
    let Reply { data: Value::Object(data), text, .. } = reply else { return };
    let mut saved = bound_data(data, roots);
    if let Some(saved) = &saved
        && text.len() <= TEXT_BYTES
    {
        text.push_str(&format!("\n[data is over 1 MiB and was cut; {}]", saved.advice));
    }
    if text.len() > TEXT_BYTES {
        let whole_text = save(roots, "txt", text);
        *text = head_and_tail(text, &whole_text.advice);
        saved.get_or_insert(whole_text);
    }
    if let Some(saved) = saved {
        data.insert("truncated".into(), true.into());
        data.insert("output_path".into(), saved.path.into());
    }
}

/// Drops the largest members until the rest fits.
fn bound_data(data: &mut Map<String, Value>, roots: &Roots) -> Option<Saved> {
    if members_at_most(data) <= MAX_DATA_BYTES {
        return None;
    }
    let whole = Value::Object(data.clone());
    let mut total = whole.to_string().len();
    if total <= MAX_DATA_BYTES {
        return None;
    }
    let mut sizes: Vec<(usize, String)> =
        data.iter().map(|(key, value)| (key.len() + value.to_string().len(), key.clone())).collect();
    sizes.sort_unstable();
    while total > MAX_DATA_BYTES
        && let Some((size, key)) = sizes.pop()
    {
        data.swap_remove(&key);
        total -= size;
    }
    Some(save(roots, "json", &format!("{whole:#}")))
}

/// No less than the length of the value's JSON. It spares most results from being serialised only to be measured.
fn bytes_at_most(value: &Value) -> usize {
    match value {
        Value::String(text) => text_at_most(text),
        Value::Array(items) => 2 + items.iter().map(|item| 1 + bytes_at_most(item)).sum::<usize>(),
        Value::Object(members) => members_at_most(members),
        _ => 24,
    }
}

fn members_at_most(members: &Map<String, Value>) -> usize {
    2 + members.iter().map(|(key, value)| 2 + text_at_most(key) + bytes_at_most(value)).sum::<usize>()
}

/// A byte may be escaped as `\u0000`.
fn text_at_most(text: &str) -> usize {
    2 + text.len() * 6
}

pub(crate) fn bound_error(error: &mut Error, roots: &Roots) {
    if error.message.len() > MAX_MESSAGE_BYTES {
        let saved = save(roots, "txt", &error.message);
        error.message = head_and_tail(&error.message, &saved.advice);
    }
}
