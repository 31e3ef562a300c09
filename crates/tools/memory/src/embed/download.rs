//! Fetching all-MiniLM-L6-v2 from the Hugging Face Hub, checked against known hashes.
#![allow(clippy::disallowed_methods, reason = "the model's folder is toolrack's own, and a person asked for this")]

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use toolrack_api::fs::{Folders, create_private_dir};
use toolrack_api::net::{BaseUrl, Http, Request};
use toolrack_api::util::sha256;
use toolrack_api::{Error, Result, bail, error};

use super::Step;

pub(super) const NAME: &str = "all-MiniLM-L6-v2";
/// Each with its size and SHA-256.
const FILES: [(&str, usize, &str); 3] = [
    ("config.json", 612, "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41"),
    ("tokenizer.json", 466_247, "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037"),
    ("model.safetensors", 90_868_376, "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db"),
];
const MAX_SILENCE: Duration = Duration::from_secs(60);

pub(super) fn folder(folders: &Folders) -> PathBuf {
    folders.cache.join("models").join(NAME)
}

pub(super) fn is_complete(folder: &Path) -> bool {
    FILES.iter().all(|(name, ..)| folder.join(name).exists())
}

/// Fetches the files that are missing or damaged. Each appears whole or not at all.
pub(super) async fn fetch(folder: &Path, network: &Http, report: &(dyn Fn(Step) + Sync)) -> Result<()> {
    let mirror = std::env::var("HF_ENDPOINT").ok().filter(|address| !address.is_empty()).map(BaseUrl::try_from);
    let mirror = mirror.transpose().map_err(|fault| error!(InvalidArguments, "HF_ENDPOINT: {fault}"))?;
    let is_sound = |name: &str, hash: &str| fs::read(folder.join(name)).is_ok_and(|bytes| sha256(&bytes) == hash);
    let wanted: Vec<_> = FILES.into_iter().filter(|(name, _, hash)| !is_sound(name, hash)).collect();
    let (total, mut done) = (wanted.iter().map(|(_, size, _)| size).sum(), 0);
    for (name, size, hash) in wanted {
        let path = format!("/sentence-transformers/{NAME}/resolve/main/{name}");
        let request =
            Request::new(BaseUrl::endpoint(mirror.as_ref(), "https://huggingface.co", &path)?).to_service(true);
        let mut bytes = Vec::with_capacity(size);
        let receive = async {
            let late = |_| error!(Timeout, "no answer came in {MAX_SILENCE:?}");
            let mut response = tokio::time::timeout(MAX_SILENCE, network.send(request)).await.map_err(late)??;
            if response.status() != 200 {
                bail!(Unavailable, "the server answers HTTP {}; HF_ENDPOINT can name a mirror", response.status());
            }
            let keep = |part: &[u8]| {
                bytes.extend_from_slice(part);
                report(Step::Fetching { done: done + bytes.len(), total });
                Ok(())
            };
            response.stream_while_alive(size, MAX_SILENCE, keep).await
        };
        done += receive.await.map_err(|error| error.within(format_args!("cannot fetch {name}")))?;
        if sha256(&bytes) != hash {
            bail!(Failed, "{name} does not have the expected SHA-256, and was not kept; try again");
        }
        let staged = folder.join(format!("{name}.{}.part", std::process::id()));
        let kept = create_private_dir(folder).and_then(|()| fs::write(&staged, bytes));
        kept.and_then(|()| fs::rename(&staged, folder.join(name))).map_err(|cause| {
            let _ = fs::remove_file(&staged);
            Error::io(folder.display(), &cause)
        })?;
    }
    Ok(())
}
