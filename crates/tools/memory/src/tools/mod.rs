//! The tools, one a file.

mod browse;
mod context;
mod forget;
mod get;
mod pin;
mod save;
mod search;
mod timeline;

use std::sync::Arc;

use serde_json::{Value, json};
use toolrack_api::{
    Context, Declaration, Effect, Expectation, Registry, Result, SelfTest, Subject, Tier, clip, on_one_line,
};

use crate::budget::Budget;
use crate::entry::Entry;
use crate::store::{StoreResult, Writer};
use crate::{Memory, MemoryScope};

/// Adds the memory tools, as the group `memory`.
pub fn register(registry: &mut Registry) {
    const GROUP: &str = "memory";
    let memory = Arc::new(Memory::default());
    registry.add(GROUP, save::Save(memory.clone())).add(GROUP, search::Search(memory.clone()));
    registry.add(GROUP, get::tool(memory.clone())).add(GROUP, context::tool(memory.clone()));
    registry.add(GROUP, timeline::tool(memory.clone())).add(GROUP, pin::tool(memory.clone()));
    registry.add(GROUP, forget::tool(memory.clone())).add(GROUP, browse::tool(memory));
    registry.section::<crate::embed::Settings>("embeddings");
}

fn declare(name: &str, tier: Tier, description: &str) -> Declaration {
    Declaration::new(name, description).effect(Effect::Internal, tier).subject(Subject::None)
}

/// A probe that follows the saving of one fact.
fn after_a_save(args: Value, says: &'static str) -> SelfTest {
    SelfTest::new(args, Expectation::Says(says))
        .after("memory_save", json!({ "content": "The kettle is blue", "key": "kettle" }))
}

/// A change that lands only if its call has not been given up.
async fn change<T: Send + 'static>(
    memory: &Memory,
    cx: &Context,
    work: impl FnOnce(&Writer, &str) -> StoreResult<T> + Send + 'static,
) -> Result<T> {
    let (around, cancel) = (MemoryScope::of_call(cx), cx.files().cancel().clone());
    let project = around.project.clone();
    memory.write(&around, move |store| work(store, &project).and_then(|done| Ok(cancel.commit().map(|()| done)?))).await
}

/// An entry for programs, with `content` in place of all of its own.
fn described(entry: &Entry, content: &str) -> Value {
    let mut data = json!(entry);
    (data["scope"], data["content"]) = (json!(entry.scope()), content.into());
    data
}

/// As many entries as fit a page, each on a line and cut to `bytes`; and the same for programs.
fn listing<'a>(entries: impl IntoIterator<Item = &'a Entry>, bytes: usize) -> (Vec<String>, Vec<Value>) {
    let mut budget = Budget::page();
    let row = |entry: &Entry| {
        let content = clip(&entry.content, bytes);
        (format!("{} {}", entry.heading(), on_one_line(&content)), described(entry, &content))
    };
    entries.into_iter().map(row).take_while(|(line, _)| budget.take(line)).unzip()
}
