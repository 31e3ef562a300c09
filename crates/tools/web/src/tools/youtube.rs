//! `youtube`: a video's details and transcript.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::{Context, Declaration, Expectation, Plan, Rendered, Result, SelfTest, Tool, error};

use crate::long_text::LongText;
use crate::youtube::{Settings, Source, Transcript, clock, video_id};

pub(super) struct YouTube;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// A link to the video, or its id
    url: String,
    /// Such as en or pt-BR; the nearest is taken. Default: the spoken one
    language: Option<String>,
}

impl Tool for YouTube {
    type Args = Args;
    type Prepared = (String, Option<String>);
    type Output = Rendered;

    fn declaration(&self) -> Declaration {
        super::reaching_out("youtube", "Get a YouTube video's details and its transcript with timestamps.")
            .unlisted()
            .timeout(Duration::from_secs(55))
            .keywords("captions subtitles watch")
            .self_test(|| {
                SelfTest::new(json!({ "url": "https://youtu.be/jNQXAC9IVRw" }), Expectation::Says("elephants"))
                    .contacting_outside()
            })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Self::Prepared>> {
        let id = video_id(&args.url).ok_or_else(|| {
            error!(InvalidArguments, "url must link to one video, as https://www.youtube.com/watch?v=ID does")
        })?;
        let (settings, language) = (cx.settings::<Settings>(), args.language.filter(|language| !language.is_empty()));
        Ok(Plan::new((id, language)).contacts_service((&settings.endpoint("/", "")?).into(), settings.is_configured()))
    }

    async fn run(&self, (id, language): Self::Prepared, cx: &Context) -> Result<Rendered> {
        let source =
            Source { cx, settings: &cx.settings(), guard: cx.network(), id: &id, language: language.as_deref() };
        let Transcript { video, track, text } = source.transcript().await?;
        let mut languages: Vec<&str> = video.tracks.iter().map(|track| track.language.as_str()).take(40).collect();
        languages.sort_unstable();
        languages.dedup();
        let transcript = LongText::new(text, "txt", cx);
        let missing = language
            .filter(|wanted| !wanted.eq_ignore_ascii_case(&track.language))
            .map(|wanted| format!(", the nearest to {wanted:.20}"));
        let (kind, choice) =
            (if track.automatic { "Automatic transcript" } else { "Transcript" }, missing.unwrap_or_default());
        let about =
            format!("{} by {} ({})\n{}", video.title, video.channel, clock(video.seconds * 1000), video.description);
        let text = format!(
            "{}\n\n{kind} in {}{choice} (available: {}):\n{}{}",
            about.trim_end(),
            track.language,
            languages.join(", "),
            transcript.shown,
            transcript.footer
        );
        let data = json!({
            "video_id": id, "title": video.title, "channel": video.channel, "description": video.description, "duration_seconds": video.seconds,
            "language": track.language, "languages": languages, "automatic": track.automatic,
            "transcript": transcript.shown, "truncated": transcript.is_cut(), "output_path": transcript.output_path,
        });
        Ok(Rendered { data, text })
    }
}
