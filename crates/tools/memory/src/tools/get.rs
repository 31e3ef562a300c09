//! `memory_get`.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::{Context, Rendered, Result, Tier, Tool, bail, tool_fn};

use crate::entry::Entry;
use crate::{Memory, MemoryScope};

/// With the longest labels, this still fits a result.
const PAGE_BYTES: usize = 24_000;

#[derive(Deserialize, JsonSchema)]
struct Args {
    /// Or the entry's key
    id: String,
    /// The byte to go on from, in a long entry
    offset: Option<usize>,
}

pub(super) fn tool(memory: Arc<Memory>) -> impl Tool {
    let declaration = super::declare("memory_get", Tier::T0, "Read one whole memory.")
        .unlisted()
        .self_test(|| super::after_a_save(json!({ "id": "kettle" }), "The kettle is blue"));
    tool_fn(declaration, move |Args { id, offset }, cx| get(memory.clone(), id, offset.unwrap_or(0), cx))
}

pub(super) async fn get(memory: Arc<Memory>, id: String, offset: usize, cx: Context) -> Result<Rendered> {
    let around = MemoryScope::of_call(&cx);
    let project = around.project.clone();
    let (_, entry): (_, Entry) = memory.read(&around, move |store| store.remembered(&id, &project)).await?;
    let content = &entry.content;
    if offset >= content.len() {
        bail!(InvalidArguments, "offset is past the end: the entry has {} bytes", content.len());
    }
    let (start, end) = (content.floor_char_boundary(offset), content.floor_char_boundary(offset + PAGE_BYTES));
    let tags: String = entry.tags.iter().map(|tag| format!(" #{tag}")).collect();
    let mut text = format!("{}{}\n{}", entry.heading(), toolrack_api::clip(&tags, 1000), &content[start..end]);
    if end < content.len() {
        text.push_str(&format!("\n[{} more bytes; call memory_get with offset={end}]", content.len() - end));
    }
    Ok(Rendered { data: super::described(&entry, content), text })
}
