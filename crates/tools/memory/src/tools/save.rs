//! `memory_save`.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::util::random_name;
use toolrack_api::{Context, Declaration, Expectation, Output, Plan, Result, SelfTest, Tier, Tool};

use crate::entry::{Entry, Kind, Scope};
use crate::store::SaveAction;
use crate::{Memory, MemoryScope};

pub(super) struct Save {
    pub memory: Arc<Memory>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    content: String,
    title: Option<String>,
    /// Such as decision, preference or bugfix
    #[serde(rename = "type")]
    category: Option<String>,
    tags: Option<Vec<String>>,
    /// Saving under the same key replaces the entry
    key: Option<String>,
    /// personal is seen from every workspace
    scope: Option<Scope>,
    kind: Option<Kind>,
    /// The conversation; default: this session
    thread: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct SaveOutput {
    /// The entry's id.
    id: String,
    /// Whether it is new, replaced the entry with its key, or was known already.
    action: SaveAction,
}

impl Output for SaveOutput {
    fn text(&self) -> String {
        match self.action {
            SaveAction::Created => format!("Saved as {}.", self.id),
            SaveAction::Updated => format!("Updated {}.", self.id),
            SaveAction::Duplicate => format!("Already known as {}.", self.id),
        }
    }
}

/// The thread of a session's entries that name none.
struct SessionThread {
    name: String,
}

impl Default for SessionThread {
    fn default() -> Self {
        Self { name: random_name('s') }
    }
}

impl Tool for Save {
    type Args = Args;
    type Prepared = Entry;
    type Output = SaveOutput;

    fn declaration(&self) -> Declaration {
        super::declare("memory_save", Tier::T1, "Remember a fact for later sessions. Write it so that it stands alone.")
            .keywords("note store keep knowledge")
            .alias("memory_store")
            .alias("memory_write")
            .argument_alias("text", "content")
            .argument_alias("topic_key", "key")
            .returns::<SaveOutput>()
            .self_test(|| SelfTest::new(json!({ "content": "The kettle is blue" }), Expectation::Says("Saved as m")))
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Entry>> {
        let thread = match args.thread {
            Some(name) if !name.trim().is_empty() => name,
            _ => cx.state::<SessionThread>().name.clone(),
        };
        let project = MemoryScope::of_call(cx).project;
        let owner = args.scope.unwrap_or_default().owner(&project);

        let mut entry = Entry {
            kind: args.kind.unwrap_or_default(),
            key: args.key,
            title: args.title,
            category: args.category,
            tags: args.tags.unwrap_or_default(),
            ..Entry::new(args.content, owner, thread)
        };
        redact(&mut entry, cx);
        Ok(Plan::new(entry.validated()?))
    }

    async fn run(&self, entry: Entry, cx: &Context) -> Result<SaveOutput> {
        let saved = super::write_unless_cancelled(&self.memory, cx, |store, _| store.save(entry)).await?;

        if let Some(embedder) = self.memory.embedder(&MemoryScope::of_call(cx)) {
            self.memory.embed_later(embedder);
        }
        Ok(SaveOutput { id: saved.id, action: saved.action })
    }
}

/// A stored secret would no longer be redacted once its variable or its place in the settings is gone.
fn redact(entry: &mut Entry, cx: &Context) {
    cx.redact(&mut entry.content);
    cx.redact(&mut entry.thread);
    for label in [&mut entry.title, &mut entry.category, &mut entry.key].into_iter().flatten() {
        cx.redact(label);
    }
    for tag in &mut entry.tags {
        cx.redact(tag);
    }
}
