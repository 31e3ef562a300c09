//! `memory_search`.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::{Context, Declaration, Error, Limit, Output, Plan, Result, Tier, Tool, bail, clip};

use super::listing::{Listing, describe_filter};
use crate::budget::Budget;
use crate::embed::{Embedder, Embedding};
use crate::entry::{Kind, Scope, normalize_tags, optional_label};
use crate::search::{Catalog, Hit, Query, search};
use crate::store::{Filter, Reader, StoreResult};
use crate::{Memory, MemoryScope};

const TOKENS: Limit = Limit { key: "max_tokens", default: 4000, meaning: "the budget of a call that gives none" };
const DEFAULT_RESULTS: usize = 10;
const MAX_RESULTS: usize = 100;
/// How many of the repeats of one hit are named.
const MAX_NAMED_REPEATS: usize = 3;

const MAX_QUERY_BYTES: usize = 8 << 10;
const EMBEDDED_QUERY_BYTES: usize = 1000;
const SHOWN_QUERY_BYTES: usize = 200;
const QUERY_TIMEOUT: Duration = Duration::from_secs(10);

/// A search waits for a backlog of up to this many entries, so that what was just saved is found by its meaning.
const SHORT_BACKLOG: usize = 500;
const BACKLOG_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Search {
    pub memory: Arc<Memory>,
}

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

#[derive(Serialize, JsonSchema)]
pub(super) struct SearchOutput {
    /// The best first.
    results: Vec<SearchResult>,
    /// hybrid if it went by meaning as well as by words.
    mode: Mode,
    /// In hybrid mode, how many entries could still be found only by their words.
    unembedded: usize,
    #[serde(skip)]
    text: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Hybrid,
    Lexical,
}

#[derive(Serialize, JsonSchema)]
struct SearchResult {
    /// What `memory_get` takes.
    id: String,
    /// A short heading.
    title: Option<String>,
    /// The part of the content that fits the query best.
    snippet: String,
    /// A fact, or a turn of a conversation.
    kind: Kind,
    /// 1 for the best result, and less for the others.
    score: f64,
    /// Such as decision, preference or bugfix.
    #[serde(rename = "type")]
    category: Option<String>,
    /// In lower case.
    tags: Vec<String>,
    /// A personal entry is seen from every workspace.
    scope: Scope,
    /// When it last changed, as in 2024-01-05T09:00:00Z.
    #[schemars(with = "String")]
    updated: Timestamp,
}

impl SearchResult {
    fn new(hit: Hit, snippet: String) -> Self {
        let scope = hit.entry.scope();
        let score_to_three_places = (f64::from(hit.score) * 1000.0).round() / 1000.0;
        Self {
            id: hit.entry.id,
            title: hit.entry.title,
            snippet,
            kind: hit.entry.kind,
            score: score_to_three_places,
            category: hit.entry.category,
            tags: hit.entry.tags,
            scope,
            updated: hit.entry.updated,
        }
    }
}

impl Output for SearchOutput {
    fn text(&self) -> String {
        self.text.clone()
    }
}

/// Whether a search can go by the query's meaning.
enum QueryEmbedding {
    Ready {
        model: String,
        embedding: Embedding,
    },
    /// There is no model, or the caller wants words only.
    NotUsed,
    Failed(Error),
}

impl Tool for Search {
    type Args = Args;
    type Prepared = Args;
    type Output = SearchOutput;

    fn declaration(&self) -> Declaration {
        let description = "Search what earlier sessions saved, best match first. memory_get gives a whole entry.";
        super::declare("memory_search", Tier::T0, description)
            .keywords("recall remember find notes")
            .limit(TOKENS)
            .argument_alias("max_results", "limit")
            .returns::<SearchOutput>()
            .self_test(|| {
                super::test_after_a_save(json!({ "query": "kettles", "lexical": true }), "The kettle is blue")
            })
    }

    async fn plan(&self, args: Args, _: &Context) -> Result<Plan<Args>> {
        let query = args.query.trim();
        if query.is_empty() {
            bail!(InvalidArguments, "query is empty; memory_browse lists entries without one");
        }
        if query.len() > MAX_QUERY_BYTES {
            bail!(TooLarge, "query is over {} KiB; ask in a sentence or two", MAX_QUERY_BYTES >> 10);
        }
        Ok(Plan::new(args))
    }

    async fn run(&self, mut args: Args, cx: &Context) -> Result<SearchOutput> {
        cx.redact(&mut args.query);
        let scope = MemoryScope::of_call(cx);

        let embedding = match self.memory.embedder(&scope) {
            Some(embedder) if args.lexical != Some(true) => {
                self.embed_query(&args.query, embedder, &scope).await.unwrap_or_else(QueryEmbedding::Failed)
            }
            _ => QueryEmbedding::NotUsed,
        };
        let model = match &embedding {
            QueryEmbedding::Ready { model, .. } => Some(model.clone()),
            _ => None,
        };

        let request = SearchRequest {
            text: args.query,
            embedding,
            filter: Filter {
                scope: args.scope,
                category: optional_label(args.category),
                tags: normalize_tags(args.tags.unwrap_or_default()),
                ..Filter::all_in(&scope.project)
            },
            limit: args.limit.unwrap_or(DEFAULT_RESULTS).min(MAX_RESULTS),
            max_tokens: args.max_tokens.unwrap_or(cx.limit(TOKENS)),
        };
        self.memory.read_with_catalog(&scope, model, move |store, catalog| request.run(store, catalog)).await
    }
}

impl Search {
    /// Embeds the query, and sees to the entries that have no embedding to compare it with.
    async fn embed_query(&self, query: &str, embedder: Embedder, scope: &MemoryScope) -> Result<QueryEmbedding> {
        let texts = vec![clip(query, EMBEDDED_QUERY_BYTES).into_owned()];
        let Ok(vectors) = tokio::time::timeout(QUERY_TIMEOUT, embedder.embed(texts)).await else {
            bail!(Timeout, "the model did not answer in {QUERY_TIMEOUT:?}");
        };
        let embedding = Embedding::from_vectors(&vectors?);

        let model = embedder.model.clone();
        self.catch_up_on_backlog(embedder, scope).await?;
        Ok(QueryEmbedding::Ready { model, embedding })
    }

    async fn catch_up_on_backlog(&self, embedder: Embedder, scope: &MemoryScope) -> Result<()> {
        let model = Some(embedder.model.clone());
        let backlog = self.memory.read_with_catalog(scope, model, |_, catalog| Ok(catalog.unembedded().len())).await?;

        if backlog > SHORT_BACKLOG {
            self.memory.embed_later(embedder);
        } else if backlog > 0 {
            // It is a task of its own, so that it goes on after the search has stopped waiting.
            let memory = self.memory.clone();
            let task = tokio::spawn(async move { memory.embed_backlog(&embedder, &|_| {}).await });
            let _ = tokio::time::timeout(BACKLOG_TIMEOUT, task).await;
        }
        Ok(())
    }
}

struct SearchRequest {
    text: String,
    embedding: QueryEmbedding,
    filter: Filter,
    limit: usize,
    max_tokens: usize,
}

impl SearchRequest {
    fn run(&self, store: &Reader, catalog: &Catalog) -> StoreResult<SearchOutput> {
        let query = Query::parse(&self.text);
        let embedding = match &self.embedding {
            QueryEmbedding::Ready { embedding, .. } => Some(embedding),
            _ => None,
        };
        let hits = search(store, catalog, &query, embedding, &self.filter, self.limit)?;
        let found = hits.len();

        let Listing { mut lines, items: results } = list_hits(hits, &query, Budget::of_tokens(self.max_tokens));
        if found == 0 {
            let filter = describe_filter(&self.filter);
            lines.push(format!("No memory{filter} matches {:?}.", clip(&self.text, SHOWN_QUERY_BYTES)));
        }
        if found > results.len() {
            lines.push(format!("[{} more did not fit max_tokens]", found - results.len()));
        }

        let mode = if embedding.is_some() { Mode::Hybrid } else { Mode::Lexical };
        let unembedded = if embedding.is_some() { catalog.unembedded().len() } else { 0 };
        if let Some(note) = self.words_only_note(unembedded) {
            lines.push(note);
        }
        Ok(SearchOutput { results, mode, unembedded, text: lines.join("\n") })
    }

    /// Says where the search could not go by meaning.
    fn words_only_note(&self, unembedded: usize) -> Option<String> {
        match &self.embedding {
            QueryEmbedding::Ready { .. } if unembedded == 0 => None,
            QueryEmbedding::Ready { .. } => Some(format!(
                "[{unembedded} entries are found by words only until they are embedded; \
                 toolrack memory setup does that]"
            )),
            QueryEmbedding::NotUsed => Some("[matched by words only]".into()),
            QueryEmbedding::Failed(error) => Some(format!("[words only, since {}]", error.message)),
        }
    }
}

/// The hits that fit the budget. The best one is cut short rather than left out.
fn list_hits(hits: Vec<Hit>, query: &Query, mut budget: Budget) -> Listing<SearchResult> {
    let mut listing = Listing::new();
    for hit in hits {
        let is_best = listing.items.is_empty();
        let heading = hit.entry.heading();
        let mut snippet = hit.snippet(query);
        if is_best {
            // The heading is paid for, but never cut.
            budget.spend_truncated(&heading);
            snippet = budget.spend_truncated(&snippet);
        }

        let mut line = format!("{heading} {snippet}");
        for id in hit.repeated_by.iter().take(MAX_NAMED_REPEATS) {
            line.push_str(&format!(" [{id} is much the same]"));
        }
        if !is_best && !budget.try_spend(&line) {
            break;
        }
        listing.push(line, SearchResult::new(hit, snippet));
    }
    listing
}
