//! One file of a patch: which path it means, and staging what happens to it.

use std::path::PathBuf;
use std::sync::Arc;

use toolrack_api::fs::journal::Changes;
use toolrack_api::fs::text::Document;
use toolrack_api::fs::{Kind, Scope};
use toolrack_api::{Context, Error, Place, Result, bail};

use crate::editing::Diff;
use crate::patch::{self, Action, FilePatch, Hunk};

const BOM: &[u8] = "\u{feff}".as_bytes();

const DEFAULT_MODE: u32 = 0o644;
const EXECUTABLE_MODE: u32 = 0o755;
const READ_BITS: u32 = 0o444;
const EXECUTE_BITS: u32 = 0o111;

/// One file's part of the patch, with its paths resolved.
pub(super) struct Target {
    pub patch: FilePatch,
    pub place: Place,
    /// What a rename or copy starts from.
    pub source: Option<Place>,
    /// Where the source waits while another file takes its name.
    pub temporary_source: Option<PathBuf>,
}

pub(super) struct StagedFile {
    /// A line such as `M src/a.rs (+3 -1)`.
    pub summary: String,
    pub diff: Diff,
}

/// A file with its hunks applied.
struct PatchedContent {
    bytes: Vec<u8>,
    diff: Diff,
    matched_loosely: bool,
    reindented: bool,
}

impl Target {
    pub fn resolve(patch: FilePatch, scope: &Scope) -> Result<Self> {
        let path = &patch.path;
        let place = match &patch.action {
            Action::RenameFrom(source) if source == path => scope.resolve(path)?,
            Action::Add | Action::RenameFrom(_) | Action::CopyFrom(_) => scope.resolve_target(path)?,
            Action::Delete => scope.resolve_entry(path)?,
            Action::Update { other_names } => resolve_first_existing(path, other_names, scope)?,
        };
        let source = match &patch.action {
            Action::RenameFrom(source) if source != path => Some(scope.resolve_entry(source)?),
            Action::CopyFrom(source) => Some(scope.resolve(source)?),
            _ => None,
        };
        Ok(Self { patch, place, source, temporary_source: None })
    }

    pub fn is_copy(&self) -> bool {
        matches!(self.patch.action, Action::CopyFrom(_))
    }

    /// Frees the source's name, if another file of the patch takes it.
    pub fn move_source_aside(&self, changes: &mut Changes) -> Result<()> {
        if let Some(source) = &self.source
            && let Some(temporary) = &self.temporary_source
        {
            changes.rename(source.path(), temporary)?;
        }
        Ok(())
    }

    pub fn stage(&self, changes: &mut Changes, cx: &Context) -> Result<StagedFile> {
        let place = &self.place;
        if self.patch.action == Action::Add {
            self.require_free_path(changes)?;
            return self.create(changes);
        }

        let exists = changes.kind(place.path())?.is_some();
        if !exists && self.creates_by_its_hunks() {
            return self.create(changes);
        }
        if exists && self.names_a_folder() {
            bail!(
                InvalidArguments,
                "{place} is a folder; a patch changes files, and file_ops moves or deletes folders"
            );
        }

        if self.patch.action == Action::Delete { self.delete(changes) } else { self.update(changes, cx) }
    }

    fn require_free_path(&self, changes: &mut Changes) -> Result<()> {
        let place = &self.place;
        // Git has no folders, so one that the patch has emptied makes way for a file.
        if changes.holds_only_folders(place.path())? {
            changes.remove(place.path())?;
        }
        if changes.kind(place.path())?.is_some() {
            bail!(Conflict, "{place} already exists, so the patch cannot add it; send a change to it instead");
        }
        Ok(())
    }

    /// Whether the hunks describe a new file, although the headers do not say so.
    fn creates_by_its_hunks(&self) -> bool {
        if self.patch.action == Action::Delete || self.source.is_some() {
            return false;
        }
        let hunks = &self.patch.hunks;
        !hunks.is_empty() && hunks.iter().all(Hunk::starts_a_file)
    }

    fn names_a_folder(&self) -> bool {
        let is_folder = |place: &Place| place.kind() == Some(Kind::Directory);
        is_folder(&self.place) || self.source.as_ref().is_some_and(is_folder)
    }

    fn create(&self, changes: &mut Changes) -> Result<StagedFile> {
        let place = &self.place;
        let text = patch::new_file(&self.patch.hunks).map_err(|error| error.within(place))?;
        let diff = Diff::new(&place.to_string(), "", &text);

        let mode = if self.patch.executable == Some(true) { Some(EXECUTABLE_MODE) } else { None };
        changes.write_with_mode(place.path(), Arc::new(text.into()), mode)?;
        Ok(StagedFile { summary: format!("A {place} ({})", diff.stat()), diff })
    }

    /// A deletion that lists the file's lines must list them all, or it was written for another version.
    fn delete(&self, changes: &mut Changes) -> Result<StagedFile> {
        let place = &self.place;
        let mut diff = Diff::default();
        if !self.patch.hunks.is_empty() {
            // No text is written, so no secret can be overwritten by its mark.
            let patched = self.apply_hunks(changes, |_, _| Ok(()))?;
            let nothing_remains = Document::parse(&patched.bytes, None).is_ok_and(|rest| rest.text().trim().is_empty());
            if !nothing_remains {
                bail!(
                    NoMatch,
                    "{place} has lines that the patch does not remove; read it again, or delete it with file_ops"
                );
            }
            diff = patched.diff;
        }

        changes.remove(place.path())?;
        Ok(StagedFile { summary: format!("D {place}"), diff })
    }

    /// Renames or copies the file, then applies the hunks, then sets the mode: each if the patch asks for it.
    fn update(&self, changes: &mut Changes, cx: &Context) -> Result<StagedFile> {
        let mut summary = self.move_into_place(changes)?;

        let mut diff = Diff::default();
        if !self.patch.hunks.is_empty() {
            let patched = self.apply_hunks(changes, |before, after| cx.spare_secrets(before, after))?;
            changes.write(self.place.path(), patched.bytes)?;
            diff = patched.diff;

            let note = if patched.reindented {
                "; matched with other whitespace, and re-indented to fit"
            } else if patched.matched_loosely {
                "; matched with other whitespace"
            } else {
                ""
            };
            summary += &format!(" ({}{note})", diff.stat());
        }

        if let Some(executable) = self.patch.executable {
            self.set_executable(executable, changes)?;
            summary += if executable { " (executable)" } else { " (not executable)" };
        }
        Ok(StagedFile { summary, diff })
    }

    /// Gives the start of the summary.
    fn move_into_place(&self, changes: &mut Changes) -> Result<String> {
        let place = &self.place;
        let Some(source) = &self.source else { return Ok(format!("M {place}")) };
        if self.is_copy() {
            changes.copy(source.path(), place.path())?;
            return Ok(format!("C {source} -> {place}"));
        }
        let current_path = self.temporary_source.as_deref().unwrap_or(source.path());
        changes.rename(current_path, place.path())?;
        Ok(format!("R {source} -> {place}"))
    }

    fn set_executable(&self, executable: bool, changes: &mut Changes) -> Result<()> {
        let path = self.place.path();
        let bytes = changes.read(path)?;
        let old_mode = changes.mode(path)?.unwrap_or(DEFAULT_MODE);

        // Whoever may read the file may then run it.
        let execute_bits_of_readers = (old_mode & READ_BITS) >> 2;
        let new_mode = if executable { old_mode | execute_bits_of_readers } else { old_mode & !EXECUTE_BITS };
        changes.write_with_mode(path, bytes, Some(new_mode))?;
        Ok(())
    }

    /// Stages nothing. `check` gets the text before and after, and can refuse the change.
    fn apply_hunks(&self, changes: &mut Changes, check: impl Fn(&str, &str) -> Result<()>) -> Result<PatchedContent> {
        let hunks = &self.patch.hunks;
        let in_file = |error: Error| error.within(&self.place);

        let old_bytes = changes.read(self.place.path())?;
        let before = Document::parse(&old_bytes, None).map_err(in_file)?;
        let applied = patch::apply(&before, hunks, changes.cancel()).map_err(in_file)?;

        let mut bytes = before.splice(&applied.splices).map_err(in_file)?;
        if patch::drops_bom(hunks) && bytes.starts_with(BOM) {
            bytes.drain(..BOM.len());
        }

        let after = Document::in_format(&bytes, before.format());
        check(before.text(), after.text()).map_err(in_file)?;
        let diff = Diff::new(&self.place.to_string(), before.text(), after.text());
        Ok(PatchedContent { bytes, diff, matched_loosely: applied.matched_loosely, reindented: applied.reindented })
    }
}

/// If none of the names exists, `likeliest` is the one to create or to report.
fn resolve_first_existing(likeliest: &str, other_names: &[String], scope: &Scope) -> Result<Place> {
    let names = std::iter::once(likeliest).chain(other_names.iter().map(String::as_str));
    for name in names {
        if let Ok(place) = scope.resolve(name)
            && place.kind().is_some()
        {
            return Ok(place);
        }
    }
    scope.resolve(likeliest)
}
