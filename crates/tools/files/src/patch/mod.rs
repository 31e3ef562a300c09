//! Patches as models and git write them: parsing, and finding where each hunk goes.
//!
//! [`parse`] reads either form, `unified` or `envelope`, into one [`FilePatch`] for each file. [`apply`] then turns
//! one file's hunks into splices.

mod anchors;
mod apply;
mod envelope;
mod fences;
mod hunk;
mod locate;
mod names;
mod unified;

use toolrack_api::{Error, Result, bail, clip, error};

pub(crate) use apply::{apply, drops_bom, new_file};
pub(crate) use hunk::Hunk;

/// How much of a faulty line an error quotes.
const QUOTED_BYTES: usize = 80;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Action {
    Add,
    Delete,
    Update {
        /// Other names that the same headers may mean, as `--- f.orig` and `+++ f` do.
        other_names: Vec<String>,
    },
    RenameFrom(String),
    CopyFrom(String),
}

/// What a patch does to one file.
#[derive(Debug)]
pub(crate) struct FilePatch {
    pub path: String,
    pub action: Action,
    /// Whether the file is executable afterwards, if the patch says.
    pub executable: Option<bool>,
    /// Git describes each file against the tree as it was before the whole patch.
    pub is_git: bool,
    pub hunks: Vec<Hunk>,
}

impl FilePatch {
    fn does_nothing(&self) -> bool {
        matches!(self.action, Action::Update { .. }) && self.hunks.is_empty() && self.executable.is_none()
    }
}

pub(crate) fn parse(patch: &str) -> Result<Vec<FilePatch>> {
    let mut files = parse_either_form(patch)?;
    if files.is_empty() {
        bail!(
            InvalidArguments,
            "the patch names no file. Send a unified diff (--- a/PATH, +++ b/PATH, @@, then lines marked ' ', - or +) \
             or the *** Begin Patch form"
        );
    }

    for file in &mut files {
        if file.does_nothing() {
            bail!(InvalidArguments, "the patch has no hunk for {}; start each with a line @@", file.path);
        }
        // An empty line in a new file often lacks its plus.
        if file.action == Action::Add {
            for hunk in &mut file.hunks {
                hunk.mark_empty_lines_added();
            }
        }
    }
    Ok(files)
}

fn parse_either_form(patch: &str) -> Result<Vec<FilePatch>> {
    let patch = patch.strip_prefix('\u{feff}').unwrap_or(patch);
    let patch = patch.strip_suffix('\n').unwrap_or(patch);
    let mut lines: Vec<&str> = patch.split('\n').collect();

    // Prose may come before the patch.
    let first = lines.iter().position(|line| starts_patch(line)).unwrap_or(0);
    let first_line = lines.get(first).copied().unwrap_or_default();

    // If even the headers end in CRLF, that is how the patch travelled, and says nothing about the files.
    if first_line.ends_with('\r') {
        for line in &mut lines {
            *line = without_cr(line);
        }
    }

    if first_line.starts_with("*** ") {
        return envelope::parse(&lines, first);
    }
    fences::hide_prose(&mut lines, first);
    unified::parse(&lines)
}

/// Whether a patch of either form can start with this line.
fn starts_patch(line: &str) -> bool {
    let starts = ["*** Begin Patch", "diff ", "--- ", "@@"];
    starts.iter().any(|start| line.starts_with(start)) || envelope::is_file_header(line)
}

fn without_cr(line: &str) -> &str {
    line.strip_suffix('\r').unwrap_or(line)
}

/// The error for a line in a hunk that has no mark. `index` counts from 0.
fn unmarked_line(index: usize, line: &str) -> Error {
    let line = clip(line, QUOTED_BYTES);
    error!(InvalidArguments, "line {} of the patch, {line:?}, must start with a space, - or +", index + 1)
}
