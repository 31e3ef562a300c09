//! `memory_timeline`.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::{Context, Output, PAGE_BYTES, Result, SelfTest, Tier, Tool, tool_fn};

use super::listing::{EntryData, Listing, list_entries};
use crate::store::{Reader, Side, StoreResult};
use crate::{Memory, MemoryScope};

const DEFAULT_EACH_SIDE: usize = 3;
const MAX_EACH_SIDE: usize = 50;
const DEFAULT_COUNT: usize = 2 * DEFAULT_EACH_SIDE + 1;
/// What the contents of all entries share. It is half the page, since the headings need room too.
const CONTENT_BYTES: usize = PAGE_BYTES / 2;

#[derive(Deserialize, JsonSchema)]
struct Args {
    id: String,
    /// Default 3, at most 50
    before: Option<usize>,
    /// Default 3, at most 50
    after: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct TimelineOutput {
    /// In the order of saving.
    entries: Vec<EntryData>,
    /// The conversation that they belong to.
    thread: String,
    #[serde(skip)]
    text: String,
}

impl Output for TimelineOutput {
    fn text(&self) -> String {
        self.text.clone()
    }
}

pub(super) fn tool(memory: Arc<Memory>) -> impl Tool {
    let description = "Show a memory among those saved before and after it in the same conversation.";
    let declaration = super::declare("memory_timeline", Tier::T0, description)
        .unlisted()
        .argument_alias("fact_id", "id")
        .returns::<TimelineOutput>()
        .self_test(self_test);
    tool_fn(declaration, move |args, cx| run(memory.clone(), args, cx))
}

fn self_test() -> SelfTest {
    super::test_after_a_save(json!({ "id": "kettle" }), "The cup is red")
        .after("memory_save", json!({ "content": "The cup is red" }))
}

async fn run(memory: Arc<Memory>, args: Args, cx: Context) -> Result<TimelineOutput> {
    let scope = MemoryScope::of_call(&cx);
    let project = scope.project.clone();
    memory.read(&scope, move |store| timeline(store, &project, args)).await
}

fn timeline(store: &Reader, project: &str, args: Args) -> StoreResult<TimelineOutput> {
    let before = args.before.unwrap_or(DEFAULT_EACH_SIDE).min(MAX_EACH_SIDE);
    let after = args.after.unwrap_or(DEFAULT_EACH_SIDE).min(MAX_EACH_SIDE);

    let middle = store.find_remembered(&args.id, project)?;
    let earlier = store.neighbours(&middle, project, Side::Earlier, before)?;
    let later = store.neighbours(&middle, project, Side::Later, after)?;
    let thread = middle.entry.thread.clone();

    let mut all = earlier;
    all.reverse();
    all.push(middle.entry);
    all.extend(later);

    let count = all.len();
    let bytes_each = CONTENT_BYTES / count.max(DEFAULT_COUNT);
    let Listing { mut lines, items: entries } = list_entries(all, bytes_each);
    if entries.len() < count {
        lines.push(format!("[{} later ones did not fit]", count - entries.len()));
    }
    Ok(TimelineOutput { entries, thread, text: lines.join("\n") })
}
