//! `memory_search`.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::{Context, Declaration, Limit, Plan, Rendered, Result, Tier, Tool, bail, clip, error};

use crate::budget::Budget;
use crate::embed::{Embedder, Embedding};
use crate::entry::{Scope, label, tags};
use crate::search::{Hit, Query, search};
use crate::store::Filter;
use crate::{Memory, MemoryScope};

const TOKENS: Limit = Limit { key: "max_tokens", default: 4000, meaning: "the budget of a call that gives none" };
const MAX_RESULTS: usize = 100;
const MAX_QUERY_BYTES: usize = 8 << 10;
const QUERY_TIMEOUT: Duration = Duration::from_secs(10);
/// So that what was just saved is found by its meaning, a search waits this long for a backlog that is this short.
const BACKLOG_TIMEOUT: Duration = Duration::from_secs(5);
const SHORT_BACKLOG: usize = 500;

pub(super) struct Search(pub Arc<Memory>);

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// A question or some words
    query: String,
    /// Default 10
    #[schemars(range(min = 1))]
    limit: Option<usize>,
    #[serde(rename = "type")]
    category: Option<String>,
    tags: Option<Vec<String>>,
    scope: Option<Scope>,
    #[schemars(range(min = 1))]
    max_tokens: Option<usize>,
    /// Match words only
    lexical: Option<bool>,
}

impl Search {
    async fn embed(&self, query: &str, embedder: Embedder, around: &MemoryScope) -> Result<(String, Embedding)> {
        let late = |_| error!(Timeout, "the model did not answer in {QUERY_TIMEOUT:?}");
        let asking = tokio::time::timeout(QUERY_TIMEOUT, embedder.embed(vec![clip(query, 1000).into()]));
        let (asked, model) = (Embedding::of(&asking.await.map_err(late)??), embedder.model.clone());
        match self.0.search(around, Some(model.clone()), |_, catalog| Ok(catalog.unembedded().count())).await? {
            0 => {}
            1..=SHORT_BACKLOG => {
                let memory = self.0.clone();
                let catching_up = tokio::spawn(async move { memory.embed_backlog(&embedder, &|_| {}).await });
                let _ = tokio::time::timeout(BACKLOG_TIMEOUT, catching_up).await;
            }
            _ => self.0.embed_later(embedder),
        }
        Ok((model, asked))
    }
}

/// The lines and the data of the hits that fit the budget. The best one is cut short rather than left out.
fn fitted(hits: &[Hit], query: &Query, mut budget: Budget) -> (Vec<String>, Vec<serde_json::Value>) {
    let row = |(place, hit): (usize, &Hit)| {
        let (entry, heading, mut snippet) = (&hit.entry, hit.entry.heading(), hit.snippet(query));
        let alike = hit.repeated_by.iter().take(3).map(|id| format!(" [{id} is much the same]")).collect::<String>();
        if place == 0 {
            budget.take_start(&heading);
            snippet = budget.take_start(&snippet);
        } else if !budget.take(&format!("{heading} {snippet}{alike}")) {
            return None;
        }
        let score = (f64::from(hit.score) * 1000.0).round() / 1000.0;
        let data = json!({
            "id": entry.id, "title": entry.title, "snippet": snippet, "kind": entry.kind, "score": score,
            "type": entry.category, "tags": entry.tags, "scope": entry.scope(), "updated": entry.updated,
        });
        Some((format!("{heading} {snippet}{alike}"), data))
    };
    hits.iter().enumerate().map_while(row).unzip()
}

impl Tool for Search {
    type Args = Args;
    type Prepared = Args;
    type Output = Rendered;

    fn declaration(&self) -> Declaration {
        let description = "Search what earlier sessions saved, best match first. memory_get gives a whole entry.";
        super::declare("memory_search", Tier::T0, description)
            .keywords("recall remember find notes")
            .limit(TOKENS)
            .self_test(|| super::after_a_save(json!({ "query": "kettles", "lexical": true }), "The kettle is blue"))
    }

    async fn plan(&self, args: Args, _: &Context) -> Result<Plan<Args>> {
        match args.query.trim().len() {
            0 => bail!(InvalidArguments, "query is empty; memory_browse lists entries without one"),
            1..=MAX_QUERY_BYTES => Ok(Plan::new(args)),
            _ => bail!(TooLarge, "query is over {} KiB; ask in a sentence or two", MAX_QUERY_BYTES >> 10),
        }
    }

    async fn run(&self, mut args: Args, cx: &Context) -> Result<Rendered> {
        cx.redact(&mut args.query);
        let (around, mut notes) = (MemoryScope::of_call(cx), Vec::new());
        let filter = Filter {
            scope: args.scope,
            category: args.category.as_deref().map(label).filter(|name| !name.is_empty()),
            tags: tags(args.tags.unwrap_or_default()),
            ..Filter::all_in(&around.project)
        };
        let (model, asked) = match self.0.embedder(&around).filter(|_| args.lexical != Some(true)) {
            Some(embedder) => {
                let embedded = self.embed(&args.query, embedder, &around).await;
                embedded.map_err(|error| notes.push(format!("[words only, since {}]", error.message))).ok().unzip()
            }
            None => (None, None),
        };
        let (is_hybrid, filters) = (asked.is_some(), super::browse::in_words(&filter));
        let (query, limit) = (Query::parse(&args.query), args.limit.unwrap_or(10).min(MAX_RESULTS));
        let budget = Budget::of(args.max_tokens.unwrap_or(cx.limit(TOKENS)));
        let searching = self.0.search(&around, model, move |store, catalog| {
            let hits = search(store, catalog, &query, asked.as_ref(), &filter, limit)?;
            Ok((fitted(&hits, &query, budget), hits.len(), if is_hybrid { catalog.unembedded().count() } else { 0 }))
        });
        let ((mut lines, results), found, unembedded) = searching.await?;
        if found == 0 {
            lines.push(format!("No memory{filters} matches {:?}.", clip(&args.query, 200)));
        }
        if found > results.len() {
            lines.push(format!("[{} more did not fit max_tokens]", found - results.len()));
        }
        if unembedded > 0 {
            notes.push(format!("[{unembedded} entries are found by words only until they are embedded; toolrack memory setup does that]"));
        }
        if !is_hybrid && notes.is_empty() {
            notes.push("[matched by words only]".into());
        }
        let mode = if is_hybrid { "hybrid" } else { "lexical" };
        let data = json!({ "results": results, "mode": mode, "unembedded": unembedded });
        Ok(Rendered { data, text: [lines, notes].concat().join("\n") })
    }
}
