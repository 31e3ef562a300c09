//! Which covered paths one system call may change, and which files it may destroy.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Change;
use super::coverage::{Cover, Coverage};
use super::original::look_at;
use super::report::Findings;
use super::table::Table;
use crate::Scope;
use crate::paths::joined;
use crate::sys::{self, FileId, Kind, Meta, Timestamp};

#[derive(Default)]
pub(super) struct Risk {
    /// The covered paths, with what is at each now.
    pub touched: BTreeMap<PathBuf, Option<Meta>>,
    pub endangered: Vec<Endangered>,
}

/// A file whose contents are about to be lost, or to leave what is covered.
pub(super) struct Endangered {
    pub path: PathBuf,
    pub meta: Meta,
    /// It only loses this name.
    pub is_removal: bool,
}

pub(super) struct Assessor {
    scope: Arc<Scope>,
    coverage: Coverage,
    started: Timestamp,
    /// The covered files that have several names. They are looked for only once such a file is written.
    hard_linked: Option<HashMap<FileId, Vec<PathBuf>>>,
}

/// The work on one system call.
struct Assessment<'a> {
    assessor: &'a mut Assessor,
    table: &'a Table,
    findings: &'a mut Findings,
    risk: Risk,
}

impl Assessor {
    pub fn new(scope: Arc<Scope>) -> Self {
        Self { coverage: Coverage::new(scope.clone()), scope, started: Timestamp::now(), hard_linked: None }
    }

    pub fn assess(&mut self, change: Change, table: &Table, findings: &mut Findings) -> Risk {
        let mut assessment = Assessment { assessor: self, table, findings, risk: Risk::default() };
        match change {
            Change::MakeFolder(path) => assessment.make_folder(path),
            Change::Adjust(path) => {
                assessment.touch(path);
            }
            Change::Write(path) => assessment.write(path),
            Change::Remove(path) => assessment.remove(path),
            Change::Rename(from, to) => assessment.rename(from, to),
        }
        assessment.risk
    }

    /// Whether the entry was made after the command had started.
    fn is_new(&self, path: &Path) -> bool {
        sys::birth(path).is_some_and(|birth| birth >= self.started)
    }

    /// Finding the names takes a walk of the roots, which this spares where it can.
    fn may_have_covered_name(&self, path: &Path, file: &Meta) -> bool {
        let has_its_device =
            |root: &PathBuf| matches!(sys::meta(root), Ok(Some(meta)) if meta.id.device == file.id.device);
        !self.is_new(path) && (self.scope.root_of(path).is_some() || self.coverage.roots().iter().any(has_its_device))
    }

    /// The covered names of a file that has several.
    fn names_of(&mut self, file: &Meta) -> Vec<PathBuf> {
        let hard_linked = self.hard_linked.get_or_insert_with(|| {
            let mut found: HashMap<FileId, Vec<PathBuf>> = HashMap::new();
            for root in self.coverage.roots() {
                self.coverage.walk(&root, |path, meta, cover| {
                    if meta.kind == Kind::File && meta.links > 1 && *cover == Cover::Covered {
                        found.entry(meta.id).or_default().push(path.to_owned());
                    }
                });
            }
            found
        });
        hard_linked.get(&file.id).cloned().unwrap_or_default()
    }
}

impl Assessment<'_> {
    /// Gives the file that is there, if one is. Where toolrack cannot look, the command's own call will fail too.
    fn touch(&mut self, path: &Path) -> Option<Meta> {
        let meta = look_at(path).ok()?;
        let is_folder = meta.is_some_and(|meta| meta.kind == Kind::Directory);
        if self.is_covered(path, is_folder) {
            self.risk.touched.insert(path.to_owned(), meta);
        }
        meta.filter(|meta| meta.kind == Kind::File)
    }

    fn make_folder(&mut self, path: &Path) {
        // `mkdir -p` tries every folder on the way.
        if matches!(sys::meta(path), Ok(None)) && self.is_covered(path, true) {
            self.risk.touched.insert(path.to_owned(), None);
        }
    }

    fn write(&mut self, path: &Path) {
        let Some(meta) = self.touch(path) else { return };
        if meta.links > 1 && self.assessor.may_have_covered_name(path, &meta) {
            for name in self.assessor.names_of(&meta) {
                self.touch(&name);
            }
        }
        self.risk.endangered.push(Endangered { path: path.to_owned(), meta, is_removal: false });
    }

    fn remove(&mut self, path: &Path) {
        if matches!(sys::meta(path), Ok(None)) {
            return;
        }
        if let Some(meta) = self.touch(path) {
            self.risk.endangered.push(Endangered { path: path.to_owned(), meta, is_removal: true });
        }
    }

    fn rename(&mut self, from: &Path, to: &Path) {
        self.move_tree(from, to);
        match look_at(to) {
            // The two may be swapping places.
            Ok(Some(meta)) if meta.kind == Kind::Directory => self.move_tree(to, from),
            _ => self.remove(to),
        }
    }

    /// A move loses nothing as long as it stays covered, so what it moves is then only listed.
    fn move_tree(&mut self, from: &Path, to: &Path) {
        let Ok(Some(meta)) = look_at(from) else { return };
        let is_folder = meta.kind == Kind::Directory;
        let is_target_covered = self.is_covered(to, is_folder);
        // What comes out of an ignored folder must go back there, unless the command has only just made it.
        let is_ignored = matches!(self.assessor.coverage.of(from, is_folder), Cover::Ignored(_));
        let comes_into_view = is_target_covered && is_ignored && !self.assessor.is_new(from);
        let is_source_covered = comes_into_view || self.is_covered(from, is_folder);
        if !is_source_covered && !is_target_covered {
            return;
        }

        for (relative, meta) in all_at(from, meta) {
            let source = joined(from, &relative);
            let target = joined(to, &relative);
            let is_folder = meta.kind == Kind::Directory;

            if !is_target_covered {
                self.remove(&source);
            } else if is_source_covered {
                // What is ignored in there moves with its folder, and so is followed too.
                let there = look_at(&target).unwrap_or(None);
                self.risk.touched.insert(source, Some(meta));
                self.risk.touched.insert(target, there);
            } else if self.is_covered(&target, is_folder) {
                let there = look_at(&target).unwrap_or(None);
                self.risk.touched.insert(target, there);
            }
        }
    }

    /// A path that is followed already stays so, even if it is ignored.
    fn is_covered(&mut self, path: &Path, is_folder: bool) -> bool {
        match self.assessor.coverage.of(path, is_folder) {
            Cover::Covered => true,
            _ if self.table.rows.contains_key(path) => true,
            Cover::Ignored(folder) => {
                self.findings.note_ignored(&folder, &self.assessor.scope);
                false
            }
            Cover::Outside => false,
        }
    }
}

/// `root` and all below it that can be listed, relative to `root`.
fn all_at(root: &Path, meta: Meta) -> Vec<(PathBuf, Meta)> {
    // The list is also the queue of folders that are still to be read.
    let mut all = vec![(PathBuf::new(), meta)];
    let mut next = 0;
    while let Some((relative, meta)) = all.get(next).cloned() {
        next += 1;
        if meta.kind == Kind::Directory {
            let children = sys::children(&joined(root, &relative)).unwrap_or_default();
            all.extend(children.into_iter().map(|(name, meta)| (relative.join(name), meta)));
        }
    }
    all.retain(|(_, meta)| meta.kind != Kind::Other);
    all
}
