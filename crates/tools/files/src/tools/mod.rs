//! The tools, one a file.

mod apply_patch;
mod atomic_ops;
mod edit;
mod file_ops;
mod glob;
mod grep;
mod list_files;
mod read;
mod transfer;
mod undo;
mod write;

use std::time::Duration;

use toolrack_api::fs::journal::Changes;
use toolrack_api::fs::text::{Document, Format};
use toolrack_api::util::sha256;
use toolrack_api::{Declaration, Effect, Limit, Place, Registry, Result, Tier, bail};

use crate::editing::Diff;

/// Adds the file tools, as the group `files`.
pub fn register(registry: &mut Registry) {
    const GROUP: &str = "files";
    registry
        .add(GROUP, read::Read)
        .add(GROUP, write::Write)
        .add(GROUP, edit::Edit)
        .add(GROUP, apply_patch::ApplyPatch)
        .add(GROUP, glob::Glob)
        .add(GROUP, grep::Grep)
        .add(GROUP, list_files::ListFiles)
        .add(GROUP, file_ops::FileOps)
        .add(GROUP, atomic_ops::AtomicOps)
        .add(GROUP, undo::Undo)
        .section::<toolrack_index::Settings>("search");
}

/// Clients give up at a minute, and should hear why before that.
const TIMEOUT: Duration = Duration::from_secs(55);

fn reading(name: &str, description: impl Into<String>) -> Declaration {
    Declaration::new(name, description).effect(Effect::Read, Tier::T0).timeout(TIMEOUT)
}

fn writing(name: &str, description: impl Into<String>) -> Declaration {
    Declaration::new(name, description).effect(Effect::Write, Tier::T2).timeout(TIMEOUT)
}

const fn page_size(default: usize) -> Limit {
    Limit { key: "max_results", default, meaning: "results in a page when the call gives no `limit`" }
}

fn asked_format(encoding: Option<&str>) -> Result<Option<Format>> {
    encoding.filter(|name| !name.is_empty() && *name != "auto").map(Format::named).transpose()
}

/// `bytes` is `None` if the file does not exist.
fn require_hash(place: &Place, bytes: Option<&[u8]>, expected: Option<&str>) -> Result<()> {
    let Some(expected) = expected.map(|hash| hash.trim().trim_start_matches("sha256:")).filter(|hash| !hash.is_empty())
    else {
        return Ok(());
    };
    match bytes.map(sha256) {
        Some(actual) if actual.eq_ignore_ascii_case(expected) => Ok(()),
        Some(_) => bail!(Conflict, "{place} has changed since expected_sha256 was taken; read it again"),
        None => bail!(Conflict, "{place} no longer exists; leave out expected_sha256 to create it"),
    }
}

/// How a result's first line ends.
fn outcome(change_id: Option<&String>, dry_run: bool) -> String {
    match change_id {
        Some(id) => format!("change {id}"),
        None if dry_run => "dry run, nothing written".into(),
        None => "nothing changed".into(),
    }
}

/// What `change` does to one path, for a person to see.
fn diff_of(place: &Place, changes: &mut Changes, change: impl FnOnce(&mut Changes) -> Result<()>) -> Result<String> {
    let text = |changes: &mut Changes| {
        let bytes = changes.read(place.path()).unwrap_or_default();
        Document::parse(&bytes, None)
            .map_or_else(|_| format!("({} bytes of binary data)\n", bytes.len()), |document| document.text().into())
    };
    let before = text(changes);
    change(changes)?;
    let diff = Diff::new(&place.to_string(), &before, &text(changes));
    Ok(if diff.text.is_empty() { format!("{place}: no line changes\n") } else { diff.text })
}
