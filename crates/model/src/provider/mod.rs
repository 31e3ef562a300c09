//! The APIs that a model can be reached by.
//!
//! To add one, write a module that implements [`Provider`] and [`AnswerReader`], and give it a [`ProviderKind`].

mod anthropic;
mod kind;
mod openai;
mod responses;

use serde::Serialize;
use serde_json::Value;
use toolrack_api::net::{self, Url};
use toolrack_api::{Image, Result, error};

pub use self::kind::ProviderKind;
use crate::settings::Settings;
use crate::{Answer, Listener, Model, Request};

/// The API by which the server of these settings is asked.
pub(crate) fn api_of(settings: &Settings) -> &'static dyn Provider {
    let is_at_openai = settings.base_url.as_ref().is_none_or(|base| base.0.host_str() == Some("api.openai.com"));
    match settings.provider {
        ProviderKind::Anthropic => &anthropic::Messages,
        ProviderKind::OpenaiResponses => &responses::Responses,
        // Its current models take tools by no other API.
        ProviderKind::Openai if is_at_openai => &responses::Responses,
        _ => &openai::ChatCompletions,
    }
}

/// One API: where it is, how a request is written, and how the answer is read.
pub(crate) trait Provider: Sync {
    /// Where requests go.
    fn address(&self, settings: &Settings) -> Result<Url>;

    /// The HTTP request for a streamed answer, with its body and its key.
    fn request(&self, model: &Model, request: &Request) -> Result<net::Request>;

    /// A reader for one response.
    fn reader(&self) -> Box<dyn AnswerReader>;
}

/// Puts an answer together from the events of one response.
pub(crate) trait AnswerReader: Send {
    /// Adds one event to `answer`, or the one document that a server sends if it does not stream.
    fn read(&mut self, event: &Value, answer: &mut Answer, listener: Listener);

    /// Whether the API's own last event has been read. `[DONE]` ends any stream, and is not passed to the reader.
    fn has_last_event(&self) -> bool;
}

fn json_request(url: Url, body: &impl Serialize) -> Result<net::Request> {
    match serde_json::to_vec(body) {
        Ok(bytes) => Ok(net::Request::new(url).body("application/json", bytes)),
        Err(cause) => Err(error!(Failed, "the request is not JSON: {cause}").with_source(cause)),
    }
}

fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.mime_type, image.data)
}

/// Adds to a JSON string. A value of another type is replaced.
fn append(text: &mut Value, more: &str) {
    match text {
        Value::String(text) => text.push_str(more),
        other => *other = more.into(),
    }
}
