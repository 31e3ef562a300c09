//! `web_fetch`: one HTTP request, answered as text or saved as a file.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolrack_api::fs::{Kind, OutputFile};
use toolrack_api::net::{Request, Response, parse_url};
use toolrack_api::{
    Context, Declaration, Effect, Error, ErrorCode, Expectation, Limit, Place, Plan, Rendered, Result, SelfTest, Tier,
    Tool, bail, clip, error,
};
use toolrack_extract::Part;

use crate::body::{Format, readable};
use crate::long_text::LongText;

const BYTES: Limit = Limit { key: "max_bytes", default: 10 << 20, meaning: "a body, after decompression" };
const DOWNLOAD_BYTES: Limit = Limit { key: "max_download_bytes", default: 100 << 20, meaning: "a download" };
const MAX_TIMEOUT_SECS: f64 = 3600.0;

pub(super) struct WebFetch;

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
enum Method {
    Get,
    Head,
    Post,
    Put,
    Patch,
    Delete,
    Options,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Extract {
    Main,
    Full,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    url: String,
    method: Option<Method>,
    headers: Option<BTreeMap<String, String>>,
    body: Option<String>,
    format: Option<Format>,
    /// full keeps navigation and hidden parts
    extract: Option<Extract>,
    /// Save the body there instead; relative to file_cache_dir
    download_path: Option<String>,
    /// Credentials named in the settings
    auth_profile: Option<String>,
    /// Seconds; default 30
    timeout: Option<f64>,
}

pub(super) struct Job {
    request: Request,
    format: Format,
    part: Part,
    download: Option<Place>,
    timeout: Duration,
}

fn request(args: &Args, cx: &Context) -> Result<Request> {
    let body = args.body.as_deref().filter(|body| !body.is_empty());
    let mut request = Request::new(parse_url(&args.url)?)
        .method(&format!("{:?}", args.method.unwrap_or(Method::Get)).to_uppercase())?;
    if body.is_some() && request.only_looks() {
        bail!(InvalidArguments, "a body needs a method such as POST or PUT");
    }
    for (name, value) in args.headers.iter().flatten() {
        request = request.header(name, value)?;
    }
    if let Some(body) = body {
        let is_json =
            body.trim_start().starts_with(['{', '[']) && serde_json::from_str::<serde::de::IgnoredAny>(body).is_ok();
        request = request.body(if is_json { "application/json" } else { "text/plain; charset=utf-8" }, body);
    }
    args.auth_profile
        .as_deref()
        .filter(|name| !name.is_empty())
        .map_or(Ok(request.clone()), |name| request.auth(name, cx.auth_profile(name)?))
}

fn download_place(path: &str, cx: &Context) -> Result<Place> {
    let place = cx.resolve_in_cache(path)?;
    if path.ends_with('/') || place.kind().is_some_and(|kind| kind != Kind::File) {
        bail!(InvalidArguments, "download_path must name a file, and {place} is none");
    }
    Ok(place)
}

/// The body goes to a file of toolrack's own first, so a download that breaks off leaves the target as it was.
async fn download(response: &mut Response, cx: &Context) -> Result<(OutputFile, usize)> {
    let unwritable = |cause| Error::io("the download", &cause);
    let mut file = OutputFile::staging(cx.scope().roots()).map_err(unwritable)?;
    let size = response.stream(cx.limit(DOWNLOAD_BYTES), |chunk| file.append(chunk).map_err(unwritable)).await?;
    Ok((file, size))
}

enum Body {
    Held(Vec<u8>),
    Staged(OutputFile, usize, Place),
}

impl Job {
    async fn receive(&self, cx: &Context) -> Result<(Response, Body)> {
        let mut response = cx.network().send(self.request.clone()).await?;
        let (body, remedy) = match self.download.clone().filter(|_| (200..300).contains(&response.status())) {
            Some(place) => (
                download(&mut response, cx).await.map(|(file, size)| Body::Staged(file, size, place)),
                "tools.web_fetch.max_download_bytes raises that",
            ),
            None => (response.bytes(cx.limit(BYTES)).await.map(Body::Held), "download_path saves a larger one"),
        };
        let with_remedy = |error: Error| {
            if error.code == ErrorCode::TooLarge { error!(TooLarge, "{}; {remedy}", error.message) } else { error }
        };
        Ok((response, body.map_err(with_remedy)?))
    }
}

impl Tool for WebFetch {
    type Args = Args;
    type Prepared = Job;
    type Output = Rendered;

    fn declaration(&self) -> Declaration {
        super::reaching_out("web_fetch", "Fetch a URL. A page comes back as Markdown of its main content, a PDF as text, JSON as it is. A long one is saved, to read on in.")
            .parallel_safe().at_most(&[Effect::External, Effect::Write], Tier::T2)
            .keywords("http get post request download website api curl")
            .limit(BYTES)
            .limit(DOWNLOAD_BYTES)
            .self_test(|| SelfTest::new(json!({ "url": "https://example.com/" }), Expectation::Says("Example Domain")).contacting_outside())
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Job>> {
        let request = request(&args, cx)?;
        let download = args
            .download_path
            .as_deref()
            .filter(|path| !path.is_empty())
            .map(|path| download_place(path, cx))
            .transpose()?;
        let timeout = args
            .timeout
            .filter(|&seconds| seconds != 0.0)
            .map(|seconds| Duration::try_from_secs_f64(seconds.min(MAX_TIMEOUT_SECS)))
            .transpose();
        let timeout = timeout
            .map_err(|_| error!(InvalidArguments, "timeout is in seconds and cannot be negative"))?
            .unwrap_or(cx.timeout());
        let (to, tier) = ((&request.url).into(), if request.only_looks() { Tier::T1 } else { Tier::T2 });
        let part = if args.extract == Some(Extract::Full) { Part::Full } else { Part::Main };
        let job = Job { request, format: args.format.unwrap_or_default(), part, download: download.clone(), timeout };
        Ok(download
            .into_iter()
            .fold(Plan::new(job).contacts(to).needs(Effect::External, tier).keeping_own_time(), |plan, place| {
                plan.saves(place, cx)
            }))
    }

    async fn run(&self, job: Job, cx: &Context) -> Result<Rendered> {
        let late = |_| {
            error!(
                Timeout,
                "the answer did not arrive whole within {:?}; pass a longer timeout if it is just slow", job.timeout
            )
        };
        let (response, body) = tokio::time::timeout(job.timeout, job.receive(cx)).await.map_err(late)??;
        let (status, url, content_type) =
            (response.status(), response.url.clone(), response.header("content-type").unwrap_or_default());
        let retry_after =
            response.header("retry-after").map(|wait| format!("; retry after {wait:.40}")).unwrap_or_default();
        let heading =
            format!("{status} {} ({content_type:.100}{retry_after})", clip(url.as_str(), 1000)).replace(" ()", "");
        let mut data = json!({
            "status": status, "url": url.as_str(), "content_type": content_type, "title": null, "content": "", "truncated": false, "output_path": null, "path": null,
        });
        let inner = cx.clone();
        cx.with_files(move |files| match body {
            Body::Staged(file, size, place) => {
                let ((), change_id) = files.change(|changes| changes.install(file.path(), place.path()))?;
                (data["path"], data["change_id"]) = (place.to_string().into(), change_id.into());
                Ok(Rendered { data, text: format!("{heading}\nSaved {size} bytes to {place}") })
            }
            Body::Held(bytes) => {
                let page = readable(&bytes, &content_type, &url, job.format, job.part)
                    .map_err(|error| error.within(&heading))?;
                let title = page.title.map(|title| clip(&title, 300).into_owned());
                let content = LongText::new(page.text, page.extension, &inner);
                let unsaved = job.download.map(|_| "nothing was saved");
                let notes: String = page.note.into_iter().chain(unsaved).map(|note| format!("\n[{note}]")).collect();
                let title_line = title.as_ref().map(|title| format!("\nTitle: {title}")).unwrap_or_default();
                let text = format!("{heading}{title_line}\n\n{}{}{notes}", content.shown, content.footer);
                (data["title"], data["truncated"]) = (Value::from(title), content.is_cut().into());
                (data["content"], data["output_path"]) = (content.shown.into(), content.output_path.into());
                Ok(Rendered { data, text: text.trim_end().into() })
            }
        })
        .await
    }
}
