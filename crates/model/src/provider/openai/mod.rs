//! OpenAI's Chat Completions API, which many other servers speak too.

mod request;
mod stream;

use toolrack_api::Result;
use toolrack_api::net::{self, Url};

use super::{AnswerReader, Provider, json_request};
use crate::settings::Settings;
use crate::{Model, Request};

pub(super) struct ChatCompletions;

impl Provider for ChatCompletions {
    fn address(&self, settings: &Settings) -> Result<Url> {
        settings.endpoint("/chat/completions")
    }

    fn request(&self, model: &Model, request: &Request) -> Result<net::Request> {
        let body = request::Body::new(model, request);
        json_request(model.address()?, &body)?.bearer(model.settings.key_variable())
    }

    fn reader(&self) -> Box<dyn AnswerReader> {
        Box::<stream::Reader>::default()
    }
}
