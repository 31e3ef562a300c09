//! Finding entries: rank them, then drop those that repeat a better one.
//!
//! `query` turns a question into terms. `rank` scores the entries of the `catalog` by them, and those on the
//! `shortlist` by their meaning. Only the best are then read from the store, each as a `hit`, of which `snippet` picks
//! the part to show.

mod catalog;
mod hit;
mod rank;
mod shortlist;
mod snippet;

pub(crate) use catalog::Catalog;
pub(crate) use hit::Hit;
pub(crate) use toolrack_ranking::Query;

use self::rank::Ranker;
use crate::embed::Embedding;
use crate::entry::Kind;
use crate::store::{Filter, Reader, StoreResult};

/// The most that are looked at, if nearly all are repeats.
const MAX_CANDIDATES: usize = 500;
/// How many more are looked at once there are enough hits.
const MAX_EXTRA_CANDIDATES: usize = 20;

/// The best `limit` distinct entries, scored from 1 downwards.
pub(crate) fn search(
    store: &Reader,
    catalog: &Catalog,
    query: &Query,
    query_embedding: Option<&Embedding>,
    filter: &Filter,
    limit: usize,
) -> StoreResult<Vec<Hit>> {
    let candidates = Ranker::new(store, catalog, filter).best(query, query_embedding, MAX_CANDIDATES)?;

    let mut hits: Vec<Hit> = Vec::new();
    let mut extra_candidates = 0;
    for candidate in candidates {
        if hits.len() >= limit {
            extra_candidates += 1;
            if extra_candidates > MAX_EXTRA_CANDIDATES {
                break;
            }

            // Past the limit, an entry can still win by its punctuation, or as the fact that a kept turn states.
            let may_match_exactly = !query.compounds.is_empty();
            let may_replace_a_turn =
                catalog.items[candidate.index].is_fact() && hits.iter().any(|hit| hit.entry.kind == Kind::Transcript);
            if !may_match_exactly && !may_replace_a_turn {
                continue;
            }
        }

        let Some(entry) = store.entry_at(catalog.rows[candidate.index])? else { continue };
        let embedding = match query_embedding {
            Some(_) => catalog.embeddings[candidate.index].clone(),
            None => None,
        };
        add_unless_repeated(&mut hits, Hit::new(entry, candidate.score, embedding, query));
    }

    hits.sort_by(|a, b| b.score.total_cmp(&a.score));
    hits.truncate(limit);
    scale_best_to_one(&mut hits);
    Ok(hits)
}

/// Of two hits that say the same, the better one stays, but a fact takes the place of a turn.
fn add_unless_repeated(hits: &mut Vec<Hit>, mut hit: Hit) {
    let Some(better) = hits.iter_mut().find(|better| hit.repeats(better)) else {
        hits.push(hit);
        return;
    };

    match (hit.entry.kind, better.entry.kind) {
        (Kind::Fact, Kind::Transcript) => {
            hit.score = better.score;
            *better = hit;
        }
        (Kind::Fact, Kind::Fact) => better.repeated_by.push(hit.entry.id),
        (Kind::Transcript, _) => {}
    }
}

/// `hits` has the best first.
fn scale_best_to_one(hits: &mut [Hit]) {
    let Some(best) = hits.first() else { return };
    let best_score = best.score.max(f32::MIN_POSITIVE);
    for hit in hits {
        hit.score /= best_score;
    }
}
