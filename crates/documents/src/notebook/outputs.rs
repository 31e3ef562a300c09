//! A cell's outputs as text, without the base64 of their pictures.

use serde_json::Value;

const MAX_OUTPUT_CHARS: usize = 4000;

/// Text is stored whole, or as a list of lines.
pub(super) fn joined(text: &Value) -> String {
    let lines = text.as_array().map_or(std::slice::from_ref(text), Vec::as_slice);
    lines.iter().filter_map(Value::as_str).collect()
}

fn without_colours(text: &str) -> String {
    let mut pieces = text.split("\x1b[");
    let first = pieces.next();
    let rest = pieces.map(|piece| piece.split_once(|c: char| c.is_ascii_alphabetic()).map_or("", |(_, rest)| rest));
    first.into_iter().chain(rest).collect()
}

/// A line that says that this is an output, and then its text.
pub(super) fn output(output: &Value) -> String {
    let mut kinds = output["data"].as_object().into_iter().flat_map(|data| data.keys());
    let picture = kinds.find(|kind| kind.starts_with("image/")).map(|kind| format!(" {kind}")).unwrap_or_default();
    let best = ["text/markdown", "text/plain", "text/html"].iter().find_map(|kind| output["data"].get(kind));
    let failure = output["ename"].as_str().map(|name| format!("{name}: {}", joined(&output["evalue"])));
    let text = failure.unwrap_or_else(|| joined(&output["text"]) + &joined(best.unwrap_or(&Value::Null)));
    // A progress bar writes over its line.
    let lines: Vec<_> = text.trim_end().lines().filter_map(|line| line.rsplit('\r').next()).collect();
    let mut text = without_colours(&lines.join("\n"));
    text.retain(|c| !c.is_control() || matches!(c, '\n' | '\t'));
    let cut = if text.chars().count() > MAX_OUTPUT_CHARS { "… [cut]" } else { "" };
    format!("[output{picture}]\n{text:.MAX_OUTPUT_CHARS$}{cut}")
}
