//! Which paths undo covers: all in the roots, but for scratch folders and the untracked files in ignored folders.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ignore::gitignore::{Gitignore, gitconfig_excludes_path};

use crate::Scope;
use crate::git::{self, Tracked};
use crate::journal::is_staging_file;
use crate::sys::{self, Kind, Meta};

/// Tools fill these, so they count as ignored even where no rule says so.
const GENERATED_FOLDERS: [&str; 8] =
    ["node_modules", "__pycache__", ".venv", ".tox", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".gradle"];

const CACHE_SIGNATURE: &[u8] = b"Signature: 8a477f597d28d172789f06886806bc55";

/// How undo treats a path.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Cover {
    Covered,
    /// It is, or is in, this ignored folder.
    Ignored(PathBuf),
    /// It is not the user's work: outside the roots, or toolrack's own.
    Outside,
}

pub(super) struct Repository {
    pub top: PathBuf,
    pub git_folder: PathBuf,
    tracked: OnceLock<Arc<Tracked>>,
}

/// What holds for the entries of one folder.
struct Folder {
    cover: Cover,
    /// The rules of this folder and of those above it, the strongest last.
    rules: Vec<Arc<Gitignore>>,
    repository: Option<Arc<Repository>>,
}

/// Each folder's rules are read when it is first asked about, and then hold for as long as this lasts.
pub(super) struct Coverage {
    scope: Arc<Scope>,
    folders: HashMap<PathBuf, Arc<Folder>>,
}

impl Coverage {
    pub fn new(scope: Arc<Scope>) -> Self {
        Self { scope, folders: HashMap::new() }
    }

    /// The roots that are covered. `file_cache_dir` is scratch, unless it stands in for a workspace.
    pub fn roots(&self) -> Vec<PathBuf> {
        self.scope.writable_roots().iter().filter(|root| self.covers_root(root)).cloned().collect()
    }

    fn covers_root(&self, root: &Path) -> bool {
        let roots = self.scope.roots();
        root == roots.base() || root != roots.folders.file_cache()
    }

    /// An ignored folder that holds tracked files is itself covered.
    pub fn of(&mut self, path: &Path, is_folder: bool) -> Cover {
        let Some(root) = self.scope.root_of(path) else { return Cover::Outside };
        if !self.covers_root(root) || is_staging_file(path) || self.scope.is_toolracks_own(path) {
            return Cover::Outside;
        }
        let Some(parent) = path.parent().filter(|_| path != root) else { return Cover::Covered };

        let parent = self.folder(parent);
        let cover = if is_folder { self.folder(path).cover.clone() } else { parent.cover.clone() };
        match (&cover, &parent.repository) {
            (Cover::Ignored(_), Some(repository)) if self.tracks(repository, path) => Cover::Covered,
            _ => cover,
        }
    }

    /// Whether the untracked entries of `folder` are covered.
    pub fn covers_all_in(&mut self, folder: &Path) -> bool {
        self.folder(folder).cover == Cover::Covered
    }

    /// The repository that tracks the file at `path`, with the id of its staged contents.
    pub fn staged(&mut self, path: &Path) -> Option<(Arc<Repository>, Vec<u8>)> {
        let repository = self.folder(path.parent()?).repository.clone()?;
        let id = self.tracked(&repository).id_of(path.strip_prefix(&repository.top).ok()?)?.to_vec();
        Some((repository, id))
    }

    /// Visits `start` and all below it, each folder first. It enters only folders that are covered.
    pub fn walk(&mut self, start: &Path, mut visit: impl FnMut(&Path, &Meta, &Cover)) {
        let Ok(Some(meta)) = sys::meta(start) else { return };
        let mut pending = vec![(start.to_owned(), meta)];
        while let Some((path, meta)) = pending.pop() {
            let cover = self.of(&path, meta.kind == Kind::Directory);
            visit(&path, &meta, &cover);
            if meta.kind == Kind::Directory && cover == Cover::Covered {
                let children = sys::children(&path).unwrap_or_default();
                pending.extend(children.into_iter().rev().map(|(name, meta)| (path.join(name), meta)));
            }
        }
    }

    fn tracks(&self, repository: &Repository, path: &Path) -> bool {
        path.strip_prefix(&repository.top).is_ok_and(|relative| self.tracked(repository).has_any_at(relative))
    }

    fn tracked<'a>(&self, repository: &'a Repository) -> &'a Tracked {
        repository.tracked.get_or_init(|| self.cache().tracked(&repository.git_folder))
    }

    fn cache(&self) -> &super::ignore_rules::Cache {
        &self.scope.roots().shared.recordings.rule_cache
    }

    /// `path` is a root or lies in one.
    fn folder(&mut self, path: &Path) -> Arc<Folder> {
        let root = self.scope.root_of(path).unwrap_or(path).to_owned();
        // Those that are not known yet, the innermost first.
        let mut unknown = Vec::new();
        let mut known = None;
        for above in path.ancestors().take_while(|above| above.starts_with(&root)) {
            known = self.folders.get(above).cloned();
            if known.is_some() {
                break;
            }
            unknown.push(above);
        }

        let mut folder = match known {
            Some(folder) => folder,
            None => Arc::new(self.above_root(&root)),
        };
        for path in unknown.into_iter().rev() {
            let cover = if path == root { Cover::Covered } else { self.cover_below(&folder, path) };
            folder = Arc::new(self.enter(&folder, path, cover));
            self.folders.insert(path.to_owned(), folder.clone());
        }
        folder
    }

    /// The rules of a repository further up hold only if it tracks something in the root. It may be one of dotfiles
    /// that ignores all else.
    fn above_root(&self, root: &Path) -> Folder {
        let mut folder = Folder { cover: Cover::Covered, rules: Vec::new(), repository: None };
        let Some(top) = root.ancestors().find(|above| git::folder_of_work_tree(above).is_some()) else { return folder };

        let between: Vec<&Path> = root.ancestors().skip(1).take_while(|above| above.starts_with(top)).collect();
        for path in between.into_iter().rev() {
            folder = self.enter(&folder, path, Cover::Covered);
        }
        if !folder.repository.as_ref().is_some_and(|repository| self.tracks(repository, root)) {
            return Folder { cover: Cover::Covered, rules: Vec::new(), repository: None };
        }
        folder
    }

    fn cover_below(&self, parent: &Folder, path: &Path) -> Cover {
        let roots = self.scope.roots();
        if parent.cover != Cover::Covered {
            return parent.cover.clone();
        }
        let is_scratch = path == roots.all_outputs || path == roots.folders.file_cache().join("tmp");
        if is_scratch || self.scope.is_toolracks_own(path) {
            return Cover::Outside;
        }
        if path.ends_with(".git") || git::part_of(path, roots).is_some() {
            return Cover::Covered;
        }

        let verdict = parent.rules.iter().rev().map(|rules| rules.matched(path, true)).find(|found| !found.is_none());
        let is_ignored = verdict.is_some_and(|verdict| verdict.is_ignore()) || is_generated(path);
        if is_ignored { Cover::Ignored(path.to_owned()) } else { Cover::Covered }
    }

    /// Reads what `path` adds to the rules of its parent.
    fn enter(&self, parent: &Folder, path: &Path, cover: Cover) -> Folder {
        let mut folder = Folder { cover, rules: Vec::new(), repository: parent.repository.clone() };
        if folder.cover != Cover::Covered {
            return folder;
        }

        if let Some(git_folder) = git::folder_of_work_tree(path) {
            for file in [gitconfig_excludes_path(), Some(git::exclude_file(&git_folder))].into_iter().flatten() {
                folder.rules.extend(self.cache().rules(&file, path));
            }
            folder.repository =
                Some(Arc::new(Repository { top: path.to_owned(), git_folder, tracked: OnceLock::new() }));
        } else {
            folder.rules = parent.rules.clone();
        }
        folder.rules.extend(self.cache().rules(&path.join(".gitignore"), path));
        folder
    }
}

pub(super) fn is_generated(folder: &Path) -> bool {
    GENERATED_FOLDERS.iter().any(|name| folder.ends_with(name))
        || (folder.ends_with("target") && folder.with_file_name("Cargo.toml").exists())
        || has_cache_tag(folder)
}

/// The mark by which programs tell backup tools to skip a folder.
fn has_cache_tag(folder: &Path) -> bool {
    let mut start = [0; CACHE_SIGNATURE.len()];
    let read = sys::open_read(&folder.join("CACHEDIR.TAG")).and_then(|mut tag| tag.read_exact(&mut start));
    read.is_ok() && start == CACHE_SIGNATURE
}
