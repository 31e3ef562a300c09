//! `memory_context`.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::{Context, Output, Result, Tier, Tool, clip, on_one_line, tool_fn};

use crate::budget::Budget;
use crate::entry::Kind;
use crate::store::{Filter, Order, Reader, StoreResult};
use crate::{Memory, MemoryScope};

const DEFAULT_TOKENS: usize = 1500;
/// An entry that is not pinned gets no more, so that one long note does not crowd out all others.
const RECENT_BYTES: usize = 600;

#[derive(Deserialize, JsonSchema)]
struct Args {
    /// Default 1500
    #[schemars(range(min = 1))]
    max_tokens: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct ContextOutput {
    /// The pinned memories, then the latest, each starting a line. Empty if there are none.
    context: String,
    #[serde(skip)]
    pinned_left_out: usize,
}

impl Output for ContextOutput {
    fn text(&self) -> String {
        if self.context.is_empty() {
            return "Nothing is remembered for this workspace yet.".into();
        }
        if self.pinned_left_out == 0 {
            return self.context.clone();
        }
        format!("{}\n[{} more pinned entries did not fit max_tokens]", self.context, self.pinned_left_out)
    }
}

pub(super) fn tool(memory: Arc<Memory>) -> impl Tool {
    let description = "What to know at the start of a session: the pinned memories, then the latest.";
    let declaration = super::declare("memory_context", Tier::T0, description)
        .unlisted()
        .returns::<ContextOutput>()
        .self_test(|| super::test_after_a_save(json!({}), "The kettle is blue"));
    tool_fn(declaration, move |args, cx| run(memory.clone(), args, cx))
}

async fn run(memory: Arc<Memory>, args: Args, cx: Context) -> Result<ContextOutput> {
    let scope = MemoryScope::of_call(&cx);
    let mut builder = ContextBuilder {
        project: scope.project.clone(),
        budget: Budget::of_tokens(args.max_tokens.unwrap_or(DEFAULT_TOKENS)),
        lines: Vec::new(),
        pinned_left_out: 0,
    };

    memory
        .read(&scope, move |store| {
            builder.add_pinned(store)?;
            builder.add_recent(store)?;
            Ok(ContextOutput { context: builder.lines.join("\n"), pinned_left_out: builder.pinned_left_out })
        })
        .await
}

struct ContextBuilder {
    project: String,
    budget: Budget,
    lines: Vec<String>,
    pinned_left_out: usize,
}

impl ContextBuilder {
    /// Adds the pinned entries that fit whole. The first that does not fit gets the room that they leave.
    fn add_pinned(&mut self, store: &Reader) -> StoreResult<()> {
        let filter = Filter { pinned: Some(true), ..Filter::all_in(&self.project) };

        let mut first_too_long = None;
        for row in store.rows(&filter, Order::LatestFirst)? {
            let Some(entry) = store.entry_at(row)? else { continue };
            let line = format!("{} {}", entry.heading(), entry.content.trim());
            if self.budget.try_spend(&line) {
                self.lines.push(line);
            } else if first_too_long.is_none() {
                first_too_long = Some(line);
            } else {
                self.pinned_left_out += 1;
            }
        }

        if let Some(line) = first_too_long {
            self.lines.push(self.budget.spend_truncated(&line));
        }
        Ok(())
    }

    /// Adds the latest entries until one does not fit. That one is cut short if there would be nothing else.
    fn add_recent(&mut self, store: &Reader) -> StoreResult<()> {
        // One conversation has more turns than fit, so facts go first.
        for kind in [Kind::Fact, Kind::Transcript] {
            let filter = Filter { pinned: Some(false), kind: Some(kind), ..Filter::all_in(&self.project) };
            for row in store.rows(&filter, Order::LatestFirst)? {
                let Some(entry) = store.entry_at(row)? else { continue };
                let content = on_one_line(&clip(&entry.content, RECENT_BYTES));
                let line = format!("{} {content}", entry.heading());

                if !self.budget.try_spend(&line) {
                    if self.lines.is_empty() {
                        self.lines.push(self.budget.spend_truncated(&line));
                    }
                    return Ok(());
                }
                self.lines.push(line);
            }
        }
        Ok(())
    }
}
