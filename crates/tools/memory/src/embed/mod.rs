//! Turning text into vectors, with a model in this process or through a server.
//!
//! The settings choose an [`Embedder`]. A search embeds its query at once, and entries are embedded in the background
//! by `backlog`.

mod backlog;
mod bert;
mod download;
mod endpoint;
mod local;
mod settings;
mod similarity;
mod vector;

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use toolrack_api::fs::Folders;
use toolrack_api::util::lock;
use toolrack_api::{Registry, Result, bail};

pub(crate) use settings::Settings;
pub(crate) use similarity::LocalSimilarity;
pub(crate) use vector::{Embedding, Sketch};

use self::local::ModelCache;
use self::settings::Provider;
use crate::{Memory, MemoryScope};

/// Names the addresses that embedding uses when the settings give none.
pub(crate) fn register_services(registry: &mut Registry) {
    registry.service(endpoint::OPENAI_URL);
    registry.service(std::env::var("HF_ENDPOINT").unwrap_or_default());
    registry.service(download::HUB_URL);
}

/// How far `set_up` has come.
#[derive(Debug, Clone, Copy)]
pub enum Step {
    /// The model is being downloaded.
    Fetching {
        /// The bytes that have arrived.
        done: usize,
        /// The bytes to fetch in all.
        total: usize,
    },
    /// The entries are being embedded.
    Embedding {
        /// The entries that have been embedded.
        done: usize,
        /// The entries to embed in all.
        total: usize,
    },
}

/// What a [`Memory`] keeps about embedding between calls.
#[derive(Default)]
pub(crate) struct EmbeddingState {
    model_cache: Arc<ModelCache>,
    /// The model that the settings chose last.
    wanted_model: Mutex<Option<String>>,
    /// Held while the backlog is worked off.
    backlog_lock: tokio::sync::Mutex<()>,
    /// Whether a task waits to work off the backlog.
    is_backlog_scheduled: AtomicBool,
}

#[derive(Clone)]
pub(crate) struct Embedder {
    /// Vectors are compared only with those made under the same name.
    pub model: String,
    scope: MemoryScope,
    backend: Backend,
}

#[derive(Clone)]
enum Backend {
    Local { folder: PathBuf, cache: Arc<ModelCache> },
    Server,
}

impl Embedder {
    /// A vector for each text.
    pub async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>> {
        match &self.backend {
            Backend::Local { folder, cache } => local::embed(cache.clone(), folder.clone(), texts).await,
            Backend::Server => endpoint::embed(&self.scope.embeddings, &self.scope.network, &texts).await,
        }
    }

    /// Fails unless it can embed a harmless text.
    async fn check(&self) -> Result<()> {
        self.embed(vec!["test".into()]).await?;
        Ok(())
    }
}

impl Memory {
    /// Fetches the local model if the settings use it, tries the model, and embeds all that waits. Gives its name.
    pub async fn set_up(self: &Arc<Self>, scope: &MemoryScope, report: &(dyn Fn(Step) + Sync)) -> Result<String> {
        let settings = &scope.embeddings;
        if settings.provider() == Provider::Local && settings.path.is_none() {
            download::fetch(&download::folder(&scope.roots.folders), &scope.network, report).await?;
        }

        let Some(embedder) = self.embedder(scope) else {
            bail!(Unavailable, "embeddings.provider is \"off\" in the settings; remove that line to search by meaning");
        };
        embedder.check().await?;
        self.embed_backlog(&embedder, report).await?;
        Ok(embedder.model)
    }

    /// The embedder that the settings choose, if it is there. Work for any other one stops.
    pub(crate) fn embedder(&self, scope: &MemoryScope) -> Option<Embedder> {
        let embedder = match scope.embeddings.provider() {
            Provider::Off => None,
            Provider::Openai => Some(server_embedder(scope)),
            Provider::Local => self.local_embedder(scope),
        };
        *lock(&self.embedding.wanted_model) = embedder.as_ref().map(|embedder| embedder.model.clone());
        embedder
    }

    /// There is none while the default model has not been fetched.
    fn local_embedder(&self, scope: &MemoryScope) -> Option<Embedder> {
        let (model, folder) = match &scope.embeddings.path {
            Some(path) => {
                let folder = resolve_model_path(path, &scope.roots.folders);
                (folder.display().to_string(), folder)
            }
            None => {
                let folder = download::folder(&scope.roots.folders);
                if !download::is_complete(&folder) {
                    return None;
                }
                (download::MODEL_NAME.into(), folder)
            }
        };

        let backend = Backend::Local { folder, cache: self.embedding.model_cache.clone() };
        Some(Embedder { model, scope: scope.clone(), backend })
    }
}

fn server_embedder(scope: &MemoryScope) -> Embedder {
    let settings = &scope.embeddings;
    let server = match &settings.base_url {
        Some(url) => url.to_string(),
        None => "openai".into(),
    };
    let model = format!("{} at {server}", settings.remote_model());
    Embedder { model, scope: scope.clone(), backend: Backend::Server }
}

/// `~` is the home folder, and a relative path is in the folder of the settings.
fn resolve_model_path(path: &Path, folders: &Folders) -> PathBuf {
    if let Ok(below_home) = path.strip_prefix("~")
        && let Some(home) = &folders.user_home
    {
        return home.join(below_home);
    }
    folders.config.join(path)
}
