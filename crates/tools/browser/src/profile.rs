//! A browser's profile: a folder in toolrack's private state, where no tool can read its cookies.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use toolrack_api::fs::{create_private_dir, folder_lock, lock_folder};
use toolrack_api::util::random_name;
use toolrack_api::{Context, Error, Result, bail};

const MAX_NAME_BYTES: usize = 40;
/// The name of Chromium's socket, and of its link to that in the profile.
const SOCKET: &str = "SingletonSocket";
const NOTED_SOCKET: &str = "toolrack-socket";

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
                remove_socket(&entry.path());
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
            remove_socket(&path);
            Ok(Self { path, name: Some(name), _lock: Some(lock) })
        })
        .await
    }

    /// Copies a running browser's link to its socket. A browser that is killed while it ends has removed only the link.
    pub fn note_socket(&self) {
        let _ = fs::hard_link(self.path.join(SOCKET), self.path.join(NOTED_SOCKET));
    }

    /// A named profile stays.
    pub async fn remove(&self) {
        let (path, is_named) = (self.path.clone(), self.name.is_some());
        let _ = tokio::task::spawn_blocking(move || clear_away(&path, is_named)).await;
    }

    /// For `Drop`, which cannot wait for another thread.
    pub fn remove_blocking(&self) {
        clear_away(&self.path, self.name.is_some());
    }
}

fn clear_away(profile: &Path, is_named: bool) {
    remove_socket(profile);
    if !is_named {
        let _ = fs::remove_dir_all(profile);
    }
}

/// Chromium keeps a socket in a temporary folder of its own, and leaves that behind when it is killed.
fn remove_socket(profile: &Path) {
    let link = profile.join(NOTED_SOCKET);
    let Ok(socket) = fs::read_link(&link) else { return };
    let Some(folder) = socket.parent() else { return };
    // The browser wrote the link, so it is not followed to any other place.
    let is_temporary = folder.parent() == Some(&std::env::temp_dir());
    if is_temporary && folder.symlink_metadata().is_ok_and(|meta| meta.is_dir()) {
        let _ = fs::remove_file(folder.join(SOCKET));
        let _ = fs::remove_file(folder.join("SingletonCookie"));
        let _ = fs::remove_dir(folder);
    }
    let _ = fs::remove_file(link);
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
