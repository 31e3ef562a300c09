//! The list of one workspace, and bringing it up to date.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::IncrementalIgnore;
use toolrack_fs::{Files, Found, Kind, Scope, Walk, below};

use super::StaleReason;
use super::events::{Changes, Watches};
use super::external_rules::ExternalRules;
use super::list::{Content, Entry, List, bytes};
use crate::store::Shelves;
use crate::{Candidates, Search};

const MAX_ENTRIES: usize = 2_000_000;

pub(super) struct Tree {
    root: PathBuf,
    /// What it denies is not on the list, and is never read.
    scope: Arc<Scope>,
    pub list: List,
    pub shelves: Shelves,
    pub watches: Watches,
    external_rules: ExternalRules,
    /// The ignore rules that have been loaded so far.
    ignored: Option<IncrementalIgnore>,
}

/// Those that are not inside another.
fn outermost(paths: BTreeSet<PathBuf>) -> Vec<PathBuf> {
    let mut paths: Vec<_> = paths.into_iter().collect();
    paths.dedup_by(|later, earlier| later.starts_with(earlier));
    paths
}

/// A folder that is gone or closed has none, and an event tells when that ends. No event ends any other fault.
fn children(folder: &Path) -> Result<Vec<(PathBuf, Kind)>, StaleReason> {
    let child = |entry: fs::DirEntry| Some((entry.path(), entry.file_type().ok()?.into()));
    match fs::read_dir(folder).and_then(|entries| entries.filter_map(|entry| entry.map(child).transpose()).collect()) {
        Err(cause) if matches!(cause.kind(), NotFound | NotADirectory | PermissionDenied) => Ok(Vec::new()),
        read => read.map_err(|cause| StaleReason::Lasting(format!("{} cannot be read: {cause}", folder.display()))),
    }
}

impl Tree {
    pub fn new(scope: Arc<Scope>) -> Result<Self, StaleReason> {
        let root = scope.roots().base().to_owned();
        let (watches, external_rules) = (Watches::new()?, ExternalRules::of(&root)?);
        let (list, shelves, ignored) = Default::default();
        let mut tree = Self { root: root.clone(), scope, list, shelves, watches, external_rules, ignored };
        tree.relist(&[root], false).map(|()| tree)
    }

    /// Takes in every change that has finished by now.
    pub fn catch_up(&mut self, scope: &Arc<Scope>) -> Result<(), StaleReason> {
        let mut changes = self.watches.drain()?;
        if self.external_rules.look(&self.root)? || !scope.has_rules_of(&self.scope) {
            self.scope = scope.clone();
            changes.reviewed.insert(self.root.clone());
        }
        self.apply(changes)
    }

    pub fn take_events(&mut self) -> Result<(), StaleReason> {
        let changes = self.watches.drain()?;
        self.apply(changes)
    }

    fn apply(&mut self, changes: Changes) -> Result<(), StaleReason> {
        let reads_rules = !changes.replaced.is_empty() || !changes.reviewed.is_empty();
        self.update(changes)?;
        // What lies outside may differ just now, and be as it was by the next search.
        if reads_rules && self.external_rules.look(&self.root)? {
            self.update(Changes { reviewed: [self.root.clone()].into(), ..Changes::default() })?;
        }
        Ok(())
    }

    fn update(&mut self, Changes { written, mut replaced, reviewed, has_folders }: Changes) -> Result<(), StaleReason> {
        for path in written {
            let Some(at) = self.list.position(&path).filter(|&at| self.list.entries[at].found.kind == Kind::File)
            else {
                continue;
            };
            let unread = self.list.new_stamp();
            if let Content::Signed(slot) = std::mem::replace(&mut self.list.entries[at].content, unread) {
                self.shelves.remove(slot);
            }
        }
        // The files of a folder that cannot be entered can be listed, and not read.
        replaced.extend(reviewed.iter().filter(|folder| fs::metadata(folder.join(".")).is_err()).cloned());
        self.ignored.take_if(|_| has_folders || !reviewed.is_empty());
        self.relist(&outermost(replaced), false)?;
        self.relist(&outermost(reviewed), true)
    }

    /// Lists the paths anew, with all below them. If they `are_same`, the files that stay keep their signatures.
    fn relist(&mut self, paths: &[PathBuf], are_same: bool) -> Result<(), StaleReason> {
        let (mut gone, mut new) = (Vec::new(), Vec::new());
        for path in paths {
            gone.extend(self.list.position(path).map(|at| at..at + 1));
            gone.push(self.list.below(path));
            let is_folder = |at: usize| self.list.entries[at].found.kind == Kind::Directory;
            // An event may be of a folder that has left the list meanwhile.
            let has_parent =
                *path == self.root || path.parent().and_then(|it| self.list.position(it)).is_some_and(is_folder);
            if let Some(meta) = fs::symlink_metadata(path).ok().filter(|_| has_parent) {
                self.gather(path.clone(), meta.file_type().into(), &mut new)?;
            }
        }
        for entry in new.iter_mut().filter(|entry| are_same && entry.found.kind == Kind::File) {
            if let Some(old) =
                self.list.get_mut(entry.found.path()).filter(|old| matches!(old.content, Content::Signed(_)))
            {
                std::mem::swap(&mut old.content, &mut entry.content);
            }
        }
        let gone = self.list.splice(gone, new);
        let may_be_linked = |old: &Entry| old.found.kind == Kind::File && !matches!(old.content, Content::Signed(_));
        if !are_same && gone.iter().any(may_be_linked) {
            self.list.doubt_linked();
        }
        for old in gone {
            match old.content {
                Content::Signed(slot) => self.shelves.remove(slot),
                Content::Folder(Some(watch)) => self.watches.forget(watch, &old.found),
                _ => {}
            }
        }
        let is_watched = self.list.entries.first().is_some_and(|root| matches!(root.content, Content::Folder(Some(_))));
        match self.external_rules.mounts.iter().find(|point| self.list.position(point).is_some()) {
            Some(point) => Err(StaleReason::Lasting(format!("{} is a mount, and is not ignored", point.display()))),
            None if !is_watched => Err(StaleReason::Passing("its folder is gone or closed")),
            None => Ok(()),
        }
    }

    fn is_left_out(&mut self, path: &Path, is_folder: bool) -> bool {
        let new = || Walk::default().builder(&self.root, &self.scope).build_matchers().pop();
        self.ignored = self.ignored.take().or_else(new);
        self.scope.is_never_walked(path, is_folder)
            || self.ignored.as_mut().is_some_and(|rules| rules.matched(below(&self.root, path), is_folder).is_ignore())
    }

    /// Each folder is watched before it is read, so that nothing slips in between.
    fn gather(&mut self, start: PathBuf, kind: Kind, new: &mut Vec<Entry>) -> Result<(), StaleReason> {
        let mut waiting = vec![(start, kind)];
        while let Some((path, kind)) = waiting.pop() {
            if path != self.root && self.is_left_out(&path, kind == Kind::Directory) {
                continue;
            }
            let found = Found::new(&path, kind);
            let content = match kind {
                Kind::File => self.list.new_stamp(),
                Kind::Directory => Content::Folder(self.watches.watch_folder(&found)?),
                _ => Content::Unknown,
            };
            if let Content::Folder(Some(_)) = content {
                let first = waiting.len();
                waiting.extend(children(&path)?);
                waiting[first..].iter().for_each(|(path, _)| self.external_rules.meet(path));
                // Paths that are made in their order lie in memory in their order.
                waiting[first..].sort_unstable_by(|a, b| bytes(&b.0).cmp(bytes(&a.0)));
            }
            new.push(Entry { found, content });
            if new.len() > MAX_ENTRIES {
                return Err(StaleReason::Lasting(format!("it has over {MAX_ENTRIES} files")));
            }
        }
        Ok(())
    }

    /// `None` if the search's folder is not on the list, as an ignored one is not.
    pub fn find(&self, files: &Files, &Search { base, walk, wanted, endings, need }: &Search) -> Option<Candidates> {
        let (base, hits) = (base.path(), self.shelves.hits(need));
        self.list.position(base).filter(|&at| matches!(self.list.entries[at].content, Content::Folder(Some(_))))?;
        let Range { start: mut at, end } = self.list.below(base);
        // What is inside the folders that were refused. The one refused last comes first.
        let (mut skipped, mut found, mut total) = (Vec::<Range<usize>>::new(), Vec::new(), 0);
        while at < end {
            if let Some(inside) = skipped.pop_if(|inside| inside.start == at) {
                at = inside.end;
                continue;
            }
            let entry = &self.list.entries[at];
            let (path, kind) = (entry.found.path(), entry.found.kind);
            let relative = below(base, path);
            let may_fit =
                kind != Kind::File || endings.is_empty() || endings.iter().any(|&end| entry.found.may_end_in(end));
            let is_taken = may_fit && wanted(relative, kind) && !files.hides(path);
            let is_deepest = |most| relative.components().count() >= most;
            if kind == Kind::Directory && (!is_taken || walk.max_depth.is_some_and(is_deepest)) {
                skipped.extend(Some(self.list.below(path)).filter(|inside| !inside.is_empty()));
            }
            if is_taken && (kind == Kind::File || walk.all_kinds) {
                total += 1;
                if !matches!(entry.content, Content::Signed(slot) if !hits.has(slot)) {
                    found.push(entry.found.clone());
                }
            }
            at += 1;
        }
        Some(Candidates { found, total, _then: None })
    }
}
