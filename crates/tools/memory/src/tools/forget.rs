//! `memory_forget`.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::{Context, Output, Result, Tier, Tool, tool_fn};

use crate::entry::{Entry, now};
use crate::store::StoredEntry;
use crate::{Memory, MemoryScope};

#[derive(Deserialize, JsonSchema)]
struct Args {
    id: String,
    /// Erase it from the disk for good, such as for a secret. It also works on a hidden one
    hard: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
struct ForgetOutput {
    /// The entry's id.
    id: String,
    /// Always true.
    forgotten: bool,
    /// Whether no trace of it is left on the disk.
    erased: bool,
    #[serde(skip)]
    text: String,
}

impl Output for ForgetOutput {
    fn text(&self) -> String {
        self.text.clone()
    }
}

pub(super) fn tool(memory: Arc<Memory>) -> impl Tool {
    let declaration = super::declare("memory_forget", Tier::T1, "Hide a memory that is wrong or stale, or erase it.")
        .unlisted()
        .keywords("delete remove")
        .argument_alias("fact_id", "id")
        .returns::<ForgetOutput>()
        .self_test(|| super::test_after_a_save(json!({ "id": "kettle", "hard": true }), "Erased m"));
    tool_fn(declaration, move |args, cx| run(memory.clone(), args, cx))
}

async fn run(memory: Arc<Memory>, args: Args, cx: Context) -> Result<ForgetOutput> {
    if args.hard.unwrap_or(false) { erase(&memory, args.id, &cx).await } else { hide(&memory, args.id, &cx).await }
}

async fn hide(memory: &Memory, id_or_key: String, cx: &Context) -> Result<ForgetOutput> {
    let id = super::write_unless_cancelled(memory, cx, move |store, project| {
        let StoredEntry { row, entry } = store.find(&id_or_key, project)?;
        let hidden = Entry { forgotten: true, pinned: false, updated: now(), ..entry };
        store.replace(row, &hidden)?;
        Ok(hidden.id)
    })
    .await?;

    let text = format!("Forgot {id}. It stays on disk, hidden; hard=true erases it.");
    Ok(ForgetOutput { id, forgotten: true, erased: false, text })
}

async fn erase(memory: &Memory, id_or_key: String, cx: &Context) -> Result<ForgetOutput> {
    let id = super::write_unless_cancelled(memory, cx, move |store, project| {
        let StoredEntry { row, entry } = store.find(&id_or_key, project)?;
        store.erase(row)?;
        Ok(entry.id)
    })
    .await?;

    // The entry is gone by now, so a failure here does not fail the call.
    let scrubbed = memory.scrub(&MemoryScope::of_call(cx)).await;
    let text = match &scrubbed {
        Ok(()) => format!("Erased {id}."),
        Err(error) => format!(
            "Deleted {id}, but traces stay in the store's files until the next start of toolrack changes a memory: {}",
            error.message
        ),
    };
    Ok(ForgetOutput { id, forgotten: true, erased: scrubbed.is_ok(), text })
}
