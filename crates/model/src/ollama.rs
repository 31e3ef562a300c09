//! Ollama cuts a conversation down to its own context without a word, and its compatible API cannot enlarge that.

use std::time::Duration;

use serde::Deserialize;
use toolrack_api::{Result, Session, bail, net};

use crate::{Message, Model, Request, lenient};

/// What toolrack assumes unless the settings say otherwise, and asks the user to set.
pub(crate) const CONTEXT_TOKENS: u32 = 32_768;
/// The least that Ollama gives a model by itself.
const SMALLEST_CONTEXT_TOKENS: usize = 2048;
const BYTES_PER_TOKEN: usize = 4;
const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_BODY_BYTES: usize = 1 << 20;

/// The answer of `/api/ps`.
#[derive(Default, Deserialize)]
struct LoadedModels {
    models: Vec<LoadedModel>,
}

#[derive(Deserialize)]
struct LoadedModel {
    name: String,
    context_length: usize,
}

/// Fails if the model, which has just answered `request`, cannot have been given all of it.
pub(crate) async fn check_all_was_read(model: &Model, request: &Request<'_>, session: &Session) -> Result<()> {
    let tokens = text_bytes(request) / BYTES_PER_TOKEN;
    if tokens <= SMALLEST_CONTEXT_TOKENS {
        return Ok(());
    }
    if let Ok(Some(context)) = tokio::time::timeout(TIMEOUT, context_of(model, session)).await
        && context < tokens
    {
        let needed = model.context_tokens();
        bail!(
            Unavailable,
            "Ollama gave the model only {context} of about {tokens} tokens; start Ollama with \
             OLLAMA_CONTEXT_LENGTH={needed}, or set model.context_tokens to what it has"
        );
    }
    Ok(())
}

async fn context_of(model: &Model, session: &Session) -> Option<usize> {
    let url = model.address().ok()?.join("../../api/ps").ok()?;
    let request = net::Request::new(url).to_service(true).bearer(model.settings.key_variable()).ok()?;
    let mut response = session.services().send(request).await.ok()?;
    let loaded: LoadedModels = lenient::from_slice(&response.bytes(MAX_BODY_BYTES).await.ok()?);

    let tagged_name = format!("{}:latest", model.name);
    let found = loaded.models.iter().find(|loaded| loaded.name == model.name || loaded.name == tagged_name)?;
    Some(found.context_length)
}

fn text_bytes(request: &Request) -> usize {
    let mut bytes = request.system.len();
    for tool in request.tools {
        bytes += tool.description().len() + tool.input_schema().to_string().len();
    }
    for message in request.messages {
        bytes += match message {
            Message::User { text } | Message::Tool { text, .. } => text.len(),
            Message::Assistant(answer) => {
                answer.text.len() + answer.calls.iter().map(|call| call.arguments.len()).sum::<usize>()
            }
        };
    }
    bytes
}
