//! A server with OpenAI's embeddings API.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use toolrack_api::net::{BaseUrl, Http, Request};
use toolrack_api::{Result, bail, clip, error};

use super::Settings;

const MAX_ANSWER_BYTES: usize = 32 << 20;
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Deserialize)]
struct Answer {
    data: Vec<Vector>,
}

#[derive(Deserialize)]
struct Vector {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

/// The error is `invalid_arguments` if the server refuses these texts, and might take others.
pub(super) async fn embed(settings: &Settings, network: &Http, texts: &[String]) -> Result<Vec<Vec<f32>>> {
    let url = BaseUrl::endpoint(settings.base_url.as_ref(), "https://api.openai.com/v1", "/embeddings")?;
    let body = json!({ "model": settings.remote_name(), "input": texts, "encoding_format": "float" });
    let request = Request::new(url).to_service(true).method("POST")?.body("application/json", body.to_string());
    let request =
        request.bearer(settings.api_key_env.as_deref().or(settings.base_url.is_none().then_some("OPENAI_API_KEY")))?;
    let exchange = async {
        let mut response = network.send(request).await?;
        Result::<_>::Ok((response.status(), response.bytes(MAX_ANSWER_BYTES).await?))
    };
    let late = |_| error!(Timeout, "the embeddings server did not answer in {PATIENCE:?}");
    let (status, body) = tokio::time::timeout(PATIENCE, exchange).await.map_err(late)??;
    let said = || clip(String::from_utf8_lossy(&body).trim(), 200).into_owned();
    match status {
        200 => {}
        401 | 403 => bail!(Unavailable, "the embeddings server refuses the key; see embeddings.api_key_env"),
        // llama.cpp and Ollama answer 500 to a text that is too long for them.
        400 | 413 | 422 | 500 => bail!(InvalidArguments, "the embeddings server answers HTTP {status}: {}", said()),
        _ => bail!(Unavailable, "the embeddings server answers HTTP {status}: {}", said()),
    }
    let is_whole = |Answer { data }: &Answer| {
        let size = data.first().map_or(0, |first| first.embedding.len());
        data.len() == texts.len() && size > 0 && data.iter().all(|vector| vector.embedding.len() == size)
    };
    let Some(Answer { mut data }) = serde_json::from_slice(&body).ok().filter(is_whole) else {
        bail!(Unavailable, "the embeddings server's answer is not one vector a text: {}", said());
    };
    data.sort_by_key(|vector| vector.index);
    Ok(data.into_iter().map(|vector| vector.embedding).collect())
}
