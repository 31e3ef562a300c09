//! `vision`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_agent::Model;
use toolrack_api::fs::picture;
use toolrack_api::{
    Context, Declaration, Effect, ErrorCode, Expectation, Image, Plan, Rendered, Result, SelfTest, Tier, Tool, error,
    ocr,
};

use crate::providers::{Choice, Provider, Table};
use crate::source::Source;

const TRANSCRIBE: &str = "Write out all text in this picture exactly, in reading order, and nothing else.";
const DESCRIBE: &str = "Describe this picture briefly, with any text in it.";
/// The word "rack", for the probe.
const SAMPLE: &str = include_str!("sample.png.base64");

pub(crate) struct Vision;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    #[default]
    Openai,
    Anthropic,
    Tesseract,
}

impl Provider for Kind {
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

pub(crate) struct Job {
    args: Args,
    source: Source,
    choice: Choice<Kind>,
    model: Option<Model>,
}

impl Job {
    async fn by_tesseract(&self, bytes: Vec<u8>, cx: &Context) -> Result<Rendered> {
        let picture = cx.with_files(move |_| picture::for_ocr(&bytes)).await?;
        let mut lines = ocr::read(cx, picture.clone(), self.args.language.as_deref(), false).await?;
        if lines.is_empty() {
            lines = ocr::read(cx, picture, self.args.language.as_deref(), true).await?;
        }
        let text = lines.iter().map(|line| &*line.text).collect::<Vec<_>>().join("\n");
        let mut shown = if text.is_empty() { "No text was found.".into() } else { text.clone() };
        if self.args.action == Action::Understand {
            shown.push_str(
                "\n[That is only the picture's text, by OCR. More needs a model under [vision]; or read it.]",
            );
        }
        Ok(Rendered { data: json!({ "text": text, "provider": self.choice.name }), text: shown })
    }

    async fn by_model(&self, model: &Model, bytes: Vec<u8>, cx: &Context) -> Result<Rendered> {
        let fitted = cx.with_files(move |_| picture::fit(&bytes)).await?;
        let image = Image::of(&fitted.bytes).ok_or_else(|| error!(TooLarge, "the picture is too large for a model"))?;
        let mut question = match (self.args.action, self.args.prompt.as_deref().filter(|text| !text.trim().is_empty()))
        {
            (Action::Ocr, _) => TRANSCRIBE,
            (Action::Understand, prompt) => prompt.unwrap_or(DESCRIBE),
        }
        .to_owned();
        cx.redact(&mut question);
        let text = model.look(cx.rack(), question, image).await.map_err(|mut error| {
            // Whatever a model refuses, the next provider may take.
            (error.code, error.message) = (ErrorCode::Unavailable, error.message.replace(" model.", " vision."));
            error
        })?;
        Ok(Rendered { data: json!({ "text": text, "provider": self.choice.name }), text })
    }
}

fn self_test(provider: &str) -> SelfTest {
    SelfTest::new(json!({ "action": "ocr", "image": SAMPLE, "provider": provider }), Expectation::Says("rack"))
}

impl Tool for Vision {
    type Args = Args;
    type Prepared = Job;
    type Output = Rendered;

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
        .self_test_by_settings(|view| Ok(Table::<Kind>::self_test(view, self_test)))
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Job>> {
        let is_second_best = |kind| (kind == Kind::Tesseract) != (args.action == Action::Ocr);
        let choice = Table::choose(cx, args.provider.as_deref(), is_second_best)?;
        let (source, table) = (Source::named(args.image.trim(), cx)?, choice.table.clone());
        let model = match (table.kind(), table.name.clone()) {
            (Kind::Tesseract, _) => None,
            (_, None) => return Err(error!(Unavailable, "the vision provider {} has no name of a model", choice.name)),
            (kind, Some(name)) => {
                Some(Model::at(kind == Kind::Anthropic, name, table.base_url.clone(), table.api_key_env.clone()))
            }
        };
        let address = model.as_ref().map(Model::address).transpose()?;
        let plan = source.added_to(Plan::new(Job { args, source: source.clone(), choice, model }));
        Ok(address.iter().fold(plan, |plan, url| plan.contacts_service(url.into(), true)))
    }

    async fn run(&self, job: Job, cx: &Context) -> Result<Rendered> {
        let bytes = job.source.load(cx).await?;
        let outcome = match &job.model {
            Some(model) => job.by_model(model, bytes, cx).await,
            None => job.by_tesseract(bytes, cx).await,
        };
        job.choice.or_later(outcome, "vision", &job.args, cx).await
    }
}
