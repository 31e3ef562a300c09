//! `vision`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::exec::Isolation;
use toolrack_api::fs::picture;
use toolrack_api::{
    Context, Declaration, Effect, ErrorCode, Expectation, Image, Output, Plan, Result, SelfTest, Tier, Tool, bail, ocr,
};
use toolrack_model::{Endpoint, Model, ProviderKind};

use crate::fallback::WithFallback;
use crate::providers::{ChosenProvider, Provider, ProviderSettings};
use crate::source::Source;

const TRANSCRIBE: &str = "Write out all text in this picture exactly, in reading order, and nothing else.";
const DESCRIBE: &str = "Describe this picture briefly, with any text in it.";
const ONLY_OCR: &str = "[That is only the picture's text, by OCR. More needs a model under [vision]; or read it.]";
/// The word "rack", for the self-test.
const SAMPLE: &str = include_str!("sample.png.base64");

pub(crate) struct Vision;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum VisionProvider {
    #[default]
    Openai,
    Anthropic,
    Tesseract,
}

impl Provider for VisionProvider {
    const SECTION: &str = "vision";
    const LOCAL: &[(&str, Self)] = &[("tesseract", Self::Tesseract)];
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Ocr,
    Understand,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub(crate) struct Args {
    action: Action,
    /// A path, a URL or base64
    image: String,
    /// understand: the question
    prompt: Option<String>,
    /// For Tesseract, such as deu+fra; default eng
    language: Option<String>,
    /// Default: as the settings order them
    provider: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct VisionAnswer {
    /// The text in the picture, or the model's answer
    text: String,
    /// The provider that gave it
    provider: String,
    #[serde(skip)]
    origin: Origin,
}

/// Where an answer's text came from.
#[derive(Clone, Copy)]
enum Origin {
    Model,
    /// Tesseract, which can only read text whatever the action was.
    Tesseract(Action),
}

impl Output for VisionAnswer {
    fn text(&self) -> String {
        let Origin::Tesseract(action) = self.origin else { return self.text.clone() };
        let text = if self.text.is_empty() { "No text was found." } else { &self.text };
        match action {
            Action::Ocr => text.into(),
            Action::Understand => format!("{text}\n{ONLY_OCR}"),
        }
    }
}

pub(crate) struct PreparedVision {
    args: Args,
    source: Source,
    provider: ChosenProvider<VisionProvider>,
    /// None for Tesseract.
    model: Option<Model>,
}

impl Tool for Vision {
    type Args = Args;
    type Prepared = PreparedVision;
    type Output = WithFallback<VisionAnswer>;

    fn declaration(&self) -> Declaration {
        Declaration::new(
            "vision",
            "Get the text in a picture (ocr), or have a vision model answer about it (understand).",
        )
        .effect(Effect::Read, Tier::T0)
        .at_most(&[Effect::Read, Effect::External], Tier::T1)
        .timeout(Duration::from_secs(120))
        .keywords("image photo screenshot scan describe recognise")
        .unlisted()
        .returns::<VisionAnswer>()
        .self_test_by_settings(|view| Ok(ProviderSettings::<VisionProvider>::self_test(view, self_test)))
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<PreparedVision>> {
        let is_preferred = |kind| match args.action {
            Action::Ocr => kind == VisionProvider::Tesseract,
            Action::Understand => kind != VisionProvider::Tesseract,
        };
        let provider = ProviderSettings::choose_preferring(cx, args.provider.as_deref(), is_preferred)?;
        let source = Source::parse(args.image.trim(), cx)?;
        let model = model_of(&provider)?;
        let address = match &model {
            Some(model) => Some(model.address()?),
            None => None,
        };

        let prepared = PreparedVision { args, source: source.clone(), provider, model };
        let mut plan = source.add_to(Plan::new(prepared)).starts_helper([ocr::PROGRAM], Isolation::ReadOnly);
        if let Some(url) = &address {
            plan = plan.contacts_service(url.into(), true);
        }
        Ok(plan)
    }

    async fn run(&self, prepared: PreparedVision, cx: &Context) -> Result<Self::Output> {
        let bytes = prepared.source.load(cx).await?;
        let outcome = match &prepared.model {
            Some(model) => prepared.ask_model(model, bytes, cx).await,
            None => prepared.run_tesseract(bytes, cx).await,
        };
        prepared.provider.or_fall_back(outcome, "vision", &prepared.args, cx).await
    }
}

fn self_test(provider: &str) -> SelfTest {
    SelfTest::new(json!({ "action": "ocr", "image": SAMPLE, "provider": provider }), Expectation::Says("rack"))
}

/// None for Tesseract.
fn model_of(provider: &ChosenProvider<VisionProvider>) -> Result<Option<Model>> {
    let settings = &provider.settings;
    let kind = match settings.kind() {
        VisionProvider::Openai => ProviderKind::Openai,
        VisionProvider::Anthropic => ProviderKind::Anthropic,
        VisionProvider::Tesseract => return Ok(None),
    };
    let Some(name) = settings.name.clone() else {
        bail!(Unavailable, "the vision provider {} has no name of a model", provider.name);
    };
    let endpoint = Endpoint {
        section: VisionProvider::SECTION,
        provider: kind,
        base_url: settings.base_url.clone(),
        api_key_env: settings.api_key_env.clone(),
    };
    Ok(Some(Model::at(endpoint, name)))
}

impl PreparedVision {
    async fn run_tesseract(&self, bytes: Vec<u8>, cx: &Context) -> Result<VisionAnswer> {
        let picture = cx.with_files(move |_| picture::for_ocr(&bytes)).await?;
        let language = self.args.language.as_deref();

        // It is read as prose first, and then as scattered labels.
        let mut lines = ocr::read(cx, picture.clone(), language, false).await?;
        if lines.is_empty() {
            lines = ocr::read(cx, picture, language, true).await?;
        }

        let lines: Vec<String> = lines.into_iter().map(|line| line.text).collect();
        Ok(self.answer(lines.join("\n"), Origin::Tesseract(self.args.action)))
    }

    async fn ask_model(&self, model: &Model, bytes: Vec<u8>, cx: &Context) -> Result<VisionAnswer> {
        let fitted = cx.with_files(move |_| picture::fit(&bytes)).await?;
        let Some(image) = Image::of(&fitted.bytes) else {
            bail!(TooLarge, "the picture is too large for a model");
        };
        let mut question = self.question().to_owned();
        cx.redact(&mut question);

        match model.look(&cx.session(), question, image).await {
            Ok(text) => Ok(self.answer(text, Origin::Model)),
            Err(mut error) => {
                // Whatever a model refuses, the next provider may take.
                error.code = ErrorCode::Unavailable;
                Err(error)
            }
        }
    }

    fn question(&self) -> &str {
        if self.args.action == Action::Ocr {
            return TRANSCRIBE;
        }
        match &self.args.prompt {
            Some(prompt) if !prompt.trim().is_empty() => prompt,
            _ => DESCRIBE,
        }
    }

    fn answer(&self, text: String, origin: Origin) -> VisionAnswer {
        VisionAnswer { text, provider: self.provider.name.clone(), origin }
    }
}
