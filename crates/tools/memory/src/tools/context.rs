//! `memory_context`.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::{Context, Rendered, Tier, Tool, clip, on_one_line, tool_fn};

use crate::budget::Budget;
use crate::entry::Kind;
use crate::store::{Filter, Order, Reader, StoreResult};
use crate::{Memory, MemoryScope};

/// An entry that is not pinned gets no more, so that one long note does not crowd out all others.
const RECENT_BYTES: usize = 600;

#[derive(Deserialize, JsonSchema)]
struct Args {
    /// Default 1500
    #[schemars(range(min = 1))]
    max_tokens: Option<usize>,
}

pub(super) fn tool(memory: Arc<Memory>) -> impl Tool {
    let description = "What to know at the start of a session: the pinned memories, then the latest.";
    let declaration = super::declare("memory_context", Tier::T0, description)
        .unlisted()
        .self_test(|| super::after_a_save(json!({}), "The kettle is blue"));
    tool_fn(declaration, move |args: Args, cx: Context| {
        let (memory, around) = (memory.clone(), MemoryScope::of_call(&cx));
        let (all, budget) = (Filter::all_in(&around.project), Budget::of(args.max_tokens.unwrap_or(1500)));
        async move { memory.read(&around, move |store| context(store, &all, budget)).await }
    })
}

fn context(store: &Reader, all: &Filter, mut budget: Budget) -> StoreResult<Rendered> {
    let rows = |pinned, kind| store.rows(&Filter { pinned: Some(pinned), kind, ..all.clone() }, Order::LatestFirst);
    let (mut lines, mut too_long, mut left_out) = (Vec::new(), None, 0);
    for row in rows(true, None)? {
        let line =
            store.at(row)?.map(|entry| format!("{} {}", entry.heading(), entry.content.trim())).unwrap_or_default();
        match () {
            () if budget.take(&line) => lines.push(line),
            () if too_long.is_none() => too_long = Some(line),
            () => left_out += 1,
        }
    }
    lines.extend(too_long.map(|line| budget.take_start(&line)));
    // One conversation has more turns than fit, so facts go first.
    'recent: for kind in [Kind::Fact, Kind::Transcript] {
        for row in rows(false, Some(kind))? {
            let Some(entry) = store.at(row)? else { continue };
            let line = format!("{} {}", entry.heading(), on_one_line(&clip(&entry.content, RECENT_BYTES)));
            if !budget.take(&line) {
                lines.extend(lines.is_empty().then(|| budget.take_start(&line)));
                break 'recent;
            }
            lines.push(line);
        }
    }
    let context = lines.join("\n");
    let text = match left_out {
        _ if context.is_empty() => "Nothing is remembered for this workspace yet.".into(),
        0 => context.clone(),
        _ => format!("{context}\n[{left_out} more pinned entries did not fit max_tokens]"),
    };
    Ok(Rendered { data: json!({ "context": context }), text })
}
