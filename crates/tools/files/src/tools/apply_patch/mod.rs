//! `apply_patch`: a diff over any number of files, all or nothing.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::fs::Kind;
use toolrack_api::fs::journal::Changes;
use toolrack_api::fs::text::Document;
use toolrack_api::{Context, Declaration, Expectation, Output, Place, Plan, Result, SelfTest, Tool, bail};

use crate::editing::{Diff, counted};
use crate::patch::{self, Action, FilePatch};

pub(super) struct ApplyPatch;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    patch: String,
    dry_run: Option<bool>,
}

/// One file's part of the patch, with its paths resolved.
struct Target {
    patch: FilePatch,
    place: Place,
    /// What a rename or copy starts from.
    source: Option<Place>,
    /// Where the source waits while another file takes its name.
    parked: Option<PathBuf>,
}

pub(super) struct Job {
    targets: Vec<Target>,
    dry_run: bool,
}

#[derive(Serialize)]
pub(super) struct Patched {
    files: Vec<String>,
    change_id: Option<String>,
    #[serde(skip)]
    summary: String,
}

impl Output for Patched {
    fn text(&self) -> String {
        self.summary.clone()
    }
}

impl Target {
    fn resolve(patch: FilePatch, cx: &Context) -> Result<Self> {
        let scope = cx.scope();
        let (place, source) = match &patch.action {
            Action::Add => (scope.resolve_target(&patch.path)?, None),
            Action::Delete => (scope.resolve_entry(&patch.path)?, None),
            Action::RenameFrom(source) if *source != patch.path => {
                (scope.resolve_target(&patch.path)?, Some(scope.resolve_entry(source)?))
            }
            Action::CopyFrom(source) => (scope.resolve_target(&patch.path)?, Some(scope.resolve(source)?)),
            Action::RenameFrom(_) => (scope.resolve(&patch.path)?, None),
            Action::Update { or_else } => {
                let names = [&patch.path].into_iter().chain(or_else);
                let existing = names.filter_map(|name| scope.resolve(name).ok()).find(|place| place.kind().is_some());
                (existing.map_or_else(|| scope.resolve(&patch.path), Ok)?, None)
            }
        };
        Ok(Self { patch, place, source, parked: None })
    }

    /// Gives a line for the summary, and the diff.
    fn describe(&self, changes: &mut Changes, cx: &Context) -> Result<(String, Diff)> {
        let (Self { patch, place, source, parked }, path) = (self, self.place.path());
        // Git has no folders, so one that the patch has emptied makes way for a file.
        if patch.action == Action::Add
            && changes.kind(path)? == Some(Kind::Directory)
            && !changes.holds_anything(path)?
        {
            changes.remove(path)?;
        }
        let is_missing = changes.kind(path)?.is_none();
        let creates = is_missing
            && source.is_none()
            && !patch.hunks.is_empty()
            && patch.hunks.iter().all(|hunk| hunk.starts_a_file());
        if patch.action == Action::Add || (creates && patch.action != Action::Delete) {
            if !is_missing {
                bail!(Conflict, "{place} already exists, so the patch cannot add it; send a change to it instead");
            }
            let text = patch::new_file(&patch.hunks).map_err(|error| error.within(place))?;
            let diff = Diff::new(&place.to_string(), "", &text);
            changes.write_with_mode(path, Arc::new(text.into()), patch.executable.filter(|&yes| yes).map(|_| 0o755))?;
            return Ok((format!("A {place} ({})", diff.stat()), diff));
        }
        if [Some(place), source.as_ref()]
            .into_iter()
            .flatten()
            .any(|place| place.kind() == Some(Kind::Directory) && !is_missing)
        {
            bail!(
                InvalidArguments,
                "{place} is a folder; a patch changes files, and file_ops moves or deletes folders"
            );
        }
        let mut line = match (&patch.action, source) {
            (Action::Delete, _) => return self.delete(changes),
            (Action::CopyFrom(_), Some(source)) => {
                changes.copy(source.path(), path).map(|()| format!("C {source} -> {place}"))?
            }
            (_, Some(source)) => changes
                .rename(parked.as_deref().unwrap_or(source.path()), path)
                .map(|()| format!("R {source} -> {place}"))?,
            (_, None) => format!("M {place}"),
        };
        let mut diff = Diff::default();
        if !patch.hunks.is_empty() {
            let (new, changed, loose) = self.patched(changes, Some(cx))?;
            changes.write(path, new)?;
            line += &format!(
                " ({}{})",
                changed.stat(),
                if loose { "; matched with other whitespace, and re-indented to fit" } else { "" }
            );
            diff = changed;
        }
        if let Some(executable) = patch.executable {
            let (bytes, mode) = (changes.read(path)?, changes.mode(path)?.unwrap_or(0o644));
            changes.write_with_mode(
                path,
                bytes,
                Some(if executable { mode | (mode & 0o444) >> 2 } else { mode & !0o111 }),
            )?;
            line += if executable { " (executable)" } else { " (not executable)" };
        }
        Ok((line, diff))
    }

    /// The file's bytes after the hunks, their diff, and whether any matched loosely.
    fn patched(&self, changes: &mut Changes, cx: Option<&Context>) -> Result<(Vec<u8>, Diff, bool)> {
        let old = changes.read(self.place.path())?;
        let patch = || -> Result<_> {
            let before = Document::parse(&old, None)?;
            let (splices, loose) = patch::apply(&before, &self.patch.hunks, changes.cancel())?;
            let mut new = before.splice(&splices)?;
            if patch::drops_bom(&self.patch.hunks) && new.starts_with("\u{feff}".as_bytes()) {
                new.drain(..'\u{feff}'.len_utf8());
            }
            let after = Document::in_format(&new, before.format());
            cx.map_or(Ok(()), |cx| cx.spare_secrets(before.text(), after.text()))?;
            let diff = Diff::new(&self.place.to_string(), before.text(), after.text());
            Ok((new, diff, loose))
        };
        patch().map_err(|error| error.within(&self.place))
    }

    /// A deletion that lists the file's lines must list them all, or it was written for another version.
    fn delete(&self, changes: &mut Changes) -> Result<(String, Diff)> {
        let (place, mut diff) = (&self.place, Diff::default());
        if !self.patch.hunks.is_empty() {
            let (rest, removed, _) = self.patched(changes, None)?;
            if !Document::parse(&rest, None).is_ok_and(|rest| rest.text().trim().is_empty()) {
                bail!(
                    NoMatch,
                    "{place} has lines that the patch does not remove; read it again, or delete it with file_ops"
                );
            }
            diff = removed;
        }
        changes.remove(place.path())?;
        Ok((format!("D {place}"), diff))
    }
}

/// Puts a git diff in an order in which each step finds what it starts from, and finds its target free.
fn arrange(targets: &mut [Target]) {
    let places: HashSet<PathBuf> = targets.iter().map(|target| target.place.path().to_owned()).collect();
    // Several commits in one text can name a file twice, and then mean their order.
    if places.len() < targets.len() || !targets.iter().all(|target| target.patch.is_git) {
        return;
    }
    targets.sort_by_key(|target| match target.patch.action {
        Action::CopyFrom(_) => 0,
        Action::Delete => 1,
        Action::RenameFrom(_) => 2,
        Action::Add | Action::Update { .. } => 3,
    });
    for target in targets.iter_mut().filter(|target| matches!(target.patch.action, Action::RenameFrom(_))) {
        let taken = target.source.as_ref().map(Place::path).filter(|source| places.contains(*source));
        target.parked = taken.map(|source| source.with_added_extension("toolrack-renamed"));
    }
}

impl Job {
    fn describe(&self, changes: &mut Changes, cx: &Context) -> Result<Vec<(String, Diff)>> {
        let (copies, others) = self.targets.split_at(
            self.targets.iter().take_while(|target| matches!(target.patch.action, Action::CopyFrom(_))).count(),
        );
        let mut parts = copies.iter().map(|target| target.describe(changes, cx)).collect::<Result<Vec<_>>>()?;
        for (source, parked) in others.iter().filter_map(|target| target.source.as_ref().zip(target.parked.as_ref())) {
            changes.rename(source.path(), parked)?;
        }
        for target in others {
            parts.push(target.describe(changes, cx)?);
        }
        crate::editing::notebook::keep_notebooks_valid(changes)?;
        Ok(parts)
    }
}

impl Tool for ApplyPatch {
    type Args = Args;
    type Prepared = Job;
    type Output = Patched;

    fn declaration(&self) -> Declaration {
        super::writing("apply_patch", "Apply a unified diff, git diff or *** Begin Patch block to any number of files, all or nothing. Hunk counts may be off.")
            .self_test(|| {
                let patch = "--- a/a.txt\n+++ b/a.txt\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n";
                SelfTest::new(json!({ "patch": patch }), Expectation::File("a.txt", "one\n2\n")).given("a.txt", "one\ntwo\n")
            })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Job>> {
        let inner = cx.clone();
        let resolve =
            move |_: &_| patch::parse(&args.patch)?.into_iter().map(|patch| Target::resolve(patch, &inner)).collect();
        let mut targets: Vec<Target> = cx.with_files(resolve).await?;
        arrange(&mut targets);
        let (mut read, mut written) = (Vec::new(), Vec::new());
        for Target { patch, place, source, .. } in &targets {
            if matches!(patch.action, Action::CopyFrom(_)) { &mut read } else { &mut written }.extend(source.clone());
            written.push(place.clone());
        }
        Ok(Plan::new(Job { targets, dry_run: args.dry_run.unwrap_or(false) }).reads(read).writes(written))
    }

    fn preview(&self, job: &Job, cx: &Context) -> Result<Option<String>> {
        let parts = cx.files().rehearse(|changes| job.describe(changes, cx))?;
        Ok(Some(
            parts
                .iter()
                .map(|(line, _)| format!("{line}\n"))
                .chain(parts.iter().map(|(_, diff)| diff.text.clone()))
                .collect(),
        ))
    }

    async fn run(&self, job: Job, cx: &Context) -> Result<Patched> {
        let (inner, dry_run) = (cx.clone(), job.dry_run);
        let mut seen = HashSet::new();
        let files: Vec<String> = job
            .targets
            .iter()
            .map(|target| target.place.to_string())
            .filter(|path| seen.insert(path.clone()))
            .collect();
        let (parts, change_id) =
            cx.with_files(move |files| files.change_unless(dry_run, |changes| job.describe(changes, &inner))).await?;
        let verb = if dry_run { "Would patch" } else { "Patched" };
        let first =
            format!("{verb} {} ({})", counted(files.len(), "file"), super::outcome(change_id.as_ref(), dry_run));
        let lines: Vec<_> = [first].into_iter().chain(parts.into_iter().map(|(line, _)| line)).collect();
        Ok(Patched { files, change_id, summary: lines.join("\n") })
    }
}
