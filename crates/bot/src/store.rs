//! Keeping the [`State`] in `bot.json`, in the state folder.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use toolrack_api::fs::{create_private_dir, stored};
use toolrack_api::util::lock;
use toolrack_api::{Error, Result, bail};

use crate::state::{ChatState, State};
use crate::tools::run_blocking;

const FORMAT: u64 = 1;

/// Changes are made one at a time, in the order in which they were asked for. One counts only once it is on the disk.
pub(crate) struct Store {
    /// What is on the disk. It is never locked during a write, so reading does not wait for one.
    state: Arc<Mutex<State>>,
    /// Locked from the start of a change until it is on the disk and in `state`.
    file: Arc<tokio::sync::Mutex<StoreFile>>,
}

struct StoreFile {
    path: PathBuf,
    /// Keeps a second bot out, which would answer everything twice.
    _process_lock: File,
}

impl Store {
    pub async fn open(folder: PathBuf) -> Result<Self> {
        run_blocking(move || {
            let file = StoreFile::lock_in(&folder)?;
            let state = State { format: FORMAT, ..file.load()? };
            Ok(Self { state: Arc::new(state.into()), file: Arc::new(file.into()) })
        })
        .await
    }

    pub fn read<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        look(&lock(&self.state))
    }

    /// A copy of what is kept of the chat with this name.
    pub fn chat(&self, name: &str) -> ChatState {
        self.read(|state| state.chats.get(name).cloned().unwrap_or_default())
    }

    /// Applies `change` and saves the result. If that fails, nothing has changed.
    pub async fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> Result<T> {
        let file = self.file.clone().lock_owned().await;

        let mut changed = self.read(State::clone);
        let outcome = change(&mut changed);
        if self.read(|state| *state == changed) {
            return Ok(outcome);
        }

        // The blocking thread owns the lock and updates the memory too. So if this future is dropped, the memory still
        // agrees with the disk, and no later change can overtake this one.
        let state = self.state.clone();
        let save = move || {
            stored::save(&file.path, &changed)?;
            *lock(&state) = changed;
            drop(file);
            Ok(())
        };
        run_blocking(save).await?;
        Ok(outcome)
    }

    /// Waits until no change is on its way to the disk.
    pub async fn flush(&self) {
        drop(self.file.lock().await);
    }
}

impl StoreFile {
    fn lock_in(folder: &Path) -> Result<Self> {
        let in_folder = |cause| Error::io(folder.display(), &cause);
        create_private_dir(folder).map_err(in_folder)?;

        let process_lock = File::create(folder.join("bot.lock")).map_err(in_folder)?;
        if matches!(process_lock.try_lock(), Err(TryLockError::WouldBlock)) {
            bail!(Conflict, "another toolrack bot is running on {}", folder.display());
        }
        Ok(Self { path: folder.join("bot.json"), _process_lock: process_lock })
    }

    fn load(&self) -> Result<State> {
        match fs::read(&self.path) {
            Ok(bytes) => stored::parse(&self.path, &bytes, FORMAT),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(State::default()),
            Err(cause) => Err(Error::io(self.path.display(), &cause)),
        }
    }
}
