//! What the memory tools of one rack share.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use tokio::sync::Mutex;
use toolrack_api::fs::{Folders, Roots};
use toolrack_api::net::Http;
use toolrack_api::{Context, Rack, Result, error};

use crate::embed::{Loaded, Settings};
use crate::entry::CHAT_PREFIX;
use crate::search::Catalog;
use crate::store::{Reader, Store, StoreResult, Writer};

/// Where a use of the memory happens, and under which settings.
#[derive(Clone)]
pub struct MemoryScope {
    pub(crate) folders: Folders,
    pub(crate) project: String,
    pub(crate) embeddings: Arc<Settings>,
    pub(crate) network: Http,
}

impl MemoryScope {
    fn new(roots: &Roots, embeddings: Arc<Settings>, network: Http) -> Self {
        Self { folders: roots.folders.clone(), project: roots.base().display().to_string(), embeddings, network }
    }

    pub(crate) fn of_call(cx: &Context) -> Self {
        let mut around = Self::new(cx.scope().roots(), cx.settings(), cx.network());
        if let Some(venue) = cx.view().venue {
            around.project = format!("{CHAT_PREFIX}{}", venue.name);
        }
        around
    }

    /// For a command that a person typed.
    pub fn of_rack(rack: &Rack) -> Self {
        Self::new(rack.roots(), rack.with_view(|view| view.section()), rack.network())
    }
}

/// The store, its catalog and the model, each opened on first use.
#[derive(Default)]
pub struct Memory {
    /// The lock is fair, so a session's calls reach the store in their order.
    store: OnceLock<Arc<Mutex<(Store, Catalog)>>>,
    pub(crate) local_model: Loaded,
    pub(crate) wanted_model: std::sync::Mutex<Option<String>>,
    /// Held while the backlog is worked off.
    pub(crate) embedding: Mutex<()>,
    pub(crate) is_embedding_due: AtomicBool,
}

impl Memory {
    pub(crate) async fn with_store<T: Send + 'static>(
        &self,
        around: &MemoryScope,
        work: impl FnOnce(&mut Store, &mut Catalog) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let new = || Arc::new(Mutex::new((Store::at(around.folders.state.join("memory.sqlite")), Catalog::default())));
        let mut held = self.store.get_or_init(new).clone().lock_owned().await;
        let done = tokio::task::spawn_blocking(move || {
            let (store, catalog) = &mut *held;
            work(store, catalog)
        });
        done.await.map_err(|cause| error!(Failed, "the memory store crashed: {cause}"))?
    }

    pub(crate) async fn read<T: Send + 'static>(
        &self,
        around: &MemoryScope,
        work: impl FnOnce(&Reader) -> StoreResult<T> + Send + 'static,
    ) -> Result<T> {
        self.with_store(around, |store, _| store.read(work)).await
    }

    pub(crate) async fn write<T: Send + 'static>(
        &self,
        around: &MemoryScope,
        work: impl FnOnce(&Writer) -> StoreResult<T> + Send + 'static,
    ) -> Result<T> {
        self.with_store(around, |store, _| store.write(work)).await
    }

    /// Like `read`, with the catalog brought up to date, and its embeddings by `model`.
    pub(crate) async fn search<T: Send + 'static>(
        &self,
        around: &MemoryScope,
        model: Option<String>,
        work: impl FnOnce(&Reader, &Catalog) -> StoreResult<T> + Send + 'static,
    ) -> Result<T> {
        let follow = move |store: &mut Store, catalog: &mut Catalog| {
            store.read(|store| catalog.follow(store, model.as_deref()).and_then(|()| work(store, catalog)))
        };
        self.with_store(around, follow).await
    }
}
