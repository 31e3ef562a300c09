//! The APIs that a model can be reached by.
//!
//! To add one, write a module that implements [`Provider`] and [`AnswerReader`], and give it a [`ProviderKind`].

mod anthropic;
mod openai;

use serde::de::value::{Error as NameError, StrDeserializer};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolrack_api::net::{self, BaseUrl, Url};
use toolrack_api::{Result, error};

use crate::{Answer, Listener, Model, Request};

/// Where each provider is, unless the settings say otherwise.
pub(crate) const DEFAULT_URLS: [&str; 2] = [anthropic::DEFAULT_URL, openai::DEFAULT_URL];

/// The value of `provider` in the settings.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ProviderKind {
    /// Any server with OpenAI's Chat Completions API.
    #[default]
    Openai,
    /// Anthropic's Messages API.
    Anthropic,
}

impl ProviderKind {
    /// The kind that the settings spell like this.
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        Self::deserialize(StrDeserializer::<NameError>::new(name)).ok()
    }

    pub(crate) fn implementation(self) -> &'static dyn Provider {
        match self {
            Self::Openai => &openai::ChatCompletions,
            Self::Anthropic => &anthropic::Messages,
        }
    }
}

/// One API: where it is, how a request is written, and how the answer is read.
pub(crate) trait Provider: Sync {
    /// The environment variable that usually holds the key for the provider's own address.
    fn default_key_variable(&self) -> &'static str;

    /// Where requests go: below `base_url`, or else to the provider's own address.
    fn address(&self, base_url: Option<&BaseUrl>) -> Result<Url>;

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

/// Adds to a JSON string. A value of another type is replaced.
fn append(text: &mut Value, more: &str) {
    match text {
        Value::String(text) => text.push_str(more),
        other => *other = more.into(),
    }
}
