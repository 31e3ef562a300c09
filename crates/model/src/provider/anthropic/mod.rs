//! Anthropic's Messages API.
//!
//! An answer with thinking must be sent back with its blocks unchanged and in their order. So the `reasoning` of such
//! an [`AssistantMessage`](crate::AssistantMessage) is the list of its blocks. A call is only a placeholder there,
//! `{"type": "tool_use"}`, which stands for the next of the message's `calls`.
//!
//! Thinking is bound to all that came before it, so it is left out once any of that has changed.

mod request;
mod stream;

use serde::Deserialize;
use serde_json::Value;
use toolrack_api::Result;
use toolrack_api::net::{self, Url};
use toolrack_api::util::variables;

use super::{AnswerReader, Provider, json_request};
use crate::settings::Settings;
use crate::{Model, Request, lenient};

const API_VERSION: &str = "2023-06-01";

pub(super) struct Messages;

impl Provider for Messages {
    fn address(&self, settings: &Settings) -> Result<Url> {
        let base_url = settings.base_url.as_ref();
        let has_version = base_url.is_some_and(|base| base.0.path().trim_end_matches('/').ends_with("/v1"));
        settings.endpoint(if has_version { "/messages" } else { "/v1/messages" })
    }

    fn request(&self, model: &Model, request: &Request) -> Result<net::Request> {
        let body = request::Body::new(model, request);
        let request = json_request(model.address()?, &body)?.header("anthropic-version", API_VERSION)?;
        match model.settings.key_variable() {
            Some(variable) => request.secret("x-api-key", &variables::secret(variable)?),
            None => Ok(request),
        }
    }

    fn reader(&self) -> Box<dyn AnswerReader> {
        Box::<stream::Reader>::default()
    }
}

/// The fields that toolrack reads of a block of an answer. The block itself stays JSON, so that it loses no others.
#[derive(Default, Deserialize)]
#[serde(default)]
struct BlockFields {
    #[serde(rename = "type", deserialize_with = "lenient::field")]
    kind: BlockKind,
    #[serde(deserialize_with = "lenient::field")]
    text: Option<String>,
    #[serde(deserialize_with = "lenient::field")]
    thinking: Option<String>,
    #[serde(deserialize_with = "lenient::field")]
    signature: String,
    #[serde(deserialize_with = "lenient::field")]
    id: String,
    #[serde(deserialize_with = "lenient::field")]
    name: String,
    input: Value,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum BlockKind {
    Text,
    Thinking,
    RedactedThinking,
    ToolUse,
    #[default]
    #[serde(other)]
    Other,
}
