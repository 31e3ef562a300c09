//! From a path as a model wrote it to a real path and its standing.
//!
//! `resolve` finds the real path. `scope` judges it against the `roots` and the `rules`, which `patterns` compiles.

mod client_files;
mod credentials;
mod env_files;
mod lookalike;
mod patterns;
mod resolve;
mod roots;
mod rules;
mod scope;

use std::path::{Path, PathBuf};

pub(crate) use client_files::Role;
pub use client_files::{ClientFiles, client_paths_in, is_in_dependency_folder};
pub use credentials::holds_credential;
pub(crate) use env_files::WrittenEnvFiles;
pub use env_files::{finish_writing_env_file, forget_env_files_in, secrets_in_env_file, start_writing_env_file};
pub use patterns::{Anchor, PatternList};
pub use resolve::is_anchored;
pub(crate) use resolve::real_path;
pub use roots::Roots;
pub(crate) use roots::read_pointer;
pub use rules::{Folder, PathRules, Pattern};
pub use scope::{Denial, Protection, Scope};

use crate::Kind;

/// What a call wants to do with a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Read or list it.
    Read,
    /// Create, change or remove it.
    Write,
}

/// A path with its symbolic links resolved. It need not exist.
#[derive(Debug, Clone)]
pub struct Place {
    real: PathBuf,
    /// The absolute path as written, if a link or a look-alike made it differ.
    written: Option<PathBuf>,
    shown: String,
    kind: Option<Kind>,
    note: Option<String>,
}

impl Place {
    /// The absolute path, free of symbolic links.
    pub fn path(&self) -> &Path {
        &self.real
    }

    /// What it was when resolved, or `None` if it did not exist.
    pub fn kind(&self) -> Option<Kind> {
        self.kind
    }

    /// Its size now, if it is a regular file.
    pub fn size(&self) -> Option<u64> {
        crate::sys::file_size(&self.real)
    }

    /// A sentence for the result, if a look-alike name was taken.
    pub fn note(&self) -> Option<&str> {
        self.note.as_deref()
    }

    /// The absolute path as written, if it differs from the real one.
    pub fn written(&self) -> Option<&Path> {
        self.written.as_deref()
    }
}

/// The path as results give it: relative in the workspace, otherwise absolute.
impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.shown)
    }
}

/// `base/rest`, without the trailing slash that joining an empty path leaves.
pub(crate) fn joined(base: &Path, rest: &Path) -> PathBuf {
    if rest.as_os_str().is_empty() { base.to_owned() } else { base.join(rest) }
}
