//! A browser's profile: a folder in toolrack's private state, where no tool can read its cookies.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use toolrack_api::fs::{create_private_dir, folder_lock, lock_folder};
use toolrack_api::util::random_name;
use toolrack_api::{Context, Error, Result, bail};

const MAX_NAME_BYTES: usize = 40;

pub(crate) struct Profile {
    pub path: PathBuf,
    /// Only a profile with a name outlasts its browser.
    pub name: Option<String>,
    /// Tells other toolrack processes that the folder is in use.
    _lock: Option<File>,
}

impl Profile {
    /// Makes a profile in `parent`, and removes those that ended processes have left there.
    pub async fn create(parent: PathBuf, cx: &Context) -> Result<Self> {
        cx.with_files(move |_| Self::create_blocking(&parent).map_err(|cause| Error::io(parent.display(), &cause)))
            .await
    }

    fn create_blocking(parent: &Path) -> io::Result<Self> {
        create_private_dir(parent)?;
        // Keeps another process from removing the new profile before that is locked.
        let _parent_lock = lock_folder(parent);

        for entry in parent.read_dir()?.flatten() {
            if is_abandoned(&entry.path()) {
                let _ = fs::remove_dir_all(entry.path());
            }
        }

        let path = parent.join(random_name('p'));
        create_private_dir(&path)?;
        let lock = lock_folder(&path);
        Ok(Self { path, name: None, _lock: lock })
    }

    /// Opens the profile `name` in `parent`, or makes it.
    pub async fn open(parent: PathBuf, name: String, cx: &Context) -> Result<Self> {
        cx.with_files(move |_| {
            let path = parent.join(&name);
            let opened = create_private_dir(&path).and_then(|()| folder_lock(&path));
            let lock = opened.map_err(|cause| Error::io(path.display(), &cause))?;
            if lock.try_lock().is_err() {
                bail!(Conflict, "the profile {name} is in use by another session; stop its browser, or name another");
            }
            Ok(Self { path, name: Some(name), _lock: Some(lock) })
        })
        .await
    }

    /// A named profile stays.
    pub async fn remove(&self) {
        if self.name.is_some() {
            return;
        }
        let path = self.path.clone();
        let _ = tokio::task::spawn_blocking(move || fs::remove_dir_all(path)).await;
    }

    /// For `Drop`, which cannot wait for another thread.
    pub fn remove_blocking(&self) {
        if self.name.is_none() {
            let _ = fs::remove_dir_all(&self.path);
        }
    }
}

fn is_abandoned(profile: &Path) -> bool {
    folder_lock(profile).is_ok_and(|lock| lock.try_lock().is_ok())
}

/// It names a folder, also on a disk that ignores case.
pub(crate) fn check_name(name: &str) -> Result<()> {
    let is_plain = name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '_');
    if !is_plain || name.len() > MAX_NAME_BYTES {
        bail!(InvalidArguments, "a profile's name has up to {MAX_NAME_BYTES} lowercase letters, digits, - and _");
    }
    Ok(())
}
