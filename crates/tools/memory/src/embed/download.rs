//! Fetching all-MiniLM-L6-v2 from the Hugging Face Hub, checked against known hashes.
#![allow(clippy::disallowed_methods, reason = "the model's folder is toolrack's own, and a person asked for this")]

use std::path::{Path, PathBuf};
use std::time::Duration;

use toolrack_api::fs::{Folders, create_private_dir, stored};
use toolrack_api::net::{BaseUrl, Http, Request};
use toolrack_api::util::sha256;
use toolrack_api::{Error, Result, bail, error};

use super::Step;

pub(super) const MODEL_NAME: &str = "all-MiniLM-L6-v2";
pub(super) const HUB_URL: &str = "https://huggingface.co";
/// How long the server may send nothing.
const IDLE_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
struct ModelFile {
    name: &'static str,
    size: usize,
    sha256: &'static str,
}

const FILES: [ModelFile; 3] = [
    ModelFile {
        name: "config.json",
        size: 612,
        sha256: "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41",
    },
    ModelFile {
        name: "tokenizer.json",
        size: 466_247,
        sha256: "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
    },
    ModelFile {
        name: "model.safetensors",
        size: 90_868_376,
        sha256: "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
    },
];

impl ModelFile {
    fn is_intact_in(&self, folder: &Path) -> bool {
        std::fs::read(folder.join(self.name)).is_ok_and(|bytes| sha256(&bytes) == self.sha256)
    }

    fn verify_and_save(&self, folder: &Path, bytes: &[u8]) -> Result<()> {
        if sha256(bytes) != self.sha256 {
            bail!(Failed, "{} does not have the expected SHA-256, and was not kept; try again", self.name);
        }
        let unwritable = |cause| Error::io(folder.display(), &cause);
        create_private_dir(folder).map_err(unwritable)?;
        stored::replace(&folder.join(self.name), bytes).map_err(unwritable)
    }
}

/// Where the model is kept.
pub(super) fn folder(folders: &Folders) -> PathBuf {
    folders.cache.join("models").join(MODEL_NAME)
}

pub(super) fn is_complete(folder: &Path) -> bool {
    FILES.iter().all(|file| folder.join(file.name).exists())
}

/// Fetches the files that are missing or damaged. Each appears whole or not at all.
pub(super) async fn fetch(folder: &Path, network: &Http, report: &(dyn Fn(Step) + Sync)) -> Result<()> {
    let mirror = mirror()?;
    let wanted = in_folder(folder, missing_or_damaged).await?;

    let total = wanted.iter().map(|file| file.size).sum();
    let mut done = 0;
    for file in wanted {
        let path = format!("/sentence-transformers/{MODEL_NAME}/resolve/main/{}", file.name);
        let url = BaseUrl::endpoint(mirror.as_ref(), HUB_URL, &path)?;
        let request = Request::new(url).to_service(true);

        let on_progress = |received| report(Step::Fetching { done: done + received, total });
        let downloaded = download(network, request, file.size, on_progress).await;
        let bytes = downloaded.map_err(|error| error.within(format_args!("cannot fetch {}", file.name)))?;
        done += bytes.len();

        in_folder(folder, move |folder| file.verify_and_save(folder, &bytes)).await??;
    }
    Ok(())
}

/// The server that `HF_ENDPOINT` names in place of the Hub.
fn mirror() -> Result<Option<BaseUrl>> {
    let address = std::env::var("HF_ENDPOINT").unwrap_or_default();
    if address.is_empty() {
        return Ok(None);
    }
    let url = BaseUrl::try_from(address).map_err(|reason| error!(InvalidArguments, "HF_ENDPOINT: {reason}"))?;
    Ok(Some(url))
}

fn missing_or_damaged(folder: &Path) -> Vec<ModelFile> {
    FILES.into_iter().filter(|file| !file.is_intact_in(folder)).collect()
}

/// A body of up to `size` bytes. `on_progress` is told how many have arrived.
async fn download(network: &Http, request: Request, size: usize, on_progress: impl Fn(usize)) -> Result<Vec<u8>> {
    let Ok(response) = tokio::time::timeout(IDLE_TIMEOUT, network.send(request)).await else {
        bail!(Timeout, "no answer came in {IDLE_TIMEOUT:?}");
    };
    let mut response = response?;
    if response.status() != 200 {
        bail!(Unavailable, "the server answers HTTP {}; HF_ENDPOINT can name a mirror", response.status());
    }

    let mut bytes = Vec::with_capacity(size);
    let keep = |part: &[u8]| {
        bytes.extend_from_slice(part);
        on_progress(bytes.len());
        Ok(())
    };
    response.stream_while_alive(size, IDLE_TIMEOUT, keep).await?;
    Ok(bytes)
}

/// Does file work in `folder`, off the async threads.
async fn in_folder<T: Send + 'static>(folder: &Path, work: impl FnOnce(&Path) -> T + Send + 'static) -> Result<T> {
    let folder = folder.to_owned();
    let task = tokio::task::spawn_blocking(move || work(&folder));
    task.await.map_err(|cause| error!(Failed, "the download crashed: {cause}").with_source(cause))
}
