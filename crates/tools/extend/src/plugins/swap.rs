//! Moving folders into and out of place beside the settings, so that all of it can be taken back.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use toolrack_api::fs::create_private_dir;
use toolrack_api::{Error, Result, bail};

/// Unless it is kept, dropping it undoes its moves.
pub(super) struct Swap {
    base: PathBuf,
    /// On the same file system, and passed over by the search for tools and skills.
    scratch: TempDir,
    moves: Vec<(PathBuf, PathBuf)>,
}

impl Swap {
    pub fn new(base: &Path) -> Result<Self> {
        let scratch =
            create_private_dir(base).and_then(|()| tempfile::Builder::new().prefix(".plugin-").tempdir_in(base));
        Ok(Self {
            base: base.into(),
            scratch: scratch.map_err(|cause| Error::io(base.display(), &cause))?,
            moves: Vec::new(),
        })
    }

    /// Where to build what `bring` will put at `folder`.
    pub fn staged(&self, folder: &str) -> PathBuf {
        self.scratch.path().join("new").join(folder)
    }

    /// The names come from the settings, where a slip of the hand must not cost some other folder.
    fn place(&self, folder: &str) -> Result<PathBuf> {
        match folder.split_once('/') {
            Some(("tools" | "skills" | "plugins", name))
                if !matches!(name, "" | "." | "..") && !name.contains(std::path::is_separator) =>
            {
                Ok(self.base.join(folder))
            }
            _ => bail!(InvalidArguments, "{folder:?} is not a plugin's folder"),
        }
    }

    fn shift(&mut self, from: PathBuf, to: PathBuf) -> Result<()> {
        let moved = to.parent().map_or(Ok(()), create_private_dir).and_then(|()| fs::rename(&from, &to));
        moved.map_err(|cause| Error::io(to.display(), &cause))?;
        self.moves.push((from, to));
        Ok(())
    }

    pub fn take_away(&mut self, folder: &str) -> Result<()> {
        match self.place(folder)? {
            place if place.symlink_metadata().is_ok() => {
                self.shift(place, self.scratch.path().join("old").join(folder))
            }
            _ => Ok(()),
        }
    }

    pub fn bring(&mut self, folder: &str) -> Result<()> {
        match self.place(folder)? {
            place if place.symlink_metadata().is_ok() => {
                bail!(Conflict, "{} exists, and is not this plugin's", place.display())
            }
            place => self.shift(self.staged(folder), place),
        }
    }

    pub fn keep(mut self) {
        self.moves.clear();
    }
}

impl Drop for Swap {
    fn drop(&mut self) {
        let failures = self.moves.iter().rev().filter(|(from, to)| fs::rename(to, from).is_err()).count();
        // What could not be put back is at least not deleted.
        self.scratch.disable_cleanup(failures > 0);
    }
}
