//! Finding the denied and protected paths that exist, for the sandbox to cover.
//!
//! Looking through a large tree takes longer than most commands do. So on Linux the list is kept, and made again only
//! after inotify has reported something that could change it. Its queue is read before each use, so it is never stale.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::watch::Watcher;
use toolrack_fs::{Access, Listings, Scope};
use toolrack_types::{Result, Standing, bail};

/// Entries in folders this deep below a root are still looked at.
const DEPTH: usize = 3;
/// Each needs a mount and a descriptor.
const MAX_PATHS: usize = 700;
/// The large parts of a git folder, which are not looked through.
const GIT_BULK: [&str; 4] = ["objects", "refs", "logs", "lfs"];

#[derive(Clone, Default)]
struct SensitivePaths {
    denied: Vec<PathBuf>,
    protected: Vec<PathBuf>,
}

#[derive(Default)]
pub(super) struct Cache {
    /// Closing a watcher is slow, so a process that runs a single command never opens one.
    has_scanned: bool,
    last_scan: Option<WatchedScan>,
}

/// What a scan found, with a watch on every folder that it read.
struct WatchedScan {
    scope: Arc<Scope>,
    watcher: Watcher,
    paths: SensitivePaths,
}

impl WatchedScan {
    fn is_current(&mut self, scope: &Arc<Scope>) -> bool {
        let is_sensitive = |file: &Path| scope.is_denied_entry(file, false) || scope.is_protected_entry(file, false);
        Arc::ptr_eq(&self.scope, scope) && self.watcher.is_quiet(is_sensitive)
    }
}

impl Cache {
    /// The denied paths, and the protected ones.
    pub fn paths(&mut self, scope: &Arc<Scope>) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
        let mut paths = if let Some(last_scan) = &mut self.last_scan
            && last_scan.is_current(scope)
        {
            last_scan.paths.clone()
        } else {
            self.scan(scope)?
        };
        add_exact_paths(scope, &mut paths)?;

        if paths.denied.len() + paths.protected.len() > MAX_PATHS {
            bail!(
                TooLarge,
                "the sandbox can cover up to {MAX_PATHS} denied and protected paths; \
                 name their folders in the settings instead"
            );
        }
        Ok((paths.denied, paths.protected))
    }

    fn scan(&mut self, scope: &Arc<Scope>) -> Result<SensitivePaths> {
        let mut watcher = self.watcher_for_scan();
        let mut pending = start_folders(scope)?;
        let mut is_all_watched = pending.iter().all(|folder| toolrack_fs::is_local(&folder.path));

        let mut paths = SensitivePaths::default();
        while let Some(folder) = pending.pop() {
            // Watched before it is read, so that nothing can fall between the two.
            if is_all_watched && let Some(watcher) = &mut watcher {
                is_all_watched = watcher.add(&folder.path);
            }
            scan_folder(scope, &folder, &mut paths, &mut pending);
        }

        if is_all_watched && let Some(watcher) = watcher {
            self.last_scan = Some(WatchedScan { scope: scope.clone(), watcher, paths: paths.clone() });
        }
        Ok(paths)
    }

    /// Forgets the last scan, and reuses its watcher if it had one.
    fn watcher_for_scan(&mut self) -> Option<Watcher> {
        if let Some(WatchedScan { mut watcher, .. }) = self.last_scan.take() {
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

/// A folder that a scan has yet to read.
struct PendingFolder {
    path: PathBuf,
    /// How many levels of folders below it are read too.
    depth_left: usize,
}

/// The user's roots, and the folders in which a pattern with wildcards starts.
fn start_folders(scope: &Scope) -> Result<Vec<PendingFolder>> {
    let own = &scope.roots().folders;
    let mut paths = scope.writable_roots().to_vec();
    paths.retain(|root| *root != own.file_cache() && *root != own.file_state());
    for anchor in scope.anchors()? {
        if !anchor.is_exact {
            paths.push(anchor.path.clone());
        }
    }

    paths.sort_unstable();
    paths.dedup();
    Ok(paths.into_iter().map(|path| PendingFolder { path, depth_left: DEPTH }).collect())
}

fn scan_folder(scope: &Scope, folder: &PendingFolder, paths: &mut SensitivePaths, pending: &mut Vec<PendingFolder>) {
    let Ok(entries) = folder.path.read_dir() else { return };
    for entry in entries.flatten() {
        let path = entry.path();
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());

        if scope.is_denied_entry(&path, is_folder) {
            // The sandbox hides toolrack's private files by other means.
            if !scope.is_private(&path) {
                paths.denied.push(path);
            }
            continue;
        }
        if scope.is_protected_entry(&path, is_folder) {
            paths.protected.push(path.clone());
        }

        if !is_folder {
            continue;
        }
        if path.ends_with(".git") {
            pending.push(PendingFolder { path, depth_left: DEPTH });
        } else if folder.depth_left > 0 && !is_git_bulk(&path) {
            pending.push(PendingFolder { path, depth_left: folder.depth_left - 1 });
        }
    }
}

fn is_git_bulk(folder: &Path) -> bool {
    GIT_BULK.iter().any(|name| folder.ends_with(name)) && folder.with_file_name("HEAD").exists()
}

/// Adds what the patterns without wildcards name. That takes no scan, so it is looked up each time.
fn add_exact_paths(scope: &Scope, paths: &mut SensitivePaths) -> Result<()> {
    let mut listings = Listings::default();
    for anchor in scope.anchors()?.filter(|anchor| anchor.is_exact) {
        if !listings.may_exist(&anchor.path) {
            continue;
        }
        let Ok(meta) = anchor.path.symlink_metadata() else { continue };
        let Some(real) = with_real_parent(&anchor.path) else { continue };

        let is_barred = |access| matches!(scope.standing_of(&anchor.path, meta.is_dir(), access), Standing::Barred(_));
        if is_barred(Access::Read) {
            paths.denied.push(real);
        } else if is_barred(Access::Write) {
            paths.protected.push(real);
        }
    }
    Ok(())
}

/// Resolves the links above `path`. The entry itself may still be one.
fn with_real_parent(path: &Path) -> Option<PathBuf> {
    let parent = path.parent()?.canonicalize().ok()?;
    Some(parent.join(path.file_name()?))
}
