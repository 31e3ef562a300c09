//! Running a model in this process.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use toolrack_api::util::lock;
use toolrack_api::{Error, Result, error};

use super::bert::Bert;

/// Keeps the model that was used last.
#[derive(Default)]
pub(super) struct ModelCache {
    loaded: Mutex<Option<LoadedModel>>,
}

struct LoadedModel {
    folder: PathBuf,
    model: Arc<Bert>,
}

impl ModelCache {
    /// The lock is held while it loads, so that two calls do not both load the model.
    fn get_or_load(&self, folder: &Path) -> candle_core::Result<Arc<Bert>> {
        let mut loaded = lock(&self.loaded);
        if let Some(loaded) = &*loaded
            && loaded.folder == folder
        {
            return Ok(loaded.model.clone());
        }

        let model = Arc::new(Bert::load(folder)?);
        *loaded = Some(LoadedModel { folder: folder.into(), model: model.clone() });
        Ok(model)
    }
}

/// A vector for each text, by the model in `folder`.
pub(super) async fn embed(cache: Arc<ModelCache>, folder: PathBuf, texts: Vec<String>) -> Result<Vec<Vec<f32>>> {
    let task = tokio::task::spawn_blocking(move || {
        let model = cache.get_or_load(&folder).map_err(|cause| unusable(&folder, cause))?;
        model.embed(&texts).map_err(|cause| unusable(&folder, cause))
    });
    task.await.map_err(|cause| error!(Failed, "the model crashed: {cause}").with_source(cause))?
}

fn unusable(folder: &Path, cause: candle_core::Error) -> Error {
    // A backtrace may follow the first line.
    let message = cause.to_string();
    let reason = message.lines().next().unwrap_or_default();
    let folder = folder.display();
    error!(Unavailable, "the model in {folder} cannot be used ({reason}); run toolrack memory setup").with_source(cause)
}
