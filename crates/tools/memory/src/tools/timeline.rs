//! `memory_timeline`.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::{Context, PAGE_BYTES, Rendered, Tier, Tool, tool_fn};

use crate::store::{Reader, StoreResult};
use crate::{Memory, MemoryScope};

const MAX_EACH_SIDE: usize = 50;

#[derive(Deserialize, JsonSchema)]
struct Args {
    id: String,
    /// Default 3, at most 50
    before: Option<usize>,
    /// Default 3, at most 50
    after: Option<usize>,
}

pub(super) fn tool(memory: Arc<Memory>) -> impl Tool {
    let description = "Show a memory among those saved before and after it in the same conversation.";
    let declaration = super::declare("memory_timeline", Tier::T0, description).unlisted().self_test(|| {
        super::after_a_save(json!({ "id": "kettle" }), "The cup is red")
            .after("memory_save", json!({ "content": "The cup is red" }))
    });
    tool_fn(declaration, move |args: Args, cx: Context| {
        let (memory, around) = (memory.clone(), MemoryScope::of_call(&cx));
        let project = around.project.clone();
        async move { memory.read(&around, move |store| timeline(store, &project, args)).await }
    })
}

fn timeline(store: &Reader, project: &str, Args { id, before, after }: Args) -> StoreResult<Rendered> {
    let (row, entry) = store.remembered(&id, project)?;
    let side = |later, count: Option<usize>| {
        store.beside(row, &entry.thread, project, later, count.unwrap_or(3).min(MAX_EACH_SIDE))
    };
    let (earlier, later) = (side(false, before)?, side(true, after)?);
    let count = earlier.len() + 1 + later.len();
    // Half the page, since the headings need room too.
    let (mut lines, entries) =
        super::listing(earlier.iter().rev().chain([&entry]).chain(&later), PAGE_BYTES / 2 / count.max(7));
    lines.extend((entries.len() < count).then(|| format!("[{} later ones did not fit]", count - entries.len())));
    Ok(Rendered { data: json!({ "entries": entries, "thread": entry.thread }), text: lines.join("\n") })
}
