//! What a server's error means, and whether another try may help.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use toolrack_api::net::Response;
use toolrack_api::{Error, ErrorCode, clip};

use crate::settings::SECTION;
use crate::{Model, lenient};

const BODY_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_BODY_BYTES: usize = 1 << 20;
/// How much of a server's error message is quoted.
const MAX_MESSAGE_BYTES: usize = 400;
/// How much is quoted of a body that holds no such message.
const MAX_EXCERPT_BYTES: usize = 200;

/// How servers say that the conversation is too long.
const TOO_LONG: [&str; 6] =
    ["context length", "context_length", "context size", "context window", "too long", "too large"];

/// Why one attempt gave no answer.
pub(crate) enum Failure {
    /// The same request would fail again.
    Permanent(Error),
    /// Another try may help.
    Transient { error: Error, retry_after: Option<Duration> },
}

impl Failure {
    pub fn transient(error: Error) -> Self {
        Self::Transient { error, retry_after: None }
    }
}

/// A body or an event that may report an error.
#[derive(Default, Deserialize)]
struct ErrorBody {
    error: Option<ServerError>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum ServerError {
    Text(String),
    Object { message: String },
    Other(Value),
}

/// The message of the error that a body or an event reports, if it reports one.
pub(crate) fn server_message(json: &Value) -> Option<String> {
    // Some servers wrap it in a list.
    let json = json.get(0).unwrap_or(json);
    if !json.is_object() {
        return None;
    }
    let body: ErrorBody = lenient::from_value(json);
    let message = match body.error? {
        ServerError::Text(message) | ServerError::Object { message } => message,
        ServerError::Other(error) => error.to_string(),
    };
    Some(clip(&message, MAX_MESSAGE_BYTES).into())
}

pub(crate) fn says_too_long(server_message: &str) -> bool {
    let message = server_message.to_lowercase();
    TOO_LONG.iter().any(|words| message.contains(words))
}

/// The failure that a response with an error status stands for.
pub(crate) async fn of_response(model: &Model, mut response: Response) -> Failure {
    let status = response.status();
    let retry_after = response.retry_after();
    let body = match tokio::time::timeout(BODY_TIMEOUT, response.bytes(MAX_BODY_BYTES)).await {
        Ok(Ok(bytes)) => String::from_utf8_lossy(&bytes).into_owned(),
        _ => String::new(),
    };

    let json: Value = serde_json::from_str(&body).unwrap_or_default();
    let message = server_message(&json).unwrap_or_else(|| clip(body.trim(), MAX_EXCERPT_BYTES).into());
    let (code, diagnosis) = diagnose(model, status, &message.to_lowercase());
    let error = Error::new(code, format!("the model's server {diagnosis} (HTTP {status}: {message})"));

    let is_busy = code == ErrorCode::Unavailable && matches!(status, 408 | 409 | 429 | 500..);
    // A spent quota has the same status as a rate limit, but waiting does not help.
    if is_busy && !body.contains("insufficient_quota") {
        Failure::Transient { error, retry_after }
    } else {
        Failure::Permanent(error)
    }
}

/// The error's code, and the words that follow "the model's server". `message` is the server's, in lower case.
fn diagnose(model: &Model, status: u16, message: &str) -> (ErrorCode, String) {
    let Model { name, settings, section } = model;
    let may_be_about_content = matches!(status, 400 | 422 | 500);

    if status == 413 || (may_be_about_content && says_too_long(message)) {
        // Only `[model]` has settings for the size of a request. The other tables serve questions about a picture.
        let diagnosis = if *section == SECTION {
            format!("finds the conversation too long; see {section}.context_tokens and max_tokens")
        } else {
            "finds the request too large; use a smaller picture or a shorter prompt".into()
        };
        return (ErrorCode::TooLarge, diagnosis);
    }
    if may_be_about_content && (message.contains("image") || message.contains("multimodal")) {
        return (ErrorCode::Unsupported, "refuses pictures".into());
    }

    let diagnosis = match status {
        401 | 403 => match settings.key_variable() {
            Some(variable) => format!("refuses the key in {variable}"),
            None => format!("wants a key; set {section}.api_key_env"),
        },
        404 => format!("does not know this address or the model {name}; check {section}.base_url and name"),
        _ => "did not take the request".into(),
    };
    (ErrorCode::Unavailable, diagnosis)
}
