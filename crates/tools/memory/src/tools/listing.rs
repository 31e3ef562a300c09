//! How results show entries and filters.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;
use toolrack_api::{clip, on_one_line};

use crate::budget::Budget;
use crate::entry::{Entry, Scope};
use crate::store::Filter;

/// One memory.
#[derive(Serialize, JsonSchema)]
pub(super) struct EntryData {
    #[serde(flatten)]
    entry: Entry,
    /// A personal entry is seen from every workspace.
    scope: Scope,
}

impl From<Entry> for EntryData {
    fn from(entry: Entry) -> Self {
        Self { scope: entry.scope(), entry }
    }
}

/// The same things twice: as lines for a model, and as items for programs.
pub(super) struct Listing<T> {
    pub lines: Vec<String>,
    pub items: Vec<T>,
}

impl<T> Listing<T> {
    pub fn new() -> Self {
        Self { lines: Vec::new(), items: Vec::new() }
    }

    pub fn push(&mut self, line: String, item: T) {
        self.lines.push(line);
        self.items.push(item);
    }
}

/// As many entries as fit a page, each with its content cut to `content_bytes`.
pub(super) fn list_entries(entries: Vec<Entry>, content_bytes: usize) -> Listing<EntryData> {
    let mut budget = Budget::one_page();
    let mut listing = Listing::new();
    for mut entry in entries {
        entry.content = clip(&entry.content, content_bytes).into_owned();
        let line = format!("{} {}", entry.heading(), on_one_line(&entry.content));
        if !budget.try_spend(&line) {
            break;
        }
        listing.push(line, entry.into());
    }
    listing
}

/// The filter as it would follow "no memory": ` with type="decision"`, or nothing if it lets all pass.
pub(super) fn describe_filter(filter: &Filter) -> String {
    let mut conditions = Vec::new();
    if let Some(scope) = filter.scope {
        conditions.push(format!("scope={}", json!(scope)));
    }
    if let Some(kind) = filter.kind {
        conditions.push(format!("kind={}", json!(kind)));
    }
    if let Some(category) = &filter.category {
        conditions.push(format!("type={}", json!(category)));
    }
    if !filter.tags.is_empty() {
        conditions.push(format!("tags={}", json!(filter.tags)));
    }
    if let Some(thread) = &filter.thread {
        conditions.push(format!("thread={}", json!(thread)));
    }
    if let Some(pinned) = filter.pinned {
        conditions.push(format!("pinned={pinned}"));
    }
    if filter.forgotten {
        conditions.push("forgotten=true".into());
    }

    if conditions.is_empty() {
        return String::new();
    }
    format!(" with {:.500}", conditions.join(", "))
}
