//! The tools by which a model finds and calls those that are not listed.

mod call_tool;
mod get_tool_schema;
mod list_tools;

use crate::{Declaration, Effect, Registry, Subject, Tier};

pub(crate) fn register(registry: &mut Registry) {
    registry
        .add("meta", list_tools::ListTools)
        .add("meta", get_tool_schema::GetToolSchema)
        .add("meta", call_tool::CallTool);
}

fn declare(name: &str, description: &str) -> Declaration {
    Declaration::new(name, description).effect(Effect::Read, Tier::T0).subject(Subject::None)
}
