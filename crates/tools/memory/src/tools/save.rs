//! `memory_save`.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::{Context, Declaration, Expectation, Plan, Rendered, Result, SelfTest, Tier, Tool};

use toolrack_api::util::random_name;

use crate::entry::{Entry, Kind, Scope};
use crate::store::Action;
use crate::{Memory, MemoryScope};

pub(super) struct Save(pub Arc<Memory>);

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

struct SessionThread(String);

impl Default for SessionThread {
    fn default() -> Self {
        Self(random_name('s'))
    }
}

impl Tool for Save {
    type Args = Args;
    type Prepared = Entry;
    type Output = Rendered;

    fn declaration(&self) -> Declaration {
        super::declare("memory_save", Tier::T1, "Remember a fact for later sessions. Write it so that it stands alone.")
            .keywords("note store keep knowledge")
            .self_test(|| SelfTest::new(json!({ "content": "The kettle is blue" }), Expectation::Says("Saved as m")))
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Entry>> {
        let Args { content, title, category, tags, key, scope, kind, thread } = args;
        let thread =
            thread.filter(|name| !name.trim().is_empty()).unwrap_or_else(|| cx.state::<SessionThread>().0.clone());
        let new = Entry::new(content, scope.unwrap_or_default().owner(&MemoryScope::of_call(cx).project), thread);
        let mut entry =
            Entry { title, category, key, tags: tags.unwrap_or_default(), kind: kind.unwrap_or_default(), ..new };
        // A secret must outlive neither its variable nor its place in the settings.
        let labels =
            [&mut entry.title, &mut entry.category, &mut entry.key].into_iter().flatten().chain(&mut entry.tags);
        labels.chain([&mut entry.content, &mut entry.thread]).for_each(|text| cx.redact(text));
        entry.checked().map(Plan::new)
    }

    async fn run(&self, entry: Entry, cx: &Context) -> Result<Rendered> {
        let (id, action) = super::change(&self.0, cx, |store, _| store.save(entry)).await?;
        if let Some(embedder) = self.0.embedder(&MemoryScope::of_call(cx)) {
            self.0.embed_later(embedder);
        }
        let text = match action {
            Action::Created => format!("Saved as {id}."),
            Action::Updated => format!("Updated {id}."),
            Action::Duplicate => format!("Already known as {id}."),
        };
        Ok(Rendered { data: json!({ "id": id, "action": action }), text })
    }
}
