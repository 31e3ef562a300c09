//! The tools by which a model finds and calls those that are not listed: `list_tools`, `get_tool_schema` and `call_tool`.
//!
//! They keep the default listing short, however many tools there are. Every toolrack has them, as the group `meta`.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod call_tool;
mod get_tool_schema;
mod list_tools;

use toolrack_api::{Declaration, Effect, Group, Registry, Subject, Tier};

/// The group `meta`.
pub struct DiscoveryGroup;

impl Group for DiscoveryGroup {
    fn name(&self) -> &str {
        "meta"
    }

    fn register(&self, registry: &mut Registry) {
        registry.tool(list_tools::ListTools).tool(get_tool_schema::GetToolSchema).tool(call_tool::CallTool);
        registry.unknown_tool_hint("list_tools finds one by what it does");
    }
}

fn declare(name: &str, description: &str) -> Declaration {
    Declaration::new(name, description).effect(Effect::Read, Tier::T0).subject(Subject::None)
}
