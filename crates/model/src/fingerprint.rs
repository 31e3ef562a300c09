//! Telling whether all that came before an answer is still as it was.

use toolrack_api::SchemaFormat;
use toolrack_api::util::sha256;

use crate::{Message, Request};

/// A hash of the system prompt, the tools and the messages so far.
pub(crate) struct Fingerprint(String);

impl Fingerprint {
    /// Of what comes before the request's first message.
    pub fn of_start(request: &Request) -> Self {
        let mut text = request.system.to_owned();
        for tool in request.tools {
            text.push_str(&tool.to_json(SchemaFormat::Anthropic).to_string());
        }
        Self(sha256(text.as_bytes()))
    }

    pub fn of_whole(request: &Request) -> Self {
        let mut fingerprint = Self::of_start(request);
        for message in request.messages {
            fingerprint.add(message);
        }
        fingerprint
    }

    pub fn add(&mut self, message: &Message) {
        let mut bytes = serde_json::to_vec(message).unwrap_or_default();
        bytes.extend(self.0.as_bytes());
        self.0 = sha256(&bytes);
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}
