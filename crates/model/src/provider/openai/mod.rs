//! OpenAI's Chat Completions API, which many other servers speak too.

mod request;
mod stream;

use toolrack_api::Result;
use toolrack_api::net::{self, BaseUrl, Url};

use super::{AnswerReader, Provider, json_request};
use crate::{Model, Request};

pub(crate) const DEFAULT_URL: &str = "https://api.openai.com/v1";

pub(super) struct ChatCompletions;

impl Provider for ChatCompletions {
    fn default_key_variable(&self) -> &'static str {
        "OPENAI_API_KEY"
    }

    fn address(&self, base_url: Option<&BaseUrl>) -> Result<Url> {
        BaseUrl::endpoint(base_url, DEFAULT_URL, "/chat/completions")
    }

    fn request(&self, model: &Model, request: &Request) -> Result<net::Request> {
        let url = model.address()?;
        let body = request::Body::new(model, request, &url);
        json_request(url, &body)?.bearer(model.settings.key_variable())
    }

    fn reader(&self) -> Box<dyn AnswerReader> {
        Box::<stream::Reader>::default()
    }
}
