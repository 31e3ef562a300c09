//! One request to a service, and what its failure says about sending it again.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use toolrack_api::net::{BaseUrl, Request, Url, form_urlencoded};
use toolrack_api::util::{random_name, variables};
use toolrack_api::{Context, Error, ErrorCode, Output, Rack, Result, clip, error};

use crate::{Service, Settings};

const MAX_ANSWER_BYTES: usize = 32 << 20;
/// Longer than a poll waits.
const PATIENCE: Duration = Duration::from_secs(60);
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(600);
/// Refusals that only say that what was asked for is so already.
const ALREADY_SO: [&str; 2] = ["message is not modified", "already_reacted"];
/// Slack's words for a fault of its own, partway through.
const MAY_HAVE_ACTED: [&str; 3] = ["internal_error", "fatal_error", "request_timeout"];
/// Slack's words for a token that is no good.
const BAD_TOKEN: [&str; 5] = ["auth", "token_revoked", "token_expired", "token_type", "account_inactive"];

/// A file to send along.
pub struct Upload {
    pub(crate) field: &'static str,
    pub(crate) name: String,
    pub(crate) bytes: Vec<u8>,
}

/// Why a request did not succeed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cause {
    /// A rate limit, of this many seconds.
    Limited(u64),
    /// The Telegram group has become a supergroup, with this id.
    Moved(i64),
    /// The service was not reached, or is out of order.
    Down,
    /// The token is no good.
    Token,
    /// The service will not do that.
    Refused,
    /// The request went out, and no answer came.
    Unknown,
}

/// A request that did not succeed.
#[derive(Debug)]
pub struct Fault(pub Cause, pub Error);

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        fault.1
    }
}

fn with_form(request: Request, fields: &Value, upload: &Upload) -> Result<Request> {
    let boundary = random_name('b') + &random_name('b');
    let head = |name: &str| format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"");
    let fields = fields.as_object().into_iter().flatten();
    let mut text: String = fields.map(|(name, value)| format!("{}\r\n\r\n{}\r\n", head(name), value.text())).collect();
    let name = upload.name.replace(|c: char| c.is_control() || "\"\\/".contains(c), "_");
    text.push_str(&format!("{}; filename=\"{name}\"\r\n\r\n", head(upload.field)));
    let body = [text.as_bytes(), &upload.bytes, format!("\r\n--{boundary}--\r\n").as_bytes()].concat();
    request.header("content-type", &format!("multipart/form-data; boundary={boundary}")).map(|form| form.body("", body))
}

/// The bot on one service, under the settings of one moment.
#[derive(Clone)]
pub struct Account {
    /// The service.
    pub service: Service,
    /// Its table.
    pub settings: Settings,
    pub(crate) rack: Arc<Rack>,
}

impl Account {
    /// `None` unless the settings name a token.
    pub fn of(service: Service, rack: &Arc<Rack>) -> Option<Self> {
        Some(Self { service, settings: rack.with_view(|view| service.settings(view))?, rack: rack.clone() })
    }

    pub(crate) fn of_call(service: Service, cx: &Context) -> Option<Self> {
        Some(Self { service, settings: service.settings(cx.view())?, rack: cx.rack().clone() })
    }

    /// The same, with Slack's app-level token.
    pub fn as_app(&self) -> Self {
        let mut app = self.clone();
        app.settings.token_env.clone_from(&self.settings.app_token_env);
        app
    }

    /// Its secret.
    pub fn token(&self) -> Result<String> {
        variables::secret(self.settings.token_env.as_deref().unwrap_or_default())
    }

    /// `path` below the service's address.
    pub fn address(&self, path: &str) -> Result<Url> {
        let usual = match self.service {
            Service::Telegram => "https://api.telegram.org",
            Service::Slack => "https://slack.com/api",
            Service::Line => "https://api.line.me",
        };
        BaseUrl::endpoint(self.settings.base_url.as_ref(), usual, path)
    }

    fn request(&self, method: &str, fields: &Value, upload: Option<&Upload>) -> Result<Request> {
        let (token, post) =
            (self.token()?, |path: &str| Request::new(self.address(path)?).to_service(true).method("POST"));
        let request = match self.service {
            Service::Telegram => post(&format!("/bot{token}/{method}"))?,
            _ => post(&format!("/{method}"))?.secret("authorization", &format!("Bearer {token}"))?,
        };
        match upload {
            Some(upload) => with_form(request, fields, upload),
            // Slack's methods that only read take no JSON.
            None if method.starts_with("conversations.") => {
                let pairs = fields.as_object().into_iter().flatten().map(|(name, value)| (name, value.text()));
                let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
                Ok(request.body("application/x-www-form-urlencoded", form))
            }
            None => Ok(request.body("application/json; charset=utf-8", fields.to_string())),
        }
    }

    /// Sends one request, once.
    pub async fn exchange(&self, method: &str, fields: &Value, upload: Option<&Upload>) -> Result<Value, Fault> {
        let request = self.request(method, fields, upload).map_err(|error| Fault(Cause::Token, error))?;
        let exchange = async {
            let mut response = self.rack.network().send(request).await?;
            Ok::<_, Error>((response.bytes(MAX_ANSWER_BYTES).await?, response))
        };
        let service = self.service.name();
        let (body, response) =
            match tokio::time::timeout(if upload.is_some() { UPLOAD_TIMEOUT } else { PATIENCE }, exchange).await {
                Ok(Ok(answered)) => answered,
                Ok(Err(error)) if matches!(error.code, ErrorCode::Unavailable | ErrorCode::Timeout) => {
                    return Err(Fault(Cause::Down, error));
                }
                Ok(Err(error)) => return Err(Fault(Cause::Unknown, error)),
                Err(_) => return Err(Fault(Cause::Unknown, error!(Timeout, "{service} does not answer"))),
            };
        let (status, answer) = (response.status(), serde_json::from_slice::<Value>(&body).unwrap_or_default());
        let said = ["description", "error", "message"].iter().find_map(|key| answer[key].as_str());
        let said = clip(&self.rack.redacted(said.unwrap_or("it gives no reason")), 300).into_owned();
        let is_done = if self.service == Service::Line { status == 200 } else { answer["ok"] == true };
        if is_done || ALREADY_SO.iter().any(|words| said.contains(words)) {
            return Ok(answer);
        }
        let header = || response.header("retry-after")?.trim().parse().ok();
        let pause = answer["parameters"]["retry_after"].as_u64().or_else(header).unwrap_or(1);
        let is_bad_token = status == 401 || (status == 200 && BAD_TOKEN.iter().any(|words| said.contains(words)));
        let (cause, code, advice) = match (answer["parameters"]["migrate_to_chat_id"].as_i64(), status) {
            (Some(id), _) => (Cause::Moved(id), ErrorCode::Failed, ""),
            (_, 429) => {
                let error = error!(Unavailable, "{service} takes no more requests for {pause} s");
                return Err(Fault(Cause::Limited(pause), error));
            }
            _ if is_bad_token => (Cause::Token, ErrorCode::Unavailable, "; check token_env"),
            _ if said.contains("REACTION_INVALID") => {
                (Cause::Refused, ErrorCode::InvalidArguments, "; try 👍, 👀 or 🎉")
            }
            _ if status == 504 || (status < 300 && (answer.is_null() || MAY_HAVE_ACTED.contains(&&*said))) => {
                (Cause::Unknown, ErrorCode::Unavailable, "; it may or may not have arrived")
            }
            _ if status >= 500 || said == "service_unavailable" => (Cause::Down, ErrorCode::Unavailable, ""),
            _ => (Cause::Refused, ErrorCode::Failed, ""),
        };
        Err(Fault(cause, Error::new(code, format!("{service} refuses (HTTP {status}): {said}{advice}"))))
    }
}
