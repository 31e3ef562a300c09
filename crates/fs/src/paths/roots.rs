//! The folders that tools may work in.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::real_path;
use crate::Folders;
use crate::journal::layout::Shared;
use toolrack_types::{Result, bail, sha256};

/// A file that only points to a git folder is far smaller than this.
const MAX_POINTER_BYTES: u64 = 8192;

/// The roots that are fixed at start.
#[derive(Debug, Clone)]
pub struct Roots {
    /// The folder that relative paths are in.
    pub workspace: Option<PathBuf>,
    /// toolrack's own folders.
    pub folders: Folders,
    /// The settings files, which no tool may read or write.
    pub settings_files: Vec<PathBuf>,
    /// The repository's git folder, if that is outside the workspace: for a linked worktree, a submodule, or a folder
    /// inside a larger work tree.
    pub git_folder: Option<PathBuf>,
    /// The top of that larger work tree. Commands can read it, or git would take all its other files for deleted.
    pub work_tree: Option<PathBuf>,
    /// Every writable root.
    pub writable: Vec<PathBuf>,
    /// Holds the output files of every workspace.
    pub all_outputs: PathBuf,
    /// The folder in there that is this workspace's. The others are private.
    pub outputs: PathBuf,
    base: PathBuf,
    pub(crate) shared: Arc<Shared>,
}

impl Roots {
    /// Checks that the folders exist, and resolves their links.
    pub fn new(workspace: Option<&Path>, extra: &[PathBuf], folders: Folders, settings: Option<&Path>) -> Result<Self> {
        let workspace = workspace.map(existing_folder).transpose()?;
        let top = workspace.as_deref().and_then(|workspace| top_of_work_tree(workspace, &folders));
        let mut git_folder = top.and_then(git_folder_of);
        git_folder.take_if(|folder| workspace.as_ref().is_some_and(|workspace| folder.starts_with(workspace)));
        let work_tree =
            top.filter(|top| git_folder.is_some() && Some(*top) != workspace.as_deref()).map(Path::to_owned);

        let mut writable = Vec::new();
        for root in extra {
            writable.push(existing_folder(root)?);
        }
        if let Some(workspace) = &workspace {
            writable.push(workspace.clone());
        }
        if let Some(git_folder) = &git_folder {
            writable.push(git_folder.clone());
        }
        writable.extend([folders.file_cache(), folders.file_state()]);

        // The default file may be a link, so both of its names count.
        let mut settings_files = vec![folders.settings_file(), real_path(&folders.settings_file())?];
        if let Some(settings) = settings {
            settings_files.push(real_path(settings)?);
        }

        let base = workspace.clone().unwrap_or_else(|| folders.file_cache());
        let base_hash = sha256(base.as_os_str().as_encoded_bytes());
        let all_outputs = folders.file_cache().join("output");
        let outputs = all_outputs.join(format!("{base_hash:.12}"));

        let shared = Arc::default();
        Ok(Self {
            workspace,
            folders,
            settings_files,
            git_folder,
            work_tree,
            writable,
            all_outputs,
            outputs,
            base,
            shared,
        })
    }

    /// The one folder that stands for all folders and worktrees of the repository which `folder` is in. That is the top
    /// of its main work tree. `None` if it is in none.
    pub fn repository_of(&self, folder: &Path) -> Option<PathBuf> {
        let top = top_of_work_tree(folder, &self.folders)?;
        let git_folder = git_folder_of(top)?;
        if git_folder.ends_with(".git") {
            return git_folder.parent().map(Path::to_owned);
        }
        // A submodule is a repository of its own. A bare one has no main work tree.
        Some(if is_submodule_of(&git_folder, top) { top.to_owned() } else { git_folder })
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

/// The nearest folder with a `.git`, from the workspace up. A repository of dotfiles in home does not count.
fn top_of_work_tree<'a>(workspace: &'a Path, folders: &Folders) -> Option<&'a Path> {
    let top = workspace.ancestors().find(|folder| folder.join(".git").symlink_metadata().is_ok())?;
    let holds_home = folders.user_home.as_ref().is_some_and(|home| home.starts_with(top));
    // Commands and other users can write these.
    let is_shared = ["/", "/tmp", "/var/tmp", "/private/tmp"].iter().any(|shared| top == Path::new(shared));
    if top != workspace && (holds_home || is_shared) { None } else { Some(top) }
}

/// A `.git` file may be inside the workspace and so cannot be trusted: the repository must point back at it.
fn git_folder_of(top: &Path) -> Option<PathBuf> {
    let dot_git = top.join(".git");
    if dot_git.symlink_metadata().ok()?.is_dir() {
        return dot_git.join("objects").is_dir().then_some(dot_git);
    }
    let own_folder = read_pointer(&dot_git, "gitdir:")?;
    if is_submodule_of(&own_folder, top) {
        return Some(own_folder);
    }
    common_folder_of_worktree(&own_folder, &dot_git)
}

fn is_submodule_of(git_folder: &Path, top: &Path) -> bool {
    let settings = fs::read_to_string(git_folder.join("config")).unwrap_or_default();
    let mut work_trees = settings.lines().filter_map(|line| line.trim().strip_prefix("worktree = "));
    let points_back = work_trees.any(|path| crate::canonical(git_folder.join(path)).is_ok_and(|real| real == top));
    points_back && git_folder.join("objects").is_dir()
}

/// `own_folder` is `COMMON/worktrees/NAME`.
fn common_folder_of_worktree(own_folder: &Path, git_file: &Path) -> Option<PathBuf> {
    let worktrees = own_folder.parent()?;
    if !worktrees.ends_with("worktrees") {
        return None;
    }
    let common = worktrees.parent()?;

    let points_back = read_pointer(&own_folder.join("gitdir"), "")? == git_file;
    if !points_back || !common.join("objects").is_dir() {
        return None;
    }
    Some(common.to_owned())
}

/// The real path that `file` names after `prefix`.
pub(crate) fn read_pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    let meta = file.symlink_metadata().ok()?;
    if !meta.is_file() || meta.len() >= MAX_POINTER_BYTES {
        return None;
    }
    let text = fs::read_to_string(file).ok()?;
    let target = text.strip_prefix(prefix)?.trim();
    crate::canonical(file.parent()?.join(target)).ok()
}
