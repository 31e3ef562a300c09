//! A video's details from the program yt-dlp, if the user has installed it.

use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};
use toolrack_api::exec::{Command, Keep, find_program};
use toolrack_api::{Context, Result, clip, error};
use url::Url;

use super::video::{Track, Video};
use super::{MAX_REPLY_BYTES, Settings};
use crate::lenient;

pub(crate) const PROGRAM: &str = "yt-dlp";
const OPTIONS: [&str; 6] =
    ["--ignore-config", "--no-cache-dir", "--no-playlist", "--no-warnings", "--ignore-no-formats-error", "--dump-json"];
const TIMEOUT: Duration = Duration::from_secs(40);
const MAX_QUOTED_ERROR_BYTES: usize = 400;

/// A list of [`CaptionFormat`]s for each language. This kind of map keeps their order, which settles a tie of tracks.
type FormatsByLanguage = Map<String, Value>;

/// What `--dump-json` prints.
#[derive(Default, Deserialize)]
#[serde(default)]
struct VideoInfo {
    #[serde(deserialize_with = "lenient::value")]
    title: String,
    #[serde(deserialize_with = "lenient::value")]
    channel: String,
    #[serde(deserialize_with = "lenient::value")]
    description: String,
    /// In seconds.
    #[serde(deserialize_with = "lenient::value")]
    duration: f64,
    #[serde(deserialize_with = "lenient::value")]
    subtitles: FormatsByLanguage,
    #[serde(deserialize_with = "lenient::value")]
    automatic_captions: FormatsByLanguage,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CaptionFormat {
    #[serde(deserialize_with = "lenient::value")]
    ext: String,
    #[serde(deserialize_with = "lenient::value")]
    url: Option<String>,
}

pub(super) async fn is_installed(cx: &Context) -> Result<bool> {
    cx.with_files(|_| Ok(find_program(PROGRAM).is_some())).await
}

pub(super) async fn video(id: &str, settings: &Settings, cx: &Context) -> Result<Video> {
    let watch_url = settings.endpoint("/watch", &format!("v={id}"))?;
    let finished = cx.commands().output(command(&watch_url)).await?;
    cx.with_files(move |_| parse_output(&finished.stdout, &finished.stderr)).await
}

fn command(watch_url: &Url) -> Command {
    let mut command = Command::new(PROGRAM, OPTIONS, Path::new("/"));
    command.args.extend(["--".into(), watch_url.as_str().into()]);
    command.remedy = "install yt-dlp";
    command.timeout = Some(TIMEOUT);
    command.keep = Keep::Exact(MAX_REPLY_BYTES);
    command
}

fn parse_output(stdout: &[u8], stderr: &[u8]) -> Result<Video> {
    let json = serde_json::from_slice(stdout).map_err(|cause| {
        let stderr = String::from_utf8_lossy(stderr);
        let complaint = clip(stderr.trim(), MAX_QUOTED_ERROR_BYTES);
        error!(Unavailable, "YouTube gave no transcript, and yt-dlp failed too: {complaint}").with_source(cause)
    })?;
    let info: VideoInfo = lenient::from_object(json).unwrap_or_default();

    let mut tracks = usable_tracks(info.subtitles, false);
    tracks.extend(usable_tracks(info.automatic_captions, true));
    Ok(Video::new(&info.title, &info.channel, &info.description, info.duration as u32, tracks))
}

fn usable_tracks(languages: FormatsByLanguage, is_automatic: bool) -> Vec<Track> {
    let mut tracks = Vec::new();
    for (language, formats) in languages {
        let Some(url) = json_captions_url(formats) else {
            continue;
        };
        // It also lists a machine translation into every language, and those are mostly refused.
        if url.contains("tlang=") {
            continue;
        }
        tracks.push(Track { language: language.trim_end_matches("-orig").into(), url, is_automatic });
    }
    tracks
}

fn json_captions_url(formats: Value) -> Option<String> {
    let formats: Vec<CaptionFormat> = lenient::from_list(formats)?;
    formats.into_iter().find(|format| format.ext == "json3")?.url
}
