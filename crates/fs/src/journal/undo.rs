//! Choosing finished changes, and taking them back as one new change.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::changes::{Changes, Undoing};
use super::history::{changes_in, innermost, places_of};
use super::record::{Maker, Step, Undone};
use super::selection::{Selection, Share, is_about_folder_alone};
use super::summary::{ChangedPath, summarise_view};
use super::{Journal, Past, change_id};
use crate::{Files, Place};
use toolrack_types::{Error, Result, bail, error};

/// Which changes to take back.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Which<'a> {
    /// The session's own latest, or else the latest of a session that has ended.
    Latest,
    /// The one with this id.
    Only(&'a str),
    /// The one with this id, and all after it.
    BackTo(&'a str),
}

/// Changes that have been chosen to be taken back.
#[derive(Debug)]
pub struct Undo {
    journal: Journal,
    /// The latest first.
    changes: Vec<Past>,
    /// If there are any, only these paths are put back.
    paths: Vec<PathBuf>,
    passed_over: Vec<String>,
}

impl Undo {
    /// The changes, the latest first.
    pub fn changes(&self) -> &[Past] {
        &self.changes
    }

    /// The ids of the changes in between that may be a person's work, and so stay.
    pub fn passed_over(&self) -> &[String] {
        &self.passed_over
    }

    /// What the plan must name.
    pub fn places(&self, files: &Files) -> Vec<Place> {
        let mut paths: Vec<&Path> = Vec::new();
        let mut folders: Vec<&Path> = Vec::new();
        for (past, step) in self.steps() {
            let list = if is_about_folder_alone(step) { &mut folders } else { &mut paths };
            for path in step.paths() {
                if !(restores_barred_paths(past, files) && files.scope.is_barred_by_pattern(path)) {
                    list.push(path);
                }
            }
        }

        // Naming a path lets the call change the folders above it too.
        let mut named = innermost(folders.iter().chain(&paths).copied().collect());
        named.append(&mut paths);
        named.sort_unstable();
        named.dedup();
        places_of(&named, files)
    }

    /// The steps that are to be taken back, each with its change.
    fn steps(&self) -> Vec<(&Past, &Step)> {
        let mut steps = Vec::new();
        for past in &self.changes {
            let selection = Selection::of(past, &self.paths);
            let selected = past.record.steps.iter().filter(|step| selection.share_of_step(step) != Share::Nothing);
            steps.extend(selected.map(|step| (past, step)));
        }
        steps
    }

    fn describe(&self, changes: &mut Changes) -> Result<Vec<ChangedPath>> {
        let is_redo = self.changes.iter().all(|past| past.record.header.is_undo);
        let maker = self.changes.iter().map(|past| past.record.header.maker).max().unwrap_or_default();
        let mut undoing = Undoing { changes: Vec::new(), is_redo, maker, restores_barred_paths: false };

        for past in &self.changes {
            if past.is_undone() {
                return Err(undone_already(past));
            }
            let selection = Selection::of(past, &self.paths);
            let mut undone = Undone { number: past.number, paths: Vec::new() };
            if selection.leaves_any(&past.record.steps) {
                undone.paths = self.paths.iter().map(|path| path.clone().into()).collect();
            }
            undoing.changes.push(undone);
        }
        changes.undoing = Some(undoing);

        for past in &self.changes {
            if let Some(undoing) = &mut changes.undoing {
                undoing.restores_barred_paths = restores_barred_paths(past, changes.files);
            }
            changes.revert(past, &Selection::of(past, &self.paths))?;
        }
        changes.require_sound_repositories()?;
        Ok(summarise_view(&changes.view, changes.files.scope.roots()))
    }
}

fn undone_already(past: &Past) -> Error {
    let id = past.id();
    let mut later = changes_in(past.journal.clone()).flatten().take_while(|later| later.number > past.number);
    match later.find(|later| !later.is_undone() && later.redoes().contains(&id)) {
        Some(redo) => error!(Conflict, "{id} was undone, and {0} has redone it; undo {0}", redo.id()),
        None => error!(Conflict, "{id} has been undone already"),
    }
}

/// No tool may write a denied or protected path. But what any command could change, such as the settings of a
/// repository that it made, must be put back too. What took an approval to change takes a person to put back.
fn restores_barred_paths(past: &Past, files: &Files) -> bool {
    match past.record.header.maker {
        _ if !past.is_in_workspace(files) => false,
        Maker::FileTool => false,
        Maker::Command => true,
        Maker::ExemptCommand => files.is_for_person(),
    }
}

impl Files {
    /// Chooses the changes. If there are any `paths`, only those and what they hold are put back.
    pub fn plan_undo(&self, which: Which, paths: &[Place]) -> Result<Undo> {
        self.update_history();
        let mut paths: Vec<PathBuf> = paths.iter().map(|place| place.path().to_owned()).collect();
        let mut changes = match which {
            Which::Latest => vec![self.latest_change(&paths)?],
            Which::Only(id) => vec![self.change_within_reach(id)?],
            Which::BackTo(id) => changes_back_to(self.change_within_reach(id)?)?,
        };

        let mut passed_over = Vec::new();
        if matches!(which, Which::BackTo(_)) {
            // The last is the one that was named.
            let later = changes.len().saturating_sub(1);
            passed_over.extend(changes.extract_if(..later, |past| past.is_uncertain()).map(|past| past.id()));
        }
        if !paths.is_empty() {
            follow_moves(&changes, &mut paths);
            changes.retain(|past| Selection::of(past, &paths).takes_any(&past.record.steps));
        }
        let Some(first) = changes.first() else {
            bail!(NotFound, "nothing is left to undo there; changes shows what each change touched");
        };
        Ok(Undo { journal: first.journal.clone(), changes, paths, passed_over })
    }

    /// Takes the changes back, all or none. Gives what that does, and the id of the new change unless it is a dry run.
    ///
    /// It is a `conflict` if anything that they touched has changed since.
    pub fn undo(&self, undo: &Undo, dry_run: bool) -> Result<(Vec<ChangedPath>, Option<String>)> {
        if dry_run {
            return Ok((self.rehearse(|changes| undo.describe(changes))?, None));
        }
        let paths: Vec<&Path> = undo.steps().into_iter().flat_map(|(_, step)| step.paths()).collect();
        self.change_in(&undo.journal, &paths, |changes| undo.describe(changes))
    }

    /// One of another workspace will do if its paths lie in a root of this one.
    fn change_within_reach(&self, id: &str) -> Result<Past> {
        let past = self.past_change(id)?;
        let is_in_roots = past.record.steps.iter().any(|step| self.scope.root_of(step.path()).is_some());
        if !past.is_in_workspace(self) && !is_in_roots {
            bail!(Denied, "{} was made in another workspace; undo it there. changes lists this one's ids", past.id());
        }
        Ok(past)
    }

    fn is_for_person(&self) -> bool {
        self.grant.author.as_ref().is_some_and(|author| author.session.is_person())
    }

    fn latest_change(&self, paths: &[PathBuf]) -> Result<Past> {
        let is_sub_agent = self.grant.author.as_ref().is_some_and(|author| author.session.is_child());
        let mut of_ended_session = None;
        let mut of_other_session = None;

        for past in self.past_changes() {
            let past = past?;
            let is_relevant = paths.is_empty() || Selection::of(&past, paths).takes_any(&past.record.steps);
            if past.is_undone() || past.is_uncertain() || !is_relevant {
                continue;
            }
            if self.is_for_person() || past.is_own(self) {
                return Ok(past);
            }
            if is_sub_agent || past.has_live_session(self) {
                of_other_session.get_or_insert(past);
            } else {
                of_ended_session.get_or_insert(past);
            }
        }

        match (of_ended_session, of_other_session) {
            (Some(past), _) => Ok(past),
            (None, Some(other)) => bail!(
                NotFound,
                "this session has no change to undo; the latest, {}, is another session's, and needs its change_id",
                other.id()
            ),
            _ if paths.is_empty() => bail!(NotFound, "there is no change to undo in this workspace"),
            _ => bail!(NotFound, "no change that is left to undo has touched those paths; changes lists them"),
        }
    }
}

/// Adds the other names that the `paths` have had in these changes.
fn follow_moves(changes: &[Past], paths: &mut Vec<PathBuf>) {
    let mut wanted: HashSet<PathBuf> = paths.iter().cloned().collect();
    // A name is followed forwards in time, and then backwards.
    for past in changes.iter().rev().chain(changes) {
        for step in past.record.steps.iter().filter(|step| matches!(step, Step::Move { .. })) {
            let (named, others): (Vec<&Path>, Vec<&Path>) =
                step.paths().into_iter().partition(|end| end.ancestors().any(|above| wanted.contains(above)));
            if let ([_], [other]) = (&named[..], &others[..]) {
                wanted.insert(other.to_path_buf());
                paths.push(other.to_path_buf());
            }
        }
    }
}

/// `first` and those after it, the latest first. What has been undone stays so.
fn changes_back_to(first: Past) -> Result<Vec<Past>> {
    let mut changes = Vec::new();
    for past in changes_in(first.journal.clone()) {
        let past = past?;
        if past.number <= first.number {
            break;
        }
        if !past.is_undone() && is_work_since(&past, &first)? {
            changes.push(past);
        }
    }
    if !first.is_undone() {
        changes.push(first);
    }
    Ok(changes)
}

/// A redo may come after `first`, and only bring back what was in force before it. That must stay.
fn is_work_since(past: &Past, first: &Past) -> Result<bool> {
    let (older, newer): (Vec<u64>, Vec<u64>) =
        originals_of(past, first.number)?.into_iter().partition(|&number| number < first.number);
    match (older.first(), newer.first()) {
        (Some(&older), Some(&newer)) => bail!(
            Conflict,
            "{0} has redone {1} and {2} as one change, so they can be undone only together; pass to={0}",
            past.id(),
            change_id(older),
            change_id(newer)
        ),
        (older, _) => Ok(older.is_none()),
    }
}

/// The changes whose work `past` holds. That is itself, unless it is a redo of what was undone after the change `since`.
fn originals_of(past: &Past, since: u64) -> Result<Vec<u64>> {
    let mut numbers = Vec::new();
    for undo in &past.record.header.undoes {
        let Some(undo) = Past::load(&past.journal, undo.number)?.filter(|undo| undo.number > since) else {
            numbers.push(past.number);
            continue;
        };
        for undone in &undo.record.header.undoes {
            match Past::load(&past.journal, undone.number)? {
                Some(earlier) if (since..past.number).contains(&earlier.number) => {
                    numbers.append(&mut originals_of(&earlier, since)?);
                }
                _ => numbers.push(undone.number),
            }
        }
    }
    if numbers.is_empty() {
        numbers.push(past.number);
    }
    Ok(numbers)
}
