//! YouTube's "player response", which describes a video. The watch page embeds it, and the player API returns it.

use serde::Deserialize;
use serde_json::{Value, json};
use toolrack_api::net::Request;
use toolrack_api::{Context, Result, bail, clip};

use super::client::Client;
use super::video::{Track, Video};
use crate::lenient;

/// The variable that a script on the watch page assigns the player response to.
const PLAYER_VARIABLE: &str = "ytInitialPlayerResponse";
/// How far after that name the `=` may be, as in `window["ytInitialPlayerResponse"] = `.
const EQUALS_SEARCH_BYTES: usize = 8;
const ANDROID_APP_VERSION: &str = "20.10.38";

const MAX_LANGUAGE_BYTES: usize = 20;
const MAX_TRACK_URL_BYTES: usize = 8000;
const MAX_REASON_BYTES: usize = 300;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PlayerResponse {
    #[serde(deserialize_with = "lenient::object")]
    playability_status: Option<Playability>,
    #[serde(deserialize_with = "lenient::object")]
    video_details: Option<VideoDetails>,
    #[serde(deserialize_with = "lenient::object")]
    captions: Option<Captions>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Playability {
    #[serde(deserialize_with = "lenient::value")]
    status: Option<String>,
    #[serde(deserialize_with = "lenient::value")]
    reason: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct VideoDetails {
    #[serde(deserialize_with = "lenient::value")]
    title: String,
    #[serde(deserialize_with = "lenient::value")]
    author: String,
    #[serde(deserialize_with = "lenient::value")]
    short_description: String,
    /// A number in a string.
    #[serde(deserialize_with = "lenient::value")]
    length_seconds: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Captions {
    #[serde(rename = "playerCaptionsTracklistRenderer", deserialize_with = "lenient::object")]
    track_list: Option<TrackList>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct TrackList {
    #[serde(deserialize_with = "lenient::list")]
    caption_tracks: Option<Vec<CaptionTrack>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CaptionTrack {
    #[serde(deserialize_with = "lenient::value")]
    language_code: String,
    #[serde(deserialize_with = "lenient::value")]
    base_url: String,
    /// `asr` stands for automatic speech recognition.
    #[serde(deserialize_with = "lenient::value")]
    kind: String,
}

pub(super) async fn video_from_watch_page(id: &str, client: &Client, cx: &Context) -> Result<Video> {
    let url = client.settings.endpoint("/watch", &format!("v={id}&hl=en"))?;
    let page = client.fetch_text(Request::new(url)).await?;

    let Some(player) = cx.with_files(move |_| Ok(find_player_response(&page))).await? else {
        bail!(Unavailable, "YouTube answered with a consent page or a bot check");
    };
    player.into_video()
}

/// The tracks that the web page lists often come back empty; those given to the Android app do not.
pub(super) async fn video_from_api(id: &str, client: &Client, cx: &Context) -> Result<Video> {
    let url = client.settings.endpoint("/youtubei/v1/player", "prettyPrint=false")?;
    let app = json!({ "clientName": "ANDROID", "clientVersion": ANDROID_APP_VERSION });
    let body = json!({ "videoId": id, "context": { "client": app } });
    let request = Request::new(url).body("application/json", body.to_string()).method("POST")?;
    let reply = client.fetch_text(request).await?;

    let player: PlayerResponse = cx.with_files(move |_| Ok(lenient::parse(&reply).unwrap_or_default())).await?;
    player.into_video()
}

/// The first object that the page assigns to the variable. The page also mentions the name in other ways.
fn find_player_response(page: &str) -> Option<PlayerResponse> {
    for (start, name) in page.match_indices(PLAYER_VARIABLE) {
        let after_name = &page[start + name.len()..];
        if let Some(player) = assigned_json(after_name).and_then(lenient::from_object) {
            return Some(player);
        }
    }
    None
}

/// The JSON after the `=` near the start of `script`. Whatever follows it is ignored.
fn assigned_json(script: &str) -> Option<Value> {
    let equals = script.bytes().take(EQUALS_SEARCH_BYTES).position(|byte| byte == b'=')?;
    let mut values = serde_json::Deserializer::from_str(&script[equals + 1..]).into_iter();
    values.next()?.ok()
}

impl PlayerResponse {
    fn into_video(self) -> Result<Video> {
        let tracks: Vec<Track> = self.caption_tracks().unwrap_or_default().iter().map(CaptionTrack::to_track).collect();

        // With captions to read, it does not matter whether the video could be played.
        if tracks.is_empty() {
            let has_details = self.video_details.is_some();
            self.playability_status.unwrap_or_default().check(has_details)?;
        }

        let details = self.video_details.unwrap_or_default();
        let seconds = details.length_seconds.parse().unwrap_or(0);
        Ok(Video::new(&details.title, &details.author, &details.short_description, seconds, tracks))
    }

    fn caption_tracks(&self) -> Option<&[CaptionTrack]> {
        let track_list = self.captions.as_ref()?.track_list.as_ref()?;
        track_list.caption_tracks.as_deref()
    }
}

impl Playability {
    /// Fails if the video is missing or withheld.
    fn check(&self, has_details: bool) -> Result<()> {
        let reason = clip(&self.reason, MAX_REASON_BYTES);
        match self.status.as_deref() {
            Some("ERROR") => bail!(NotFound, "YouTube has no such video: {reason}"),
            Some("OK" | "LIVE_STREAM_OFFLINE") | None if has_details => Ok(()),
            _ => bail!(Unavailable, "YouTube does not show this video here: {reason}"),
        }
    }
}

impl CaptionTrack {
    fn to_track(&self) -> Track {
        Track {
            language: clip(&self.language_code, MAX_LANGUAGE_BYTES).into(),
            url: clip(&self.base_url, MAX_TRACK_URL_BYTES).into(),
            is_automatic: self.kind == "asr",
        }
    }
}
