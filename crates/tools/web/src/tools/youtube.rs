//! `youtube`: a video's details and transcript.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::exec::Isolation;
use toolrack_api::{Context, Declaration, Expectation, Output, Plan, Result, SelfTest, Tool, bail};

use super::{declare_web_tool, non_empty};
use crate::long_text::LongText;
use crate::youtube::{Settings, Transcript, VideoQuery, byline, fetch_transcript, video_id};

const TIMEOUT: Duration = Duration::from_secs(55);

pub(super) struct YouTube;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// A link to the video, or its id
    url: String,
    /// Such as en or pt-BR; the nearest is taken. Default: the spoken one
    language: Option<String>,
}

/// A video's details and transcript.
#[derive(Serialize, JsonSchema)]
pub(super) struct VideoOutput {
    /// YouTube's id of the video.
    video_id: String,
    /// The video's title.
    title: String,
    /// The name of the channel that published it.
    channel: String,
    /// The start of its description.
    description: String,
    /// Its length, or 0 if that is unknown.
    duration_seconds: u64,
    /// The language of the transcript.
    language: String,
    /// The languages that the video has captions in.
    languages: Vec<String>,
    /// Whether speech recognition made the transcript.
    automatic: bool,
    /// Lines that each start with a timestamp.
    transcript: String,
    /// Whether `transcript` is only the start.
    truncated: bool,
    /// The file with the whole transcript, if it was truncated.
    output_path: Option<String>,
    #[serde(skip)]
    wanted_language: Option<String>,
    #[serde(skip)]
    footer: String,
}

impl VideoOutput {
    /// It may save the transcript in a file, so call it where it may block.
    fn new(query: VideoQuery, transcript: Transcript, cx: &Context) -> Self {
        let Transcript { video, track, text } = transcript;
        let languages = video.languages();
        let text = LongText::new(text, "txt", cx);
        Self {
            video_id: query.id,
            title: video.title,
            channel: video.channel,
            description: video.description,
            duration_seconds: video.duration_seconds,
            language: track.language,
            languages,
            automatic: track.is_automatic,
            truncated: text.is_truncated(),
            transcript: text.shown,
            output_path: text.output_path,
            wanted_language: query.language,
            footer: text.footer,
        }
    }

    /// Such as `Transcript in en, the nearest to en-GB (available: de, en):`.
    fn transcript_heading(&self) -> String {
        let kind = if self.automatic { "Automatic transcript" } else { "Transcript" };
        let mut heading = format!("{kind} in {}", self.language);
        if let Some(wanted) = &self.wanted_language
            && !wanted.eq_ignore_ascii_case(&self.language)
        {
            heading.push_str(&format!(", the nearest to {wanted:.20}"));
        }
        heading.push_str(&format!(" (available: {}):", self.languages.join(", ")));
        heading
    }
}

impl Output for VideoOutput {
    fn text(&self) -> String {
        let byline = byline(&self.channel, self.duration_seconds);
        let details = format!("{} {byline}\n{}", self.title, self.description);
        format!("{}\n\n{}\n{}{}", details.trim_end(), self.transcript_heading(), self.transcript, self.footer)
    }
}

impl Tool for YouTube {
    type Args = Args;
    type Prepared = VideoQuery;
    type Output = VideoOutput;

    fn declaration(&self) -> Declaration {
        declare_web_tool("youtube", "Get a YouTube video's details and its transcript with timestamps.")
            .returns::<VideoOutput>()
            .unlisted()
            .timeout(TIMEOUT)
            .keywords("captions subtitles watch")
            .self_test(self_test)
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<VideoQuery>> {
        let Some(id) = video_id(&args.url) else {
            bail!(InvalidArguments, "url must link to one video, as https://www.youtube.com/watch?v=ID does");
        };
        let language = non_empty(args.language.as_deref()).map(String::from);

        let settings = cx.settings::<Settings>();
        let destination = (&settings.home_url()?).into();
        let plan = Plan::new(VideoQuery { id, language }).contacts_service(destination, settings.is_configured());
        // The captions may be on another host.
        Ok(plan.contacts_any_host().starts_helper([crate::youtube::YT_DLP], Isolation::Sandboxed))
    }

    async fn run(&self, query: VideoQuery, cx: &Context) -> Result<VideoOutput> {
        let transcript = fetch_transcript(&query, cx).await?;

        let blocking_cx = cx.clone();
        cx.with_files(move |_| Ok(VideoOutput::new(query, transcript, &blocking_cx))).await
    }
}

fn self_test() -> SelfTest {
    let args = json!({ "url": "https://youtu.be/jNQXAC9IVRw" });
    SelfTest::new(args, Expectation::Says("elephants")).contacting_outside()
}
