//! Reading an error as model services send it.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use toolrack_api::clip;

use crate::lenient;

/// How much of a server's error message is quoted.
const MAX_MESSAGE_BYTES: usize = 400;
/// How much is quoted of a body that holds no such message.
const MAX_EXCERPT_BYTES: usize = 200;

/// How servers say that the conversation is too long.
const TOO_LONG: [&str; 10] = [
    "context length",
    "context_length",
    "context size",
    "context window",
    "context limit",
    "too long",
    "too large",
    "exceeds the maximum number of tokens",
    "maximum prompt length",
    "model token limit",
];
/// How they say of a model that it is gone, or never was.
const GONE: [&str; 10] = [
    "deprecated",
    "shut down",
    "retired",
    "decommissioned",
    "discontinued",
    "no longer",
    "not exist",
    "not found",
    "model_not_found",
    "not a valid model",
];

/// What a server says went wrong.
#[derive(Debug, Default)]
pub struct ServerError {
    /// In its own words, cut to a length that can be quoted.
    pub message: String,
    /// Its name for the error, such as `insufficient_quota`.
    code: String,
    /// The argument of the request that it blames.
    param: String,
    /// How long it asks to be left alone.
    pub(crate) wait: Option<Duration>,
}

/// A body or an event that may report an error.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Report {
    #[serde(rename = "type", deserialize_with = "lenient::field")]
    kind: String,
    error: Value,
    /// A response that has failed holds its error.
    response: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    #[serde(deserialize_with = "lenient::field")]
    message: String,
    #[serde(deserialize_with = "lenient::field")]
    code: String,
    #[serde(deserialize_with = "lenient::field")]
    param: String,
    #[serde(deserialize_with = "lenient::field")]
    metadata: RouterMetadata,
    #[serde(deserialize_with = "lenient::list")]
    details: Vec<GoogleDetail>,
}

#[derive(Default, Deserialize)]
struct RouterMetadata {
    /// The error of the service behind the router, often as JSON in a string.
    raw: Value,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct GoogleDetail {
    /// Such as `7.5s`.
    retry_delay: String,
}

impl ServerError {
    /// The error that a body or an event reports, if it reports one.
    pub fn in_json(json: &Value) -> Option<Self> {
        // Some servers wrap it in a list.
        let json = json.get(0).unwrap_or(json);
        if !json.is_object() {
            return None;
        }
        let report: Report = lenient::from_value(json);
        match &report.error {
            Value::Null if report.kind == "error" => Some(Self::read(json)),
            Value::Null => Self::in_json(&report.response),
            error => Some(Self::read(error)),
        }
    }

    /// The error of a response that has an error status, whatever its body is.
    pub fn in_body(body: &[u8]) -> Self {
        let json = serde_json::from_slice(body).unwrap_or_default();
        Self::in_json(&json).unwrap_or_else(|| {
            let text = String::from_utf8_lossy(body);
            Self { message: clip(text.trim(), MAX_EXCERPT_BYTES).into(), ..Self::default() }
        })
    }

    fn read(error: &Value) -> Self {
        let fields: Fields = if error.is_object() { lenient::from_value(error) } else { Fields::default() };
        let mut message = match error {
            Value::String(text) => text.clone(),
            _ if fields.message.is_empty() => error.to_string(),
            _ => fields.message,
        };
        let mut wait = fields.details.iter().find_map(|detail| seconds(&detail.retry_delay));

        let cause = match &fields.metadata.raw {
            Value::Null => None,
            Value::String(body) => Some(Self::in_body(body.as_bytes())),
            json => Some(Self::in_body(json.to_string().as_bytes())),
        };
        if let Some(cause) = cause {
            message = format!("{message}: {}", cause.message);
            wait = wait.or(cause.wait);
        }
        Self { message: clip(&message, MAX_MESSAGE_BYTES).into(), code: fields.code, param: fields.param, wait }
    }

    /// Whether its message or its code has any of these lower-case words.
    pub(crate) fn says(&self, words: &[&str]) -> bool {
        let text = format!("{} {}", self.message, self.code).to_lowercase();
        words.iter().any(|words| text.contains(words))
    }

    pub(crate) fn says_too_long(&self) -> bool {
        self.says(&TOO_LONG)
    }

    /// Whether it says that the model which was asked for is retired or unknown.
    pub fn says_model_is_gone(&self) -> bool {
        let blames_another_argument = !self.param.is_empty() && self.param != "model";
        self.says(&["model"]) && self.says(&GONE) && !blames_another_argument
    }
}

fn seconds(text: &str) -> Option<Duration> {
    let seconds: f64 = text.strip_suffix('s')?.parse().ok()?;
    Duration::try_from_secs_f64(seconds).ok()
}
