//! What all calls of the memory tools share.

use std::collections::HashSet;
use std::sync::Arc;

use tokio::sync::Mutex;
use toolrack_api::fs::Roots;
use toolrack_api::{Result, error};

use crate::MemoryScope;
use crate::embed::EmbeddingState;
use crate::scope::project_of;
use crate::search::Catalog;
use crate::store::{Reader, Store, StoreResult, Writer};

pub(crate) const STORE_FILE: &str = "memory.sqlite";

/// The store, its catalog and the model, each opened on first use.
#[derive(Default)]
pub struct Memory {
    /// The lock is fair, so a session's calls reach the store in their order.
    storage: Arc<Mutex<Option<Storage>>>,
    pub(crate) embedding: EmbeddingState,
}

struct Storage {
    store: Store,
    catalog: Catalog,
    /// The projects that have taken in the entries of their folders and worktrees.
    gathered: HashSet<String>,
}

impl Storage {
    /// Entries are saved under a folder's own name while that is in no repository. They join it when it is next used.
    fn gather(&mut self, project: &str, roots: &Roots) -> Result<()> {
        if self.gathered.contains(project) {
            return Ok(());
        }
        let mut parts = self.store.read("", |reader| reader.projects())?;
        parts.retain(|part| part != project && project_of(part, roots) == project);
        if !parts.is_empty() {
            self.store.write("", |writer| parts.iter().try_for_each(|part| writer.move_project(part, project)))?;
        }
        self.gathered.insert(project.into());
        Ok(())
    }
}

impl Memory {
    /// Runs `work` on one consistent view of the store.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        scope: &MemoryScope,
        work: impl FnOnce(&Reader) -> StoreResult<T> + Send + 'static,
    ) -> Result<T> {
        self.with_storage(scope, |storage, personal| storage.store.read(personal, work)).await
    }

    /// Like `read`, with the catalog brought up to date. If `model` is given, the catalog has its embeddings.
    pub(crate) async fn read_with_catalog<T: Send + 'static>(
        &self,
        scope: &MemoryScope,
        model: Option<String>,
        work: impl FnOnce(&Reader, &Catalog) -> StoreResult<T> + Send + 'static,
    ) -> Result<T> {
        self.with_storage(scope, move |Storage { store, catalog, .. }, personal| {
            store.read(personal, |reader| {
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
        self.with_storage(scope, |storage, personal| storage.store.write(personal, work)).await
    }

    /// Removes every trace of the erased entries from the store's files.
    pub(crate) async fn scrub(&self, scope: &MemoryScope) -> Result<()> {
        self.with_storage(scope, |storage, _| storage.store.scrub()).await
    }

    /// Waits for its turn, then runs `work` off the async threads.
    async fn with_storage<T: Send + 'static>(
        &self,
        scope: &MemoryScope,
        work: impl FnOnce(&mut Storage, &str) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let database = scope.database.clone()?;
        let mut storage = self.storage.clone().lock_owned().await;
        let scope = scope.clone();
        let task = tokio::task::spawn_blocking(move || {
            // The settings may name another store by now.
            storage.take_if(|storage| storage.store.database() != database.as_ref());
            let storage = storage.get_or_insert_with(|| Storage {
                store: Store::new(database, scope.roots.folders.state.join(STORE_FILE)),
                catalog: Catalog::default(),
                gathered: HashSet::new(),
            });
            storage.gather(&scope.project, &scope.roots)?;
            work(storage, &scope.personal)
        });
        task.await.map_err(|cause| error!(Failed, "the memory store crashed: {cause}").with_source(cause))?
    }
}
