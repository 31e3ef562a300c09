//! `speech_generate`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::net::BaseUrl;
use toolrack_api::{
    Context, Declaration, Effect, Expectation, Plan, Rendered, Result, SelfTest, Subject, Tier, Tool, bail,
};
use url::Url;

use crate::providers::{Choice, OPENAI, Provider, Table};
use crate::saving::Destination;
use crate::voices;

/// About twenty minutes.
const MAX_CHARS: usize = 20_000;

pub(crate) struct SpeechGenerate;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    #[default]
    Openai,
    Piper,
    #[serde(rename = "espeak-ng", alias = "espeak")]
    Espeak,
}

impl Provider for Kind {
    const SECTION: &str = "speech";
    const LOCAL: &[(&str, Self)] = &[("espeak-ng", Self::Espeak)];
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Format {
    #[default]
    Wav,
    Ogg,
    Opus,
    Mp3,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub(crate) struct Args {
    text: String,
    /// The provider's name for it; for espeak-ng a language such as de
    voice: Option<String>,
    /// Default wav; ogg is Opus, as voice messages need
    format: Option<Format>,
    /// Default: as the settings order them
    provider: Option<String>,
    /// Default: in the file cache
    output_path: Option<String>,
}

pub(crate) struct Job {
    args: Args,
    choice: Choice<Kind>,
    url: Option<Url>,
    to: Destination,
}

impl Job {
    async fn speak(&self, cx: &Context) -> Result<Rendered> {
        let by_name = || serde_json::from_value(json!(self.args.output_path.as_ref()?.rsplit_once('.')?.1)).ok();
        let (table, format) = (&self.choice.table, self.args.format.or_else(by_name).unwrap_or_default());
        let (extension, theirs, signatures): (_, _, &[&[u8]]) = match format {
            Format::Wav => ("wav", "wav", &[b"RIFF"]),
            Format::Ogg | Format::Opus => ("ogg", "opus", &[b"OggS"]),
            Format::Mp3 => ("mp3", "mp3", &[b"ID3", b"\xff"]),
        };
        let (voice, mut text) = (self.args.voice.as_deref().or(table.voice.as_deref()), self.args.text.clone());
        cx.redact(&mut text);
        let (bytes, seconds) = if let Some(url) = &self.url {
            let (model, voice) = (table.name.as_deref().unwrap_or("gpt-4o-mini-tts"), voice.unwrap_or("alloy"));
            let body = json!({ "model": model, "input": text, "voice": voice, "response_format": theirs });
            (table.post(url.clone(), &body, cx).await?, None)
        } else {
            let sound = match table.kind() {
                Kind::Piper => voices::piper(&text, table.name.as_deref(), voice, cx).await?,
                _ => voices::espeak(&text, voice, cx).await?,
            };
            (sound.encoded(format, cx).await?, Some((sound.seconds() * 10.0).round() / 10.0))
        };
        if !signatures.iter().any(|signature| bytes.starts_with(signature)) {
            bail!(Unavailable, "the answer is no {extension} file; try another format");
        }
        let about = seconds.map_or_else(|| format!("{} bytes", bytes.len()), |seconds| format!("{seconds} s"));
        let data = json!({ "format": extension, "seconds": seconds, "provider": self.choice.name });
        self.to.save(bytes, extension, &about, data, cx).await
    }
}

fn self_test(provider: &str) -> SelfTest {
    SelfTest::new(json!({ "text": "Hello", "provider": provider }), Expectation::Says(".wav ("))
}

impl Tool for SpeechGenerate {
    type Args = Args;
    type Prepared = Job;
    type Output = Rendered;

    fn declaration(&self) -> Declaration {
        Declaration::new("speech_generate", "Speak a text into a sound file.")
            .effect(Effect::Internal, Tier::T1)
            .subject(Subject::None)
            .timeout(Duration::from_secs(300))
            .keywords("tts audio voice say aloud")
            .unlisted()
            .at_most(&[Effect::Internal, Effect::External, Effect::Write], Tier::T2)
            .self_test_by_settings(|view| Ok(Table::<Kind>::self_test(view, self_test)))
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Job>> {
        if args.text.trim().is_empty() || args.text.chars().count() > MAX_CHARS {
            bail!(InvalidArguments, "text has from 1 to 20,000 characters; speak a longer one in parts");
        }
        let choice = Table::choose(cx, args.provider.as_deref(), |_| false)?;
        let (table, to) = (choice.table.clone(), Destination::new(args.output_path.as_deref(), cx)?);
        let remote = || BaseUrl::endpoint(table.base_url.as_ref(), OPENAI, "/audio/speech");
        let url = (table.kind() == Kind::Openai).then(remote).transpose()?;
        let plan = to.added_to(Plan::new(Job { args, choice, url: url.clone(), to: to.clone() }), cx);
        Ok(url.iter().fold(plan, |plan, url| plan.contacts_service(url.into(), true)))
    }

    async fn run(&self, job: Job, cx: &Context) -> Result<Rendered> {
        job.choice.or_later(job.speak(cx).await, "speech_generate", &job.args, cx).await
    }
}
