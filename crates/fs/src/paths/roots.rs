//! The folders that tools may work in.

use std::fs;
use std::path::{Path, PathBuf};

use super::real_path;
use crate::Folders;
use toolrack_types::{Result, bail, sha256};

/// The roots that are fixed at start.
#[derive(Debug, Clone)]
pub struct Roots {
    /// The folder that relative paths are in.
    pub workspace: Option<PathBuf>,
    /// toolrack's own folders.
    pub folders: Folders,
    /// The settings files, which no tool may read or write.
    pub settings_files: Vec<PathBuf>,
    /// The repository's git folder, if the workspace is a linked worktree.
    pub git_folder: Option<PathBuf>,
    /// Every writable root.
    pub writable: Vec<PathBuf>,
    /// Holds the output files of every workspace.
    pub all_outputs: PathBuf,
    /// The folder in there that is this workspace's. The others are private.
    pub outputs: PathBuf,
    base: PathBuf,
}

impl Roots {
    /// Checks that the folders exist, and resolves their links.
    pub fn new(workspace: Option<&Path>, extra: &[PathBuf], folders: Folders, settings: Option<&Path>) -> Result<Self> {
        let workspace = workspace.map(existing_folder).transpose()?;
        let git_folder = workspace.as_deref().and_then(worktree_git_folder);
        let mut writable = extra.iter().map(|root| existing_folder(root)).collect::<Result<Vec<_>>>()?;
        writable.extend(workspace.iter().chain(&git_folder).cloned());
        writable.extend([folders.file_cache(), folders.file_state()]);
        let mut settings_files = vec![folders.settings_file(), real_path(&folders.settings_file())?];
        settings_files.extend(settings.map(real_path).transpose()?);
        let base = workspace.clone().unwrap_or_else(|| folders.file_cache());
        let all_outputs = folders.file_cache().join("output");
        let outputs = all_outputs.join(format!("{:.12}", sha256(base.as_os_str().as_encoded_bytes())));
        Ok(Self { workspace, folders, settings_files, git_folder, writable, all_outputs, outputs, base })
    }

    /// Where relative paths are: the workspace, or else `file_cache_dir`.
    pub fn base(&self) -> &Path {
        &self.base
    }
}

fn existing_folder(path: &Path) -> Result<PathBuf> {
    let real = real_path(path)?;
    if !real.is_dir() {
        bail!(NotFound, "{} is not a folder", path.display());
    }
    Ok(real)
}

/// The `.git` file is inside the workspace and so cannot be trusted: the repository must point back at it.
fn worktree_git_folder(workspace: &Path) -> Option<PathBuf> {
    let pointer = |file: &Path, prefix: &str| {
        file.symlink_metadata().ok().filter(|meta| meta.is_file() && meta.len() < 8192)?;
        let text = fs::read_to_string(file).ok()?;
        crate::canonical(file.parent()?.join(text.strip_prefix(prefix)?.trim())).ok()
    };
    let link = workspace.join(".git");
    let own = pointer(&link, "gitdir:")?;
    let worktrees = own.parent().filter(|parent| parent.ends_with("worktrees"))?;
    let common = worktrees.parent()?;
    (pointer(&own.join("gitdir"), "")? == link && common.join("objects").is_dir()).then(|| common.to_owned())
}
