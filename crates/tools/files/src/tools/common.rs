//! What several tools share: parts of declarations, checks of arguments, and parts of results.

use std::time::Duration;

use toolrack_api::fs::Files;
use toolrack_api::fs::journal::Changes;
use toolrack_api::fs::text::{Document, Format};
use toolrack_api::util::sha256;
use toolrack_api::{Declaration, Effect, Limit, Place, Result, Tier, bail, error};

use crate::editing::Diff;

/// Clients give up at a minute, and should hear why before that.
const TIMEOUT: Duration = Duration::from_secs(55);
const MAX_PATHS: usize = 1000;
const SHOWN_HASH_DIGITS: usize = 12;
const MIN_HASH_DIGITS: usize = 8;

pub(super) fn reading_tool(name: &str, description: impl Into<String>) -> Declaration {
    Declaration::new(name, description).effect(Effect::Read, Tier::T0).timeout(TIMEOUT)
}

pub(super) fn writing_tool(name: &str, description: impl Into<String>) -> Declaration {
    Declaration::new(name, description).effect(Effect::Write, Tier::T2).timeout(TIMEOUT)
}

/// Adds the names that other agents' tools for one file give to the same arguments.
pub(super) fn with_file_aliases(declaration: Declaration) -> Declaration {
    declaration
        .argument_alias("file_path", "path")
        .argument_alias("absolute_path", "path")
        .argument_alias("file_text", "content")
        .argument_alias("allow_multiple", "replace_all")
        .argument_alias("old_string", "old_text")
        .argument_alias("new_string", "new_text")
        .argument_alias("old_str", "old_text")
        .argument_alias("new_str", "new_text")
        .argument_alias("expected_hash", "expected_sha256")
}

/// Adds the names that other agents' tools for a folder give to the same arguments.
pub(super) fn with_folder_aliases(declaration: Declaration) -> Declaration {
    declaration
        .argument_alias("base_dir", "path")
        .argument_alias("dir_path", "path")
        .ignored_arguments(&["respect_gemini_ignore", "file_filtering_options"])
}

pub(super) const fn page_size(default: usize) -> Limit {
    Limit { key: "max_results", default, meaning: "results in a page when the call gives no `limit`" }
}

/// For an argument that only some of a tool's actions need, so that the schema cannot require it.
pub(super) fn required(value: Option<String>, name: &str) -> Result<String> {
    value.ok_or_else(|| error!(InvalidArguments, "this action needs {name}"))
}

/// The `paths` argument of `undo` and `changes`. A link stands for itself, as it does in a change.
pub(super) fn resolve_entries(paths: Option<Vec<String>>, files: &Files) -> Result<Vec<Place>> {
    let paths = paths.unwrap_or_default();
    if paths.len() > MAX_PATHS {
        bail!(TooLarge, "paths takes up to {MAX_PATHS}; name their folders instead");
    }
    paths.iter().map(|path| files.scope().resolve_entry(path)).collect()
}

/// The `encoding` argument. `None` means that it is to be detected.
pub(super) fn parse_encoding(encoding: Option<&str>) -> Result<Option<Format>> {
    match encoding {
        None | Some("" | "auto") => Ok(None),
        Some(name) => Format::named(name).map(Some),
    }
}

/// The start of a hash, which is all that a model needs.
pub(super) fn short_hash(hash: &str) -> &str {
    hash.get(..SHOWN_HASH_DIGITS).unwrap_or(hash)
}

/// Checks the `expected_sha256` argument. `bytes` is `None` if the file does not exist.
pub(super) fn require_hash(place: &Place, bytes: Option<&[u8]>, expected: Option<&str>) -> Result<()> {
    let expected = expected.unwrap_or_default().trim().trim_start_matches("sha256:");
    if expected.is_empty() {
        return Ok(());
    }
    let Some(bytes) = bytes else {
        bail!(Conflict, "{place} no longer exists; leave out expected_sha256 to create it");
    };
    if expected.len() < MIN_HASH_DIGITS {
        bail!(InvalidArguments, "expected_sha256 is too short; give the {SHOWN_HASH_DIGITS} digits that read shows");
    }
    if !sha256(bytes).starts_with(&expected.to_ascii_lowercase()) {
        bail!(Conflict, "{place} has changed since expected_sha256 was taken; read it again");
    }
    Ok(())
}

/// What became of a change, for the first line of a result.
pub(super) fn outcome(change_id: Option<&str>, dry_run: bool) -> String {
    match change_id {
        Some(id) => format!("change {id}"),
        None if dry_run => "dry run, nothing written".into(),
        None => "nothing changed".into(),
    }
}

/// What `stage` does to one path, for a person to see.
pub(super) fn preview_diff(
    place: &Place,
    changes: &mut Changes,
    stage: impl FnOnce(&mut Changes) -> Result<()>,
) -> Result<String> {
    let before = staged_text(place, changes);
    stage(changes)?;
    let after = staged_text(place, changes);

    let diff = Diff::new(&place.to_string(), &before, &after);
    if diff.text.is_empty() {
        return Ok(format!("{place}: no line changes\n"));
    }
    Ok(diff.text)
}

/// The file as the changes so far leave it. A missing one is empty.
fn staged_text(place: &Place, changes: &mut Changes) -> String {
    let bytes = changes.read(place.path()).unwrap_or_default();
    match Document::parse(&bytes, None) {
        Ok(document) => document.text().into(),
        Err(_) => format!("({} bytes of binary data)\n", bytes.len()),
    }
}
