//! `atomic_ops`: a search, replacement or move across a tree, all or nothing.

use std::io::Read;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::fs::journal::{Changes, MAX_FILE_BYTES};
use toolrack_api::fs::text::Document;
use toolrack_api::fs::{Files, Found, Kind};
use toolrack_api::{
    Context, Declaration, Effect, Expectation, Output, Place, Plan, Result, SelfTest, Tier, Tool, bail, clip, error,
};

use super::grep::{self, Shown};
use super::transfer::Transfer;
use crate::editing::{Diff, Lines, counted};
use crate::search::{Filter, LineSearch, Match, Page, PatternType, Query, Rewrite, Rewritten, Tree, in_order, render};

const SHOWN_BYTES: usize = 12_000;
const MAX_LEFT: usize = 20;
const MAX_REFERENCES: usize = 50;

pub(super) struct AtomicOps;

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Search,
    Replace,
    Move,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    action: Action,
    /// The folder or file to work in; default the workspace
    path: Option<String>,
    pattern: Option<String>,
    /// After a regex, $1 is its first group and $$ a dollar sign
    replacement: Option<String>,
    /// Default regex. ast is code in which $A is any node and $$$A any list, for Rust (not inside macros), Python, JS, TS and Go
    pattern_type: Option<PatternType>,
    /// Globs such as *.rs; !glob excludes
    include: Option<Vec<String>>,
    /// move
    source: Option<String>,
    /// move
    destination: Option<String>,
    dry_run: Option<bool>,
}

enum Work {
    Search(Rewrite),
    /// With the files that match, unless they lie outside the roots and could not be looked at before the verdict.
    Replace(Rewrite, Option<Matching>),
    Move(Transfer),
}

pub(super) struct Job {
    tree: Tree,
    work: Work,
    dry_run: bool,
}

#[derive(Clone)]
struct Matching {
    files: Vec<(Place, usize)>,
    skipped: usize,
}

#[derive(Default, Serialize)]
pub(super) struct Done {
    files: Vec<String>,
    count: usize,
    change_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    references: Option<Vec<Match>>,
    #[serde(skip)]
    lines: Vec<String>,
}

impl Output for Done {
    fn text(&self) -> String {
        let mut room = SHOWN_BYTES;
        let shown =
            self.lines.iter().take_while(|line| room.checked_sub(line.len() + 1).map(|left| room = left).is_some());
        let shown: Vec<&str> = shown.map(String::as_str).collect();
        let rest =
            if shown.len() < self.lines.len() { "\n[the list is cut; grep pages through all matches]" } else { "" };
        shown.join("\n") + rest
    }
}

fn contents(file: std::io::Result<std::fs::File>) -> Option<Vec<u8>> {
    let (file, mut bytes) = (file.ok()?, Vec::new());
    file.metadata().ok().filter(|meta| meta.len() <= MAX_FILE_BYTES)?;
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok().map(|_| bytes)
}

impl Matching {
    fn find(tree: &Tree, rewrite: &Rewrite, files: &Files) -> Result<Self> {
        let (all, skipped) = (tree.candidates(files, &rewrite.need())?, AtomicUsize::new(0));
        let count = |file: &Found| {
            let count_in = |bytes: Vec<u8>| match Document::parse(&bytes, None) {
                Ok(document) => rewrite.find(file.path(), document.text()).ok().map(Iterator::count),
                Err(_) => Some(0),
            };
            let count =
                if rewrite.applies_to(file.path()) { contents(file.open()).and_then(count_in) } else { Some(0) };
            skipped.fetch_add(count.is_none().into(), Relaxed);
            count.unwrap_or(0)
        };
        let hits = in_order(&all.found, usize::MAX, files.cancel(), || count)?;
        let place =
            |(file, count): (&Found, usize)| (files.scope().place(file.path().to_owned(), Some(Kind::File)), count);
        Ok(Self { files: hits.into_iter().map(place).collect(), skipped: skipped.into_inner() })
    }

    fn heading(&self, done: &Done, verb: &str, tree: &Tree, rewrite: &Rewrite) -> String {
        let skipped = format!("; {} unreadable or too large, and left out", counted(self.skipped, "file"));
        let skipped = if self.skipped > 0 { &skipped } else { "" };
        match done.count {
            0 if self.files.is_empty() => {
                format!("No matches in the {} {}{skipped}", rewrite.kind_of_files(), tree.describe())
            }
            count => format!("{verb} {} in {}{skipped}", counted(count, "match"), counted(done.files.len(), "file")),
        }
    }

    fn search(&self, rewrite: &Rewrite, files: &Files) -> Done {
        let (mut done, mut bytes_shown) = (Done::default(), 0);
        for (place, count) in &self.files {
            done.files.push(place.to_string());
            done.count += count;
            let bytes = (bytes_shown <= SHOWN_BYTES)
                .then(|| contents(files.open(place).map_err(std::io::Error::other)))
                .flatten();
            let Some(document) = bytes.as_ref().and_then(|bytes| Document::parse(bytes, None).ok()) else { continue };
            let lines = Lines::new(document.text());
            let starts = rewrite.find(place.path(), lines.text).into_iter().flatten();
            let mut numbers: Vec<_> = starts.take(SHOWN_BYTES).map(|at| lines.line_at(at)).collect();
            numbers.dedup();
            for line in numbers.into_iter().map(|line| format!("{place}:{}:{}", line + 1, clip(lines.line(line), 200)))
            {
                bytes_shown += line.len();
                done.lines.push(line);
            }
        }
        done
    }

    fn replace(&self, rewrite: &Rewrite, changes: &mut Changes, with_diff: bool, cx: &Context) -> Result<Done> {
        let mut done = Done::default();
        for (place, _) in &self.files {
            // Its other name has been rewritten, and doing it twice would replace within the replacements.
            if changes.is_twin_of_rewritten(place.path()) {
                continue;
            }
            let old = changes.read(place.path())?;
            let before = Document::parse(&old, None).map_err(|error| error.within(place))?;
            let Rewritten { count, splices, left } =
                rewrite.apply(place.path(), before.text()).map_err(|error| error.within(place))?;
            let note =
                |line| format!("{place}:{line} was left: it holds more than the pattern, such as a comment or an else");
            done.lines.splice(..0, left.iter().take(MAX_LEFT).map(note));
            if count == 0 {
                continue;
            }
            let new = before.splice(&splices).map_err(|error| error.within(place))?;
            if splices.iter().any(|splice| splice.text.contains("[redacted:")) {
                cx.spare_secrets(before.text(), Document::in_format(&new, before.format()).text())?;
            }
            done.lines.push(format!("{place}: {count}"));
            if with_diff && done.files.len() < 200 {
                done.lines.push(
                    Diff::new("", before.text(), Document::in_format(&new, before.format()).text())
                        .brief(SHOWN_BYTES / 4),
                );
            }
            done.files.push(place.to_string());
            done.count += count;
            changes.write(place.path(), new)?;
        }
        crate::editing::notebook::keep_notebooks_valid(changes)?;
        Ok(done)
    }
}

/// Lines that name the file, or that import something of its stem.
fn references(tree: Tree, source: &Place, files: &Files) -> Result<grep::Results> {
    let part = |part: Option<&std::ffi::OsStr>| regex::escape(&part.unwrap_or_default().to_string_lossy());
    let (name, stem) = (part(source.path().file_name()), part(source.path().file_stem()));
    let pattern =
        format!(r"(^|\W){name}(\W|$)|\b(import|from|require|use|mod|include|using)\b.*\W{stem}(\W|$)|/{stem}['\x22]");
    let search = LineSearch::new(Query { pattern: &pattern, ..Query::default() })?;
    grep::Job { tree, search, shown: Shown::Matches, page: Page::new(None, MAX_REFERENCES) }.run(files)
}

impl Job {
    fn run(self, cx: &Context) -> Result<Done> {
        let (Self { tree, work, dry_run }, files) = (self, cx.files());
        let (mut done, heading) = match work {
            Work::Search(rewrite) => {
                let matching = Matching::find(&tree, &rewrite, files)?;
                let done = matching.search(&rewrite, files);
                let heading = matching.heading(&done, "Found", &tree, &rewrite);
                (done, heading)
            }
            Work::Replace(rewrite, matching) => {
                let matching = matching.map_or_else(|| Matching::find(&tree, &rewrite, files), Ok)?;
                let (done, change_id) =
                    files.change_unless(dry_run, |changes| matching.replace(&rewrite, changes, dry_run, cx))?;
                let heading =
                    matching.heading(&done, if dry_run { "Would replace" } else { "Replaced" }, &tree, &rewrite);
                let warning = if rewrite.has_sed_reference() {
                    "\n\\1 is written as it is; if you meant the group, undo and use $1"
                } else {
                    ""
                };
                let heading = format!("{heading} ({}){warning}", super::outcome(change_id.as_ref(), dry_run));
                (Done { change_id, ..done }, heading)
            }
            Work::Move(transfer) => {
                let Transfer { source, destination, .. } = &transfer;
                let ((), change_id) = files.change_unless(dry_run, |changes| transfer.describe(changes))?;
                let heading =
                    format!("Move {source} to {destination}: {}", super::outcome(change_id.as_ref(), dry_run));
                // The move has landed, so a search that fails must not make the call an error.
                let (found, note) = match references(tree, source, files) {
                    Ok(found) if found.paging.truncated => {
                        (found.matches, "The first lines that may still refer to it:".into())
                    }
                    Ok(found) if found.matches.as_ref().is_some_and(Vec::is_empty) => {
                        (found.matches, "Nothing refers to it.".into())
                    }
                    Ok(found) => (found.matches, "These lines may still refer to it:".into()),
                    Err(error) => (None, format!("References were not searched: {}", error.message)),
                };
                let lines = [note]
                    .into_iter()
                    .chain(render(found.as_deref().unwrap_or_default()).lines().map(Into::into))
                    .collect();
                (Done { files: vec![destination.to_string()], count: 1, change_id, references: found, lines }, heading)
            }
        };
        done.lines.insert(0, heading);
        Ok(done)
    }
}

impl Tool for AtomicOps {
    type Args = Args;
    type Prepared = Job;
    type Output = Done;

    fn declaration(&self) -> Declaration {
        let description = "Search or replace across many files, all or nothing, in any encoding. \
                           Or move a file and see what still refers to it.";
        super::reading("atomic_ops", description)
            .at_most(&[Effect::Write], Tier::T2)
            .unlisted()
            .keywords("refactor rename symbol everywhere project sed structural syntax ast-grep")
            .self_test(|| {
                let args =
                    json!({ "action": "replace", "path": ".", "pattern": r"get_(\w)", "replacement": "load_$1" });
                SelfTest::new(args, Expectation::File("d/b.py", "load_y()\r\n"))
                    .given("a.py", "get_x()\n")
                    .given("d/b.py", "get_y()\r\n")
            })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Job>> {
        let needed =
            |value: Option<String>, name| value.ok_or_else(|| error!(InvalidArguments, "this action needs {name}"));
        let (filter, dry_run) = (Filter::globs(&args.include.unwrap_or_default())?, args.dry_run.unwrap_or(false));
        if args.action == Action::Move {
            let source = needed(args.source.or(args.path.clone()), "source")?;
            let transfer = Transfer::new(cx, &source, &needed(args.destination, "destination")?, false, false)?;
            let mut tree = Tree::new(cx, args.path.as_deref(), filter, false)?;
            if tree.base.path().starts_with(transfer.source.path()) {
                tree.base = cx.resolve(".")?;
            }
            let base = tree.base.clone();
            return Ok(transfer
                .plan(Job { tree, work: Work::Move(transfer.clone()), dry_run }, cx)
                .await?
                .reads([base]));
        }
        let (tree, kind) = (Tree::new(cx, args.path.as_deref(), filter, false)?, args.pattern_type.unwrap_or_default());
        let (base, pattern) = (tree.base.clone(), needed(args.pattern, "pattern")?);
        if args.action == Action::Search {
            return Ok(
                Plan::new(Job { tree, work: Work::Search(Rewrite::new(&pattern, "", kind)?), dry_run }).reads([base])
            );
        }
        let Some(replacement) = args.replacement else {
            bail!(InvalidArguments, "replace needs replacement; \"\" deletes the matches")
        };
        let rewrite = Rewrite::new(&pattern, &replacement, kind)?;
        cx.with_files(move |files| {
            let matching = files.can_read(&base).then(|| Matching::find(&tree, &rewrite, files)).transpose()?;
            let written = matching
                .as_ref()
                .map_or(vec![base.clone()], |found| found.files.iter().map(|(place, _)| place.clone()).collect());
            Ok(Plan::new(Job { tree, work: Work::Replace(rewrite, matching), dry_run }).reads([base]).writes(written))
        })
        .await
    }

    fn preview(&self, job: &Job, cx: &Context) -> Result<Option<String>> {
        let Work::Replace(rewrite, matching) = &job.work else { return Ok(None) };
        let matching = matching.clone().map_or_else(|| Matching::find(&job.tree, rewrite, cx.files()), Ok)?;
        Ok(Some(cx.files().rehearse(|changes| matching.replace(rewrite, changes, true, cx))?.lines.join("\n")))
    }

    async fn run(&self, job: Job, cx: &Context) -> Result<Done> {
        let inner = cx.clone();
        cx.with_files(move |_| job.run(&inner)).await
    }
}
