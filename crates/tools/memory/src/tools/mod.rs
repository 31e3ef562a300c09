//! The tools, one a file. `listing` has what several of them show.

mod browse;
mod context;
mod forget;
mod get;
mod listing;
mod pin;
mod save;
mod search;
mod timeline;

use std::sync::Arc;

use serde_json::{Value, json};
use toolrack_api::{Context, Declaration, Effect, Expectation, Registry, Result, SelfTest, Subject, Tier};

use crate::store::{StoreResult, Writer};
use crate::{Memory, MemoryScope};

const GROUP: &str = "memory";

/// Adds the memory tools, as the group `memory`.
pub fn register(registry: &mut Registry) {
    let memory = Arc::new(Memory::default());
    registry.add(GROUP, save::Save { memory: memory.clone() });
    registry.add(GROUP, search::Search { memory: memory.clone() });
    registry.add(GROUP, get::tool(memory.clone()));
    registry.add(GROUP, context::tool(memory.clone()));
    registry.add(GROUP, timeline::tool(memory.clone()));
    registry.add(GROUP, pin::tool(memory.clone()));
    registry.add(GROUP, forget::tool(memory.clone()));
    registry.add(GROUP, browse::tool(memory));
    registry.section::<crate::embed::Settings>("embeddings");
}

fn declare(name: &str, tier: Tier, description: &str) -> Declaration {
    Declaration::new(name, description).effect(Effect::Internal, tier).subject(Subject::None)
}

/// A self-test that first saves one fact, under the key `kettle`.
fn test_after_a_save(args: Value, expected: &'static str) -> SelfTest {
    let fact = json!({ "content": "The kettle is blue", "key": "kettle" });
    SelfTest::new(args, Expectation::Says(expected)).after("memory_save", fact)
}

/// Makes a change that lands only if its call has not been given up. `work` also gets the caller's project.
async fn write_unless_cancelled<T: Send + 'static>(
    memory: &Memory,
    cx: &Context,
    work: impl FnOnce(&Writer, &str) -> StoreResult<T> + Send + 'static,
) -> Result<T> {
    let scope = MemoryScope::of_call(cx);
    let project = scope.project.clone();
    let cancel = cx.files().cancel().clone();

    memory
        .write(&scope, move |store| {
            let result = work(store, &project)?;
            cancel.commit()?;
            Ok(result)
        })
        .await
}
