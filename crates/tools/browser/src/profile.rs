//! A browser's profile: a new folder in toolrack's private state, where no tool can read its cookies.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use toolrack_api::fs::{create_private_dir, folder_lock, lock_folder};
use toolrack_api::util::random_name;
use toolrack_api::{Context, Error, Result};

pub(crate) struct Profile {
    pub path: PathBuf,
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
        Ok(Self { path, _lock: lock })
    }

    pub async fn remove(&self) {
        let path = self.path.clone();
        let _ = tokio::task::spawn_blocking(move || fs::remove_dir_all(path)).await;
    }

    /// For `Drop`, which cannot wait for another thread.
    pub fn remove_blocking(&self) {
        let _ = fs::remove_dir_all(&self.path);
    }
}

fn is_abandoned(profile: &Path) -> bool {
    folder_lock(profile).is_ok_and(|lock| lock.try_lock().is_ok())
}
