//! A cell's outputs as text, without the base64 of their pictures.

use serde_json::Value;

use crate::remove_control_characters;

const MAX_OUTPUT_CHARS: usize = 4000;
/// The forms of a result that can be shown, best first.
const TEXT_TYPES: [&str; 5] = ["text/markdown", "text/plain", "text/html", "text/latex", "application/json"];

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
    let heading = match unshown_type(output) {
        Some(media_type) => format!("[output {media_type}]"),
        None => "[output]".into(),
    };

    let mut text = without_colours(&without_overwritten_text(&raw_text(output)));
    remove_control_characters(&mut text);

    let cut = if text.chars().count() > MAX_OUTPUT_CHARS { "… [cut]" } else { "" };
    format!("{heading}\n{text:.MAX_OUTPUT_CHARS$}{cut}")
}

/// The type of a picture or a chart.
fn unshown_type(output: &Value) -> Option<&String> {
    let data = output["data"].as_object()?;
    let has_no_text = !TEXT_TYPES.iter().any(|media_type| data.contains_key(*media_type));
    data.keys().find(|media_type| has_no_text || media_type.starts_with("image/"))
}

/// The exception, the printed text or the result that an output holds.
fn raw_text(output: &Value) -> String {
    if let Some(exception) = output["ename"].as_str() {
        return format!("{exception}: {}", joined(&output["evalue"]));
    }

    let mut text = joined(&output["text"]);
    let mut results = TEXT_TYPES.iter().filter_map(|media_type| output["data"].get(media_type)).map(result_text);
    let best = results.next().unwrap_or_default();
    text.push_str(&results.next().filter(|_| only_names_an_object(&best)).unwrap_or(best));
    text
}

fn result_text(result: &Value) -> String {
    let is_text = result.is_string() || result.as_array().is_some_and(|lines| lines.iter().all(Value::is_string));
    if !is_text {
        return result.to_string();
    }
    // A table's styles would use up the room for its numbers.
    let text = joined(result);
    match text.split_once("</style>") {
        Some((before, after)) if before.trim_start().starts_with("<style") => after.trim_start().into(),
        _ => text,
    }
}

/// As `<IPython.core.display.HTML object>` does. The result is then in another form.
fn only_names_an_object(text: &str) -> bool {
    let Some(name) = text.trim().strip_prefix('<').and_then(|rest| rest.strip_suffix('>')) else { return false };
    name.ends_with(" object") || name.contains(" at 0x")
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
