//! What is known of a video, and which of its caption tracks to take.

use serde_json::Value;
use toolrack_api::{Result, bail, clip};

#[derive(Clone)]
pub(crate) struct Track {
    pub language: String,
    pub url: String,
    /// Made by speech recognition.
    pub automatic: bool,
}

pub(crate) struct Video {
    pub title: String,
    pub channel: String,
    pub description: String,
    pub seconds: u64,
    pub tracks: Vec<Track>,
}

fn text(value: &Value, bytes: usize) -> String {
    clip(value.as_str().unwrap_or_default(), bytes).into()
}

fn family(language: &str) -> String {
    let family = language.split(['-', '_']).next().unwrap_or_default().to_ascii_lowercase();
    // YouTube still uses this withdrawn code for Hebrew.
    if family == "iw" { "he".into() } else { family }
}

impl Video {
    pub fn of_player(player: &Value) -> Result<Self> {
        let (details, playability) = (&player["videoDetails"], &player["playabilityStatus"]);
        let listed =
            player["captions"]["playerCaptionsTracklistRenderer"]["captionTracks"].as_array().into_iter().flatten();
        let track = |track: &Value| Track {
            language: text(&track["languageCode"], 20),
            url: text(&track["baseUrl"], 8000),
            automatic: track["kind"] == "asr",
        };
        let tracks: Vec<Track> = listed.map(track).collect();
        let reason = text(&playability["reason"], 300);
        match playability["status"].as_str() {
            _ if !tracks.is_empty() => {}
            Some("ERROR") => bail!(NotFound, "YouTube has no such video: {reason}"),
            Some("OK" | "LIVE_STREAM_OFFLINE") | None if details.is_object() => {}
            _ => bail!(Unavailable, "YouTube does not show this video here: {reason}"),
        }
        let seconds =
            details["lengthSeconds"].as_str().and_then(|seconds| seconds.parse::<u32>().ok()).map_or(0, u64::from);
        Ok(Self {
            title: text(&details["title"], 300),
            channel: text(&details["author"], 100),
            description: text(&details["shortDescription"], 1500),
            seconds,
            tracks,
        })
    }

    pub fn of_yt_dlp(info: &Value) -> Self {
        let mut tracks = Vec::new();
        for (key, automatic) in [("subtitles", false), ("automatic_captions", true)] {
            for (language, formats) in info[key].as_object().into_iter().flatten() {
                let url = formats
                    .as_array()
                    .into_iter()
                    .flatten()
                    .find(|format| format["ext"] == "json3")
                    .and_then(|format| format["url"].as_str());
                // It also lists a machine translation into every language, and those are mostly refused.
                let url = url.filter(|url| !url.contains("tlang="));
                tracks.extend(url.map(|url| Track {
                    language: language.trim_end_matches("-orig").into(),
                    url: url.into(),
                    automatic,
                }));
            }
        }
        let seconds = (info["duration"].as_f64().unwrap_or(0.0) as u32).into();
        Self {
            title: text(&info["title"], 300),
            channel: text(&info["channel"], 100),
            description: text(&info["description"], 1500),
            seconds,
            tracks,
        }
    }

    /// The wanted language, else a dialect of it, else the spoken one, else English; written by a person if possible.
    pub fn nearest_track(&self, wanted: Option<&str>) -> Option<&Track> {
        let spoken = self.tracks.iter().find(|track| track.automatic).map(|track| family(&track.language));
        self.tracks.iter().min_by_key(|track| {
            let (own, is_exact) = (
                Some(family(&track.language)),
                wanted.is_some_and(|wanted| wanted.replace('_', "-").eq_ignore_ascii_case(&track.language)),
            );
            let is_wanted = own == wanted.map(family);
            (
                !is_wanted,
                !is_wanted && own != spoken,
                !is_wanted && own.as_deref() != Some("en"),
                track.automatic,
                !is_exact,
            )
        })
    }
}
