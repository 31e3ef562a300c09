//! Bringing a message's files into `file_cache_dir`.

use std::time::Duration;

use serde_json::json;
use toolrack_api::fs::OutputFile;
use toolrack_api::net::{Request, parse_url};
use toolrack_api::{Error, Output, Result, bail, error};
use toolrack_chat::{Account, Service};

use crate::retry::{Retry, passing};
use crate::store::Attachment;
use crate::worker::Worker;

const MAX_BYTES: usize = 64 << 20;
const MAX_NAME_CHARS: usize = 50;
const PATIENCE: Duration = Duration::from_secs(300);
const TRIES: usize = 3;

/// The end of the sender's name for it, without what a path or a shell would take for more than a name.
fn harmless(name: &str) -> String {
    let kept = name.chars().skip(name.chars().count().saturating_sub(MAX_NAME_CHARS));
    kept.map(|c| if c.is_alphanumeric() || "-.".contains(c) { c } else { '_' }).collect()
}

impl Worker {
    /// Gives the file's path.
    pub async fn fetch(&self, attachment: &Attachment) -> Result<String> {
        let account = self.bot.account(self.service).ok_or_else(|| error!(Unavailable, "the service is not set up"))?;
        let fetching = async {
            let (request, mut retry) = (self.request(&account, &attachment.source).await?, Retry::default());
            for _ in 1..TRIES {
                match self.download(request.clone(), &attachment.name).await {
                    Err(error) if error.code == toolrack_api::ErrorCode::TooLarge => return Err(error),
                    Err(error) => retry.after(passing(error), &self.bot).await,
                    saved => return saved,
                }
            }
            self.download(request, &attachment.name).await
        };
        tokio::time::timeout(PATIENCE, fetching).await.unwrap_or_else(|_| Err(error!(Timeout, "it took too long")))
    }

    async fn request(&self, account: &Account, source: &str) -> Result<Request> {
        if self.service == Service::Telegram {
            let fields = json!({ "file_id": source });
            let file = Retry::until_answered(&self.bot, || account.exchange("getFile", &fields, None)).await?;
            let path = format!("/file/bot{}/{}", account.token()?, file["result"]["file_path"].text());
            return Ok(Request::new(account.address(&path)?).to_service(true));
        }
        let url = parse_url(source)?;
        let is_slacks = url.origin() == account.address("/")?.origin()
            || (url.scheme() == "https" && url.host_str().is_some_and(|host| host.ends_with(".slack.com")));
        if !is_slacks {
            bail!(Denied, "it is kept outside Slack, at {source:.300}");
        }
        Request::new(url).to_service(true).secret("authorization", &format!("Bearer {}", account.token()?))
    }

    async fn download(&self, request: Request, name: &str) -> Result<String> {
        let asked = request.url.clone();
        let mut response = self.bot.rack.network().send(request).await?;
        let is_page = response.header("content-type").is_some_and(|kind| kind.starts_with("text/html"));
        match response.status() {
            200 if is_page && response.url != asked => bail!(Denied, "Slack shows its sign-in page; add files:read"),
            200 => {}
            status => bail!(Failed, "{} answers HTTP {status}", self.service.name()),
        }
        let bytes = response.bytes(MAX_BYTES).await?;
        let saved = OutputFile::save(self.bot.rack.roots(), &harmless(name), &bytes);
        saved.map(|file| file.describe()).map_err(|cause| Error::io("file_cache_dir", &cause))
    }
}
