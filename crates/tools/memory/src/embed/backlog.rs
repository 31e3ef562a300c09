//! Embedding the entries that have no embedding by the current model yet. No save waits for this.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use toolrack_api::util::lock;
use toolrack_api::{Error, ErrorCode, Result};

use super::{Embedder, Embedding, Step};
use crate::Memory;
use crate::entry::Entry;
use crate::search::Catalog;
use crate::store::{EntryVersion, Reader, StoreResult};

/// Lets a run of saves gather into one batch, and a single `toolrack call` end before a model is loaded.
const START_DELAY: Duration = Duration::from_secs(1);
/// A batch is small, since a process that is ending waits for the one in hand.
const BATCH_BYTES: usize = 6000;
const BATCH_ENTRIES: usize = 64;
/// About 200 tokens of English.
const PART_BYTES: usize = 900;
/// The rest of a longer entry is found by its words alone.
const MAX_PARTS: usize = 32;

/// The entries that are embedded together.
struct Batch {
    entries: Vec<PendingEntry>,
    /// How many entries wait in all, these included.
    backlog_size: usize,
}

struct PendingEntry {
    version: EntryVersion,
    /// Its text, in pieces that each get a vector.
    parts: Vec<String>,
}

impl Memory {
    /// Has the backlog worked off soon, in the background. A failure shows in the next search.
    pub(crate) fn embed_later(self: &Arc<Self>, embedder: Embedder) {
        let was_scheduled = self.embedding.is_backlog_scheduled.swap(true, SeqCst);
        if was_scheduled {
            return;
        }

        let memory = Arc::downgrade(self);
        tokio::spawn(async move {
            tokio::time::sleep(START_DELAY).await;
            let Some(memory) = memory.upgrade() else { return };

            // It stays scheduled until a run that is under way has ended, so that tasks do not pile up behind that.
            drop(memory.embedding.backlog_lock.lock().await);
            memory.embedding.is_backlog_scheduled.store(false, SeqCst);

            let _ = memory.embed_backlog(&embedder, &|_| {}).await;
        });
    }

    /// Works until no entry waits, or the settings name another model.
    pub(crate) async fn embed_backlog(&self, embedder: &Embedder, report: &(dyn Fn(Step) + Sync)) -> Result<()> {
        let _guard = self.embedding.backlog_lock.lock().await;

        let mut done = 0;
        while self.is_wanted(embedder) {
            let batch = self.read_with_catalog(&embedder.scope, Some(embedder.model.clone()), next_batch).await?;
            report(Step::Embedding { done, total: done + batch.backlog_size });
            if batch.entries.is_empty() {
                break;
            }

            let embeddings = embed_batch(embedder, &batch.entries).await?;
            done += batch.entries.len();
            self.store_embeddings(embedder, batch.entries, embeddings).await?;
        }
        Ok(())
    }

    fn is_wanted(&self, embedder: &Embedder) -> bool {
        lock(&self.embedding.wanted_model).as_ref() == Some(&embedder.model)
    }

    async fn store_embeddings(
        &self,
        embedder: &Embedder,
        entries: Vec<PendingEntry>,
        embeddings: Vec<Embedding>,
    ) -> Result<()> {
        let model = embedder.model.clone();
        self.write(&embedder.scope, move |store| {
            for (entry, embedding) in entries.iter().zip(embeddings) {
                store.put_vector(entry.version, &model, embedding.bytes())?;
            }
            Ok(())
        })
        .await
    }
}

fn next_batch(store: &Reader, catalog: &Catalog) -> StoreResult<Batch> {
    let mut entries = Vec::new();
    let mut bytes = 0;
    for version in catalog.unembedded().take(BATCH_ENTRIES) {
        let parts = match store.entry_at(version.row)? {
            Some(entry) => split_into_parts(&entry),
            None => Vec::new(),
        };
        bytes += parts.iter().map(String::len).sum::<usize>();
        entries.push(PendingEntry { version, parts });
        if bytes >= BATCH_BYTES {
            break;
        }
    }
    Ok(Batch { entries, backlog_size: catalog.unembedded().len() })
}

/// The entry's text in pieces that a small model takes whole.
fn split_into_parts(entry: &Entry) -> Vec<String> {
    let text = match &entry.title {
        Some(title) => format!("{title}: {}", entry.content),
        None => entry.content.clone(),
    };

    let mut parts = Vec::new();
    let mut rest = text.trim();
    while !rest.is_empty() && parts.len() < MAX_PARTS {
        let (part, after) = rest.split_at(first_part_length(rest));
        parts.push(part.into());
        rest = after.trim_start();
    }
    parts
}

/// A part ends at a space, unless that would make it too short.
fn first_part_length(text: &str) -> usize {
    if text.len() <= PART_BYTES {
        return text.len();
    }
    let longest = text.floor_char_boundary(PART_BYTES);
    match text[..longest].rfind(char::is_whitespace) {
        Some(space) if space > PART_BYTES / 2 => space,
        _ => longest,
    }
}

/// An embedding for each entry.
async fn embed_batch(embedder: &Embedder, entries: &[PendingEntry]) -> Result<Vec<Embedding>> {
    let texts = entries.iter().flat_map(|entry| entry.parts.clone()).collect();
    let mut vectors = match embedder.embed(texts).await {
        Ok(vectors) => vectors.into_iter(),
        // One text that the server refuses must not hold up all the others for ever.
        Err(error) if is_refusal(&error) => return embed_one_by_one(embedder, entries).await,
        Err(error) => return Err(error),
    };

    let mut embeddings = Vec::new();
    for entry in entries {
        let own_vectors: Vec<Vec<f32>> = vectors.by_ref().take(entry.parts.len()).collect();
        embeddings.push(Embedding::from_vectors(&own_vectors));
    }
    Ok(embeddings)
}

async fn embed_one_by_one(embedder: &Embedder, entries: &[PendingEntry]) -> Result<Vec<Embedding>> {
    let mut embeddings = Vec::new();
    for entry in entries {
        let embedding = match embedder.embed(entry.parts.clone()).await {
            Ok(vectors) => Embedding::from_vectors(&vectors),
            Err(error) if is_refusal(&error) => {
                // The text is at fault only if the server takes another.
                embedder.check().await?;
                Embedding::refused()
            }
            Err(error) => return Err(error),
        };
        embeddings.push(embedding);
    }
    Ok(embeddings)
}

/// Whether the server refused these texts, and might take others.
fn is_refusal(error: &Error) -> bool {
    error.code == ErrorCode::InvalidArguments
}
