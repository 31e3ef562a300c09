//! `memory_browse`.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::{Context, Output, Result, Tier, Tool, bail, tool_fn};

use super::get::{GetOutput, read_entry};
use super::listing::{EntryData, Listing, describe_filter, list_entries};
use crate::budget::Budget;
use crate::entry::{Kind, Scope, normalize_tags, optional_label, optional_line};
use crate::store::{Facet, FacetCount, Filter, Order, Reader, StoreResult};
use crate::{Memory, MemoryScope};

const DEFAULT_LIMIT: usize = 20;
const MAX_LIMIT: usize = 100;
/// How much of each entry `list` shows.
const LISTED_BYTES: usize = 200;
/// How much of each entry of a thread `read` shows.
const READ_BYTES: usize = 4000;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    #[default]
    List,
    Tags,
    Types,
    Threads,
    Read,
}

#[derive(Deserialize, JsonSchema)]
struct Args {
    /// list (default) gives the latest first. read gives one id, or a thread from its start
    action: Option<Action>,
    id: Option<String>,
    thread: Option<String>,
    #[serde(rename = "type")]
    category: Option<String>,
    tags: Option<Vec<String>>,
    scope: Option<Scope>,
    kind: Option<Kind>,
    pinned: Option<bool>,
    /// Show the hidden entries instead
    forgotten: Option<bool>,
    /// Default 20, at most 100
    #[schemars(range(min = 1))]
    limit: Option<usize>,
    offset: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum BrowseOutput {
    /// The entry that `id` names.
    Entry(Box<GetOutput>),
    /// A part of a list.
    Page(Page),
}

#[derive(Serialize, JsonSchema)]
struct Page {
    #[serde(flatten)]
    items: Items,
    /// How many there are on all pages.
    total: usize,
    /// The offset of the next page, if there is one.
    next_offset: Option<usize>,
    #[serde(skip)]
    text: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Items {
    /// For `list` and `read`.
    Entries(Vec<EntryData>),
    /// The commonest first.
    Tags(Vec<FacetCount>),
    /// The commonest first.
    Types(Vec<FacetCount>),
    /// The latest first.
    Threads(Vec<FacetCount>),
}

impl Items {
    fn plural_noun(&self) -> &'static str {
        match self {
            Self::Entries(_) => "entries",
            Self::Tags(_) => "tags",
            Self::Types(_) => "types",
            Self::Threads(_) => "threads",
        }
    }
}

impl Output for BrowseOutput {
    fn text(&self) -> String {
        match self {
            Self::Entry(entry) => entry.text(),
            Self::Page(page) => page.text.clone(),
        }
    }
}

pub(super) fn tool(memory: Arc<Memory>) -> impl Tool {
    let description =
        "Go through the memories without a query: list or read them, or count their tags, types or threads.";
    let declaration = super::declare("memory_browse", Tier::T0, description)
        .unlisted()
        .argument_alias("max_results", "limit")
        .returns::<BrowseOutput>()
        .self_test(|| super::test_after_a_save(json!({ "action": "list" }), "The kettle is blue"));
    tool_fn(declaration, move |args, cx| run(memory.clone(), args, cx))
}

async fn run(memory: Arc<Memory>, args: Args, cx: Context) -> Result<BrowseOutput> {
    let scope = MemoryScope::of_call(&cx);
    let offset = args.offset.unwrap_or(0);
    let action = match args.action {
        Some(action) => action,
        None if args.id.is_some() => Action::Read,
        None => Action::List,
    };

    if let Some(id) = optional_line(args.id) {
        if action != Action::Read {
            bail!(InvalidArguments, "id goes with the action read");
        }
        let entry = read_entry(&memory, &scope, id, offset).await?;
        return Ok(BrowseOutput::Entry(Box::new(entry)));
    }

    let filter = Filter {
        project: scope.project.clone(),
        scope: args.scope,
        kind: args.kind,
        category: optional_label(args.category),
        tags: normalize_tags(args.tags.unwrap_or_default()),
        thread: optional_line(args.thread),
        pinned: args.pinned,
        forgotten: args.forgotten.unwrap_or(false),
    };
    if action == Action::Read && filter.thread.is_none() {
        bail!(InvalidArguments, "read needs an id or a thread; the actions list and threads give them");
    }

    let limit = args.limit.unwrap_or(DEFAULT_LIMIT).min(MAX_LIMIT);
    let request = PageRequest { filter, offset, limit };
    let page = memory.read(&scope, move |store| request.read(store, action)).await?;
    Ok(BrowseOutput::Page(page))
}

struct PageRequest {
    filter: Filter,
    offset: usize,
    limit: usize,
}

impl PageRequest {
    fn read(&self, store: &Reader, action: Action) -> StoreResult<Page> {
        match action {
            Action::List => self.entries(store, Order::LatestFirst, LISTED_BYTES),
            Action::Read => self.entries(store, Order::AsSaved, READ_BYTES),
            Action::Tags => self.counts(store, Facet::Tag),
            Action::Types => self.counts(store, Facet::Type),
            Action::Threads => self.counts(store, Facet::Thread),
        }
    }

    fn entries(&self, store: &Reader, order: Order, content_bytes: usize) -> StoreResult<Page> {
        let rows = store.rows(&self.filter, order)?;

        let mut entries = Vec::new();
        for &row in rows.iter().skip(self.offset).take(self.limit) {
            if let Some(entry) = store.entry_at(row)? {
                entries.push(entry);
            }
        }

        let listing = list_entries(entries, content_bytes);
        Ok(self.page(Items::Entries(listing.items), listing.lines, rows.len()))
    }

    fn counts(&self, store: &Reader, facet: Facet) -> StoreResult<Page> {
        let counts = store.counts(&self.filter, facet)?;
        let total = counts.len();

        let mut budget = Budget::one_page();
        let mut listing = Listing::new();
        for counted in counts.into_iter().skip(self.offset).take(self.limit) {
            let line = format!("{} ({})", counted.name, counted.count);
            if !budget.try_spend(&line) {
                break;
            }
            listing.push(line, counted);
        }

        let items = match facet {
            Facet::Tag => Items::Tags(listing.items),
            Facet::Type => Items::Types(listing.items),
            Facet::Thread => Items::Threads(listing.items),
        };
        Ok(self.page(items, listing.lines, total))
    }

    /// `lines` has one for each item. This adds how to go on, or why there is nothing.
    fn page(&self, items: Items, mut lines: Vec<String>, total: usize) -> Page {
        let noun = items.plural_noun();
        let end = self.offset.saturating_add(lines.len());

        let mut next_offset = None;
        if end < total {
            next_offset = Some(end);
            lines.push(format!("[{} more; go on with offset={end}]", total - end));
        } else if total == 0 {
            lines.push(format!("There are no {noun}{}.", describe_filter(&self.filter)));
        } else if lines.is_empty() {
            lines.push(format!("The offset is past the end: there are {total} {noun}."));
        }
        Page { items, total, next_offset, text: lines.join("\n") }
    }
}
