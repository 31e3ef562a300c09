//! Moving folders into and out of place beside the settings, so that all of it can be taken back.

use std::fs;
use std::io;
use std::path::{self, Path, PathBuf};

use tempfile::TempDir;
use toolrack_api::fs::create_private_dir;
use toolrack_api::{Error, Result, bail};

/// A series of moves. Unless it is committed, dropping it undoes them. All its work blocks.
///
/// A `folder` is relative to the settings, such as `tools/NAME`.
pub(super) struct Swap {
    settings_folder: PathBuf,
    /// On the same file system, and passed over by the search for tools and skills.
    scratch: TempDir,
    moves: Vec<Move>,
}

struct Move {
    from: PathBuf,
    to: PathBuf,
}

impl Swap {
    pub fn new(settings_folder: &Path) -> Result<Self> {
        let scratch = scratch_in(settings_folder).map_err(|cause| Error::io(settings_folder.display(), &cause))?;
        Ok(Self { settings_folder: settings_folder.into(), scratch, moves: Vec::new() })
    }

    /// Where to build what `put_in` will move to `folder`.
    pub fn staging_path(&self, folder: &str) -> PathBuf {
        self.scratch.path().join("new").join(folder)
    }

    /// Moves `folder` away, if it exists.
    pub fn take_out(&mut self, folder: &str) -> Result<()> {
        let path = self.final_path(folder)?;
        if path.symlink_metadata().is_err() {
            return Ok(());
        }
        let backup = self.scratch.path().join("old").join(folder);
        self.apply(Move { from: path, to: backup })
    }

    /// Moves what was staged for `folder` into place.
    pub fn put_in(&mut self, folder: &str) -> Result<()> {
        let path = self.final_path(folder)?;
        if path.symlink_metadata().is_ok() {
            bail!(Conflict, "{} exists, and is not this plugin's", path.display());
        }
        self.apply(Move { from: self.staging_path(folder), to: path })
    }

    /// Keeps the moves, and deletes what was taken out.
    pub fn commit(mut self) {
        self.moves.clear();
    }

    /// The names come from the settings, where a typing mistake must not cost some other folder.
    fn final_path(&self, folder: &str) -> Result<PathBuf> {
        let (parent, name) = folder.split_once('/').unwrap_or_default();
        let is_plain_name = !matches!(name, "" | "." | "..") && !name.contains(path::is_separator);
        if !matches!(parent, "tools" | "skills" | "plugins") || !is_plain_name {
            bail!(InvalidArguments, "{folder:?} is not a plugin's folder");
        }
        Ok(self.settings_folder.join(folder))
    }

    fn apply(&mut self, step: Move) -> Result<()> {
        let failed = |cause| Error::io(step.to.display(), &cause);
        if let Some(parent) = step.to.parent() {
            create_private_dir(parent).map_err(failed)?;
        }
        fs::rename(&step.from, &step.to).map_err(failed)?;
        self.moves.push(step);
        Ok(())
    }
}

fn scratch_in(folder: &Path) -> io::Result<TempDir> {
    create_private_dir(folder)?;
    tempfile::Builder::new().prefix(".plugin-").tempdir_in(folder)
}

impl Drop for Swap {
    fn drop(&mut self) {
        for step in self.moves.iter().rev() {
            if fs::rename(&step.to, &step.from).is_err() {
                // What could not be put back is at least not deleted.
                self.scratch.disable_cleanup(true);
            }
        }
    }
}
