//! Choosing files by name, searching them in parallel, and paging what is found.

mod filter;
mod globs;
mod lines;
mod page;
mod parallel;
mod rewrite;
mod structural;
mod textual;
mod tree;

pub(crate) use filter::Filter;
pub(crate) use lines::{LineSearch, Match, Query, render};
pub(crate) use page::{Page, Paging};
pub(crate) use parallel::in_order;
pub(crate) use rewrite::{PatternType, Rewrite, Rewritten};
pub(crate) use tree::Tree;

use toolrack_api::{Error, error};

fn bad_regex(error: impl std::fmt::Display, remedy: &str) -> Error {
    let error = error.to_string();
    let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
    error!(
        InvalidArguments,
        "pattern is not a valid regex: {}. Escape special characters with \\, or {remedy}",
        toolrack_api::clip(cause, 300)
    )
}
