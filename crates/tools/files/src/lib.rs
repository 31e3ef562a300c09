//! The file tools. Each file in `tools/` is a thin shell around `editing`, `patch` and `search`, which know nothing
//! of tools.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod editing;
mod patch;
mod search;
mod tools;

pub use tools::register;

/// Call it first in `main`, so that documents and pictures are parsed in a new process and not in a fork.
pub fn init_parsers() {
    toolrack_api::util::init_parsers(&[toolrack_documents::PARSER, toolrack_api::fs::picture::PARSER]);
}
