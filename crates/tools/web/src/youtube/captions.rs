//! Captions in YouTube's three formats, as lines with timestamps.

use serde::Deserialize;
use serde_json::Value;
use toolrack_extract::plain_text;

use crate::lenient;

/// Cues are a few words each. A stamp on every one would double the text, so a line takes this many milliseconds.
const LINE_MS: u64 = 15_000;

/// Words that appear on the screen together.
struct Cue {
    start_ms: u64,
    text: String,
}

/// The format that YouTube calls `json3`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct JsonCaptions {
    #[serde(deserialize_with = "lenient::list")]
    events: Option<Vec<Event>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    #[serde(rename = "tStartMs", deserialize_with = "lenient::value")]
    start_ms: Option<u64>,
    #[serde(rename = "segs", deserialize_with = "lenient::list")]
    segments: Option<Vec<Segment>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Segment {
    #[serde(rename = "utf8", deserialize_with = "lenient::value")]
    text: String,
}

/// How one of the two XML formats writes a cue.
struct XmlFormat {
    opening: &'static str,
    closing: &'static str,
    /// What stands before the start time.
    start_attribute: &'static str,
    ms_per_unit: f64,
    is_escaped_twice: bool,
}

/// `<text start="1.5">`
const TEXT_FORMAT: XmlFormat = XmlFormat {
    opening: "<text",
    closing: "</text>",
    start_attribute: " start=\"",
    ms_per_unit: 1000.0,
    is_escaped_twice: true,
};
/// `<p t="1500">`
const PARAGRAPH_FORMAT: XmlFormat =
    XmlFormat { opening: "<p", closing: "</p>", start_attribute: " t=\"", ms_per_unit: 1.0, is_escaped_twice: false };

/// Empty if `captions` has no words, or is in none of the formats.
pub(super) fn to_transcript(captions: &str) -> String {
    let cues = match serde_json::from_str(captions) {
        Ok(json) => json_cues(json),
        Err(_) => xml_cues(captions),
    };

    let mut transcript = String::new();
    let mut line_start_ms = None;
    for cue in cues {
        if cue.text.trim().is_empty() {
            continue;
        }

        let fits_the_line = line_start_ms.is_some_and(|start_ms| cue.start_ms.abs_diff(start_ms) < LINE_MS);
        if !fits_the_line {
            if !transcript.is_empty() {
                transcript.push('\n');
            }
            transcript.push_str(&format!("[{}]", timestamp(cue.start_ms)));
            line_start_ms = Some(cue.start_ms);
        }

        for word in cue.text.split_whitespace() {
            transcript.push(' ');
            transcript.push_str(word);
        }
    }
    transcript
}

/// `1:05`, or `1:02:05`.
pub(super) fn timestamp(ms: u64) -> String {
    let total_seconds = ms / 1000;
    let hours = total_seconds / 3600;
    let minutes = total_seconds / 60 % 60;
    let seconds = total_seconds % 60;
    if hours > 0 { format!("{hours}:{minutes:02}:{seconds:02}") } else { format!("{minutes}:{seconds:02}") }
}

fn json_cues(json: Value) -> Vec<Cue> {
    let captions: JsonCaptions = lenient::from_object(json).unwrap_or_default();
    let events = captions.events.unwrap_or_default();
    events.into_iter().filter_map(Event::into_cue).collect()
}

impl Event {
    fn into_cue(self) -> Option<Cue> {
        let start_ms = self.start_ms?;
        let text = self.segments?.into_iter().map(|segment| segment.text).collect();
        Some(Cue { start_ms, text })
    }
}

fn xml_cues(xml: &str) -> Vec<Cue> {
    let format = if xml.contains("<text ") { TEXT_FORMAT } else { PARAGRAPH_FORMAT };
    xml.split(format.opening).skip(1).filter_map(|element| format.parse_cue(element)).collect()
}

impl XmlFormat {
    /// `element` is what follows an opening.
    fn parse_cue(&self, element: &str) -> Option<Cue> {
        let (attributes, after_tag) = element.split_once('>')?;
        let (_, from_start_time) = attributes.split_once(self.start_attribute)?;
        let start: f64 = from_start_time.split('"').next()?.parse().ok()?;

        let content = after_tag.split(self.closing).next()?;
        let mut text = plain_text(content);
        if self.is_escaped_twice {
            text = plain_text(&text);
        }
        Some(Cue { start_ms: (start * self.ms_per_unit) as u64, text })
    }
}
