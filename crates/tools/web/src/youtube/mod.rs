//! A video's details and captions: from its watch page, from the player API, or else from yt-dlp.
//!
//! Each source gives a [`Video`], which lists its caption tracks. One track is then chosen and downloaded.

mod captions;
mod client;
mod link;
mod player;
mod video;
mod yt_dlp;

pub(crate) use yt_dlp::PROGRAM as YT_DLP;

use toolrack_api::net::Request;
use toolrack_api::{Context, Error, ErrorCode, Result, bail};

use self::client::Client;
pub(crate) use self::client::Settings;
pub(crate) use self::link::video_id;
pub(crate) use self::video::byline;
use self::video::{Track, Video};

/// The most that is read of a page, of captions, or of the output of yt-dlp.
const MAX_REPLY_BYTES: usize = 16 << 20;

/// Which transcript is wanted.
pub(crate) struct VideoQuery {
    pub id: String,
    /// `None` for the spoken one.
    pub language: Option<String>,
}

pub(crate) struct Transcript {
    pub video: Video,
    /// The track that `text` is from.
    pub track: Track,
    pub text: String,
}

/// Where a video's details and its list of tracks can come from.
#[derive(Clone, Copy)]
enum Source {
    WatchPage,
    PlayerApi,
    YtDlp,
}

/// YouTube changes often, so each source is tried when the one before gives nothing.
pub(crate) async fn fetch_transcript(query: &VideoQuery, cx: &Context) -> Result<Transcript> {
    let client = Client::new(cx);

    let first_error = match fetch_from(Source::WatchPage, query, &client, cx).await {
        Err(error) if another_source_may_help(&error) => error,
        outcome => return outcome,
    };
    match fetch_from(Source::PlayerApi, query, &client, cx).await {
        Err(error) if another_source_may_help(&error) => {}
        outcome => return outcome,
    }
    if yt_dlp::is_installed(cx).await? {
        return fetch_from(Source::YtDlp, query, &client, cx).await;
    }

    let message = format!("{}; installing yt-dlp may help", first_error.message);
    Err(Error::new(first_error.code, message).with_source(first_error))
}

fn another_source_may_help(error: &Error) -> bool {
    !matches!(error.code, ErrorCode::Denied | ErrorCode::NotFound)
}

async fn fetch_from(source: Source, query: &VideoQuery, client: &Client, cx: &Context) -> Result<Transcript> {
    let video = match source {
        Source::WatchPage => player::video_from_watch_page(&query.id, client, cx).await?,
        Source::PlayerApi => player::video_from_api(&query.id, client, cx).await?,
        Source::YtDlp => yt_dlp::video(&query.id, &client.settings, cx).await?,
    };

    let Some(track) = video.nearest_track(query.language.as_deref()).cloned() else {
        let byline = byline(&video.channel, video.duration_seconds);
        bail!(NotFound, "{:?} {byline} has no captions, so there is no transcript", video.title);
    };

    let url = client.settings.absolute_url(&track.url)?;
    let captions = client.fetch_text(Request::new(url)).await?;
    let text = cx.with_files(move |_| Ok(captions::to_transcript(&captions))).await?;
    if text.is_empty() {
        bail!(Unavailable, "YouTube lists captions for {:?}, but did not hand them over", video.title);
    }
    Ok(Transcript { video, track, text })
}
