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
use toolrack_api::{Context, Declaration, Effect, Expectation, Group, Registry, Result, SelfTest, Subject, Tier};

use crate::store::{StoreResult, Writer};
use crate::{Memory, MemoryScope};

/// The group `memory`: facts and transcripts that last.
pub struct MemoryGroup;

impl Group for MemoryGroup {
    fn name(&self) -> &str {
        "memory"
    }

    fn register(&self, registry: &mut Registry) {
        let memory = Arc::new(Memory::default());
        registry.tool(save::Save { memory: memory.clone() });
        registry.tool(search::Search { memory: memory.clone() });
        registry.tool(get::tool(memory.clone()));
        registry.tool(context::tool(memory.clone()));
        registry.tool(timeline::tool(memory.clone()));
        registry.tool(pin::tool(memory.clone()));
        registry.tool(forget::tool(memory.clone()));
        registry.tool(browse::tool(memory.clone()));
        registry.similarity(crate::embed::LocalSimilarity::new(memory));
        registry.section::<crate::embed::Settings>("embeddings");
        crate::embed::register_services(registry);
    }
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
