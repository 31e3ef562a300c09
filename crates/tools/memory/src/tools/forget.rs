//! `memory_forget`.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::{Context, Rendered, Result, Tier, Tool, tool_fn};

use crate::entry::{Entry, now};
use crate::{Memory, MemoryScope};

#[derive(Deserialize, JsonSchema)]
struct Args {
    id: String,
    /// Erase it from the disk for good, such as for a secret. It also works on a hidden one
    hard: Option<bool>,
}

pub(super) fn tool(memory: Arc<Memory>) -> impl Tool {
    let declaration = super::declare("memory_forget", Tier::T1, "Hide a memory that is wrong or stale, or erase it.")
        .unlisted()
        .keywords("delete remove")
        .self_test(|| super::after_a_save(json!({ "id": "kettle", "hard": true }), "Erased m"));
    tool_fn(declaration, move |Args { id, hard }, cx| forget(memory.clone(), id, hard.unwrap_or(false), cx))
}

async fn forget(memory: Arc<Memory>, id: String, hard: bool, cx: Context) -> Result<Rendered> {
    let forgetting = super::change(&memory, &cx, move |store, project| {
        let (row, entry) = store.by_id(&id, project)?;
        let hidden = Entry { forgotten: true, pinned: false, updated: now(), ..entry };
        if hard { store.erase(row) } else { store.put(Some(row), &hidden) }.map(|()| hidden.id)
    });
    let id = forgetting.await?;
    let scrubbed =
        if hard { Some(memory.with_store(&MemoryScope::of_call(&cx), |store, _| store.scrub()).await) } else { None };
    let text = match &scrubbed {
        None => format!("Forgot {id}. It stays on disk, hidden; hard=true erases it."),
        Some(Ok(())) => format!("Erased {id}."),
        Some(Err(error)) => format!(
            "Deleted {id}, but traces stay in the store's files until the next start of toolrack changes a memory: {}",
            error.message
        ),
    };
    Ok(Rendered { data: json!({ "id": id, "forgotten": true, "erased": matches!(scrubbed, Some(Ok(()))) }), text })
}
