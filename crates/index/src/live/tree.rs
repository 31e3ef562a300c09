//! The list of one workspace, and bringing it up to date.

use std::collections::BTreeSet;
use std::io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{fs, io, mem};

use ignore::IncrementalIgnore;
use toolrack_fs::{Kind, Scope, Walk, below, found_unchecked};

use super::StaleReason;
use super::external_rules::ExternalRules;
use super::list::{Content, Entry, List, UnreadFile, sort_key};
use super::reader::ReadOutcome;
use super::watches::{Changes, Watches};
use super::writers::Writers;
use crate::store::SignatureStore;

const MAX_ENTRIES: usize = 2_000_000;
/// A file's time can lag behind the clock.
const CLOCK_SLACK: Duration = Duration::from_secs(1);

pub(super) struct Tree {
    root: PathBuf,
    /// What it denies is not on the list, and is never read.
    scope: Arc<Scope>,
    pub list: List,
    pub signatures: SignatureStore,
    pub watches: Watches,
    external_rules: ExternalRules,
    /// The ignore rules that have been loaded so far.
    ignore_rules: Option<IncrementalIgnore>,
    writers: Writers,
    /// When the files' times were last looked at.
    checked_at: SystemTime,
}

/// What becomes of the signatures of files that are listed anew.
#[derive(Clone, Copy, PartialEq)]
enum OldSignatures {
    /// The files are the same, and only which of them count may have changed.
    Keep,
    /// The same names may now be other files.
    Discard,
}

impl Tree {
    /// Lists and watches the workspace. No file is read yet.
    pub fn new(scope: Arc<Scope>) -> Result<Self, StaleReason> {
        let root = scope.roots().base().to_owned();
        let watches = Watches::new()?;
        let external_rules = ExternalRules::of(&root)?;
        let mut tree = Self {
            root: root.clone(),
            scope,
            list: List::default(),
            signatures: SignatureStore::default(),
            watches,
            external_rules,
            ignore_rules: None,
            writers: Writers::default(),
            checked_at: SystemTime::now(),
        };
        tree.relist(&[root], OldSignatures::Discard)?;
        Ok(tree)
    }

    /// Takes in every change that has finished by now, whether or not it sent an event.
    pub fn catch_up(&mut self, scope: &Arc<Scope>) -> Result<(), StaleReason> {
        let mut changes = self.watches.drain()?;
        let external_rules_changed = self.external_rules.refresh(&self.root)?;
        if external_rules_changed || !scope.has_rules_of(&self.scope) {
            self.scope = scope.clone();
            changes.to_recheck.insert(self.root.clone());
        }
        self.apply(changes)
    }

    /// Marks the files that may have been written with no event. Call it before `catch_up`: a writer that is gone by
    /// now has sent one.
    pub fn note_silent_writes(&mut self) {
        let writable = self.writers.find(&self.root);
        for path in &writable.files {
            self.mark_unread(path);
        }
        if self.watches.are_all_files_watched() && !writable.is_incomplete {
            return;
        }

        // A new hard link, a write through it, and the first write through a map all show in the file's own times.
        let since = mem::replace(&mut self.checked_at, SystemTime::now()) - CLOCK_SLACK;
        let since = since.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs().cast_signed();
        let mut changed = Vec::new();
        for entry in self.list.entries.iter().filter(|entry| entry.found.kind == Kind::File) {
            if fs::symlink_metadata(entry.found.path()).is_ok_and(|meta| meta.ctime() >= since) {
                changed.push(entry.found.clone());
            }
        }
        for file in changed {
            self.mark_unread(file.path());
        }
    }

    /// Takes in the changes that sent an event.
    pub fn take_events(&mut self) -> Result<(), StaleReason> {
        let changes = self.watches.drain()?;
        self.apply(changes)
    }

    /// Notes what reading a file gave. The signatures may take up to `max_bytes` in all.
    pub fn record_read(&mut self, file: &UnreadFile, outcome: ReadOutcome, max_bytes: usize) {
        let Some(entry) = self.list.get_mut(file.found.path()) else { return };
        // A change since the file was listed has given it another stamp, or is in the queue and will undo this.
        if entry.content != (Content::Unread { stamp: file.stamp }) {
            return;
        }

        entry.content = match outcome {
            ReadOutcome::Signature(signature) => match self.signatures.add(&signature, max_bytes) {
                Some(slot) => Content::Indexed(slot),
                None => Content::Unknown,
            },
            ReadOutcome::HardLinked => Content::HardLinked,
            ReadOutcome::NotIndexable => Content::Unknown,
        };
    }

    fn apply(&mut self, changes: Changes) -> Result<(), StaleReason> {
        let reads_rules = !changes.replaced.is_empty() || !changes.to_recheck.is_empty();
        self.update(changes)?;

        // The external rules may have differed just while they were read, and be as they were by the next search.
        if reads_rules && self.external_rules.refresh(&self.root)? {
            let everything = BTreeSet::from([self.root.clone()]);
            self.update(Changes { to_recheck: everything, ..Changes::default() })?;
        }
        Ok(())
    }

    fn update(&mut self, changes: Changes) -> Result<(), StaleReason> {
        let Changes { written, mut replaced, to_recheck, has_folders } = changes;
        for path in &written {
            self.mark_unread(path);
        }

        // The files of a folder that cannot be entered can be listed but not read, so their signatures must go.
        for folder in &to_recheck {
            if fs::metadata(folder.join(".")).is_err() {
                replaced.insert(folder.clone());
            }
        }
        if has_folders || !to_recheck.is_empty() {
            self.ignore_rules = None;
        }

        self.relist(&outermost(replaced), OldSignatures::Discard)?;
        self.relist(&outermost(to_recheck), OldSignatures::Keep)
    }

    fn mark_unread(&mut self, path: &Path) {
        let Some(at) = self.list.position(path) else { return };
        if self.list.entries[at].found.kind != Kind::File {
            return;
        }

        let unread = self.list.new_unread();
        let before = mem::replace(&mut self.list.entries[at].content, unread);
        if let Content::Indexed(slot) = before {
            self.signatures.remove(slot);
        }
    }

    /// Lists the paths anew, with all below them.
    fn relist(&mut self, paths: &[PathBuf], old_signatures: OldSignatures) -> Result<(), StaleReason> {
        let mut outdated = Vec::new();
        let mut new = Vec::new();
        for path in paths {
            if let Some(at) = self.list.position(path) {
                outdated.push(at..at + 1);
            }
            outdated.push(self.list.below(path));

            // An event may be of a folder that has left the list meanwhile.
            if (*path == self.root || self.is_in_listed_folder(path))
                && let Ok(meta) = fs::symlink_metadata(path)
            {
                self.scan(path.clone(), meta.file_type().into(), &mut new)?;
            }
        }
        if old_signatures == OldSignatures::Keep {
            self.move_signatures_to(&mut new);
        }

        let removed = self.list.remove_ranges(outdated);
        self.list.insert_all(new);

        let may_be_hard_linked = |entry: &Entry| entry.found.kind == Kind::File && !entry.is_indexed();
        if old_signatures == OldSignatures::Discard && removed.iter().any(may_be_hard_linked) {
            self.list.recheck_hard_links();
        }
        for entry in removed {
            self.release(&entry);
        }
        self.require_all_watched()
    }

    fn is_in_listed_folder(&self, path: &Path) -> bool {
        let parent = path.parent().and_then(|parent| self.list.get(parent));
        parent.is_some_and(|parent| parent.found.kind == Kind::Directory)
    }

    /// Gives each of the `new` files the signature of the entry that it is about to replace.
    fn move_signatures_to(&mut self, new: &mut [Entry]) {
        for entry in new {
            if entry.found.kind == Kind::File
                && let Some(old) = self.list.get_mut(entry.found.path())
                && old.is_indexed()
            {
                // A swap, so that releasing the old entry does not free the signature.
                mem::swap(&mut old.content, &mut entry.content);
            }
        }
    }

    /// Frees the signature or the watch of an entry that has left the list.
    fn release(&mut self, entry: &Entry) {
        match entry.content {
            Content::Indexed(slot) => self.signatures.remove(slot),
            Content::WatchedFolder(watch) => self.watches.unwatch(watch, &entry.found),
            _ => {}
        }
    }

    /// Fails if something on the list could change without an event.
    fn require_all_watched(&self) -> Result<(), StaleReason> {
        for point in self.external_rules.mounts.points() {
            if self.list.get(point).is_some() {
                return Err(StaleReason::Persistent(format!("{} is a mount, and is not ignored", point.display())));
            }
        }

        let root = self.list.entries.first();
        if !root.is_some_and(Entry::is_watched_folder) {
            return Err(StaleReason::Temporary("its folder is gone or closed"));
        }
        Ok(())
    }

    /// Adds entries for `start` and all below it to `new`.
    fn scan(&mut self, start: PathBuf, kind: Kind, new: &mut Vec<Entry>) -> Result<(), StaleReason> {
        let mut pending = vec![(start, kind)];
        while let Some((path, kind)) = pending.pop() {
            if path != self.root && self.is_left_out(&path, kind == Kind::Directory) {
                continue;
            }

            let found = found_unchecked(&path, kind);
            let content = match kind {
                Kind::File => self.list.new_unread(),
                // A folder is watched before it is read, so that nothing slips in between.
                Kind::Directory => match self.watches.watch_folder(&found)? {
                    Some(watch) => {
                        self.push_children(&path, &mut pending)?;
                        Content::WatchedFolder(watch)
                    }
                    None => Content::UnwatchedFolder,
                },
                Kind::Symlink | Kind::Other => Content::Unknown,
            };

            new.push(Entry { found, content });
            if new.len() > MAX_ENTRIES {
                return Err(StaleReason::Persistent(format!("it has over {MAX_ENTRIES} files")));
            }
        }
        Ok(())
    }

    fn push_children(&mut self, folder: &Path, pending: &mut Vec<(PathBuf, Kind)>) -> Result<(), StaleReason> {
        let mut children = match read_children(folder) {
            Ok(children) => children,
            // An event tells when a folder stops being gone or unreadable. No event ends any other fault.
            Err(cause) if matches!(cause.kind(), NotFound | NotADirectory | PermissionDenied) => return Ok(()),
            Err(cause) => return Err(StaleReason::Persistent(format!("{} cannot be read: {cause}", folder.display()))),
        };
        for (path, _) in &children {
            self.external_rules.note_entry(path);
        }

        // Reversed, so that they are popped in the list's order. Their paths then lie in memory in that order too.
        children.sort_unstable_by(|(a, _), (b, _)| sort_key(b).cmp(sort_key(a)));
        pending.append(&mut children);
        Ok(())
    }

    /// Whether a plain walk would leave the entry out.
    fn is_left_out(&mut self, path: &Path, is_folder: bool) -> bool {
        if self.ignore_rules.is_none() {
            self.ignore_rules = Walk::default().builder(&self.root, &self.scope).build_matchers().pop();
        }
        if self.scope.is_never_walked(path, is_folder) {
            return true;
        }
        let Some(rules) = &mut self.ignore_rules else { return false };
        rules.matched(below(&self.root, path), is_folder).is_ignore()
    }
}

/// Those that are not inside another.
fn outermost(paths: BTreeSet<PathBuf>) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = paths.into_iter().collect();
    paths.dedup_by(|later, earlier| later.starts_with(earlier));
    paths
}

fn read_children(folder: &Path) -> io::Result<Vec<(PathBuf, Kind)>> {
    let mut children = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if let Ok(file_type) = entry.file_type() {
            children.push((entry.path(), file_type.into()));
        }
    }
    Ok(children)
}
