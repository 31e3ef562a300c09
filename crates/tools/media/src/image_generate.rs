//! `image_generate`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::fs::picture;
use toolrack_api::net::{BaseUrl, Request, parse_url};
use toolrack_api::{
    Context, Declaration, Effect, Error, Expectation, Output, Plan, Result, SelfTest, Subject, Tier, Tool, bail, error,
};
use toolrack_model::lenient;
use url::Url;

use crate::destination::Destination;
use crate::fallback::WithFallback;
use crate::providers::{ChosenProvider, MAX_RESPONSE_BYTES, OPENAI_URL, Provider, ProviderSettings};
use crate::source::decode_picture;

const MAX_PROMPT_CHARS: usize = 32_000;
const DEFAULT_OPENAI_MODEL: &str = "gpt-image-2.6-flare";
pub(crate) const STABLE_DIFFUSION_URL: &str = "http://127.0.0.1:7860";

pub(crate) struct ImageGenerate;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ImageProvider {
    #[default]
    Openai,
    #[serde(alias = "stable-diffusion")]
    StableDiffusion,
}

impl Provider for ImageProvider {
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

#[derive(Serialize, JsonSchema)]
pub(crate) struct GeneratedImage {
    /// In pixels
    width: u32,
    /// In pixels
    height: u32,
    /// The provider that made it
    provider: String,
    /// Where it was saved
    path: String,
    #[serde(skip)]
    extension: &'static str,
}

impl Output for GeneratedImage {
    fn text(&self) -> String {
        let Self { width, height, path, extension, .. } = self;
        format!("Saved {path} ({extension}, {width} by {height}; read shows it)")
    }
}

pub(crate) struct PreparedImage {
    args: Args,
    size: Option<Size>,
    provider: ChosenProvider<ImageProvider>,
    url: Url,
    destination: Destination,
}

impl Tool for ImageGenerate {
    type Args = Args;
    type Prepared = PreparedImage;
    type Output = WithFallback<GeneratedImage>;

    fn declaration(&self) -> Declaration {
        Declaration::new("image_generate", "Make a picture from a description, and save it.")
            .effect(Effect::External, Tier::T1)
            .subject(Subject::Host)
            .timeout(Duration::from_secs(300))
            .keywords("draw paint illustration photo create")
            .unlisted()
            .returns::<GeneratedImage>()
            .at_most(&[Effect::External, Effect::Write], Tier::T2)
            .self_test(|| {
                SelfTest::new(json!({ "prompt": "A grey square" }), Expectation::Says("Saved")).contacting_outside()
            })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<PreparedImage>> {
        if args.prompt.trim().is_empty() || args.prompt.chars().count() > MAX_PROMPT_CHARS {
            bail!(InvalidArguments, "prompt has from 1 to 32,000 characters");
        }
        let provider = ProviderSettings::choose(cx, args.provider.as_deref())?;
        let destination = Destination::new(args.output_path.as_deref(), cx)?;
        let url = endpoint(&provider.settings)?;
        let size = match args.size.as_deref() {
            None | Some("" | "auto") => None,
            Some(text) => Some(Size::parse(text).ok_or_else(|| error!(InvalidArguments, "write size as 1024x1024"))?),
        };

        let prepared = PreparedImage { args, size, provider, url: url.clone(), destination: destination.clone() };
        let plan = destination.add_to(Plan::new(prepared), cx);
        // The server may answer with a link to the picture.
        Ok(plan.contacts_service((&url).into(), true).contacts_any_host())
    }

    async fn run(&self, prepared: PreparedImage, cx: &Context) -> Result<Self::Output> {
        let outcome = prepared.generate(cx).await;
        prepared.provider.or_fall_back(outcome, "image_generate", &prepared.args, cx).await
    }
}

fn endpoint(settings: &ProviderSettings<ImageProvider>) -> Result<Url> {
    let base_url = settings.base_url.as_ref();
    match settings.kind() {
        ImageProvider::Openai => BaseUrl::endpoint(base_url, OPENAI_URL, "/images/generations"),
        ImageProvider::StableDiffusion => BaseUrl::endpoint(base_url, STABLE_DIFFUSION_URL, "/sdapi/v1/txt2img"),
    }
}

#[derive(Clone, Copy)]
struct Size {
    width: u16,
    height: u16,
}

impl Size {
    fn parse(text: &str) -> Option<Self> {
        let (width, height) = text.split_once(['x', 'X', '×'])?;
        Some(Self { width: width.trim().parse().ok()?, height: height.trim().parse().ok()? })
    }
}

#[derive(Serialize)]
struct OpenAiRequest<'a> {
    prompt: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    size: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_format: Option<&'static str>,
}

#[derive(Serialize)]
struct StableDiffusionRequest<'a> {
    prompt: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    override_settings: Option<OverrideSettings<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    width: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    height: Option<u16>,
}

#[derive(Serialize)]
struct OverrideSettings<'a> {
    sd_model_checkpoint: &'a str,
}

/// The response of either API.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ImageResponse {
    /// OpenAI's pictures.
    #[serde(deserialize_with = "lenient::list")]
    data: Vec<OpenAiImage>,
    /// Stable Diffusion's, in base64.
    #[serde(deserialize_with = "lenient::list")]
    images: Vec<Option<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OpenAiImage {
    #[serde(deserialize_with = "lenient::field")]
    b64_json: Option<String>,
    #[serde(deserialize_with = "lenient::field")]
    url: Option<String>,
}

impl PreparedImage {
    async fn generate(&self, cx: &Context) -> Result<GeneratedImage> {
        let mut prompt = self.args.prompt.clone();
        cx.redact(&mut prompt);

        let settings = &self.provider.settings;
        let response = match settings.kind() {
            ImageProvider::Openai => settings.post(&self.url, &self.openai_request(&prompt), cx).await?,
            ImageProvider::StableDiffusion => {
                settings.post(&self.url, &self.stable_diffusion_request(&prompt), cx).await?
            }
        };
        let bytes = self.first_picture(lenient::from_slice(&response), cx).await?;

        let extension = picture::extension(&bytes).ok_or_else(no_picture)?;
        let (decoded, bytes) = cx.with_files(move |_| Ok((picture::fit(&bytes)?, bytes))).await?;
        let (width, height) = decoded.original;

        let path = self.destination.save(bytes, extension, cx).await?;
        Ok(GeneratedImage { width, height, provider: self.provider.name.clone(), path, extension })
    }

    fn openai_request<'a>(&'a self, prompt: &'a str) -> OpenAiRequest<'a> {
        let settings = &self.provider.settings;
        let mut model = settings.name.as_deref();
        if model.is_none() && settings.base_url.is_none() {
            model = Some(DEFAULT_OPENAI_MODEL);
        }

        // GPT's models always give base64, and refuse to be asked for it.
        let is_gpt = model.is_some_and(|name| name.contains("gpt-image"));
        let response_format = if is_gpt { None } else { Some("b64_json") };

        let size = self.size.map(|Size { width, height }| format!("{width}x{height}"));
        OpenAiRequest { prompt, model, size, response_format }
    }

    fn stable_diffusion_request<'a>(&'a self, prompt: &'a str) -> StableDiffusionRequest<'a> {
        let model = self.provider.settings.name.as_deref();
        StableDiffusionRequest {
            prompt,
            override_settings: model.map(|name| OverrideSettings { sd_model_checkpoint: name }),
            width: self.size.map(|size| size.width),
            height: self.size.map(|size| size.height),
        }
    }

    /// The first picture that the response holds or links to.
    async fn first_picture(&self, response: ImageResponse, cx: &Context) -> Result<Vec<u8>> {
        let from_openai = response.data.into_iter().next().unwrap_or_default();
        let from_stable_diffusion = response.images.into_iter().next().unwrap_or_default();
        if let Some(encoded) = from_openai.b64_json.or(from_stable_diffusion) {
            return decode_picture(&encoded).ok_or_else(no_picture);
        }

        let Some(link) = from_openai.url else { return Err(no_picture()) };
        let link = parse_url(&link)?;
        // The settings vouch for the server's own address, and not for one that it names.
        let is_own_address = link.origin() == self.url.origin();
        let mut download = cx.http().send(Request::new(link).to_service(is_own_address)).await?;
        download.bytes(MAX_RESPONSE_BYTES).await
    }
}

fn no_picture() -> Error {
    error!(Unavailable, "the image server's answer holds no picture")
}
