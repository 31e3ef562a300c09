//! `edit`: changes to one file, by text or by line number.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::fs::journal::Changes;
use toolrack_api::fs::text::{Document, Format, with_lf};
use toolrack_api::{Context, Declaration, ErrorCode, Expectation, Output, Place, Plan, Result, SelfTest, Tool, bail};
use toolrack_documents::notebook::Notebook;

use crate::editing::notebook::{keep_notebooks_valid, notebook_in, operate_on_cells, replace_in_cells};
use crate::editing::{Diff, Operation, Replacement, counted, for_document, operations, replace};

/// The model has just written the change, so it needs to see little of it again.
const SHOWN_DIFF_BYTES: usize = 1500;
const DRY_RUN_DIFF_BYTES: usize = 20_000;

pub(super) struct Edit;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(super) struct TextEdit {
    old_text: String,
    new_text: String,
    replace_all: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    path: String,
    /// Must be unique, unless replace_all
    old_text: Option<String>,
    new_text: Option<String>,
    replace_all: Option<bool>,
    /// Several replacements, in order
    edits: Option<Vec<TextEdit>>,
    /// By line number, all as before the call
    operations: Option<Vec<Operation>>,
    /// Fail if the file has changed
    expected_sha256: Option<String>,
    dry_run: Option<bool>,
    encoding: Option<String>,
}

enum How {
    Text(Vec<TextEdit>),
    Lines(Vec<Operation>),
}

pub(super) struct Job {
    place: Place,
    how: How,
    format: Option<Format>,
    expected_sha256: Option<String>,
    dry_run: bool,
}

#[derive(Serialize)]
pub(super) struct Edited {
    path: String,
    sha256: String,
    diff: String,
    change_id: Option<String>,
    #[serde(skip)]
    summary: String,
}

impl Output for Edited {
    fn text(&self) -> String {
        self.summary.clone()
    }
}

impl Job {
    /// Gives the new hash, the diff, and notes on how the text matched.
    fn describe(&self, changes: &mut Changes, cx: &Context) -> Result<(String, Diff, Vec<String>)> {
        let (place, name) = (&self.place, self.place.to_string());
        let old = changes.read(place.path())?;
        super::require_hash(place, Some(&old), self.expected_sha256.as_deref())?;
        let before = Document::parse(&old, self.format).map_err(|error| error.within(place))?;
        let mut notes = Vec::new();
        let new = match &self.how {
            How::Lines(list) => match self.notebook(&before) {
                Some(notebook) => before.splice(&[notebook.splice(&operate_on_cells(&notebook, list)?)?])?,
                None => before.splice(&operations(before.text(), list)?)?,
            },
            How::Text(edits) => {
                let mut bytes = Vec::new();
                for (index, edit) in edits.iter().enumerate() {
                    changes.cancel().check()?;
                    let later = (index > 0).then(|| Document::in_format(&bytes, before.format()));
                    let document = later.as_ref().unwrap_or(&before);
                    let edited = match self.notebook(document) {
                        Some(notebook) => edit.apply_to_cells(document, &notebook, &name, &mut notes),
                        None => edit.apply(document, &name, &mut notes),
                    };
                    bytes = edited.map_err(|error| {
                        if edits.len() > 1 { error.within(format_args!("edits[{index}]")) } else { error }
                    })?;
                }
                bytes
            }
        };
        let after = Document::in_format(&new, before.format());
        cx.spare_secrets(before.text(), after.text())?;
        let diff = match self.notebook(&before).zip(self.notebook(&after)) {
            Some((old, new)) => {
                if new.output_count() < old.output_count() {
                    notes.push("The old outputs of the changed cells were cleared.".into());
                }
                Diff::new(&name, &old.view().text, &new.view().text)
            }
            None => Diff::new(&name, before.text(), after.text()),
        };
        let hash = changes.write(place.path(), new)?;
        keep_notebooks_valid(changes)?;
        Ok((hash, diff, notes))
    }

    /// As for `read`, an encoding asks for the file's own text.
    fn notebook<'a>(&self, document: &'a Document) -> Option<Notebook<'a>> {
        if self.format.is_some() { None } else { notebook_in(self.place.path(), document) }
    }
}

impl TextEdit {
    fn apply(&self, document: &Document, name: &str, notes: &mut Vec<String>) -> Result<Vec<u8>> {
        let (old, new) = (with_lf(&self.old_text), for_document(document, &self.new_text));
        let (old, new) = (document.without_bom(&old), document.without_bom(&new));
        let found =
            replace(document.text(), old, new, self.replace_all.unwrap_or(false), name).map_err(|mut error| {
                if error.code == ErrorCode::NoMatch && !old.is_ascii() && !document.format().is_utf8() {
                    error.message += &format!(
                        "\nThe file was read as {}; pass encoding if that is wrong.",
                        document.format().name()
                    );
                }
                error
            })?;
        note_match(&found, notes);
        document.splice(&found.splices)
    }

    fn apply_to_cells(
        &self,
        document: &Document,
        notebook: &Notebook,
        name: &str,
        notes: &mut Vec<String>,
    ) -> Result<Vec<u8>> {
        let all = self.replace_all.unwrap_or(false);
        let (changes, found) = replace_in_cells(notebook, (&self.old_text, &self.new_text), all, name)?;
        note_match(&found, notes);
        document.splice(&[notebook.splice(&changes)?])
    }
}

fn note_match(found: &Replacement, notes: &mut Vec<String>) {
    notes.extend(found.forgiven.clone());
    if found.splices.len() > 1 {
        notes.push(format!("Replaced {}.", counted(found.splices.len(), "match")));
    }
}

impl Tool for Edit {
    type Args = Args;
    type Prepared = Job;
    type Output = Edited;

    fn declaration(&self) -> Declaration {
        super::writing("edit", "Change part of a file, or a notebook's cells: give old_text and new_text, or edits, or operations. All apply or none; other bytes stay.")
            .keywords("modify replace insert lines")
            .self_test(|| {
                SelfTest::new(json!({ "path": "a.txt", "old_text": "two", "new_text": "2" }), Expectation::File("a.txt", "one\r\n2\r\n"))
                    .given("a.txt", "one\r\ntwo\r\n")
            })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Job>> {
        let (edits, operations) =
            (args.edits.filter(|list| !list.is_empty()), args.operations.filter(|list| !list.is_empty()));
        // Some models fill every field, the unused ones with an empty string.
        let used =
            |text: Option<String>| text.filter(|text| !text.is_empty() || (edits.is_none() && operations.is_none()));
        let how = match (used(args.old_text), used(args.new_text), edits, operations) {
            (Some(old_text), Some(new_text), None, None) => {
                How::Text(vec![TextEdit { old_text, new_text, replace_all: args.replace_all }])
            }
            (None, None, Some(edits), None) => How::Text(
                edits
                    .into_iter()
                    .map(|edit| TextEdit { replace_all: edit.replace_all.or(args.replace_all), ..edit })
                    .collect(),
            ),
            (None, None, None, Some(operations)) => How::Lines(operations),
            (Some(_), None, None, None) => bail!(InvalidArguments, "new_text is missing; pass \"\" to delete old_text"),
            _ => bail!(InvalidArguments, "give exactly one of: old_text with new_text, edits, or operations"),
        };
        let (place, format) = (cx.resolve(&args.path)?, super::asked_format(args.encoding.as_deref())?);
        let job = Job {
            place: place.clone(),
            how,
            format,
            expected_sha256: args.expected_sha256,
            dry_run: args.dry_run.unwrap_or(false),
        };
        Ok(Plan::new(job).writes([place]))
    }

    fn preview(&self, job: &Job, cx: &Context) -> Result<Option<String>> {
        cx.files()
            .rehearse(|changes| job.describe(changes, cx))
            .map(|(_, diff, _)| Some(diff.text).filter(|diff| !diff.is_empty()))
    }

    async fn run(&self, job: Job, cx: &Context) -> Result<Edited> {
        let (inner, path, dry_run) = (cx.clone(), job.place.to_string(), job.dry_run);
        let ((sha256, diff, notes), change_id) =
            cx.with_files(move |files| files.change_unless(dry_run, |changes| job.describe(changes, &inner))).await?;
        let (verb, shown) = if dry_run { ("Would edit", DRY_RUN_DIFF_BYTES) } else { ("Edited", SHOWN_DIFF_BYTES) };
        let first = format!(
            "{verb} {path} ({}; {}; sha256 {sha256})",
            diff.stat(),
            super::outcome(change_id.as_ref(), dry_run)
        );
        let lines: Vec<_> =
            [first].into_iter().chain(notes).chain([diff.brief(shown)]).filter(|line| !line.is_empty()).collect();
        Ok(Edited { path, sha256, diff: diff.text, change_id, summary: lines.join("\n") })
    }
}
