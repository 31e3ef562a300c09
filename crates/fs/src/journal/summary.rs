//! What a change did in all, for people and models to read.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::Past;
use super::changes::{Op, View};
use super::record::Step;
use crate::{Files, Roots, Scope, git};

/// A sentence names this many paths for each kind of action.
const MAX_NAMED: usize = 6;

/// What a change did at one path.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// Nothing was there before.
    Created,
    /// It has other contents or another mode.
    Edited,
    /// Nothing is there now.
    Deleted,
    /// It is at this path now.
    MovedTo(PathBuf),
}

/// One path of a change. All that is inside a git folder counts as that folder.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ChangedPath {
    /// The real path.
    pub path: PathBuf,
    /// What happened there.
    pub action: Action,
}

/// Adds steps up, so that a file that is removed and then added counts as edited.
#[derive(Default)]
pub(crate) struct Summary {
    actions: BTreeMap<PathBuf, Action>,
    /// Where each moved entry was at first, by where it is now.
    moves: HashMap<PathBuf, PathBuf>,
}

impl Summary {
    pub fn add_change(&mut self, past: &Past) {
        for step in &past.record.steps {
            match step {
                Step::Rewrite(_) | Step::SetMode { .. } => self.edit(step.path()),
                Step::MakeDir { path } | Step::Add { path, .. } => self.create(path),
                Step::Remove { path, .. } => self.delete(path),
                Step::Move { from, to, .. } => self.rename(from, to),
            }
        }
    }

    fn edit(&mut self, path: &Path) {
        self.actions.entry(path.to_owned()).or_insert(Action::Edited);
    }

    fn create(&mut self, path: &Path) {
        let action = if self.actions.contains_key(path) { Action::Edited } else { Action::Created };
        self.actions.insert(path.to_owned(), action);
    }

    fn delete(&mut self, path: &Path) {
        if let Some(first) = self.moves.remove(path) {
            self.actions.remove(path);
            self.actions.insert(first, Action::Deleted);
        } else if self.actions.remove(path) != Some(Action::Created) {
            self.actions.insert(path.to_owned(), Action::Deleted);
        }
    }

    fn rename(&mut self, from: &Path, to: &Path) {
        let earlier = self.actions.remove(from);
        if earlier == Some(Action::Created) {
            return self.create(to);
        }
        if earlier == Some(Action::Edited) || self.actions.contains_key(to) {
            self.actions.insert(to.to_owned(), Action::Edited);
        }
        let first = self.moves.remove(from).unwrap_or(from.to_owned());
        if first != to {
            self.moves.insert(to.to_owned(), first);
        }
    }

    /// Sorted by path, without the folders that hold others of the paths.
    pub fn finish(self, roots: &Roots) -> Vec<ChangedPath> {
        let mut all = Vec::new();
        for (to, from) in &self.moves {
            all.push(ChangedPath { path: from.clone(), action: Action::MovedTo(to.clone()) });
        }
        all.extend(self.actions.into_iter().map(|(path, action)| ChangedPath { path, action }));
        for changed in &mut all {
            if let Some(git_folder) = git::folder_above(&changed.path, roots) {
                *changed = ChangedPath { path: git_folder.to_owned(), action: Action::Edited };
            }
        }
        all.sort_by(|a, b| a.path.cmp(&b.path).then((a.action == Action::Edited).cmp(&(b.action == Action::Edited))));
        all.dedup_by(|later, earlier| later.path == earlier.path && later.action == Action::Edited);

        let mut innermost = Vec::new();
        for (at, changed) in all.iter().enumerate() {
            let holds_next =
                all.get(at + 1).is_some_and(|next| next.path != changed.path && next.path.starts_with(&changed.path));
            if !holds_next || matches!(changed.action, Action::MovedTo(_)) {
                innermost.push(changed.clone());
            }
        }
        innermost
    }
}

/// What a change that is being described will do.
pub(super) fn summarise_view(view: &View, roots: &Roots) -> Vec<ChangedPath> {
    let mut summary = Summary::default();
    for path in view.rewrites.keys() {
        summary.edit(path);
    }
    for op in view.ops() {
        match op {
            Op::SetMode { path, .. } => summary.edit(path),
            Op::MakeDir(path) | Op::Add { path, .. } => summary.create(path),
            Op::Remove(path) => summary.delete(path),
            Op::Move { from, to, .. } => summary.rename(from, to),
        }
    }
    summary.finish(roots)
}

impl Past {
    /// What it did at each path.
    pub fn changed_paths(&self, files: &Files) -> Vec<ChangedPath> {
        let mut summary = Summary::default();
        summary.add_change(self);
        summary.finish(files.scope.roots())
    }
}

impl ChangedPath {
    /// The path as results give it, or `a to b` for a move.
    pub fn shown(&self, scope: &Scope) -> String {
        match &self.action {
            Action::MovedTo(to) => format!("{} to {}", scope.show(&self.path), scope.show(to)),
            _ => scope.show(&self.path),
        }
    }
}

/// As in `edited a.py, b.py; deleted c.py`.
pub fn describe(changed: &[ChangedPath], scope: &Scope) -> String {
    let mut clauses = Vec::new();
    for verb in ["edited", "created", "deleted", "moved"] {
        let matching: Vec<&ChangedPath> = changed.iter().filter(|one| verb_for(&one.action) == verb).collect();
        if matching.is_empty() {
            continue;
        }
        // A name can hold a line break, which must not start what looks like a line of toolrack's own.
        let shown = matching.iter().take(MAX_NAMED).map(|one| one.shown(scope).replace(char::is_control, "?"));
        let mut clause = format!("{verb} {}", shown.collect::<Vec<_>>().join(", "));
        if matching.len() > MAX_NAMED {
            clause += &format!(" and {} more", matching.len() - MAX_NAMED);
        }
        clauses.push(clause);
    }
    if clauses.is_empty() { "changed nothing in all".into() } else { clauses.join("; ") }
}

fn verb_for(action: &Action) -> &'static str {
    match action {
        Action::Edited => "edited",
        Action::Created => "created",
        Action::Deleted => "deleted",
        Action::MovedTo(_) => "moved",
    }
}
