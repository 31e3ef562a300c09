//! `memory_pin`.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::{Context, Output, Result, Tier, Tool, tool_fn};

use crate::Memory;

#[derive(Deserialize, JsonSchema)]
struct Args {
    id: String,
    /// false unpins
    pinned: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
struct PinOutput {
    /// The entry's id.
    id: String,
    /// Whether it is pinned now.
    pinned: bool,
}

impl Output for PinOutput {
    fn text(&self) -> String {
        let verb = if self.pinned { "Pinned" } else { "Unpinned" };
        format!("{verb} {}.", self.id)
    }
}

pub(super) fn tool(memory: Arc<Memory>) -> impl Tool {
    let description = "Pin a memory, so that memory_context always starts with it.";
    let declaration = super::declare("memory_pin", Tier::T1, description)
        .unlisted()
        .keywords("unpin important")
        .argument_alias("fact_id", "id")
        .returns::<PinOutput>()
        .self_test(|| super::test_after_a_save(json!({ "id": "kettle" }), "Pinned m"));
    tool_fn(declaration, move |args, cx| run(memory.clone(), args, cx))
}

async fn run(memory: Arc<Memory>, args: Args, cx: Context) -> Result<PinOutput> {
    let pinned = args.pinned.unwrap_or(true);
    super::write_unless_cancelled(&memory, &cx, move |store, project| {
        let found = store.find_remembered(&args.id, project)?;
        store.pin(found.row, pinned)?;
        Ok(PinOutput { id: found.entry.id, pinned })
    })
    .await
}
