//! `edit`: changes to one file, by text or by line number.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::fs::journal::Changes;
use toolrack_api::fs::text::{Document, Format, with_lf};
use toolrack_api::{Context, Declaration, ErrorCode, Expectation, Output, Place, Plan, Result, SelfTest, Tool, bail};
use toolrack_documents::notebook::Notebook;

use super::common::{outcome, parse_encoding, require_hash, short_hash, with_file_aliases, writing_tool};
use crate::editing::notebook::{keep_notebooks_valid, notebook_in, operate_on_cells, replace_in_cells};
use crate::editing::{Diff, Operation, Replacement, apply_operations, for_document, replace};
use crate::syntax_check::EarlyCheck;
use crate::wording::counted;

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

#[derive(Serialize, JsonSchema)]
pub(super) struct Edited {
    /// The file
    path: String,
    /// The hash of the file after the edit, for expected_sha256
    sha256: String,
    /// What changed, as a unified diff
    diff: String,
    /// For undo; null if nothing was written
    change_id: Option<String>,
    #[serde(skip)]
    summary: String,
}

impl Output for Edited {
    fn text(&self) -> String {
        self.summary.clone()
    }
}

impl Tool for Edit {
    type Args = Args;
    type Prepared = PreparedEdit;
    type Output = Edited;

    fn declaration(&self) -> Declaration {
        let description = "Change part of a file, or a notebook's cells: give old_text and new_text, or edits, or \
                           operations. All apply or none; other bytes stay.";
        with_file_aliases(writing_tool("edit", description))
            .alias("edit_file")
            .ignored_arguments(&["instruction"])
            .returns::<Edited>()
            .keywords("modify replace insert lines")
            .self_test(|| {
                let args = json!({ "path": "a.txt", "old_text": "two", "new_text": "2" });
                SelfTest::new(args, Expectation::File("a.txt", "one\r\n2\r\n")).given("a.txt", "one\r\ntwo\r\n")
            })
    }

    async fn plan(&self, mut args: Args, cx: &Context) -> Result<Plan<PreparedEdit>> {
        let edits = Edits::take_from(&mut args)?;
        let place = cx.resolve(&args.path)?;
        let prepared = PreparedEdit {
            place: place.clone(),
            edits,
            format: parse_encoding(args.encoding.as_deref())?,
            expected_sha256: args.expected_sha256,
            dry_run: args.dry_run.unwrap_or(false),
        };
        let dry_run = prepared.dry_run;
        Ok(Plan::new(prepared).writes([place]).dry_run(dry_run))
    }

    fn preview(&self, prepared: &PreparedEdit, cx: &Context) -> Result<Option<String>> {
        let staged = cx.files().rehearse(|changes| prepared.stage(changes, cx))?;
        let diff = staged.diff.text;
        Ok(if diff.is_empty() { None } else { Some(diff) })
    }

    async fn run(&self, prepared: PreparedEdit, cx: &Context) -> Result<Edited> {
        let owned_cx = cx.clone();
        let (mut edited, check) = cx.with_files(move |_| prepared.run(&owned_cx)).await?;
        if let Some(check) = check
            && let Some(note) = check.note().await
        {
            edited.summary += &format!("\n[{note}]");
        }
        Ok(edited)
    }
}

enum Edits {
    ByText(Vec<TextEdit>),
    ByLine(Vec<Operation>),
}

impl Edits {
    /// Fails unless the arguments give edits in exactly one of the three ways.
    fn take_from(args: &mut Args) -> Result<Self> {
        // Some models fill every field, the unused ones with an empty list or string.
        let edits = args.edits.take().filter(|list| !list.is_empty());
        let operations = args.operations.take().filter(|list| !list.is_empty());
        let mut old_text = args.old_text.take();
        let mut new_text = args.new_text.take();
        if edits.is_some() || operations.is_some() {
            old_text = old_text.filter(|text| !text.is_empty());
            new_text = new_text.filter(|text| !text.is_empty());
        }

        match (old_text, new_text, edits, operations) {
            (Some(old_text), Some(new_text), None, None) => {
                Ok(Self::ByText(vec![TextEdit { old_text, new_text, replace_all: args.replace_all }]))
            }
            (None, None, Some(mut edits), None) => {
                for edit in &mut edits {
                    edit.replace_all = edit.replace_all.or(args.replace_all);
                }
                Ok(Self::ByText(edits))
            }
            (None, None, None, Some(operations)) => Ok(Self::ByLine(operations)),
            (Some(_), None, None, None) => bail!(InvalidArguments, "new_text is missing; pass \"\" to delete old_text"),
            _ => bail!(InvalidArguments, "give exactly one of: old_text with new_text, edits, or operations"),
        }
    }
}

pub(super) struct PreparedEdit {
    place: Place,
    edits: Edits,
    /// The encoding, if the call names one.
    format: Option<Format>,
    expected_sha256: Option<String>,
    dry_run: bool,
}

struct StagedEdit {
    sha256: String,
    diff: Diff,
    /// What the model should know beyond the diff, such as that its text matched only loosely.
    notes: Vec<String>,
}

impl PreparedEdit {
    fn run(&self, cx: &Context) -> Result<(Edited, Option<EarlyCheck>)> {
        let ((staged, check), change_id) = cx.files().change_unless(self.dry_run, |changes| {
            let staged = self.stage(changes, cx)?;
            let check = if self.dry_run { None } else { EarlyCheck::start(self.place.path(), changes) };
            Ok((staged, check))
        })?;
        let StagedEdit { sha256, diff, notes } = staged;

        let path = self.place.to_string();
        let verb = if self.dry_run { "Would edit" } else { "Edited" };
        let outcome = outcome(change_id.as_deref(), self.dry_run);
        let mut lines = vec![format!("{verb} {path} ({}; {outcome}; sha256 {})", diff.stat(), short_hash(&sha256))];
        lines.extend(notes);

        let hunks = diff.brief(if self.dry_run { DRY_RUN_DIFF_BYTES } else { SHOWN_DIFF_BYTES });
        if !hunks.is_empty() {
            lines.push(hunks);
        }
        Ok((Edited { path, sha256, diff: diff.text, change_id, summary: lines.join("\n") }, check))
    }

    fn stage(&self, changes: &mut Changes, cx: &Context) -> Result<StagedEdit> {
        let place = &self.place;
        let old_bytes = changes.read(place.path())?;
        require_hash(place, Some(&old_bytes), self.expected_sha256.as_deref())?;
        let before = Document::parse(&old_bytes, self.format).map_err(|error| error.within(place))?;

        let mut notes = Vec::new();
        let new_bytes = match &self.edits {
            Edits::ByLine(operations) => self.edit_by_line(&before, operations)?,
            Edits::ByText(edits) => self.edit_by_text(&before, edits, changes, &mut notes)?,
        };
        let after = Document::in_format(&new_bytes, before.format());
        cx.spare_secrets(before.text(), after.text())?;
        let diff = self.diff(&before, &after, &mut notes);

        let sha256 = changes.write(place.path(), new_bytes)?;
        keep_notebooks_valid(changes)?;
        Ok(StagedEdit { sha256, diff, notes })
    }

    fn edit_by_line(&self, document: &Document, operations: &[Operation]) -> Result<Vec<u8>> {
        let Some(notebook) = self.as_notebook(document) else {
            let splices = apply_operations(document.text(), operations)?;
            return document.splice(&splices);
        };
        let cell_changes = operate_on_cells(&notebook, operations)?;
        document.splice(&[notebook.splice(&cell_changes)?])
    }

    /// Each edit applies to the result of the one before.
    fn edit_by_text(
        &self,
        original: &Document,
        edits: &[TextEdit],
        changes: &Changes,
        notes: &mut Vec<String>,
    ) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for (index, edit) in edits.iter().enumerate() {
            changes.cancel().check()?;
            let edited = if index == 0 {
                self.apply_text_edit(original, edit, notes)
            } else {
                self.apply_text_edit(&Document::in_format(&bytes, original.format()), edit, notes)
            };
            bytes = match edited {
                Ok(bytes) => bytes,
                Err(error) if edits.len() > 1 => return Err(error.within(format_args!("edits[{index}]"))),
                Err(error) => return Err(error),
            };
        }
        Ok(bytes)
    }

    fn apply_text_edit(&self, document: &Document, edit: &TextEdit, notes: &mut Vec<String>) -> Result<Vec<u8>> {
        let name = self.place.to_string();
        let Some(notebook) = self.as_notebook(document) else {
            let replacement = edit.find_in(document, &name)?;
            note_match(&replacement, notes);
            return document.splice(&replacement.splices);
        };

        let (cell_changes, replacement) =
            replace_in_cells(&notebook, &edit.old_text, &edit.new_text, edit.replaces_all(), &name)?;
        note_match(&replacement, notes);
        document.splice(&[notebook.splice(&cell_changes)?])
    }

    /// A notebook's diff is of the lines that `read` shows, and not of its JSON.
    fn diff(&self, before: &Document, after: &Document, notes: &mut Vec<String>) -> Diff {
        let name = self.place.to_string();
        if let Some(old) = self.as_notebook(before)
            && let Some(new) = self.as_notebook(after)
        {
            if new.output_count() < old.output_count() {
                notes.push("The old outputs of the changed cells were cleared.".into());
            }
            return Diff::new(&name, &old.view().text, &new.view().text);
        }
        Diff::new(&name, before.text(), after.text())
    }

    fn as_notebook<'a>(&self, document: &'a Document) -> Option<Notebook<'a>> {
        // As for `read`, an encoding asks for the file's own text.
        if self.format.is_some() {
            return None;
        }
        notebook_in(self.place.path(), document)
    }
}

impl TextEdit {
    fn replaces_all(&self) -> bool {
        self.replace_all.unwrap_or(false)
    }

    fn find_in(&self, document: &Document, name: &str) -> Result<Replacement> {
        let old = with_lf(&self.old_text);
        let old = document.without_bom(&old);
        let new = for_document(document, &self.new_text);
        let new = document.without_bom(&new);

        let mut result = replace(document.text(), old, new, self.replaces_all(), name);
        if let Err(error) = &mut result {
            let format = document.format();
            let may_be_misread = !old.is_ascii() && !format.is_utf8();
            if error.code == ErrorCode::NoMatch && may_be_misread {
                error.message += &format!("\nThe file was read as {}; pass encoding if that is wrong.", format.name());
            }
        }
        result
    }
}

fn note_match(replacement: &Replacement, notes: &mut Vec<String>) {
    if let Some(note) = &replacement.note {
        notes.push(note.clone());
    }
    if replacement.splices.len() > 1 {
        notes.push(format!("Replaced {}.", counted(replacement.splices.len(), "match")));
    }
}
