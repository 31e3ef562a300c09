//! `web_fetch`: one HTTP request, answered as text or saved as a file.

mod args;
mod output;

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use toolrack_api::fs::OutputFile;
use toolrack_api::net::{Request, Response};
use toolrack_api::{
    Context, Declaration, Effect, Error, ErrorCode, Expectation, Limit, Place, Plan, Result, SelfTest, Tier, Tool,
    bail, error,
};
use toolrack_documents::scans;
use toolrack_extract::Part;

use self::args::Args;
use self::output::{FetchOutput, ResponseHead};
use super::declare_web_tool;
use crate::body::{self, Format};
use crate::long_text::LongText;

const DESCRIPTION: &str = "Fetch a URL. A page comes back as Markdown of its main content, a document as text, \
    JSON as it is. A long one is saved, to read on in.";

const MAX_BYTES: Limit = Limit { key: "max_bytes", default: 10 << 20, meaning: "a body, after decompression" };
const MAX_DOWNLOAD_BYTES: Limit = Limit { key: "max_download_bytes", default: 100 << 20, meaning: "a download" };

const NO_CONTENT: u16 = 204;

/// How many pages that only send their reader on are followed in a row.
const MAX_FORWARDS: usize = 3;
/// A larger page has something to say itself.
const MAX_FORWARDING_BYTES: usize = 32 << 10;

pub(super) struct WebFetch;

pub(super) struct PreparedFetch {
    request: Request,
    format: Format,
    part: Part,
    download_target: Option<Place>,
    timeout: Duration,
    uses_credentials: bool,
}

/// A response that has arrived whole.
struct Received {
    head: ResponseHead,
    body: Body,
}

enum Body {
    InMemory(Vec<u8>),
    Staged(StagedDownload),
}

/// A body in a file of toolrack's own. It goes there first, so a download that breaks off leaves the target as it was.
struct StagedDownload {
    file: OutputFile,
    size: usize,
    target: Place,
}

impl Tool for WebFetch {
    type Args = Args;
    type Prepared = PreparedFetch;
    type Output = FetchOutput;

    fn declaration(&self) -> Declaration {
        declare_web_tool("web_fetch", DESCRIPTION)
            .alias("webfetch")
            .alias("url_fetch")
            .argument_alias("timeout_seconds", "timeout")
            .argument_alias("timeout_ms", "timeout")
            // The model reads the page itself.
            .ignored_arguments(&["prompt"])
            .translate_arguments(args::take_url_from_prompt)
            .returns::<FetchOutput>()
            .parallel_safe()
            .at_most(&[Effect::External, Effect::Write], Tier::T2)
            .keywords("http get post request download website api curl")
            .limit(MAX_BYTES)
            .limit(MAX_DOWNLOAD_BYTES)
            .self_test(self_test)
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<PreparedFetch>> {
        let mut request = args.request(cx)?;
        let download_target = args.download_target(cx)?;
        if download_target.is_some() && request.url.path().ends_with("gz") {
            request = request.uncompressed();
        }
        let timeout = args.timeout(cx)?;

        let destination = (&request.url).into();
        let tier = if request.only_looks() { Tier::T1 } else { Tier::T2 };
        let fetch = PreparedFetch {
            request,
            format: args.format(),
            part: args.part(),
            download_target: download_target.clone(),
            timeout,
            uses_credentials: args.uses_credentials(),
        };

        let mut plan = Plan::new(fetch).contacts(destination).needs(Effect::External, tier).keeping_own_time();
        if let Some(target) = download_target {
            plan = plan.saves(target, cx);
        }
        Ok(plan)
    }

    async fn run(&self, fetch: PreparedFetch, cx: &Context) -> Result<FetchOutput> {
        let timeout = fetch.timeout;
        let Ok(received) = tokio::time::timeout(timeout, fetch.receive(cx)).await else {
            bail!(
                Timeout,
                "the answer did not arrive whole within {timeout:?}; pass a longer timeout if it is just slow"
            );
        };
        let Received { head, body } = received?;

        match body {
            Body::Staged(download) => download.install(head, cx).await,
            Body::InMemory(bytes) => fetch.convert(head, Arc::new(bytes), cx).await,
        }
    }
}

fn self_test() -> SelfTest {
    let args = json!({ "url": "https://example.com/" });
    SelfTest::new(args, Expectation::Says("Example Domain")).contacting_outside()
}

impl PreparedFetch {
    async fn receive(&self, cx: &Context) -> Result<Received> {
        let mut received = self.read(cx.http().send(self.request.clone()).await?, cx).await?;
        for _ in 0..MAX_FORWARDS {
            let Some(address) = self.forwarding_address(&received, cx).await? else { break };
            received = self.read(cx.http().forward(self.request.clone(), address).await?, cx).await?;
        }
        Ok(received)
    }

    async fn forwarding_address(&self, received: &Received, cx: &Context) -> Result<Option<url::Url>> {
        let Received { head, body: Body::InMemory(bytes) } = received else { return Ok(None) };
        // An error page that sends its reader home is still an error.
        if !(200..300).contains(&head.status) {
            return Ok(None);
        }
        if !self.request.only_looks() || self.format == Format::Html || bytes.len() > MAX_FORWARDING_BYTES {
            return Ok(None);
        }
        let (bytes, content_type, url) = (bytes.clone(), head.content_type.clone(), head.url.clone());
        cx.with_files(move |_| Ok(body::forwarding_address(&bytes, &content_type, &url))).await
    }

    async fn read(&self, mut response: Response, cx: &Context) -> Result<Received> {
        let head = ResponseHead::of(&response);

        // An error page is shown, and never saved in the place of the file.
        let has_file = (200..300).contains(&head.status) && head.status != NO_CONTENT;
        if has_file && let Some(target) = &self.download_target {
            let download = StagedDownload::receive(&mut response, target.clone(), cx)
                .await
                .map_err(|error| with_size_remedy(error, "tools.web_fetch.max_download_bytes raises that"))?;
            return Ok(Received { head, body: Body::Staged(download) });
        }

        let bytes = response
            .bytes(cx.limit(MAX_BYTES))
            .await
            .map_err(|error| with_size_remedy(error, "download_path saves a larger one"))?;
        Ok(Received { head, body: Body::InMemory(bytes) })
    }

    /// Turns the body into the result.
    async fn convert(self, head: ResponseHead, bytes: Arc<Vec<u8>>, cx: &Context) -> Result<FetchOutput> {
        let (own_bytes, content_type, url) = (bytes.clone(), head.content_type.clone(), head.url.clone());
        let (format, part) = (self.format, self.part);
        let converted = cx.with_files(move |_| body::to_text(&own_bytes, &content_type, &url, format, part)).await;
        let mut body = converted.map_err(|error| error.within(head.status_line()))?;
        if body.has_scans {
            body.text = scans::with_their_text(&body.text, bytes.clone(), cx).await;
        }

        let blocking_cx = cx.clone();
        cx.with_files(move |_| {
            let mut notes = Vec::new();
            notes.extend(body.note.map(String::from));
            if let Some(extension) = body.save_as {
                notes.push(self.save_for_reading(&bytes, extension, &blocking_cx));
            }
            if !self.request.only_looks() && head.url != self.request.url {
                notes.push("it was redirected; unless by 307 or 308, this answers a GET with no body".into());
            }
            if self.download_target.is_some() {
                notes.push("nothing was saved".into());
            }

            let content = LongText::new(body.text, body.extension, &blocking_cx);
            Ok(FetchOutput::with_content(head, body.title, content, &notes).with_picture(body.picture))
        })
        .await
    }

    /// Gives the note that says how to read on. It blocks.
    fn save_for_reading(&self, bytes: &[u8], extension: &str, cx: &Context) -> String {
        // A body may echo a credential, which cannot be redacted in a file of this kind.
        if !self.uses_credentials
            && let Ok(file) = OutputFile::save(cx.scope().roots(), extension, bytes)
        {
            return format!("for pages, picture or entry, use read with path={}", file.path().display());
        }
        "for pages, picture or entry, save it with download_path and use read".into()
    }
}

impl StagedDownload {
    async fn receive(response: &mut Response, target: Place, cx: &Context) -> Result<Self> {
        let blocking_cx = cx.clone();
        let mut file =
            cx.with_files(move |_| OutputFile::staging(blocking_cx.scope().roots()).map_err(write_error)).await?;

        let max_bytes = cx.limit(MAX_DOWNLOAD_BYTES);
        let size = response.stream(max_bytes, |chunk| file.append(chunk).map_err(write_error)).await?;
        Ok(Self { file, size, target })
    }

    /// Puts the file at its target, as a change that can be undone.
    async fn install(self, head: ResponseHead, cx: &Context) -> Result<FetchOutput> {
        cx.with_files(move |files| {
            let ((), change_id) = files.change(|changes| changes.install(self.file.path(), self.target.path()))?;
            Ok(FetchOutput::downloaded(head, &self.target, self.size, change_id))
        })
        .await
    }
}

fn write_error(cause: std::io::Error) -> Error {
    Error::io("the download", &cause)
}

/// Adds `remedy` to an error about the size of the body. Any other error stays as it is.
fn with_size_remedy(error: Error, remedy: &str) -> Error {
    if error.code != ErrorCode::TooLarge {
        return error;
    }
    error!(TooLarge, "{}; {remedy}", error.message).with_source(error)
}
