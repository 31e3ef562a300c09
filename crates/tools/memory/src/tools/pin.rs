//! `memory_pin`.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::{Context, Rendered, Result, Tier, Tool, tool_fn};

use crate::Memory;

#[derive(Deserialize, JsonSchema)]
struct Args {
    id: String,
    /// false unpins
    pinned: Option<bool>,
}

pub(super) fn tool(memory: Arc<Memory>) -> impl Tool {
    let declaration =
        super::declare("memory_pin", Tier::T1, "Pin a memory, so that memory_context always starts with it.")
            .unlisted()
            .keywords("unpin important")
            .self_test(|| super::after_a_save(json!({ "id": "kettle" }), "Pinned m"));
    tool_fn(declaration, move |Args { id, pinned }, cx| pin(memory.clone(), id, pinned.unwrap_or(true), cx))
}

async fn pin(memory: Arc<Memory>, id: String, pinned: bool, cx: Context) -> Result<Rendered> {
    let pinning = super::change(&memory, &cx, move |store, project| {
        let (row, entry) = store.remembered(&id, project)?;
        store.pin(row, pinned).map(|()| entry.id)
    });
    let id = pinning.await?;
    let text = format!("{} {id}.", if pinned { "Pinned" } else { "Unpinned" });
    Ok(Rendered { data: json!({ "id": id, "pinned": pinned }), text })
}
