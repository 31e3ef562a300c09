//! The file tools: `read`, `write`, `edit`, `apply_patch`, `glob`, `grep`, `list_files`, `file_ops`, `atomic_ops`,
//! `undo` and `changes`.
//!
//! The tools are thin. The work is done in three modules that know nothing of a tool's arguments or results:
//!
//! - `editing` works out what an edit means for one text. It finds the place of `old_text`, forgives differences of
//!   spacing, and says where a failed match came closest.
//! - `patch` parses a diff into one `FilePatch` for each file, and finds where each `Hunk` goes.
//! - `search` chooses files (`Tree`, `Filter`), finds lines in them on all cores (`LineSearch`), rewrites them by a
//!   regex or a syntax pattern (`Rewrite`), and cuts results into pages (`Page`).
//!
//! # How a file changes
//!
//! 1. The tool's `plan` resolves the paths, and gives a value such as `PreparedEdit`. The gate judges those paths.
//! 2. The file's bytes become a `Document`: decoded text with LF line ends, whatever the file has on disk.
//! 3. `editing`, `patch` or `search` gives `Splice`s, each a range of that text and its replacement.
//! 4. The `Document` turns the splices into new bytes, so all other bytes stay as they were.
//! 5. The tool *stages* the new bytes in the journal's `Changes`, which commits all of them or none.
//!
//! Staging alone writes nothing. So the same `stage` method serves the real change, a dry run, and the preview that a
//! person approves.
//!
//! `syntax_check` is middleware. After a change, it says whether a file has become less parsable.
//!
//! Start reading at `tools/edit.rs` for a change, and at `tools/grep.rs` for a search.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod editing;
mod history;
mod patch;
mod search;
mod syntax_check;
mod tools;
mod wording;

pub use tools::FilesGroup;

/// Call it first in `main`, so that documents and pictures are parsed in a new process and not in a fork.
pub fn init_parsers() {
    toolrack_api::util::init_parsers(&[toolrack_documents::PARSER, toolrack_api::fs::picture::PARSER]);
}
