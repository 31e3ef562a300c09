//! Lending the local model to other groups, which search tools and skills with it.
//!
//! A server is not used for this: the user has named it for memory, and it may charge.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;
use toolrack_api::{Context, Similarities, Similarity, clip};

use super::{Backend, Embedder, Embedding};
use crate::{Memory, MemoryScope};

/// After this a search goes by words alone, and the texts are embedded for the next one.
const WAITING_TIME: Duration = Duration::from_secs(10);
const MAX_TEXT_BYTES: usize = 600;
const BATCH: usize = 16;
const MAX_KNOWN: usize = 20_000;

/// The embeddings so far, by the model's name and the text.
type Known = HashMap<(String, String), Embedding>;

pub(crate) struct LocalSimilarity {
    memory: Arc<Memory>,
    known: Arc<Mutex<Known>>,
}

impl LocalSimilarity {
    pub fn new(memory: Arc<Memory>) -> Self {
        Self { memory, known: Arc::default() }
    }
}

impl Similarity for LocalSimilarity {
    fn compare<'a>(&'a self, query: &'a str, texts: Vec<String>, cx: &'a Context) -> Similarities<'a> {
        Box::pin(async move {
            let embedder = self.memory.embedder(&MemoryScope::of_call(cx))?;
            if !matches!(embedder.backend, Backend::Local { .. }) {
                return None;
            }
            let work = tokio::spawn(compare(embedder, self.known.clone(), query.to_owned(), texts));
            tokio::time::timeout(WAITING_TIME, work).await.ok()?.ok()?
        })
    }
}

async fn compare(embedder: Embedder, known: Arc<Mutex<Known>>, query: String, texts: Vec<String>) -> Option<Vec<f32>> {
    let key_of = |text: &str| (embedder.model.clone(), clip(text, MAX_TEXT_BYTES).into_owned());
    let mut known = known.lock().await;
    if known.len() > MAX_KNOWN {
        known.clear();
    }

    let mut missing: Vec<_> = texts.iter().map(|text| key_of(text)).collect();
    missing.retain(|key| !known.contains_key(key));
    for keys in missing.chunks(BATCH) {
        let vectors = embedder.embed(keys.iter().map(|(_, text)| text.clone()).collect()).await.ok()?;
        for (key, vector) in keys.iter().zip(vectors) {
            known.insert(key.clone(), Embedding::from_vectors(&[vector]));
        }
    }

    let query = Embedding::from_vectors(&embedder.embed(vec![clip(&query, MAX_TEXT_BYTES).into()]).await.ok()?);
    texts.iter().map(|text| Some(known.get(&key_of(text))?.best_similarity(&query))).collect()
}
