//! One comparison of the roots with the baseline. It reads only the files whose size or times have changed.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::baseline::{Baseline, Known, Update};
use super::coverage::{Cover, Coverage};
use super::original::{Original, Saved, Touched, copy_file, look_at};
use super::watched::MAX_PATHS;
use crate::Scope;
use crate::git::{self, BlobReader, GitPart};
use crate::journal::chunks::ChunkWriter;
use crate::sys::{self, Kind, Meta, Timestamp};

/// A larger file is copied in chunks, even if git has it, since it would have to be held in memory.
const MAX_BLOB_BYTES: u64 = 32 << 20;
/// Two writes within this time may leave a file with the same times. Some file systems keep only every other second.
const FINE_CLOCK_NANOSECONDS: i64 = 20_000_000;
const COARSE_CLOCK_NANOSECONDS: i64 = 2_000_000_000;

/// What a scan has found.
#[derive(Default)]
pub(super) struct Differences {
    pub updates: Vec<Update>,
    /// The paths that have changed, as opposed to those that have only come into view or left it.
    pub touched: Vec<Touched>,
    /// The folders that were not looked into, or not fully.
    pub left_out: Vec<PathBuf>,
    /// Ignored folders that are gone, and that the steps alone would not report.
    pub lost_folders: Vec<PathBuf>,
    pub has_too_many_paths: bool,
}

pub(super) struct Scan<'a> {
    scope: &'a Arc<Scope>,
    baseline: &'a Baseline,
    writer: &'a mut ChunkWriter,
    coverage: Coverage,
    /// What it finds is a command's work.
    is_credited: bool,
    started: Timestamp,
    has_git: Option<bool>,
    /// Each git folder that has been met, with whether its index is as the last scan saw it.
    indexes: Vec<(PathBuf, bool)>,
    copied_bytes: u64,
    visited: usize,
    found: Differences,
}

/// An entry that is still to be compared.
struct Pending {
    path: PathBuf,
    meta: Option<Meta>,
    /// If the baseline lacks it, that is because it was left out, and not because it is new.
    was_out_of_view: bool,
}

impl<'a> Scan<'a> {
    pub fn new(scope: &'a Arc<Scope>, baseline: &'a Baseline, writer: &'a mut ChunkWriter, is_credited: bool) -> Self {
        Self {
            is_credited,
            scope,
            baseline,
            writer,
            coverage: Coverage::new(scope.clone()),
            started: Timestamp::now(),
            has_git: None,
            indexes: Vec::new(),
            copied_bytes: 0,
            visited: 0,
            found: Differences::default(),
        }
    }

    /// Compares `paths` and all below them, or else the roots.
    pub fn run(mut self, paths: Option<&[&Path]>) -> io::Result<Differences> {
        let roots = self.coverage.roots();
        let mut starts = match paths {
            Some(paths) => paths.iter().filter_map(|path| self.start_for(path)).collect(),
            None => roots.clone(),
        };
        starts.sort();
        starts.dedup_by(|later, earlier| later == earlier || (later.starts_with(&earlier) && !roots.contains(later)));

        let mut pending = Vec::new();
        for path in starts {
            let parent = path.parent().and_then(|parent| self.baseline.get(parent));
            let was_out_of_view = roots.contains(&path) || parent.is_none_or(|parent| parent.is_partial);
            if let Ok(meta) = look_at(&path) {
                pending.push(Pending { path, meta, was_out_of_view });
            }
        }
        while let Some(entry) = pending.pop() {
            self.compare(entry, &roots, &mut pending)?;
        }
        Ok(self.found)
    }

    /// The folders on the way to `path` may be new or gone too.
    fn start_for(&self, path: &Path) -> Option<PathBuf> {
        let root = self.scope.root_of(path)?;
        let is_in_known_folder = |entry: &&Path| {
            let parent = entry.parent().unwrap_or(entry);
            *entry == root || (self.baseline.get(parent).is_some() && parent.is_dir())
        };
        path.ancestors().find(is_in_known_folder).map(Path::to_owned)
    }

    fn compare(&mut self, entry: Pending, roots: &[PathBuf], pending: &mut Vec<Pending>) -> io::Result<()> {
        let path = &entry.path;
        let old = self.baseline.get(path);
        let is_folder = entry.meta.is_some_and(|meta| meta.kind == Kind::Directory);
        self.visited += 1;

        let Some(meta) = entry.meta else {
            self.drop_tree(path, true);
            return Ok(());
        };
        let mut cover = self.coverage.of(path, is_folder);
        // What was covered when the command started stays so, whatever rules it has written.
        if self.is_credited && matches!(cover, Cover::Ignored(_)) && old.is_some_and(|old| !old.is_partial) {
            cover = Cover::Covered;
        }
        if cover == Cover::Outside || (cover != Cover::Covered && !is_folder) {
            self.drop_tree(path, false);
            return Ok(());
        }

        let new =
            if is_folder { self.enter(&entry, meta, &cover, roots, pending) } else { self.read(path, meta, old)? };
        let Some(new) = new else { return Ok(()) };
        if !is_folder {
            self.drop_children(path, true);
            if old.is_some_and(|old| old.is_partial) {
                self.found.lost_folders.push(path.clone());
            }
        }

        let is_changed = match old {
            Some(old) => is_changed(&old.original, &new.original),
            None => !entry.was_out_of_view,
        };
        if is_changed {
            let before = old.map(|old| old.original.clone());
            // A file that an ignored folder has replaced must still come back.
            let is_unseen = cover != Cover::Covered && old.is_none_or(|old| old.original.meta.kind == Kind::Directory);
            self.found.touched.push(Touched {
                path: path.clone(),
                before,
                after: Some(meta),
                is_overtaken: false,
                is_unseen,
            });
        }
        // A folder's times move with its entries, and say nothing more.
        let is_same_folder =
            |old: &Known| is_folder && old.is_partial == new.is_partial && old.original.meta.id == meta.id;
        let is_known = old.is_some_and(|old| *old == new || (!is_changed && is_same_folder(old)));
        if !is_known {
            self.found.updates.push((entry.path.into(), Some(new)));
        }
        Ok(())
    }

    fn enter(
        &mut self,
        entry: &Pending,
        meta: Meta,
        cover: &Cover,
        roots: &[PathBuf],
        pending: &mut Vec<Pending>,
    ) -> Option<Known> {
        let path = &entry.path;
        let old = self.baseline.get(path);
        let is_store = git::part_of(path, self.scope.roots()) == Some(GitPart::Store);
        let is_past_limit = self.visited + pending.len() > MAX_PATHS;
        self.found.has_too_many_paths |= is_past_limit;

        let children =
            if *cover == Cover::Covered && !is_store && !is_past_limit { sys::children(path).ok() } else { None };
        let is_partial = children.is_none() || !self.coverage.covers_all_in(path);
        if is_partial
            && !is_store
            && path.parent().is_none_or(|parent| roots.contains(path) || self.coverage.covers_all_in(parent))
        {
            self.found.left_out.push(path.clone());
        }
        // The command has taken away the rule that ignored it, but its earlier contents are unknown all the same.
        if self.is_credited && !is_partial && old.is_some_and(|old| old.is_partial) {
            self.found.left_out.push(path.clone());
        }

        let Some(children) = children else {
            self.drop_children(path, false);
            return Some(Known { original: Original::of(path, Some(meta))?, is_recent: false, is_partial });
        };
        let was_out_of_view = old.map_or(entry.was_out_of_view, |old| old.is_partial);
        let known = self.baseline.children(path);
        for name in known.into_iter().flat_map(|known| known.keys()) {
            if children.binary_search_by(|(other, _)| other.cmp(name)).is_err() {
                pending.push(Pending { path: path.join(name), meta: None, was_out_of_view });
            }
        }
        for (name, meta) in children {
            // Nearly every entry ends here, so this does as little as it can.
            if !is_partial && known.and_then(|known| known.get(&name)).is_some_and(|old| self.is_as_known(&meta, old)) {
                self.visited += 1;
                continue;
            }
            let child = path.join(name);
            // Another root has a turn of its own.
            if meta.kind != Kind::Directory || !roots.contains(&child) {
                pending.push(Pending {
                    path: child,
                    meta: Some(meta).filter(|meta| meta.kind != Kind::Other),
                    was_out_of_view,
                });
            }
        }
        Some(Known { original: Original::of(path, Some(meta))?, is_recent: false, is_partial })
    }

    /// Whether a file or a link needs no closer look.
    fn is_as_known(&mut self, meta: &Meta, old: &Known) -> bool {
        if meta.kind == Kind::Directory || old.original.meta != *meta || old.is_recent {
            return false;
        }
        let Saved::Blob { git_folder, .. } = &old.original.contents else { return true };
        if let Some((_, is_unchanged)) =
            self.indexes.iter().find(|(folder, _)| folder.as_os_str() == git_folder.as_os_str())
        {
            return *is_unchanged;
        }

        let index = git_folder.join("index");
        let known_index = self.baseline.get(&index).map(|known| known.original.meta);
        let is_unchanged = known_index.is_some() && look_at(&index).is_ok_and(|now| now == known_index);
        self.indexes.push((git_folder.to_path_buf(), is_unchanged));
        is_unchanged
    }

    /// `None` if the file or link is as the baseline has it.
    fn read(&mut self, path: &Path, meta: Meta, old: Option<&Known>) -> io::Result<Option<Known>> {
        if let Some(old) = old.filter(|old| old.original.meta == meta && !old.is_recent) {
            // git may drop an object that is no longer staged.
            let is_still_held = match &old.original.contents {
                Saved::Blob { id, .. } => {
                    self.coverage.staged(path).is_some_and(|(_, staged)| hex::encode(staged) == *id)
                }
                _ => true,
            };
            if is_still_held {
                return Ok(None);
            }
        }

        let Some(mut original) = Original::of(path, Some(meta)) else { return Ok(None) };
        if meta.kind == Kind::File {
            original.contents = match self.as_blob(path, &meta) {
                Some(blob) => blob,
                None => copy_file(path, &meta, self.writer, &mut self.copied_bytes)?,
            };
        }
        Ok(Some(Known { original, is_recent: self.is_recent(&meta), is_partial: false }))
    }

    /// The repository must be a root's own. One further in may be removed together with its files.
    fn as_blob(&mut self, path: &Path, meta: &Meta) -> Option<Saved> {
        let (repository, id) = self.coverage.staged(path)?;
        let is_roots_own = self.scope.root_of(path)?.starts_with(&repository.top);
        if !is_roots_own
            || meta.size > MAX_BLOB_BYTES
            || !*self.has_git.get_or_insert_with(|| BlobReader::is_available(self.scope))
        {
            return None;
        }

        let mut bytes = Vec::with_capacity(meta.size as usize + 1);
        sys::open_read(path).ok()?.take(meta.size + 1).read_to_end(&mut bytes).ok()?;
        let is_held = bytes.len() as u64 == meta.size && git::is_blob(&bytes, &id);
        is_held.then(|| Saved::Blob { git_folder: repository.git_folder.clone().into(), id: hex::encode(id) })
    }

    fn is_recent(&self, meta: &Meta) -> bool {
        let written = meta.modified.max(meta.changed);
        let age_seconds = self.started.seconds.saturating_sub(written.seconds);
        let age =
            age_seconds.saturating_mul(1_000_000_000).saturating_add(self.started.nanoseconds - written.nanoseconds);
        let tick = if written.nanoseconds == 0 { COARSE_CLOCK_NANOSECONDS } else { FINE_CLOCK_NANOSECONDS };
        // A time that is far in the future was set by hand.
        age < tick && age > -60 * COARSE_CLOCK_NANOSECONDS
    }

    /// Takes `path` and all below it out of the baseline. Unless it `is_gone`, it has only left the view.
    fn drop_tree(&mut self, path: &Path, is_gone: bool) {
        let mut pending = vec![path.to_owned()];
        while let Some(path) = pending.pop() {
            let Some(old) = self.baseline.get(&path) else { continue };
            let children = self.baseline.children(&path);
            pending.extend(children.into_iter().flat_map(|known| known.keys()).map(|name| path.join(name)));

            if is_gone && old.is_partial && children.is_some() && !self.is_in_partial_folder(&path) {
                self.found.lost_folders.push(path.clone());
            }
            if is_gone {
                let before = Some(old.original.clone());
                let is_unseen = old.is_partial && children.is_none();
                self.found.touched.push(Touched {
                    path: path.clone(),
                    before,
                    after: None,
                    is_overtaken: false,
                    is_unseen,
                });
            }
            self.found.updates.push((path.into(), None));
        }
    }

    fn is_in_partial_folder(&self, path: &Path) -> bool {
        path.parent().and_then(|parent| self.baseline.get(parent)).is_some_and(|parent| parent.is_partial)
    }

    fn drop_children(&mut self, folder: &Path, are_gone: bool) {
        for name in self.baseline.children(folder).into_iter().flat_map(|known| known.keys()) {
            self.drop_tree(&folder.join(name), are_gone);
        }
    }
}

/// It may still turn out to be unchanged, since the same contents can be held in two ways.
fn is_changed(old: &Original, new: &Original) -> bool {
    let has_same_contents = match &new.contents {
        Saved::Lost(_) => old.meta.has_contents_of(&new.meta),
        contents => *contents == old.contents,
    };
    old.meta.kind != new.meta.kind || old.meta.mode != new.meta.mode || !has_same_contents
}
