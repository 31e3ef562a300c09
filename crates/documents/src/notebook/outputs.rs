//! A cell's outputs as text, without the base64 of their pictures.

use serde_json::Value;

use crate::remove_control_characters;

const MAX_OUTPUT_CHARS: usize = 4000;
/// The forms of a result that can be shown, best first.
const TEXT_TYPES: [&str; 3] = ["text/markdown", "text/plain", "text/html"];

/// Text is stored whole, or as a list of lines.
pub(super) fn joined(text: &Value) -> String {
    match text {
        Value::String(whole) => whole.clone(),
        Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect(),
        _ => String::new(),
    }
}

/// A line that says that this is an output, and then its text.
pub(super) fn render_output(output: &Value) -> String {
    let heading = match picture_type(output) {
        Some(media_type) => format!("[output {media_type}]"),
        None => "[output]".into(),
    };

    let mut text = without_colours(&without_overwritten_text(&raw_text(output)));
    remove_control_characters(&mut text);

    let cut = if text.chars().count() > MAX_OUTPUT_CHARS { "… [cut]" } else { "" };
    format!("{heading}\n{text:.MAX_OUTPUT_CHARS$}{cut}")
}

fn picture_type(output: &Value) -> Option<&String> {
    let data = output["data"].as_object()?;
    data.keys().find(|media_type| media_type.starts_with("image/"))
}

/// The exception, the printed text or the result that an output holds.
fn raw_text(output: &Value) -> String {
    if let Some(exception) = output["ename"].as_str() {
        return format!("{exception}: {}", joined(&output["evalue"]));
    }

    let mut text = joined(&output["text"]);
    let mut results = TEXT_TYPES.iter().filter_map(|media_type| output["data"].get(media_type)).map(joined);
    let best = results.next().unwrap_or_default();
    // This only names the object whose HTML is the result.
    let is_placeholder = best.starts_with("<IPython.core.display.");
    text.push_str(&results.next().filter(|_| is_placeholder).unwrap_or(best));
    text
}

/// A progress bar writes over its line, so only what follows the last CR of each line is kept.
fn without_overwritten_text(text: &str) -> String {
    let lines: Vec<&str> =
        text.trim_end().lines().filter_map(|line| line.trim_end_matches('\r').rsplit('\r').next()).collect();
    lines.join("\n")
}

/// Removes the escape sequences of a terminal. Each ends at its first letter.
fn without_colours(text: &str) -> String {
    let mut pieces = text.split("\x1b[");
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        if let Some((_sequence, after)) = piece.split_once(|c: char| c.is_ascii_alphabetic()) {
            kept.push_str(after);
        }
    }
    kept
}
