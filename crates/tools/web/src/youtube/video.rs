//! What is known of a video, and which of its caption tracks to take.

use toolrack_api::clip;

use super::captions::timestamp;

const MAX_TITLE_BYTES: usize = 300;
const MAX_CHANNEL_BYTES: usize = 100;
const MAX_DESCRIPTION_BYTES: usize = 1500;
/// The languages of this many tracks are listed.
const MAX_LISTED_TRACKS: usize = 40;

pub(crate) struct Video {
    pub title: String,
    pub channel: String,
    pub description: String,
    pub duration_seconds: u64,
    tracks: Vec<Track>,
}

/// The captions in one language.
#[derive(Clone)]
pub(crate) struct Track {
    pub language: String,
    pub url: String,
    /// Made by speech recognition.
    pub is_automatic: bool,
}

/// How well a track suits a call. Greater is better, and an earlier field outweighs all later ones.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Suitability {
    is_wanted_language: bool,
    is_spoken_fallback: bool,
    is_english_fallback: bool,
    is_written_by_a_person: bool,
    is_wanted_dialect: bool,
}

impl Video {
    pub(super) fn new(title: &str, channel: &str, description: &str, seconds: u32, tracks: Vec<Track>) -> Self {
        Self {
            title: clip(title, MAX_TITLE_BYTES).into(),
            channel: clip(channel, MAX_CHANNEL_BYTES).into(),
            description: clip(description, MAX_DESCRIPTION_BYTES).into(),
            duration_seconds: seconds.into(),
            tracks,
        }
    }

    /// The languages that it has captions in, sorted.
    pub fn languages(&self) -> Vec<String> {
        let listed = self.tracks.iter().take(MAX_LISTED_TRACKS);
        let mut languages: Vec<String> = listed.map(|track| track.language.clone()).collect();
        languages.sort_unstable();
        languages.dedup();
        languages
    }

    /// The wanted language, else a dialect of it, else the spoken one, else English; written by a person if possible.
    pub(super) fn nearest_track(&self, wanted: Option<&str>) -> Option<&Track> {
        // Speech recognition is in the language that is spoken.
        let automatic = self.tracks.iter().find(|track| track.is_automatic);
        let spoken = automatic.map(|track| track.language.as_str());

        // Of equals, `max_by_key` takes the last, and the first is wanted.
        self.tracks.iter().rev().max_by_key(|track| track.suitability(wanted, spoken))
    }
}

impl Track {
    fn suitability(&self, wanted: Option<&str>, spoken: Option<&str>) -> Suitability {
        let language = base_language(&self.language);
        let is_wanted = wanted.is_some_and(|wanted| base_language(wanted) == language);
        let is_spoken = spoken.is_some_and(|spoken| base_language(spoken) == language);
        let is_exact = wanted.is_some_and(|wanted| wanted.replace('_', "-").eq_ignore_ascii_case(&self.language));

        Suitability {
            is_wanted_language: is_wanted,
            is_spoken_fallback: !is_wanted && is_spoken,
            is_english_fallback: !is_wanted && language == "en",
            is_written_by_a_person: !self.is_automatic,
            is_wanted_dialect: is_exact,
        }
    }
}

/// What follows a video's title, such as `by Channel (1:05)`.
pub(crate) fn byline(channel: &str, duration_seconds: u64) -> String {
    format!("by {channel} ({})", timestamp(duration_seconds * 1000))
}

/// `pt` for `pt-BR`.
fn base_language(code: &str) -> String {
    let base = code.split(['-', '_']).next().unwrap_or_default().to_ascii_lowercase();
    // YouTube still uses this withdrawn code for Hebrew.
    if base == "iw" { "he".into() } else { base }
}
