//! What all calls of the memory tools share.

use std::sync::{Arc, OnceLock};

use tokio::sync::Mutex;
use toolrack_api::{Result, error};

use crate::MemoryScope;
use crate::embed::EmbeddingState;
use crate::search::Catalog;
use crate::store::{Reader, Store, StoreResult, Writer};

const STORE_FILE: &str = "memory.sqlite";

/// The store, its catalog and the model, each opened on first use.
#[derive(Default)]
pub struct Memory {
    /// The lock is fair, so a session's calls reach the store in their order.
    storage: OnceLock<Arc<Mutex<Storage>>>,
    pub(crate) embedding: EmbeddingState,
}

struct Storage {
    store: Store,
    catalog: Catalog,
}

impl Memory {
    /// Runs `work` on one consistent view of the store.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        scope: &MemoryScope,
        work: impl FnOnce(&Reader) -> StoreResult<T> + Send + 'static,
    ) -> Result<T> {
        self.with_storage(scope, |storage| storage.store.read(work)).await
    }

    /// Like `read`, with the catalog brought up to date. If `model` is given, the catalog has its embeddings.
    pub(crate) async fn read_with_catalog<T: Send + 'static>(
        &self,
        scope: &MemoryScope,
        model: Option<String>,
        work: impl FnOnce(&Reader, &Catalog) -> StoreResult<T> + Send + 'static,
    ) -> Result<T> {
        self.with_storage(scope, move |Storage { store, catalog }| {
            store.read(|reader| {
                catalog.refresh(reader, model.as_deref())?;
                work(reader, catalog)
            })
        })
        .await
    }

    /// Runs `work` in one transaction.
    pub(crate) async fn write<T: Send + 'static>(
        &self,
        scope: &MemoryScope,
        work: impl FnOnce(&Writer) -> StoreResult<T> + Send + 'static,
    ) -> Result<T> {
        self.with_storage(scope, |storage| storage.store.write(work)).await
    }

    /// Removes every trace of the erased entries from the store's files.
    pub(crate) async fn scrub(&self, scope: &MemoryScope) -> Result<()> {
        self.with_storage(scope, |storage| storage.store.scrub()).await
    }

    /// Waits for its turn, then runs `work` off the async threads.
    async fn with_storage<T: Send + 'static>(
        &self,
        scope: &MemoryScope,
        work: impl FnOnce(&mut Storage) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let storage = self.storage.get_or_init(|| {
            let store = Store::at(scope.folders.state.join(STORE_FILE));
            Arc::new(Mutex::new(Storage { store, catalog: Catalog::default() }))
        });

        let mut storage = Arc::clone(storage).lock_owned().await;
        let task = tokio::task::spawn_blocking(move || work(&mut storage));
        task.await.map_err(|cause| error!(Failed, "the memory store crashed: {cause}").with_source(cause))?
    }
}
