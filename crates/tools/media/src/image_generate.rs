//! `image_generate`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolrack_api::fs::picture;
use toolrack_api::net::{BaseUrl, Request, parse_url};
use toolrack_api::{
    Context, Declaration, Effect, Expectation, Plan, Rendered, Result, SelfTest, Subject, Tier, Tool, bail, error,
};
use url::Url;

use crate::providers::{Choice, OPENAI, Provider, Table};
use crate::saving::Destination;
use crate::source::decoded;

const MAX_PROMPT_CHARS: usize = 32_000;

pub(crate) struct ImageGenerate;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    #[default]
    Openai,
    #[serde(alias = "stable-diffusion")]
    StableDiffusion,
}

impl Provider for Kind {
    const SECTION: &str = "image";
    const LOCAL: &[(&str, Self)] = &[];
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub(crate) struct Args {
    prompt: String,
    /// Such as 1024x1024
    size: Option<String>,
    /// Default: as the settings order them
    provider: Option<String>,
    /// Default: in the file cache
    output_path: Option<String>,
}

pub(crate) struct Job {
    args: Args,
    size: Option<(u16, u16)>,
    choice: Choice<Kind>,
    url: Url,
    to: Destination,
}

impl Job {
    fn body(&self, cx: &Context) -> Value {
        let (table, mut prompt) = (&self.choice.table, self.args.prompt.clone());
        cx.redact(&mut prompt);
        let mut body = json!({ "prompt": prompt });
        let (model, size) = (table.name.as_deref(), self.size);
        let fields = match table.kind() {
            Kind::Openai => {
                let model = model.or(table.base_url.is_none().then_some("gpt-image-1"));
                // GPT's models always give base64, and refuse to be asked for it.
                let form = model.is_none_or(|name| !name.contains("gpt-image")).then_some("b64_json");
                let size = size.map(|(width, height)| format!("{width}x{height}"));
                [("model", json!(model)), ("size", json!(size)), ("response_format", json!(form))]
            }
            Kind::StableDiffusion => [
                ("override_settings", json!(model.map(|name| json!({ "sd_model_checkpoint": name })))),
                ("width", json!(size.map(|size| size.0))),
                ("height", json!(size.map(|size| size.1))),
            ],
        };
        fields.into_iter().filter(|(_, value)| !value.is_null()).for_each(|(name, value)| body[name] = value);
        body
    }

    async fn generate(&self, cx: &Context) -> Result<Rendered> {
        let answer = self.choice.table.post(self.url.clone(), &self.body(cx), cx).await?;
        let answer: Value = serde_json::from_slice(&answer).unwrap_or_default();
        let (first, none) = (&answer["data"][0], || error!(Unavailable, "the image server's answer holds no picture"));
        let bytes = match (first["b64_json"].as_str().or(answer["images"][0].as_str()), first["url"].as_str()) {
            (Some(encoded), _) => decoded(encoded).ok_or_else(none)?,
            (None, link) => {
                // The settings vouch for the server's own address, and not for one that it names.
                let link = parse_url(link.ok_or_else(none)?)?;
                let is_own = link.origin() == self.url.origin();
                cx.network().send(Request::new(link).to_service(is_own)).await?.bytes(48 << 20).await?
            }
        };
        let extension = picture::extension(&bytes).ok_or_else(none)?;
        let (fitted, bytes) = cx.with_files(move |_| Ok((picture::fit(&bytes)?, bytes))).await?;
        let (width, height) = fitted.original;
        let data = json!({ "width": width, "height": height, "provider": self.choice.name });
        self.to.save(bytes, extension, &format!("{extension}, {width} by {height}; read shows it"), data, cx).await
    }
}

impl Tool for ImageGenerate {
    type Args = Args;
    type Prepared = Job;
    type Output = Rendered;

    fn declaration(&self) -> Declaration {
        Declaration::new("image_generate", "Make a picture from a description, and save it.")
            .effect(Effect::External, Tier::T1)
            .subject(Subject::Host)
            .timeout(Duration::from_secs(300))
            .keywords("draw paint illustration photo create")
            .unlisted()
            .at_most(&[Effect::External, Effect::Write], Tier::T2)
            .self_test(|| {
                SelfTest::new(json!({ "prompt": "A grey square" }), Expectation::Says("Saved")).contacting_outside()
            })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Job>> {
        if args.prompt.trim().is_empty() || args.prompt.chars().count() > MAX_PROMPT_CHARS {
            bail!(InvalidArguments, "prompt has from 1 to 32,000 characters");
        }
        let sides = |size: &str| {
            let (width, height) = size.split_once(['x', 'X', '×'])?;
            Some((width.trim().parse().ok()?, height.trim().parse().ok()?))
        };
        let size = args.size.as_deref().filter(|size| !matches!(*size, "" | "auto"));
        let size = size.map(|size| sides(size).ok_or_else(|| error!(InvalidArguments, "write size as 1024x1024")));
        let choice = Table::choose(cx, args.provider.as_deref(), |_| false)?;
        let (table, to) = (choice.table.clone(), Destination::new(args.output_path.as_deref(), cx)?);
        let url = match table.kind() {
            Kind::Openai => BaseUrl::endpoint(table.base_url.as_ref(), OPENAI, "/images/generations"),
            Kind::StableDiffusion => {
                BaseUrl::endpoint(table.base_url.as_ref(), "http://127.0.0.1:7860", "/sdapi/v1/txt2img")
            }
        }?;
        let plan = Plan::new(Job { args, size: size.transpose()?, choice, url: url.clone(), to: to.clone() });
        Ok(to.added_to(plan, cx).contacts_service((&url).into(), true))
    }

    async fn run(&self, job: Job, cx: &Context) -> Result<Rendered> {
        job.choice.or_later(job.generate(cx).await, "image_generate", &job.args, cx).await
    }
}
