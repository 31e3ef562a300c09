//! Turning text into vectors, with a model in this process or through a server.

mod backlog;
mod bert;
mod download;
mod endpoint;
mod vector;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde::Deserialize;
use toolrack_api::net::BaseUrl;
use toolrack_api::util::lock;
use toolrack_api::{Result, bail, error};

pub(crate) use vector::Embedding;

use crate::{Memory, MemoryScope};

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Provider {
    Local,
    Openai,
    Off,
}

/// `[embeddings]`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    provider: Option<Provider>,
    base_url: Option<BaseUrl>,
    name: Option<String>,
    api_key_env: Option<String>,
    /// A folder with a BERT sentence encoder, in place of the one that `setup` fetches.
    path: Option<PathBuf>,
}

impl Settings {
    fn provider(&self) -> Provider {
        self.provider.unwrap_or(if self.base_url.is_some() { Provider::Openai } else { Provider::Local })
    }

    fn remote_name(&self) -> &str {
        self.name.as_deref().unwrap_or("text-embedding-3-small")
    }
}

/// How far `setup` has come.
#[derive(Debug, Clone, Copy)]
pub enum Step {
    /// In bytes.
    #[allow(missing_docs)]
    Fetching { done: usize, total: usize },
    /// In entries.
    #[allow(missing_docs)]
    Embedding { done: usize, total: usize },
}

/// The local model, once it is loaded, and the folder that it came from.
pub(crate) type Loaded = Arc<Mutex<Option<(PathBuf, Arc<bert::Bert>)>>>;

#[derive(Clone)]
pub(crate) struct Embedder {
    /// Vectors are compared only with those made under the same name.
    pub model: String,
    around: MemoryScope,
    local: Option<(PathBuf, Loaded)>,
}

impl Embedder {
    pub async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>> {
        let Some((folder, loaded)) = self.local.clone() else {
            return endpoint::embed(&self.around.embeddings, &self.around.network, &texts).await;
        };
        let run = move || {
            let mut loaded = lock(&loaded);
            let model = match &*loaded {
                Some((from, model)) if *from == folder => Ok(model.clone()),
                _ => bert::Bert::load(&folder).map(|model| loaded.insert((folder.clone(), Arc::new(model))).1.clone()),
            };
            drop(loaded);
            model.and_then(|model| model.embed(&texts)).map_err(|cause| {
                let cause = cause.to_string().lines().next().unwrap_or_default().to_owned();
                error!(
                    Unavailable,
                    "the model in {} cannot be used ({cause}); run toolrack memory setup",
                    folder.display()
                )
            })
        };
        tokio::task::spawn_blocking(run).await.map_err(|cause| error!(Failed, "the model crashed: {cause}"))?
    }
}

impl Memory {
    /// The embedder that the settings choose, if it is there. Work for any other one stops.
    pub(crate) fn embedder(&self, around: &MemoryScope) -> Option<Embedder> {
        let settings = &around.embeddings;
        let local = |model: String, folder| (model, Some((folder, self.local_model.clone())));
        let chosen = match (settings.provider(), &settings.path) {
            (Provider::Off, _) => None,
            (Provider::Openai, _) => {
                let server = settings.base_url.as_ref().map_or("openai".into(), ToString::to_string);
                Some((format!("{} at {server}", settings.remote_name()), None))
            }
            (Provider::Local, Some(path)) => {
                let at_home = path.strip_prefix("~").ok().zip(around.folders.user_home.as_ref());
                let folder = at_home.map_or_else(|| around.folders.config.join(path), |(rest, home)| home.join(rest));
                Some(local(folder.display().to_string(), folder))
            }
            (Provider::Local, None) => Some(download::folder(&around.folders))
                .filter(|folder| download::is_complete(folder))
                .map(|folder| local(download::NAME.into(), folder)),
        };
        *lock(&self.wanted_model) = chosen.as_ref().map(|(model, _)| model.clone());
        chosen.map(|(model, local)| Embedder { model, local, around: around.clone() })
    }

    /// Fetches the local model if the settings use it, proves the model, and embeds all that waits. Gives its name.
    pub async fn set_up(self: &Arc<Self>, around: &MemoryScope, report: &(dyn Fn(Step) + Sync)) -> Result<String> {
        if around.embeddings.provider() == Provider::Local && around.embeddings.path.is_none() {
            download::fetch(&download::folder(&around.folders), &around.network, report).await?;
        }
        let Some(embedder) = self.embedder(around) else {
            bail!(Unavailable, "embeddings.provider is \"off\" in the settings; remove that line to search by meaning");
        };
        embedder.embed(vec!["test".into()]).await?;
        self.embed_backlog(&embedder, report).await.map(|()| embedder.model)
    }
}
