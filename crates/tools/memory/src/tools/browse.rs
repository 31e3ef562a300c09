//! `memory_browse`.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolrack_api::{Context, Rendered, Result, Tier, Tool, bail, on_one_line, tool_fn};

use crate::budget::Budget;
use crate::entry::{Kind, Scope, label, tags};
use crate::store::{Facet, Filter, Order, Reader, StoreResult};
use crate::{Memory, MemoryScope};

const MAX_LIMIT: usize = 100;
const LISTED_BYTES: usize = 200;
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

pub(super) fn tool(memory: Arc<Memory>) -> impl Tool {
    let description =
        "Go through the memories without a query: list or read them, or count their tags, types or threads.";
    let declaration = super::declare("memory_browse", Tier::T0, description)
        .unlisted()
        .self_test(|| super::after_a_save(json!({ "action": "list" }), "The kettle is blue"));
    tool_fn(declaration, move |args, cx| browse(memory.clone(), args, cx))
}

/// The filter as it would follow "no memory".
pub(super) fn in_words(filter: &Filter) -> String {
    let named = [
        ("scope", json!(filter.scope)),
        ("kind", json!(filter.kind)),
        ("type", json!(filter.category)),
        ("tags", json!(Some(&filter.tags).filter(|tags| !tags.is_empty()))),
        ("thread", json!(filter.thread)),
        ("pinned", json!(filter.pinned)),
        ("forgotten", json!(filter.forgotten.then_some(true))),
    ];
    let set: Vec<_> =
        named.iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| format!("{name}={value}")).collect();
    if set.is_empty() { String::new() } else { format!(" with {:.500}", set.join(", ")) }
}

async fn browse(memory: Arc<Memory>, args: Args, cx: Context) -> Result<Rendered> {
    let (around, offset) = (MemoryScope::of_call(&cx), args.offset.unwrap_or(0));
    let action = args.action.unwrap_or(if args.id.is_some() { Action::Read } else { Action::List });
    let given = |text: Option<String>, form: fn(&str) -> String| Some(form(&text?)).filter(|text| !text.is_empty());
    let filter = Filter {
        scope: args.scope,
        kind: args.kind,
        category: given(args.category, label),
        tags: tags(args.tags.unwrap_or_default()),
        thread: given(args.thread, on_one_line),
        pinned: args.pinned,
        forgotten: args.forgotten.unwrap_or(false),
        ..Filter::all_in(&around.project)
    };
    match given(args.id, on_one_line) {
        Some(id) if action == Action::Read => return super::get::get(memory, id, offset, cx).await,
        None if action == Action::Read && filter.thread.is_none() => {
            bail!(InvalidArguments, "read needs an id or a thread; the actions list and threads give them")
        }
        Some(_) => bail!(InvalidArguments, "id goes with the action read"),
        None => {}
    }
    let limit = args.limit.unwrap_or(20).min(MAX_LIMIT);
    memory.read(&around, move |store| page(store, action, &filter, offset, limit)).await
}

fn page(store: &Reader, action: Action, filter: &Filter, offset: usize, limit: usize) -> StoreResult<Rendered> {
    let entries = |order, bytes| {
        let rows = store.rows(filter, order)?;
        let shown = rows.iter().skip(offset).take(limit).map(|&row| store.at(row)).collect::<StoreResult<Vec<_>>>()?;
        StoreResult::Ok(("entries", rows.len(), super::listing(shown.iter().flatten(), bytes)))
    };
    let counts = |name, facet| {
        let (all, mut budget) = (store.counts(filter, facet)?, Budget::page());
        let row =
            |(name, count): &(String, i64)| (format!("{name} ({count})"), json!({ "name": name, "count": count }));
        StoreResult::Ok((
            name,
            all.len(),
            all.iter().skip(offset).take(limit).map(row).take_while(|(line, _)| budget.take(line)).unzip(),
        ))
    };
    let (name, total, (mut lines, shown)): (_, _, (Vec<String>, Vec<Value>)) = match action {
        Action::List => entries(Order::LatestFirst, LISTED_BYTES)?,
        Action::Read => entries(Order::AsSaved, READ_BYTES)?,
        Action::Tags => counts("tags", Facet::Tag)?,
        Action::Types => counts("types", Facet::Type)?,
        Action::Threads => counts("threads", Facet::Thread)?,
    };
    let next = Some(offset.saturating_add(shown.len())).filter(|&next| next < total);
    match next {
        Some(next) => lines.push(format!("[{} more; go on with offset={next}]", total - next)),
        None if total == 0 => lines.push(format!("There are no {name}{}.", in_words(filter))),
        None if shown.is_empty() => lines.push(format!("The offset is past the end: there are {total} {name}.")),
        None => {}
    }
    Ok(Rendered { data: json!({ name: shown, "total": total, "next_offset": next }), text: lines.join("\n") })
}
