//! `memory_get`.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::{Context, Output, Result, Tier, Tool, bail, clip, tool_fn};

use super::listing::EntryData;
use crate::entry::Entry;
use crate::{Memory, MemoryScope};

/// With the longest labels, this still fits a result.
const PAGE_BYTES: usize = 24_000;
const SHOWN_TAGS_BYTES: usize = 1000;

#[derive(Deserialize, JsonSchema)]
struct Args {
    /// Or the entry's key
    id: String,
    /// The byte to go on from, in a long entry
    offset: Option<usize>,
}

// The data has the whole content, and the text one page of it.
#[derive(Serialize, JsonSchema)]
pub(super) struct GetOutput {
    #[serde(flatten)]
    entry: EntryData,
    #[serde(skip)]
    text: String,
}

impl Output for GetOutput {
    fn text(&self) -> String {
        self.text.clone()
    }
}

pub(super) fn tool(memory: Arc<Memory>) -> impl Tool {
    let declaration = super::declare("memory_get", Tier::T0, "Read one whole memory.")
        .unlisted()
        .argument_alias("fact_id", "id")
        .returns::<GetOutput>()
        .self_test(|| super::test_after_a_save(json!({ "id": "kettle" }), "The kettle is blue"));
    tool_fn(declaration, move |args, cx| run(memory.clone(), args, cx))
}

async fn run(memory: Arc<Memory>, args: Args, cx: Context) -> Result<GetOutput> {
    read_entry(&memory, &MemoryScope::of_call(&cx), args.id, args.offset.unwrap_or(0)).await
}

pub(super) async fn read_entry(memory: &Memory, scope: &MemoryScope, id: String, offset: usize) -> Result<GetOutput> {
    let project = scope.project.clone();
    let found = memory.read(scope, move |store| store.find_remembered(&id, &project)).await?;

    let text = render_page(&found.entry, offset)?;
    Ok(GetOutput { entry: found.entry.into(), text })
}

/// The entry's heading and tags, then its content from the byte `offset`.
fn render_page(entry: &Entry, offset: usize) -> Result<String> {
    let content = &entry.content;
    if offset >= content.len() {
        bail!(InvalidArguments, "offset is past the end: the entry has {} bytes", content.len());
    }
    let start = content.floor_char_boundary(offset);
    let end = content.floor_char_boundary(offset + PAGE_BYTES);

    let tags: String = entry.tags.iter().map(|tag| format!(" #{tag}")).collect();
    let mut text = format!("{}{}\n{}", entry.heading(), clip(&tags, SHOWN_TAGS_BYTES), &content[start..end]);
    if end < content.len() {
        text.push_str(&format!("\n[{} more bytes; call memory_get with offset={end}]", content.len() - end));
    }
    Ok(text)
}
