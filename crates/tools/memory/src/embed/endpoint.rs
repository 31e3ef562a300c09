//! A server with OpenAI's embeddings API.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use toolrack_api::net::{BaseUrl, Http, Request};
use toolrack_api::{Result, bail, clip, error};

use super::Settings;

pub(super) const OPENAI_URL: &str = "https://api.openai.com/v1";
const MAX_RESPONSE_BYTES: usize = 32 << 20;
const TIMEOUT: Duration = Duration::from_secs(120);
/// How much of a response an error quotes.
const EXCERPT_BYTES: usize = 200;

#[derive(Serialize)]
struct EmbeddingsRequest<'a> {
    model: &'a str,
    input: &'a [String],
    encoding_format: &'static str,
}

#[derive(Deserialize)]
struct EmbeddingsResponse {
    data: Vec<IndexedVector>,
}

#[derive(Deserialize)]
struct IndexedVector {
    /// Which text it is for. Some servers leave it out, and keep the order.
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

/// A vector for each text. The error is `invalid_arguments` if the server refuses these texts, and might take others.
pub(super) async fn embed(settings: &Settings, network: &Http, texts: &[String]) -> Result<Vec<Vec<f32>>> {
    let request = build_request(settings, texts)?;
    let Ok(body) = tokio::time::timeout(TIMEOUT, send(network, request)).await else {
        bail!(Timeout, "the embeddings server did not answer in {TIMEOUT:?}");
    };
    let body = body?;

    match parse_vectors(&body, texts.len()) {
        Some(vectors) => Ok(vectors),
        None => bail!(Unavailable, "the embeddings server's answer is not one vector a text: {}", excerpt(&body)),
    }
}

fn build_request(settings: &Settings, texts: &[String]) -> Result<Request> {
    let url = BaseUrl::endpoint(settings.base_url.as_ref(), OPENAI_URL, "/embeddings")?;
    let message = EmbeddingsRequest { model: settings.remote_model(), input: texts, encoding_format: "float" };
    let body = serde_json::to_vec(&message)
        .map_err(|cause| error!(Failed, "the request for embeddings is not JSON: {cause}").with_source(cause))?;

    let request = Request::new(url).to_service(true).method("POST")?;
    request.body("application/json", body).bearer(settings.key_variable())
}

/// The body of a successful response.
async fn send(network: &Http, request: Request) -> Result<Vec<u8>> {
    let mut response = network.send(request).await?;
    let status = response.status();
    let body = response.bytes(MAX_RESPONSE_BYTES).await?;

    match status {
        200 => Ok(body),
        401 | 403 => bail!(Unavailable, "the embeddings server refuses the key; see embeddings.api_key_env"),
        // llama.cpp and Ollama answer 500 to a text that is too long for them.
        400 | 413 | 422 | 500 => {
            bail!(InvalidArguments, "the embeddings server answers HTTP {status}: {}", excerpt(&body))
        }
        _ => bail!(Unavailable, "the embeddings server answers HTTP {status}: {}", excerpt(&body)),
    }
}

/// The vectors in the order of their texts, if there are `count` of them and all have one size.
fn parse_vectors(body: &[u8], count: usize) -> Option<Vec<Vec<f32>>> {
    let EmbeddingsResponse { mut data } = serde_json::from_slice(body).ok()?;

    let dimensions = data.first()?.embedding.len();
    let have_one_size = data.iter().all(|vector| vector.embedding.len() == dimensions);
    if data.len() != count || dimensions == 0 || !have_one_size {
        return None;
    }

    data.sort_by_key(|vector| vector.index);
    Some(data.into_iter().map(|vector| vector.embedding).collect())
}

fn excerpt(body: &[u8]) -> String {
    let text = String::from_utf8_lossy(body);
    clip(text.trim(), EXCERPT_BYTES).into_owned()
}
