//! `speech_generate`.

use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::exec::Isolation;
use toolrack_api::net::BaseUrl;
use toolrack_api::{
    Context, Declaration, Effect, Expectation, Output, Plan, Result, SelfTest, Subject, Tier, Tool, View, bail,
};
use url::Url;

use crate::destination::Destination;
use crate::fallback::WithFallback;
use crate::providers::{ChosenProvider, OPENAI_URL, Provider, ProviderSettings};
use crate::realtime::Speaker;
use crate::sound::Format;
use crate::voices;

/// The voices and the encoders.
const PROGRAMS: [&str; 5] = ["espeak-ng", "piper", "lame", "opusenc", "ffmpeg"];
/// About twenty minutes.
const MAX_CHARS: usize = 20_000;
const DEFAULT_OPENAI_MODEL: &str = "gpt-realtime-2.1-mini";
/// The name by which other servers with the Speech API know their model.
const DEFAULT_COMPATIBLE_MODEL: &str = "gpt-4o-mini-tts";
const DEFAULT_OPENAI_VOICE: &str = "alloy";

pub(crate) struct SpeechGenerate;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum SpeechProvider {
    #[default]
    Openai,
    Piper,
    #[serde(rename = "espeak-ng", alias = "espeak")]
    Espeak,
}

impl Provider for SpeechProvider {
    const SECTION: &str = "speech";
    const LOCAL: &[(&str, Self)] = &[("espeak-ng", Self::Espeak)];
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

#[derive(Serialize, JsonSchema)]
pub(crate) struct GeneratedSpeech {
    /// wav, ogg or mp3
    format: &'static str,
    /// Its length, if known
    seconds: Option<f64>,
    /// The provider that made it
    provider: String,
    /// Where it was saved
    path: String,
    #[serde(skip)]
    file_bytes: usize,
}

impl Output for GeneratedSpeech {
    fn text(&self) -> String {
        match self.seconds {
            Some(seconds) => format!("Saved {} ({seconds} s)", self.path),
            None => format!("Saved {} ({} bytes)", self.path, self.file_bytes),
        }
    }
}

pub(crate) struct PreparedSpeech {
    args: Args,
    provider: ChosenProvider<SpeechProvider>,
    engine: Engine,
    destination: Destination,
}

/// What speaks the text.
#[derive(Clone)]
enum Engine {
    /// A server with the Speech API.
    Server(Url),
    Realtime(Url),
    Piper,
    Espeak,
}

/// The folders of the Piper voices that the settings name.
fn voice_folders(view: View) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for provider in view.section::<ProviderSettings<SpeechProvider>>().all() {
        if provider.settings.kind() == SpeechProvider::Piper
            && let Some(model) = &provider.settings.name
            && let Ok(model) = view.scope().resolve(model)
        {
            folders.extend(model.path().parent().map(PathBuf::from));
        }
    }
    folders
}

impl Tool for SpeechGenerate {
    type Args = Args;
    type Prepared = PreparedSpeech;
    type Output = WithFallback<GeneratedSpeech>;

    fn declaration(&self) -> Declaration {
        Declaration::new("speech_generate", "Speak a text into a sound file.")
            .effect(Effect::Internal, Tier::T1)
            .subject(Subject::None)
            .own_folders(voice_folders)
            .timeout(Duration::from_secs(300))
            .keywords("tts audio voice say aloud")
            .unlisted()
            .returns::<GeneratedSpeech>()
            .at_most(&[Effect::Internal, Effect::External, Effect::Write], Tier::T2)
            .self_test_by_settings(|view| Ok(ProviderSettings::<SpeechProvider>::self_test(view, self_test)))
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<PreparedSpeech>> {
        if args.text.trim().is_empty() || args.text.chars().count() > MAX_CHARS {
            bail!(InvalidArguments, "text has from 1 to 20,000 characters; speak a longer one in parts");
        }
        let provider = ProviderSettings::choose(cx, args.provider.as_deref())?;
        let destination = Destination::new(args.output_path.as_deref(), cx)?;
        let engine = match provider.settings.kind() {
            SpeechProvider::Openai => {
                let base_url = provider.settings.base_url.as_ref();
                let is_at_openai = base_url.is_none_or(|base| base.0.host_str() == Some("api.openai.com"));
                let is_realtime =
                    provider.settings.name.as_ref().map_or(is_at_openai, |name| name.contains("realtime"));
                if is_realtime {
                    Engine::Realtime(BaseUrl::endpoint(base_url, OPENAI_URL, "/realtime")?)
                } else {
                    Engine::Server(BaseUrl::endpoint(base_url, OPENAI_URL, "/audio/speech")?)
                }
            }
            SpeechProvider::Piper => Engine::Piper,
            SpeechProvider::Espeak => Engine::Espeak,
        };

        let prepared = PreparedSpeech { args, provider, engine: engine.clone(), destination: destination.clone() };
        let mut plan = destination.add_to(Plan::new(prepared), cx).starts_helper(PROGRAMS, Isolation::ReadOnly);
        if let Engine::Server(url) | Engine::Realtime(url) = &engine {
            plan = plan.contacts_service(url.into(), true);
        }
        Ok(plan)
    }

    async fn run(&self, prepared: PreparedSpeech, cx: &Context) -> Result<Self::Output> {
        let outcome = prepared.generate(cx).await;
        prepared.provider.or_fall_back(outcome, "speech_generate", &prepared.args, cx).await
    }
}

fn self_test(provider: &str) -> SelfTest {
    SelfTest::new(json!({ "text": "Hello", "provider": provider }), Expectation::Says(".wav ("))
}

#[derive(Serialize)]
struct OpenAiRequest<'a> {
    model: &'a str,
    input: &'a str,
    voice: &'a str,
    response_format: &'static str,
}

struct SoundFile {
    bytes: Vec<u8>,
    /// Known only for sound that was encoded here.
    seconds: Option<f64>,
}

impl PreparedSpeech {
    async fn generate(&self, cx: &Context) -> Result<GeneratedSpeech> {
        let mut text = self.args.text.clone();
        cx.redact(&mut text);
        let format = self.format();
        let SoundFile { bytes, seconds } = self.speak(&text, format, cx).await?;

        let extension = format.extension();
        if !format.matches(&bytes) {
            bail!(Unavailable, "the answer is no {extension} file; try another format");
        }
        let file_bytes = bytes.len();
        let path = self.destination.save(bytes, extension, cx).await?;
        Ok(GeneratedSpeech { format: extension, seconds, provider: self.provider.name.clone(), path, file_bytes })
    }

    /// The format that the call asks for, or else the one that `output_path` implies.
    fn format(&self) -> Format {
        if let Some(format) = self.args.format {
            return format;
        }
        self.args.output_path.as_deref().and_then(Format::of_path).unwrap_or_default()
    }

    async fn speak(&self, text: &str, format: Format, cx: &Context) -> Result<SoundFile> {
        let settings = &self.provider.settings;
        let model = settings.name.as_deref();
        let voice = self.args.voice.as_deref().or(settings.voice.as_deref());

        let sound = match &self.engine {
            Engine::Piper => voices::piper(text, model, voice, cx).await?,
            Engine::Espeak => voices::espeak(text, voice, cx).await?,
            Engine::Realtime(url) => {
                let model = model.unwrap_or(DEFAULT_OPENAI_MODEL);
                Speaker { settings, url, model, voice: voice.unwrap_or(DEFAULT_OPENAI_VOICE) }.speak(text, cx).await?
            }
            Engine::Server(url) => {
                let request = OpenAiRequest {
                    model: model.unwrap_or(DEFAULT_COMPATIBLE_MODEL),
                    input: text,
                    voice: voice.unwrap_or(DEFAULT_OPENAI_VOICE),
                    response_format: openai_format(format),
                };
                let bytes = settings.post(url, &request, cx).await?;
                return Ok(SoundFile { bytes, seconds: None });
            }
        };
        let bytes = sound.encode(format, cx).await?;
        let tenths_of_a_second = (sound.seconds() * 10.0).round();
        Ok(SoundFile { bytes, seconds: Some(tenths_of_a_second / 10.0) })
    }
}

fn openai_format(format: Format) -> &'static str {
    match format {
        Format::Wav => "wav",
        Format::Ogg | Format::Opus => "opus",
        Format::Mp3 => "mp3",
    }
}
