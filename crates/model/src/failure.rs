//! What a server's error means, and whether another try may help.

use std::time::Duration;

use toolrack_api::net::Response;
use toolrack_api::{Error, ErrorCode};

use crate::settings::SECTION;
use crate::{Model, ServerError};

const BODY_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_BODY_BYTES: usize = 1 << 20;

/// How servers refuse reasoning that was sent back, as after a change of account.
const STALE_REASONING: [&str; 5] =
    ["in `thinking` block", "`redacted_thinking` block", "thinking block", "encrypted content", "encrypted_content"];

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

/// The failure that a response with an error status stands for.
pub(crate) async fn of_response(model: &Model, mut response: Response) -> Failure {
    let status = response.status();
    let body = match tokio::time::timeout(BODY_TIMEOUT, response.bytes(MAX_BODY_BYTES)).await {
        Ok(Ok(bytes)) => bytes,
        _ => Vec::new(),
    };
    let reported = ServerError::in_body(&body);
    let retry_after = response.retry_after().or(reported.wait);

    let (code, diagnosis) = diagnose(model, status, &reported);
    let error = Error::new(code, format!("the model's server {diagnosis} (HTTP {status}: {})", reported.message));

    let is_busy = code == ErrorCode::Unavailable && matches!(status, 408 | 409 | 429 | 500..);
    // A spent quota has the same status as a rate limit, but waiting does not help.
    if is_busy && !reported.says(&["insufficient_quota"]) {
        Failure::Transient { error, retry_after }
    } else {
        Failure::Permanent(error)
    }
}

/// The error's code, and the words that follow "the model's server".
fn diagnose(model: &Model, status: u16, reported: &ServerError) -> (ErrorCode, String) {
    let Model { name, settings, section } = model;
    let may_be_about_content = matches!(status, 400 | 422 | 500);

    if status == 413 || (may_be_about_content && reported.says_too_long()) {
        // Only `[model]` has settings for the size of a request. The other tables serve questions about a picture.
        let diagnosis = if *section == SECTION {
            format!("finds the conversation too long; see {section}.context_tokens and max_tokens")
        } else {
            "finds the request too large; use a smaller picture or a shorter prompt".into()
        };
        return (ErrorCode::TooLarge, diagnosis);
    }
    if may_be_about_content && reported.says(&STALE_REASONING) {
        return (ErrorCode::Conflict, "refuses the model's earlier reasoning".into());
    }
    if matches!(status, 400 | 404 | 410) && reported.says_model_is_gone() {
        let diagnosis = format!("has no model {name}, or has retired it; set {section}.name to a current one");
        return (ErrorCode::Unavailable, diagnosis);
    }
    // A router answers 404 if none of a model's servers takes pictures.
    if (may_be_about_content || status == 404) && reported.says(&["image", "multimodal"]) {
        return (ErrorCode::Unsupported, "refuses pictures".into());
    }

    let diagnosis = match status {
        401 | 403 => match settings.key_variable() {
            Some(variable) => format!("refuses the key in {variable}"),
            None => format!("wants a key; set {section}.api_key_env"),
        },
        400 | 404 if *section == SECTION && reported.says(&["/responses"]) => {
            format!("wants the Responses API for {name}; set {section}.provider to \"openai-responses\"")
        }
        404 => format!("does not know this address or the model {name}; check {section}.base_url and name"),
        _ => "did not take the request".into(),
    };
    (ErrorCode::Unavailable, diagnosis)
}
