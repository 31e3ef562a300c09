//! Choosing files by name, searching them in parallel, and paging what is found.
//!
//! A [`Tree`] gives the sorted files that a call looks at, and [`count_in_parallel`] finds those that match. What
//! counts as a match is up to a [`LineSearch`], for `grep`, or a [`Rewrite`], for `atomic_ops`.

mod filter;
mod globs;
mod lines;
mod page;
mod parallel;
mod rewrite;
mod structural;
mod textual;
mod tree;

use toolrack_api::{Error, clip, error};

pub(crate) use filter::Filter;
pub(crate) use lines::{LineSearch, Match, Query, is_binary, render};
pub(crate) use page::{Page, Paging};
pub(crate) use parallel::{Hit, count_in_parallel, in_turn};
pub(crate) use rewrite::{PatternType, Rewrite};
pub(crate) use tree::Tree;

/// How much of a library's error about a pattern is passed on.
const MAX_CAUSE_BYTES: usize = 300;

/// `remedy` says how to search for the pattern as plain text.
fn bad_regex(cause: impl std::error::Error + Send + Sync + 'static, remedy: &str) -> Error {
    // The lines before the last only repeat the pattern.
    let report = cause.to_string();
    let reason = report.lines().last().unwrap_or_default().trim_start_matches("error: ");
    let reason = clip(reason, MAX_CAUSE_BYTES);
    error!(InvalidArguments, "pattern is not a valid regex: {reason}. Escape special characters with \\, or {remedy}")
        .with_source(cause)
}

/// Whether a regex asks for the line ending of Windows.
fn ends_with_crlf(regex: &str) -> bool {
    regex.strip_suffix(r"\r\n").is_some_and(|start| !start.ends_with('\\'))
}
