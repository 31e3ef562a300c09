//! Finding entries: rank them, then drop those that repeat a better one.

mod catalog;
mod hit;
mod query;
mod rank;

pub(crate) use catalog::Catalog;
pub(crate) use hit::Hit;
pub(crate) use query::Query;

use crate::embed::Embedding;
use crate::entry::Kind;
use crate::store::{Filter, Reader, StoreResult};

/// The most that are looked at, if nearly all are repeats.
const MAX_CANDIDATES: usize = 500;

/// The best `limit` distinct entries, scored from 1 downwards. `asked` is the query's embedding.
pub(crate) fn search(
    store: &Reader,
    catalog: &Catalog,
    query: &Query,
    asked: Option<&Embedding>,
    filter: &Filter,
    limit: usize,
) -> StoreResult<Vec<Hit>> {
    let ranked = rank::Ranker::new(catalog, filter).best(store, query, asked, filter, MAX_CANDIDATES)?;
    let (mut kept, mut beyond) = (Vec::<Hit>::new(), 0);
    for (at, score) in ranked {
        // Past the limit, an entry can still win by its punctuation, or as the fact of a kept turn.
        if kept.len() >= limit {
            beyond += 1;
            let may_replace =
                catalog.items[at].thread == 0 && kept.iter().any(|hit| hit.entry.kind == Kind::Transcript);
            match () {
                () if beyond > 20 => break,
                () if query.compounds.is_empty() && !may_replace => continue,
                () => {}
            }
        }
        let Some(entry) = store.at(catalog.rows[at])? else { continue };
        let hit = Hit::new(entry, score, asked.and_then(|_| catalog.embeddings[at].clone()), query);
        match kept.iter_mut().find(|better| hit.repeats(better)) {
            Some(better) if (hit.entry.kind, better.entry.kind) == (Kind::Fact, Kind::Transcript) => {
                let score = better.score;
                *better = hit;
                better.score = score;
            }
            Some(better) => better.repeated_by.extend((hit.entry.kind == Kind::Fact).then_some(hit.entry.id)),
            None => kept.push(hit),
        }
    }
    kept.sort_by(|a, b| b.score.total_cmp(&a.score));
    kept.truncate(limit);
    let best = kept.first().map_or(1.0, |hit| hit.score.max(f32::MIN_POSITIVE));
    kept.iter_mut().for_each(|hit| hit.score /= best);
    Ok(kept)
}
