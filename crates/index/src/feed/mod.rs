//! Which files below a folder have changed since that was last asked, by whomever.
//!
//! The answer comes from comparing each file's facts with those of the last scan. On Linux, inotify says which files to
//! look at, and so spares nearly all scans.

#[cfg_attr(not(target_os = "linux"), path = "unwatched.rs")]
mod watches;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use toolrack_fs::sys::{self, Meta};
use toolrack_fs::{Files, Kind, Walk};
use toolrack_types::Result;

use watches::Watches;

/// What has happened to a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    /// It was not there.
    Created,
    /// It may have other contents.
    Modified,
    /// It is gone.
    Deleted,
}

/// Says, of a real path, whether it is followed. A folder that is not followed is not entered.
type Wanted = Box<dyn Fn(&Path, Kind) -> bool + Send + Sync>;

/// Follows the files below one folder, also those that git ignores.
pub struct ChangeFeed {
    root: PathBuf,
    wanted: Wanted,
    known: HashMap<PathBuf, Known>,
    /// `None` if the next answer needs a scan.
    watches: Option<Watches>,
}

struct Known {
    meta: Meta,
    /// It was written so shortly before the scan that another write might leave its times as they are.
    is_fresh: bool,
}

impl ChangeFeed {
    /// It knows no file yet, so its first answer has them all as created.
    pub fn new(root: &Path, wanted: impl Fn(&Path, Kind) -> bool + Send + Sync + 'static) -> Self {
        Self { root: root.into(), wanted: Box::new(wanted), known: HashMap::new(), watches: None }
    }

    /// All changes up to now. If it fails, none is lost.
    pub fn take_changes(&mut self, files: &Files) -> Result<Vec<(PathBuf, Change)>> {
        let touched = self.watches.as_ref().and_then(|watches| watches.take_touched(&self.wanted));
        let Some(touched) = touched else { return self.scan(files) };

        let mut changes = Vec::new();
        for path in touched {
            let may_be_seen = !files.scope().is_never_walked(&path, false) && !files.hides(&path);
            let meta = facts_of(&path).filter(|_| may_be_seen);
            let was_known = match meta {
                Some(meta) => self.known.insert(path.clone(), Known { meta, is_fresh: meta.is_fresh() }).is_some(),
                None => self.known.remove(&path).is_some(),
            };
            match (was_known, meta.is_some()) {
                (true, true) => changes.push((path, Change::Modified)),
                (false, true) => changes.push((path, Change::Created)),
                (true, false) => changes.push((path, Change::Deleted)),
                (false, false) => {}
            }
        }
        Ok(changes)
    }

    fn scan(&mut self, files: &Files) -> Result<Vec<(PathBuf, Change)>> {
        self.watches = None;
        // Each folder is watched before it is read, so that no change falls between the two.
        let watches = Watches::new(&self.root);
        let wanted = |relative: &Path, kind: Kind| {
            let path = self.root.join(relative);
            let is_wanted = (self.wanted)(&path, kind);
            if is_wanted && kind == Kind::Directory {
                watches.add(&path);
            }
            is_wanted
        };
        let root = files.scope().place(self.root.clone(), Some(Kind::Directory));
        let (found, _) = files.walk(&root, Walk { no_ignore: true, ..Walk::default() }, &wanted)?;

        let mut earlier = std::mem::take(&mut self.known);
        let mut changes = Vec::new();
        for file in found {
            let path = file.path().to_owned();
            let Some(meta) = facts_of(&path) else { continue };
            match earlier.remove(&path) {
                None => changes.push((path.clone(), Change::Created)),
                Some(known) if known.meta != meta || known.is_fresh => changes.push((path.clone(), Change::Modified)),
                Some(_) => {}
            }
            self.known.insert(path, Known { meta, is_fresh: meta.is_fresh() });
        }
        changes.extend(earlier.into_keys().map(|path| (path, Change::Deleted)));
        self.watches = Some(watches);
        Ok(changes)
    }
}

fn facts_of(file: &Path) -> Option<Meta> {
    sys::meta(file).ok()?.filter(|meta| meta.kind == Kind::File)
}
