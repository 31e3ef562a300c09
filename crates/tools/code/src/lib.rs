//! The `code` tool: outlines, definitions, references, problems and renames.
//!
//! Each action has a file in `actions`. An action first finds its `Target`, which is one identifier in a `Source`. It then
//! asks a language server, or without one goes by syntax trees and names, and says so.
//!
//! `servers` has all that concerns language servers:
//!
//! - `catalog` finds the programs that could serve a file, and the `Project` that they would serve.
//! - `pool` keeps one `Server` for each project, and a `Permit` for each session that the gate has let use it.
//! - A `Server` is brought up to date before every question. It talks through a `Connection`.
//!
//! `after_edit` is middleware. It adds to an edit's result the problems that the edit caused.
//!
//! Start with `tool.rs`, then `actions/references.rs`.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod actions;
mod after_edit;
mod answer;
mod parallel;
mod problem;
mod search;
mod servers;
mod settings;
mod source;
mod target;
mod tool;

use toolrack_api::{Group, Registry};

/// The group `code`: what source files define, and what language servers know about them.
pub struct CodeGroup;

impl Group for CodeGroup {
    fn name(&self) -> &str {
        "code"
    }

    fn register(&self, registry: &mut Registry) {
        registry.tool(tool::Code).section::<settings::Settings>("code").middleware(after_edit::AfterEdit);
    }
}
