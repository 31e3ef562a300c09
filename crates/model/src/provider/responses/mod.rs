//! OpenAI's Responses API.
//!
//! The server is asked to store nothing, so each request holds the whole conversation. An answer's `items` are sent
//! back as they came, with the reasoning encrypted among them. A call's item stands for the next of the message's `calls`.

mod request;
mod stream;

use serde::Deserialize;
use toolrack_api::Result;
use toolrack_api::net::{self, Url};

use super::{AnswerReader, Provider, json_request};
use crate::settings::Settings;
use crate::{Model, Request, lenient};

pub(super) struct Responses;

impl Provider for Responses {
    fn address(&self, settings: &Settings) -> Result<Url> {
        settings.endpoint("/responses")
    }

    fn request(&self, model: &Model, request: &Request) -> Result<net::Request> {
        let body = request::Body::new(model, request);
        json_request(model.address()?, &body)?.bearer(model.settings.key_variable())
    }

    fn reader(&self) -> Box<dyn AnswerReader> {
        Box::<stream::Reader>::default()
    }
}

/// The fields that toolrack reads of an item of an answer. The item itself stays JSON, so that it loses no others.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ItemFields {
    #[serde(rename = "type", deserialize_with = "lenient::field")]
    kind: ItemKind,
    #[serde(deserialize_with = "lenient::field")]
    id: Option<String>,
    #[serde(deserialize_with = "lenient::list")]
    content: Vec<Part>,
    #[serde(deserialize_with = "lenient::field")]
    encrypted_content: String,
    #[serde(deserialize_with = "lenient::field")]
    call_id: String,
    #[serde(deserialize_with = "lenient::field")]
    name: String,
    #[serde(deserialize_with = "lenient::field")]
    arguments: String,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ItemKind {
    Message,
    Reasoning,
    FunctionCall,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Part {
    #[serde(deserialize_with = "lenient::field")]
    text: String,
    #[serde(deserialize_with = "lenient::field")]
    refusal: String,
}
