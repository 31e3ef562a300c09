//! Embedding the entries that have no embedding by the current model yet. No save waits for this.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use toolrack_api::util::lock;
use toolrack_api::{ErrorCode, Result};

use super::{Embedder, Embedding, Step};
use crate::Memory;
use crate::entry::Entry;

/// Lets a run of saves gather into one batch, and a single `toolrack call` end before a model is loaded.
const PAUSE: Duration = Duration::from_secs(1);
/// A process that is ending waits for the batch in hand.
const BATCH_BYTES: usize = 6000;
const BATCH_ENTRIES: usize = 64;
/// About 200 tokens of English.
const PART_BYTES: usize = 900;
/// The rest of a longer entry is found by its words alone.
const MAX_PARTS: usize = 32;

/// The entry's text in pieces that a small model takes whole, cut at spaces where there are any.
fn parts(entry: &Entry) -> Vec<String> {
    let text =
        entry.title.as_ref().map_or_else(|| entry.content.clone(), |title| format!("{title}: {}", entry.content));
    let (mut rest, mut parts) = (text.trim(), Vec::new());
    while !rest.is_empty() && parts.len() < MAX_PARTS {
        let most = rest.floor_char_boundary(PART_BYTES);
        let space = rest[..most].rfind(char::is_whitespace).filter(|&at| most < rest.len() && at > PART_BYTES / 2);
        let (part, after) = rest.split_at(space.unwrap_or(most));
        parts.push(part.into());
        rest = after.trim_start();
    }
    parts
}

impl Memory {
    /// Has the backlog worked off soon, in the background. A failure shows in the next search.
    pub(crate) fn embed_later(self: &Arc<Self>, embedder: Embedder) {
        if self.is_embedding_due.swap(true, SeqCst) {
            return;
        }
        let memory = Arc::downgrade(self);
        tokio::spawn(async move {
            tokio::time::sleep(PAUSE).await;
            let Some(memory) = memory.upgrade() else { return };
            drop(memory.embedding.lock().await);
            memory.is_embedding_due.store(false, SeqCst);
            let _ = memory.embed_backlog(&embedder, &|_| {}).await;
        });
    }

    /// Works until no entry waits, or the settings name another model.
    pub(crate) async fn embed_backlog(
        self: &Arc<Self>,
        embedder: &Embedder,
        report: &(dyn Fn(Step) + Sync),
    ) -> Result<()> {
        let (_turn, mut done) = (self.embedding.lock().await, 0);
        while lock(&self.wanted_model).as_ref() == Some(&embedder.model) {
            let model = embedder.model.clone();
            let next_batch = self.search(&embedder.around, Some(model.clone()), |store, catalog| {
                let (mut batch, mut bytes) = (Vec::new(), 0);
                for (row, revision) in catalog.unembedded().take(BATCH_ENTRIES) {
                    let parts = store.at(row)?.as_ref().map(parts).unwrap_or_default();
                    bytes += parts.iter().map(String::len).sum::<usize>();
                    batch.push((row, revision, parts));
                    if bytes >= BATCH_BYTES {
                        break;
                    }
                }
                Ok((batch, catalog.unembedded().count()))
            });
            let (batch, waiting) = next_batch.await?;
            report(Step::Embedding { done, total: done + waiting });
            if batch.is_empty() {
                break;
            }
            let texts: Vec<&[String]> = batch.iter().map(|(.., parts)| parts.as_slice()).collect();
            let embeddings = embed_each(embedder, &texts).await?;
            done += batch.len();
            let keep = self.write(&embedder.around, move |store| {
                let mut pairs = batch.iter().zip(embeddings);
                pairs.try_for_each(|(&(row, revision, _), embedding)| {
                    store.put_vector(row, revision, &model, embedding.bytes())
                })
            });
            keep.await?;
        }
        Ok(())
    }
}

/// One text that the server refuses must not hold up all the others for ever.
async fn embed_each(embedder: &Embedder, texts: &[&[String]]) -> Result<Vec<Embedding>> {
    match embedder.embed(texts.concat()).await {
        Ok(vectors) => {
            let mut vectors = vectors.into_iter();
            Ok(texts
                .iter()
                .map(|parts| Embedding::of(&vectors.by_ref().take(parts.len()).collect::<Vec<_>>()))
                .collect())
        }
        Err(error) if error.code == ErrorCode::InvalidArguments => {
            let mut embeddings = Vec::new();
            for parts in texts {
                embeddings.push(match embedder.embed(parts.to_vec()).await {
                    Ok(vectors) => Embedding::of(&vectors),
                    // The text is at fault only if the server takes another.
                    Err(error) if error.code == ErrorCode::InvalidArguments => {
                        embedder.embed(vec!["test".into()]).await.map(|_| Embedding::default())?
                    }
                    Err(error) => return Err(error),
                });
            }
            Ok(embeddings)
        }
        Err(error) => Err(error),
    }
}
