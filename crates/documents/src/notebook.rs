//! The cells of a Jupyter notebook with their outputs, and without the base64 of its pictures.

use serde_json::Value;
use toolrack_host::Result;

use crate::{Parts, damaged};

const MAX_OUTPUT_CHARS: usize = 4000;

/// Text is stored whole, or as a list of lines.
fn joined(text: &Value) -> String {
    let lines = text.as_array().map_or(std::slice::from_ref(text), Vec::as_slice);
    lines.iter().filter_map(Value::as_str).collect()
}

fn without_colours(text: &str) -> String {
    let mut pieces = text.split("\x1b[");
    let first = pieces.next();
    let rest = pieces.map(|piece| piece.split_once(|c: char| c.is_ascii_alphabetic()).map_or("", |(_, rest)| rest));
    first.into_iter().chain(rest).collect()
}

fn output(output: &Value) -> String {
    let mut kinds = output["data"].as_object().into_iter().flat_map(|data| data.keys());
    let picture = kinds.find(|kind| kind.starts_with("image/")).map(|kind| format!(" {kind}")).unwrap_or_default();
    let best = ["text/markdown", "text/plain", "text/html"].iter().find_map(|kind| output["data"].get(kind));
    let failure = output["ename"].as_str().map(|name| format!("{name}: {}", joined(&output["evalue"])));
    let text = failure.unwrap_or_else(|| joined(&output["text"]) + &joined(best.unwrap_or(&Value::Null)));
    // A progress bar writes over its line.
    let lines: Vec<_> = text.trim_end().lines().filter_map(|line| line.rsplit('\r').next()).collect();
    let text = without_colours(&lines.join("\n"));
    let cut = if text.chars().count() > MAX_OUTPUT_CHARS { "… [cut]" } else { "" };
    format!("\n[output{picture}]\n{text:.MAX_OUTPUT_CHARS$}{cut}")
}

pub(crate) fn text(bytes: &[u8], parts: &Parts) -> Result<String> {
    let notebook: Value = serde_json::from_slice(bytes).map_err(damaged)?;
    let cells = notebook["cells"].as_array().filter(|_| notebook["nbformat"].is_u64());
    let cells = cells.ok_or_else(|| damaged("it is no notebook"))?;
    parts.gather("cell", cells.len(), |number| {
        let cell = &cells[number - 1];
        let outputs: String = cell["outputs"].as_array().into_iter().flatten().map(output).collect();
        format!(" {}\n{}{outputs}", joined(&cell["cell_type"]), joined(&cell["source"]).trim_end())
    })
}
