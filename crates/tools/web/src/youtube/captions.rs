//! Captions in YouTube's three formats, as lines with timestamps.

use serde_json::Value;
use toolrack_extract::plain_text;

/// Cues are a few words each. A stamp on every one would double the text, so a line takes this many milliseconds.
const LINE_MS: u64 = 15_000;

/// `1:05`, or `1:02:05`.
pub(crate) fn clock(ms: u64) -> String {
    let (hours, minutes, seconds) = (ms / 3_600_000, ms / 60_000 % 60, ms / 1000 % 60);
    if hours > 0 { format!("{hours}:{minutes:02}:{seconds:02}") } else { format!("{minutes}:{seconds:02}") }
}

fn json_cues(captions: &Value) -> Vec<(u64, String)> {
    let cue = |event: &Value| {
        Some((
            event["tStartMs"].as_u64()?,
            event["segs"].as_array()?.iter().filter_map(|part| part["utf8"].as_str()).collect(),
        ))
    };
    captions["events"].as_array().into_iter().flatten().filter_map(cue).collect()
}

/// `<text start="1.5">` counts in seconds and is escaped twice; `<p t="1500">` counts in milliseconds.
fn xml_cues(captions: &str) -> Vec<(u64, String)> {
    let (tag, key, scale) =
        if captions.contains("<text ") { ("text", " start=\"", 1000.0) } else { ("p", " t=\"", 1.0) };
    let (open, close) = (format!("<{tag}"), format!("</{tag}>"));
    let cue = |element: &str| {
        let (attributes, rest) = element.split_once('>')?;
        let start: f64 = attributes.split_once(key)?.1.split('"').next()?.parse().ok()?;
        let text = plain_text(rest.split(&close).next()?);
        Some(((start * scale) as u64, if tag == "text" { plain_text(&text) } else { text }))
    };
    captions.split(&open).skip(1).filter_map(cue).collect()
}

pub(super) fn transcript(captions: &str) -> String {
    let cues = serde_json::from_str(captions).map_or_else(|_| xml_cues(captions), |json| json_cues(&json));
    let mut lines: Vec<(u64, String)> = Vec::new();
    for (start, cue) in cues.iter().filter(|(_, cue)| !cue.trim().is_empty()) {
        if lines.last().is_none_or(|(began, _)| start.abs_diff(*began) >= LINE_MS) {
            lines.push((*start, format!("[{}]", clock(*start))));
        }
        lines
            .last_mut()
            .into_iter()
            .for_each(|(_, line)| line.extend(cue.split_whitespace().flat_map(|word| [" ", word])));
    }
    lines.into_iter().map(|(_, line)| line).collect::<Vec<_>>().join("\n")
}
