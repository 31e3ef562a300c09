//! What a reply with a status other than 200 means.

use serde::Deserialize;
use toolrack_api::clip;

use super::Engine;
use super::providers::MAX_QUOTED_BYTES;
use crate::lenient;

const UNAUTHORIZED: u16 = 401;
/// Payment Required, Too Many Requests, and two that Tavily uses for the limits of a plan.
const QUOTA_STATUSES: [u16; 4] = [402, 429, 432, 433];

/// The places where services put the text of an error. A gateway in front of a provider may use any of them.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ErrorBody {
    #[serde(deserialize_with = "lenient::value")]
    detail: Option<ErrorMember>,
    #[serde(deserialize_with = "lenient::value")]
    error: Option<ErrorMember>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum ErrorMember {
    Text(String),
    Object {
        #[serde(default, deserialize_with = "lenient::value")]
        detail: Option<String>,
        #[serde(default, deserialize_with = "lenient::value")]
        error: Option<String>,
    },
}

impl ErrorBody {
    fn into_message(self) -> Option<String> {
        match (self.detail, self.error) {
            (Some(ErrorMember::Object { error: Some(message), .. }), _) => Some(message),
            (_, Some(ErrorMember::Object { detail: Some(message), .. })) => Some(message),
            (Some(ErrorMember::Text(message)), _) => Some(message),
            (_, Some(ErrorMember::Text(message))) => Some(message),
            _ => None,
        }
    }
}

/// The likely cause, then the status and the service's own words.
pub(super) fn explain(engine: &Engine, status: u16, body: &str) -> String {
    let cause = likely_cause(engine, status, body);
    let error_body: ErrorBody = lenient::parse(body).unwrap_or_default();
    match error_body.into_message() {
        Some(message) => format!("{cause} (HTTP {status}: {})", clip(&message, MAX_QUOTED_BYTES)),
        None => format!("{cause} (HTTP {status})"),
    }
}

fn likely_cause(engine: &Engine, status: u16, body: &str) -> String {
    if status == UNAUTHORIZED || engine.provider.reports_bad_key(body) {
        let key_place = engine.key_variable.as_deref().unwrap_or("its settings");
        return format!("it refused the key in {key_place}");
    }
    if let Some(cause) = engine.provider.explain_status(status) {
        return cause.into();
    }
    if QUOTA_STATUSES.contains(&status) {
        return "its rate limit or quota is reached".into();
    }
    "it has an error".into()
}
