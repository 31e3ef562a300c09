//! One call to a service's API, and its response.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolrack_api::net::{Request, Response, Upload, form_urlencoded};
use toolrack_api::{Error, ErrorCode, clip, error};

use crate::failure::Refusal;
use crate::wire::{decode, encode, unquoted};
use crate::{Failure, FailureKind, Host};

/// Longer than a poll waits.
const CALL_TIMEOUT: Duration = Duration::from_secs(60);
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_REASON_BYTES: usize = 300;
/// The length of a rate limit that does not state one.
const DEFAULT_RATE_LIMIT: Duration = Duration::from_secs(1);

/// A method of a service's API, with its arguments.
pub struct ApiCall {
    pub(crate) method: &'static str,
    fields: Value,
    encoding: Encoding,
}

enum Encoding {
    Json,
    Form,
    Multipart(Upload),
}

impl ApiCall {
    pub(crate) fn json(method: &'static str, fields: &impl Serialize) -> Self {
        Self { method, fields: encode(fields), encoding: Encoding::Json }
    }

    pub(crate) fn form(method: &'static str, fields: &impl Serialize) -> Self {
        Self { method, fields: encode(fields), encoding: Encoding::Form }
    }

    pub(crate) fn multipart(method: &'static str, fields: &impl Serialize, upload: Upload) -> Self {
        Self { method, fields: encode(fields), encoding: Encoding::Multipart(upload) }
    }

    pub(crate) fn timeout(&self) -> Duration {
        match self.encoding {
            Encoding::Multipart(_) => UPLOAD_TIMEOUT,
            Encoding::Json | Encoding::Form => CALL_TIMEOUT,
        }
    }

    /// Makes the arguments the body of `request`.
    pub(crate) fn into_body_of(self, request: Request) -> Request {
        match self.encoding {
            Encoding::Json => request.body("application/json; charset=utf-8", self.fields.to_string()),
            Encoding::Form => {
                let mut form = form_urlencoded::Serializer::new(String::new());
                form.extend_pairs(form_fields(&self.fields));
                request.body("application/x-www-form-urlencoded", form.finish())
            }
            Encoding::Multipart(upload) => request.multipart(form_fields(&self.fields), upload),
        }
    }
}

fn form_fields(fields: &Value) -> Vec<(String, String)> {
    let Some(fields) = fields.as_object() else {
        return Vec::new();
    };
    fields.iter().map(|(name, value)| (name.clone(), unquoted(value))).collect()
}

/// What a response says about its request.
pub enum Outcome {
    /// It worked, or what it asked for was so already.
    Done,
    /// The chat has this id now.
    Moved(i64),
    /// The service takes no more requests for this long.
    RateLimited(Duration),
    /// The token is not accepted.
    BadToken,
    /// An argument of the tool's call is not accepted.
    BadArgument {
        /// What to pass instead.
        advice: &'static str,
    },
    /// The service may or may not have acted.
    Unconfirmed,
    /// The service is out of order.
    Down,
    /// The service will not do that.
    Refused,
}

/// A service's response to an [`ApiCall`].
pub struct ApiResponse {
    pub(crate) status: u16,
    /// Null if the body is not JSON.
    pub(crate) json: Value,
    /// The service's words for a refusal, without secrets.
    pub(crate) reason: String,
    retry_after: Option<Duration>,
}

/// The keys under which a service, or a proxy before it, explains a refusal.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Explanation {
    description: Option<String>,
    error: Option<String>,
    message: Option<String>,
}

impl ApiResponse {
    pub(crate) fn new(response: &Response, body: &[u8], host: &Host) -> Self {
        let json: Value = serde_json::from_slice(body).unwrap_or_default();

        let Explanation { description, error, message } = decode(json.clone());
        let reason = description.or(error).or(message);
        let reason = host.redacted(reason.as_deref().unwrap_or("it gives no reason"));
        let reason = clip(&reason, MAX_REASON_BYTES).into_owned();

        Self { status: response.status(), json, reason, retry_after: response.retry_after() }
    }

    /// Why a request failed, as far as HTTP alone tells.
    pub(crate) fn failure_by_status(&self) -> Outcome {
        match self.status {
            429 => Outcome::RateLimited(self.retry_after.unwrap_or(DEFAULT_RATE_LIMIT)),
            401 => Outcome::BadToken,
            // A gateway passed the request on, and gave up waiting.
            504 => Outcome::Unconfirmed,
            ..300 if self.json.is_null() => Outcome::Unconfirmed,
            500.. => Outcome::Down,
            _ => Outcome::Refused,
        }
    }

    /// The body if the request worked, and otherwise a failure that quotes the service.
    pub(crate) fn into_result(self, outcome: Outcome, service_name: &str) -> Result<Value, Failure> {
        let refusal = |kind, code, advice: Option<&str>| {
            let mut message = format!("{service_name} refuses (HTTP {}): {}", self.status, self.reason);
            if let Some(advice) = advice {
                message.push_str("; ");
                message.push_str(advice);
            }
            Failure::new(kind, Error::new(code, message).with_source(Refusal { http_status: self.status }))
        };

        let failure = match outcome {
            Outcome::Done => return Ok(self.json),
            Outcome::RateLimited(pause) => {
                let seconds = pause.as_secs_f64().ceil();
                let error = error!(Unavailable, "{service_name} takes no more requests for {seconds} s");
                Failure::new(FailureKind::RateLimited(pause), error)
            }
            Outcome::Moved(id) => refusal(FailureKind::Moved(id), ErrorCode::Failed, None),
            Outcome::BadToken => refusal(FailureKind::BadToken, ErrorCode::Unavailable, Some("check token_env")),
            Outcome::BadArgument { advice } => refusal(FailureKind::Refused, ErrorCode::InvalidArguments, Some(advice)),
            Outcome::Unconfirmed => {
                refusal(FailureKind::Unconfirmed, ErrorCode::Unavailable, Some("it may or may not have arrived"))
            }
            Outcome::Down => refusal(FailureKind::Down, ErrorCode::Unavailable, None),
            Outcome::Refused => refusal(FailureKind::Refused, ErrorCode::Failed, None),
        };
        Err(failure)
    }
}
