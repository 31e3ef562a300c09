//! Finding the denied and protected paths that exist, for the sandbox to cover.
//!
//! Looking through a large tree takes longer than most commands do. So on Linux the list is kept, and only what inotify
//! has reported is looked at again. Its queue is read before each use, so the list is never stale.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::watch::Watcher;
use toolrack_fs::{Access, Listings, Scope, is_in_dependency_folder};
use toolrack_types::{Result, Standing};

/// The shallowest are read first. The user's editor needs its share of the kernel's watches.
const MAX_FOLDERS: usize = 20_000;
/// Where each command must wait for a whole scan over a network.
const MAX_REMOTE_FOLDERS: usize = 500;
/// The large parts of a git folder, which are not looked through.
const GIT_BULK: [&str; 4] = ["objects", "refs", "logs", "lfs"];

#[derive(Clone, Default)]
pub(crate) struct SensitivePaths {
    pub denied: BTreeSet<PathBuf>,
    pub protected: BTreeSet<PathBuf>,
    /// There were too many folders to read them all.
    pub is_partial: bool,
}

#[derive(Default)]
pub(super) struct Cache {
    /// Closing a watcher is slow, so a process that runs a single command never opens one.
    has_scanned: bool,
    last_scan: Option<Scan>,
}

struct Scan {
    scope: Arc<Scope>,
    starts: Vec<PathBuf>,
    /// It has a watch on every folder that was read. There is none if it could not.
    watcher: Option<Watcher>,
    folders_left: usize,
    paths: SensitivePaths,
}

impl Cache {
    pub fn paths(&mut self, scope: &Arc<Scope>, listings: &mut Listings) -> Result<SensitivePaths> {
        let is_current = self.last_scan.as_mut().is_some_and(|scan| Arc::ptr_eq(&scan.scope, scope) && scan.catch_up());
        let scan = match self.last_scan.take() {
            Some(scan) if is_current => scan,
            outdated => Scan::new(scope, self.watcher_after(outdated))?,
        };

        let mut paths = scan.paths.clone();
        self.last_scan = Some(scan);
        add_exact_paths(scope, listings, &mut paths)?;
        Ok(paths)
    }

    fn watcher_after(&mut self, outdated: Option<Scan>) -> Option<Watcher> {
        if let Some(mut watcher) = outdated.and_then(|scan| scan.watcher) {
            watcher.reset();
            return Some(watcher);
        }
        if !self.has_scanned {
            self.has_scanned = true;
            return None;
        }
        Watcher::new()
    }
}

impl Scan {
    fn new(scope: &Arc<Scope>, watcher: Option<Watcher>) -> Result<Self> {
        let starts = start_folders(scope)?;
        let is_local = starts.iter().all(|folder| toolrack_fs::is_local(folder));
        let is_remote = cfg!(target_os = "linux") && !is_local;
        let mut scan = Self {
            scope: scope.clone(),
            starts: starts.clone(),
            watcher: watcher.filter(|_| is_local),
            folders_left: if is_remote { MAX_REMOTE_FOLDERS } else { MAX_FOLDERS },
            paths: SensitivePaths::default(),
        };
        scan.read_folders(starts.into());
        Ok(scan)
    }

    /// Looks again at what has come or gone. False if only a new scan can tell.
    fn catch_up(&mut self) -> bool {
        let Some(changed) = self.watcher.as_mut().and_then(Watcher::changed_paths) else { return false };
        let was_partial = self.paths.is_partial;

        let mut pending = VecDeque::new();
        for path in changed {
            if self.starts.contains(&path) {
                return false;
            }
            for known in [&mut self.paths.denied, &mut self.paths.protected] {
                let inside = known.range(path.clone()..).take_while(|inner| inner.starts_with(&path));
                for inner in inside.cloned().collect::<Vec<_>>() {
                    known.remove(&inner);
                }
            }
            if let Ok(meta) = path.symlink_metadata() {
                self.look_at(path, meta.is_dir(), &mut pending);
            }
        }
        self.read_folders(pending);
        // Folders that have gone since the scan still count towards its limit.
        self.watcher.is_some() && self.paths.is_partial == was_partial
    }

    fn read_folders(&mut self, mut pending: VecDeque<PathBuf>) {
        while let Some(folder) = pending.pop_front() {
            if self.folders_left == 0 {
                self.paths.is_partial = true;
                return;
            }
            self.folders_left -= 1;

            // Watched before it is read, so that nothing can fall between the two.
            self.watcher.take_if(|watcher| !watcher.add(&folder));
            let Ok(entries) = folder.read_dir() else { continue };
            for entry in entries.flatten() {
                let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
                self.look_at(entry.path(), is_folder, &mut pending);
            }
        }
    }

    fn look_at(&mut self, path: PathBuf, is_folder: bool, pending: &mut VecDeque<PathBuf>) {
        if self.scope.is_denied_entry(&path, is_folder) {
            // The sandbox hides toolrack's private files by other means.
            if !self.scope.is_private(&path) {
                self.paths.denied.insert(path);
            }
            return;
        }
        if self.scope.is_protected_entry(&path, is_folder) {
            self.paths.protected.insert(path.clone());
        }
        if is_folder && !is_git_bulk(&path) && !self.is_in_dependency_folder(&path) && !self.starts.contains(&path) {
            pending.push_back(path);
        }
    }

    fn is_in_dependency_folder(&self, path: &Path) -> bool {
        let inside = self.starts.iter().rev().find_map(|start| path.strip_prefix(start).ok());
        inside.is_some_and(is_in_dependency_folder)
    }
}

/// The user's roots, the work tree around them, and the folders in which a pattern with wildcards starts.
fn start_folders(scope: &Scope) -> Result<Vec<PathBuf>> {
    let own = &scope.roots().folders;
    let mut paths = scope.writable_roots().to_vec();
    paths.retain(|root| *root != own.file_cache() && *root != own.file_state());
    paths.extend(scope.roots().work_tree.clone());
    for anchor in scope.anchors()? {
        if !anchor.is_exact {
            paths.push(anchor.path.clone());
        }
    }

    paths.sort_unstable();
    paths.dedup();
    Ok(paths)
}

fn is_git_bulk(folder: &Path) -> bool {
    GIT_BULK.iter().any(|name| folder.ends_with(name)) && folder.with_file_name("HEAD").exists()
}

/// Adds what the patterns without wildcards name. That takes no scan, so it is looked up each time.
fn add_exact_paths(scope: &Scope, listings: &mut Listings, paths: &mut SensitivePaths) -> Result<()> {
    for anchor in scope.anchors()?.filter(|anchor| anchor.is_exact) {
        if !listings.may_exist(&anchor.path) {
            continue;
        }
        let Ok(meta) = anchor.path.symlink_metadata() else { continue };
        let Some(real) = with_real_parent(&anchor.path) else { continue };

        let is_barred = |access| matches!(scope.standing_of(&anchor.path, meta.is_dir(), access), Standing::Barred(_));
        if is_barred(Access::Read) {
            paths.denied.insert(real);
        } else if is_barred(Access::Write) {
            paths.protected.insert(real);
        }
    }
    Ok(())
}

/// Resolves the links above `path`. The entry itself may still be one.
fn with_real_parent(path: &Path) -> Option<PathBuf> {
    let parent = path.parent()?.canonicalize().ok()?;
    Some(parent.join(path.file_name()?))
}
