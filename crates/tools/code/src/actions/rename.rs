//! `rename`: a server's edits, checked and made as one change.

use std::path::Path;

use toolrack_api::fs::text::{Document, Splice};
use toolrack_api::fs::{Access as FileAccess, Files, Kind};
use toolrack_api::{Context, Place, Plan, Result, Standing, bail, clip};
use toolrack_syntax::{Language, is_name_character};

use crate::answer::{Answer, Item, counted};
use crate::search::Finder;
use crate::servers::{Access, Asked, FileEdits, is_followed};
use crate::source::{Source, words_in};
use crate::target::{Address, Target};
use crate::tool::{Prepared, Question};

const MAX_NAME_BYTES: usize = 200;
const MAX_LISTED_FILES: usize = 40;
const MAX_LISTED_LEFTOVERS: usize = 8;
const MAX_DIFF_BYTES: usize = 20_000;

#[derive(Clone)]
pub(crate) struct Rename {
    target: Target,
    new_name: String,
    dry_run: bool,
    /// `None` until the server runs, which is only once the gate has allowed the call.
    edits: Option<Asked<Vec<Renamed>>>,
    /// The files that the plan names.
    places: Vec<Place>,
}

/// What the rename does to one file.
#[derive(Clone)]
struct Renamed {
    source: Source,
    splices: Vec<Splice>,
}

pub(crate) async fn plan(
    address: Address,
    new_name: Option<String>,
    dry_run: bool,
    cx: &Context,
) -> Result<Plan<Prepared>> {
    let new_name = new_name.unwrap_or_default().trim().to_owned();
    let bare_name = new_name.trim_start_matches("r#").trim_start_matches(['#', '@', '\'']).trim_end_matches(['?', '!']);
    let is_name = bare_name.starts_with(|c: char| !c.is_numeric()) && bare_name.chars().all(is_name_character);
    if !is_name || new_name.len() > MAX_NAME_BYTES {
        bail!(InvalidArguments, "rename needs new_name: one identifier, such as price, without what it is in");
    }
    let target = address.find_one(cx).await?;
    if target.name() == new_name {
        bail!(InvalidArguments, "it is named {new_name} already");
    }

    if let Some(line) = target.line_of_namesake(&new_name) {
        let place = format!("{}:{line}", target.source.shown);
        bail!(
            Conflict,
            "{new_name} is in use there already, at {place}; the two would become one, so choose another name"
        );
    }

    let access = Access::to(&target.source.path, cx);
    let mut rename = Rename { target, new_name, dry_run, edits: None, places: Vec::new() };
    match &access {
        Access::Absent(reason) => {
            bail!(Unavailable, "rename needs a language server, and {reason}. atomic_ops can replace a name as text");
        }
        Access::Granted(_) => {
            let edits = rename.ask(&access, cx).await?;
            let place_of = |file: &Renamed| cx.scope().place(file.source.path.clone(), Some(Kind::File));
            rename.places = edits.value.iter().map(place_of).collect();
            rename.edits = Some(edits);
        }
        Access::Wanted(_) => {
            rename.places = rename.writable_mentions(&access, cx).await?.into_iter().map(|(place, _)| place).collect();
        }
    }

    let places = rename.places.clone();
    let access = vec![access];
    let plan = Plan::new(Prepared { question: Question::Rename(rename), access: access.clone() });
    Ok(Access::ask_for(&access, plan).writes(places).dry_run(dry_run))
}

impl Rename {
    /// The project's files that have the old name. A rename can touch no others.
    async fn writable_mentions(&self, access: &Access, cx: &Context) -> Result<Vec<(Place, Source)>> {
        let Some(project) = access.project().cloned() else { return Ok(Vec::new()) };
        let (finder, target) = (Finder::of(cx).with_ignored(&project), self.target.clone());
        cx.with_files(move |files| {
            let scope = files.scope();
            let root = scope.place(project.root.clone(), Some(Kind::Directory));
            let is_served = |path: &Path| project.serves(path);
            let mut sources = finder.mentions(files, &root, &is_served, &[target.name()])?.sources;
            // It may be in a hidden folder.
            if sources.iter().all(|source| source.path != target.source.path) {
                sources.extend(Source::read_if_there(files, &target.source.path));
            }
            sources.retain(|source| scope.standing_of(&source.path, false, FileAccess::Write) == Standing::Inside);
            Ok(sources.into_iter().map(|source| (scope.place(source.path.clone(), Some(Kind::File)), source)).collect())
        })
        .await
    }

    /// Where the project defines the target. Asked at a use, TypeScript would only make an alias in the import.
    async fn definition(&self, access: &Access, cx: &Context) -> Result<Option<Target>> {
        let Some(project) = access.project().cloned().filter(|_| self.target.symbol.is_none()) else { return Ok(None) };
        let locations = access.definitions(std::slice::from_ref(&self.target), cx).await?.value;
        let name = self.target.name().to_owned();
        cx.with_files(move |files| {
            let Some(location) = locations.first().filter(|first| is_followed(&first.path, &project)) else {
                return Ok(None);
            };
            let Some(source) = Source::read_if_there(files, &location.path) else { return Ok(None) };
            let start = source.offset_of(location.range.start);
            Ok(Target::defined_at(source, start).filter(|target| target.name() == name))
        })
        .await
    }

    async fn ask(&self, access: &Access, cx: &Context) -> Result<Asked<Vec<Renamed>>> {
        let target = self.definition(access, cx).await?.unwrap_or_else(|| self.target.clone());
        if let Some(query) = &self.target.unconfirmed
            && !target.is_defined_as(query)
        {
            bail!(NotFound, "line {} does not use {query:.80}, but {}", self.target.line(), target.label());
        }
        let Asked { value, server, notes } = access.rename(&target, &self.new_name, cx).await?;
        if value.is_empty() {
            bail!(Unsupported, "{server} cannot rename {}; it may be a library's, or a keyword", self.target.label());
        }
        let old_name = self.target.name().to_owned();
        let value =
            cx.with_files(move |files| value.iter().map(|edits| Renamed::new(edits, &old_name, files)).collect());
        Ok(Asked { value: value.await?, server, notes })
    }

    pub fn preview(&self) -> String {
        let heading = format!("Rename {} to {}", self.target.label(), self.new_name);
        let Some(edits) = &self.edits else {
            let names: Vec<String> = self.places.iter().take(MAX_LISTED_FILES).map(Place::to_string).collect();
            return format!("{heading}, in at most {}: {}", counted(self.places.len(), "file"), names.join(", "));
        };
        format!("{heading}\n{}", diff_of(&edits.value))
    }

    pub async fn run(self, access: &Access, cx: &Context) -> Result<Answer> {
        let Asked { value: renamed, server, notes } = match self.edits.clone() {
            Some(edits) => edits,
            None => self.ask(access, cx).await?,
        };
        let is_planned = |file: &&Renamed| self.places.iter().any(|place| place.path() == file.source.path);
        if let Some(other) = renamed.iter().find(|file| !is_planned(file)) {
            if let Standing::Barred(reason) = cx.scope().standing_of(&other.source.path, false, FileAccess::Write) {
                bail!(Denied, "{} {reason}, so nothing was renamed", other.source.shown);
            }
            bail!(
                Conflict,
                "the rename would also change {}, which this call did not name; call again",
                other.source.shown
            );
        }
        let leftovers = self.leftovers(&renamed, access, cx).await?;

        if let (Some(doubt), Some(leftovers), false) = (notes.first(), &leftovers, self.dry_run) {
            bail!(Unavailable, "nothing was renamed, since it could miss uses: {doubt}; {leftovers}");
        }

        let (staged, dry_run) = (renamed.clone(), self.dry_run);
        let ((), change_id) = cx
            .with_files(move |files| {
                files.change_unless(dry_run, |changes| {
                    for file in &staged {
                        let bytes = changes.read(&file.source.path)?;
                        changes.write(&file.source.path, file.applied_to(&bytes)?)?;
                    }
                    Ok(())
                })
            })
            .await?;

        let mut answer = Answer { server: Some(server), notes, change_id, ..Answer::default() };
        self.describe(&renamed, &mut answer);
        answer.notes.extend(leftovers);
        Ok(answer)
    }

    fn describe(&self, renamed: &[Renamed], answer: &mut Answer) {
        let count: usize = renamed.iter().map(|file| file.splices.len()).sum();
        let (verb, outcome) = match &answer.change_id {
            Some(id) => ("Renamed", format!("change {id}")),
            None => ("Would rename", "dry run, nothing written".into()),
        };
        let extent = format!("{} in {}", counted(count, "place"), counted(renamed.len(), "file"));
        answer.lines.push(format!("{verb} {} to {}: {extent} ({outcome})", self.target.label(), self.new_name));

        if self.dry_run {
            answer.lines.push(diff_of(renamed));
        } else if renamed.len() > 1 {
            let listed = renamed.iter().take(MAX_LISTED_FILES);
            answer.lines.extend(listed.map(|file| format!("{}: {}", file.source.shown, file.splices.len())));
        }
        for file in renamed {
            answer
                .items
                .extend(file.changed_lines().map(|(line, text)| Item { text, ..Item::of_line(&file.source, line) }));
        }
        answer.files = Some(renamed.iter().map(|file| file.source.shown.clone()).collect());
    }

    /// No server looks into notebooks.
    async fn notebooks_with_name(&self, access: &Access, cx: &Context) -> Result<Vec<String>> {
        let is_python = Language::of(&self.target.source.path) == Some(Language::Python);
        let Some(project) = access.project().cloned().filter(|_| is_python) else { return Ok(Vec::new()) };
        let (finder, name) = (Finder::of(cx), self.target.name().to_owned());
        cx.with_files(move |files| {
            let root = files.scope().place(project.root.clone(), Some(Kind::Directory));
            let is_notebook = |path: &Path| path.extension().is_some_and(|extension| extension == "ipynb");
            let sources = finder.mentions(files, &root, &is_notebook, &[&name])?.sources;
            Ok(sources.into_iter().map(|source| source.shown).collect())
        })
        .await
    }

    /// A note on where the old name stays. A server misses uses in strings, and where it knows no type.
    async fn leftovers(&self, renamed: &[Renamed], access: &Access, cx: &Context) -> Result<Option<String>> {
        let name = self.target.name();
        let mut places = Vec::new();
        for (_, source) in self.writable_mentions(access, cx).await? {
            let splices =
                renamed.iter().find(|file| file.source.path == source.path).map_or(&[][..], |file| &file.splices);
            let is_renamed = |at: usize| {
                let next = splices.partition_point(|splice| splice.range.end < at);
                splices.get(next).is_some_and(|splice| splice.range.start <= at + name.len())
            };
            let kept = words_in(&source.text, name).filter(|&at| !is_renamed(at));
            places.extend(kept.map(|at| format!("{}:{}", source.shown, source.line_of(at))));
        }
        places.dedup();
        places.extend(self.notebooks_with_name(access, cx).await?);
        if places.is_empty() {
            return Ok(None);
        }
        let more = if places.len() > MAX_LISTED_LEFTOVERS { ", …" } else { "" };
        let (count, first) = (counted(places.len(), "line"), &places[..places.len().min(MAX_LISTED_LEFTOVERS)]);
        Ok(Some(format!("{name} stays on {count}, as text or as another thing's name: {}{more}", first.join(", "))))
    }
}

impl Renamed {
    /// Fails unless each edit is on a line that has the old name, as it would not be if the server had other text.
    fn new(edits: &FileEdits, old_name: &str, files: &Files) -> Result<Self> {
        let shown = files.scope().show(&edits.path);
        let Some(source) = Source::read_if_there(files, &edits.path) else {
            bail!(Denied, "the rename would change {shown}, which is outside the roots or denied; nothing was changed");
        };
        let mut splices = Vec::new();
        for edit in &edits.edits {
            let range = source.offset_of(edit.range.start)..source.offset_of(edit.range.end);
            let lines =
                source.line_range(source.line_of(range.start)).start..source.line_range(source.line_of(range.end)).end;
            if range.start > range.end || !source.text[lines].contains(old_name) {
                bail!(Conflict, "the server's edit does not fit {shown}, so nothing was changed; call again");
            }
            splices.push(Splice::new(range, edit.new_text.replace("\r\n", "\n")));
        }
        splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
        splices.dedup();
        if splices.windows(2).any(|pair| pair[0].range.end > pair[1].range.start) {
            bail!(Failed, "the server's edits of {shown} overlap, so nothing was changed");
        }
        Ok(Self { source, splices })
    }

    fn applied_to(&self, bytes: &[u8]) -> Result<Vec<u8>> {
        let document = Document::parse(bytes, None)?;
        if document.text() != self.source.text {
            bail!(Conflict, "{} has changed meanwhile, so nothing was renamed; call again", self.source.shown);
        }
        document.splice(&self.splices).map_err(|error| error.within(&self.source.shown))
    }

    /// The number of each line that changes, and its new text.
    fn changed_lines(&self) -> impl Iterator<Item = (usize, String)> {
        let source = &self.source;
        let on_one_line = |a: &Splice, b: &Splice| source.line_of(a.range.end) == source.line_of(b.range.start);
        self.splices.chunk_by(on_one_line).map(|splices| {
            let line = source.line_of(splices[0].range.start);
            let mut text = String::new();
            let mut copied_up_to = source.line_range(line).start;
            for splice in splices {
                text += &source.text[copied_up_to..splice.range.start];
                text += &splice.text;
                copied_up_to = splice.range.end;
            }
            text += &source.text[copied_up_to..source.line_range(source.line_of(copied_up_to)).end];
            (line, clip(text.trim(), 200).into())
        })
    }
}

fn diff_of(renamed: &[Renamed]) -> String {
    let mut lines = Vec::new();
    for file in renamed {
        lines.push(file.source.shown.clone());
        for (line, text) in file.changed_lines() {
            lines.push(format!("-{line}: {}\n+{line}: {text}", file.source.shown_line(line)));
        }
    }
    clip(&lines.join("\n"), MAX_DIFF_BYTES).into()
}
