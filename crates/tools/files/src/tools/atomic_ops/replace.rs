//! The action replace.

use std::borrow::Cow;

use toolrack_api::fs::Files;
use toolrack_api::fs::journal::Changes;
use toolrack_api::fs::text::Document;
use toolrack_api::{Context, Error, Place, Result};

use super::matching::{MatchingFiles, TreeSearch};
use super::{AtomicResult, SHOWN_BYTES};
use crate::editing::Diff;
use crate::editing::notebook::keep_notebooks_valid;
use crate::tools::common::outcome;

/// The most matches that are reported, for one file, as left alone.
const MAX_SKIPPED_NOTES: usize = 20;
const MAX_DIFFED_FILES: usize = 200;
const FILE_DIFF_BYTES: usize = SHOWN_BYTES / 4;
/// How the text that stands for a secret in a result starts.
const REDACTION_MARK: &str = "[redacted:";

pub(crate) struct PreparedReplace {
    pub(super) search: TreeSearch,
    /// `None` if the tree lies outside the roots, and so could not be searched before the verdict.
    pub(super) matching: Option<MatchingFiles>,
    pub(super) dry_run: bool,
}

/// What the text says about each file.
#[derive(Clone, Copy, PartialEq)]
enum Detail {
    Count,
    CountAndDiff,
}

impl PreparedReplace {
    pub(super) fn preview(&self, cx: &Context) -> Result<String> {
        let matching = self.matching_files(cx.files())?;
        let result = cx.files().rehearse(|changes| self.stage(&matching, Detail::CountAndDiff, changes, cx))?;
        Ok(result.lines.join("\n"))
    }

    pub(super) fn run(&self, cx: &Context) -> Result<AtomicResult> {
        let matching = self.matching_files(cx.files())?;
        let detail = if self.dry_run { Detail::CountAndDiff } else { Detail::Count };
        let (mut result, change_id) =
            cx.files().change_unless(self.dry_run, |changes| self.stage(&matching, detail, changes, cx))?;

        let verb = if self.dry_run { "Would replace" } else { "Replaced" };
        let mut heading = self.search.heading(verb, &matching, &result);
        heading += &format!(" ({})", outcome(change_id.as_deref(), self.dry_run));
        if self.search.rewrite.has_sed_reference() {
            heading += "\n\\1 is written as it is; if you meant the group, undo and use $1";
        }

        result.lines.insert(0, heading);
        result.change_id = change_id;
        Ok(result)
    }

    fn matching_files(&self, files: &Files) -> Result<Cow<'_, MatchingFiles>> {
        match &self.matching {
            Some(matching) => Ok(Cow::Borrowed(matching)),
            None => self.search.matching_files(files).map(Cow::Owned),
        }
    }

    fn stage(
        &self,
        matching: &MatchingFiles,
        detail: Detail,
        changes: &mut Changes,
        cx: &Context,
    ) -> Result<AtomicResult> {
        let mut result = AtomicResult::default();
        for file in &matching.files {
            // A hard link to it has been rewritten, and doing it twice would replace within the replacements.
            if changes.is_twin_of_rewritten(file.place.path()) {
                continue;
            }
            self.stage_file(&file.place, detail, changes, cx, &mut result)?;
        }
        keep_notebooks_valid(changes)?;
        Ok(result)
    }

    /// Rewrites one file, and adds it to `result`.
    fn stage_file(
        &self,
        place: &Place,
        detail: Detail,
        changes: &mut Changes,
        cx: &Context,
        result: &mut AtomicResult,
    ) -> Result<()> {
        let in_file = |error: Error| error.within(place);
        let old_bytes = changes.read(place.path())?;
        let before = Document::parse(&old_bytes, None).map_err(in_file)?;
        let rewritten = self.search.rewrite.apply(place.path(), before.text()).map_err(in_file)?;

        // These go to the top, so that they are seen even if the list is cut.
        let skipped_lines = rewritten.skipped_lines.iter().take(MAX_SKIPPED_NOTES);
        result.lines.splice(..0, skipped_lines.map(|&line| skipped_note(place, line)));
        if rewritten.count == 0 {
            return Ok(());
        }

        let new_bytes = before.splice(&rewritten.splices).map_err(in_file)?;
        // Decoding the new bytes takes time, so it is done only where they are looked at.
        let decode_new = || Document::in_format(&new_bytes, before.format());
        if rewritten.splices.iter().any(|splice| splice.text.contains(REDACTION_MARK)) {
            cx.spare_secrets(before.text(), decode_new().text())?;
        }

        result.lines.push(format!("{place}: {}", rewritten.count));
        if detail == Detail::CountAndDiff && result.files.len() < MAX_DIFFED_FILES {
            let diff = Diff::new("", before.text(), decode_new().text());
            result.lines.push(diff.brief(FILE_DIFF_BYTES));
        }
        result.files.push(place.to_string());
        result.count += rewritten.count;

        changes.write(place.path(), new_bytes)?;
        Ok(())
    }
}

fn skipped_note(place: &Place, line: usize) -> String {
    format!("{place}:{line} was left: it holds more than the pattern, such as a return type, a comment or an else")
}
