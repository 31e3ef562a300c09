//! Finding the denied and protected paths that exist, for the sandbox to cover.
//!
//! Looking through a large tree takes longer than most commands do. So on Linux the list is kept, and made again only
//! after inotify has reported something that could change it. Its queue is read before each use, so it is never stale.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::watch;
use toolrack_fs::{Access, Scope};
use toolrack_types::{Result, Standing, bail};

/// Entries in folders this deep below a root are still looked at.
const DEPTH: usize = 3;
/// Each needs a mount and a descriptor.
const MAX_PATHS: usize = 700;
const GIT_BULK: [&str; 4] = ["objects", "refs", "logs", "lfs"];

/// The denied paths, and the protected ones.
type Lists = (Vec<PathBuf>, Vec<PathBuf>);

#[derive(Default)]
pub(super) struct Cache {
    /// Closing a watcher is slow, so a process that runs a single command never opens one.
    has_scanned: bool,
    kept: Option<(Arc<Scope>, watch::Watcher, Lists)>,
}

impl Cache {
    pub fn paths(&mut self, scope: &Arc<Scope>) -> Result<Lists> {
        let is_current = |(known, watcher, _): &mut (Arc<Scope>, watch::Watcher, Lists)| {
            Arc::ptr_eq(known, scope)
                && watcher.is_quiet(|path| scope.is_denied_entry(path, false) || scope.is_protected_entry(path, false))
        };
        let (mut denied, mut protected) = match self.kept.as_mut().is_some_and(is_current) {
            true => self.kept.as_ref().map(|(.., lists)| lists.clone()).unwrap_or_default(),
            false => self.scan(scope)?,
        };
        for (path, _) in scope.anchors()?.filter(|(_, is_whole)| *is_whole) {
            let Ok(meta) = path.symlink_metadata() else { continue };
            let Some(real) = path.parent().and_then(|parent| Some(parent.canonicalize().ok()?.join(path.file_name()?)))
            else {
                continue;
            };
            let is_barred = |access| matches!(scope.standing_of(path, meta.is_dir(), access), Standing::Barred(_));
            if is_barred(Access::Read) {
                denied.push(real);
            } else if is_barred(Access::Write) {
                protected.push(real);
            }
        }
        if denied.len() + protected.len() > MAX_PATHS {
            bail!(
                TooLarge,
                "the sandbox can cover up to {MAX_PATHS} denied and protected paths; name their folders in the settings instead"
            );
        }
        Ok((denied, protected))
    }

    fn scan(&mut self, scope: &Arc<Scope>) -> Result<Lists> {
        let reused = self.kept.take().map(|(_, watcher, _)| watcher.emptied());
        let mut watcher =
            reused.or_else(|| std::mem::replace(&mut self.has_scanned, true).then(watch::Watcher::new).flatten());
        let folders = &scope.roots().folders;
        let roots = scope
            .writable_roots()
            .iter()
            .filter(|root| **root != folders.file_cache() && **root != folders.file_state());
        let patterned = scope.anchors()?.filter(|(_, is_whole)| !is_whole).map(|(path, _)| path);
        let mut pending: Vec<(PathBuf, usize)> = roots.chain(patterned).map(|folder| (folder.clone(), DEPTH)).collect();
        pending.sort_unstable();
        pending.dedup();
        let (mut lists, mut is_watched) = (Lists::default(), true);
        is_watched &= pending.iter().all(|(folder, _)| toolrack_fs::is_local(folder));
        while let Some((folder, depth)) = pending.pop() {
            // Watched before it is read, so that nothing can fall between the two.
            is_watched = is_watched && watcher.as_mut().is_some_and(|watcher| watcher.add(&folder));
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                let (path, is_folder) = (entry.path(), entry.file_type().is_ok_and(|kind| kind.is_dir()));
                if scope.is_denied_entry(&path, is_folder) {
                    lists.0.extend((!scope.is_private(&path)).then_some(path));
                    continue;
                }
                lists.1.extend(scope.is_protected_entry(&path, is_folder).then(|| path.clone()));
                match is_folder {
                    true if path.ends_with(".git") => pending.push((path, DEPTH)),
                    true if depth > 0 && !is_git_bulk(&path) => pending.push((path, depth - 1)),
                    _ => {}
                }
            }
        }
        self.kept = watcher.filter(|_| is_watched).map(|watcher| (scope.clone(), watcher, lists.clone()));
        Ok(lists)
    }
}

fn is_git_bulk(folder: &Path) -> bool {
    GIT_BULK.iter().any(|name| folder.ends_with(name)) && folder.with_file_name("HEAD").exists()
}
