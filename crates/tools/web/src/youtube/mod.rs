//! A video's details and captions: from its watch page, from the player API, or else from yt-dlp.

mod captions;
mod link;
mod video;

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use toolrack_api::exec::{Command, Keep, Trust, find_program};
use toolrack_api::net::{Http, Request, parse_url};
use toolrack_api::{Context, Error, ErrorCode, Result, bail, clip, error};
use url::Url;

pub(crate) use captions::clock;
pub(crate) use link::video_id;
pub(crate) use video::{Track, Video};

use toolrack_api::net::BaseUrl;

const MAX_BYTES: usize = 16 << 20;
const YT_DLP_TIME: Duration = Duration::from_secs(40);

/// `[youtube]`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    base_url: Option<BaseUrl>,
}

impl Settings {
    pub fn is_configured(&self) -> bool {
        self.base_url.is_some()
    }

    pub fn endpoint(&self, path: &str, query: &str) -> Result<Url> {
        let mut url = BaseUrl::endpoint(self.base_url.as_ref(), "https://www.youtube.com", path)?;
        url.set_query(Some(query));
        Ok(url)
    }
}

pub(crate) struct Transcript {
    pub video: Video,
    pub track: Track,
    pub text: String,
}

pub(crate) struct Source<'a> {
    pub cx: &'a Context,
    pub settings: &'a Settings,
    pub guard: Http,
    pub id: &'a str,
    pub language: Option<&'a str>,
}

impl Source<'_> {
    /// YouTube changes often, so each way is tried when the one before gives nothing.
    pub async fn transcript(&self) -> Result<Transcript> {
        let is_final = |result: &Result<Transcript>| {
            result.as_ref().err().is_none_or(|error| matches!(error.code, ErrorCode::Denied | ErrorCode::NotFound))
        };
        let first = self.with_captions(self.on_watch_page().await).await;
        if is_final(&first) {
            return first;
        }
        let second = self.with_captions(self.in_player_api().await).await;
        let has_yt_dlp = find_program("yt-dlp").is_some();
        if is_final(&second) {
            return second;
        }
        if has_yt_dlp {
            return self.with_captions(self.by_yt_dlp().await).await;
        }
        first.map_err(|error| Error::new(error.code, format!("{}; installing yt-dlp may help", error.message)))
    }

    async fn get(&self, request: Request) -> Result<String> {
        let is_own = self.settings.is_configured() && self.settings.endpoint("/", "")?.origin() == request.url.origin();
        let mut response = self.guard.send(request.to_service(is_own).header("Accept-Language", "en")?).await?;
        match response.status() {
            200 => Ok(String::from_utf8_lossy(&response.bytes(MAX_BYTES).await?).into()),
            429 => bail!(Unavailable, "YouTube is limiting this machine's requests"),
            status => bail!(Unavailable, "YouTube answered with HTTP {status}"),
        }
    }

    async fn on_watch_page(&self) -> Result<Video> {
        let page = self.get(Request::new(self.settings.endpoint("/watch", &format!("v={}&hl=en", self.id))?)).await?;
        let assigned = page
            .split("ytInitialPlayerResponse")
            .skip(1)
            .zip(page.match_indices("ytInitialPlayerResponse"))
            .filter_map(|(rest, (at, name))| {
                let value = rest.find('=').filter(|&equals| equals < 8)? + at + name.len() + 1;
                serde_json::Deserializer::from_str(&page[value..])
                    .into_iter::<Value>()
                    .next()?
                    .ok()
                    .filter(Value::is_object)
            });
        let player = assigned
            .take(1)
            .next()
            .ok_or_else(|| error!(Unavailable, "YouTube answered with a consent page or a bot check"))?;
        Video::of_player(&player)
    }

    /// The tracks that the web page lists often come back empty; those given to the Android app do not.
    async fn in_player_api(&self) -> Result<Video> {
        let body = json!({ "videoId": self.id, "context": { "client": { "clientName": "ANDROID", "clientVersion": "20.10.38" } } });
        let request = Request::new(self.settings.endpoint("/youtubei/v1/player", "prettyPrint=false")?)
            .body("application/json", body.to_string());
        Video::of_player(&serde_json::from_str(&self.get(request.method("POST")?).await?).unwrap_or_default())
    }

    async fn by_yt_dlp(&self) -> Result<Video> {
        let watch = self.settings.endpoint("/watch", &format!("v={}", self.id))?;
        let options = [
            "--ignore-config",
            "--no-cache-dir",
            "--no-playlist",
            "--no-warnings",
            "--ignore-no-formats-error",
            "--dump-json",
            "--",
        ];
        let command = Command {
            approved_client_files: Vec::new(),
            programs: vec!["yt-dlp".into()],
            remedy: "install yt-dlp",
            args: options.into_iter().chain([watch.as_str()]).map(Into::into).collect(),
            cwd: "/".into(),
            env: Vec::new(),
            stdin: None,
            terminal: false,
            timeout: Some(YT_DLP_TIME),
            trust: Trust::Confined { write: false, network: true },
            keep: Keep::Exact(MAX_BYTES),
        };
        let (_, [(output, _), (errors, _)]) = self.cx.run_helper(command).await?;
        let failed = |_| {
            error!(
                Unavailable,
                "YouTube gave no transcript, and yt-dlp failed too: {}",
                clip(String::from_utf8_lossy(&errors).trim(), 400)
            )
        };
        serde_json::from_slice(&output).map(|info| Video::of_yt_dlp(&info)).map_err(failed)
    }

    async fn with_captions(&self, video: Result<Video>) -> Result<Transcript> {
        let video = video?;
        let Some(track) = video.nearest_track(self.language).cloned() else {
            bail!(
                NotFound,
                "{:?} by {} ({}) has no captions, so there is no transcript",
                video.title,
                video.channel,
                clock(video.seconds * 1000)
            );
        };
        let address = self.settings.endpoint("/", "")?.join(&track.url).map_or(track.url.clone(), Into::into);
        let text = captions::transcript(&self.get(Request::new(parse_url(&address)?)).await?);
        if text.is_empty() {
            bail!(Unavailable, "YouTube lists captions for {:?}, but did not hand them over", video.title);
        }
        Ok(Transcript { video, track, text })
    }
}
