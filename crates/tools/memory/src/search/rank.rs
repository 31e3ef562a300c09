//! Scoring entries: BM25 on their words, the likeness of their embeddings, and for a turn its conversation.

use super::catalog::{Catalog, Item};
use super::query::Query;
use crate::embed::Embedding;
use crate::entry::Scope;
use crate::store::{Filter, Order, Reader, StoreResult, Term};

const SATURATION: f32 = 1.2;
/// Lower than BM25's usual 0.75: a longer memory mostly says more, and is not just wordier.
const LENGTH_PENALTY: f32 = 0.4;
/// What a word is worth to the first and second turn after it: an answer seldom repeats its question.
const CARRY_FORWARD: [f32; 2] = [0.6, 0.35];
const CARRY_BACK: [f32; 2] = [0.5, 0.25];
/// The weight of likeness, beside 1 for the best match of words.
const MEANING: f32 = 1.4;
const MEANING_OF_PREVIOUS: f32 = 0.45;
const MEANING_OF_NEXT: f32 = 0.22;
/// Less alike than this, an entry is found only by its words.
const LEAST_LIKENESS: f32 = 0.25;
/// The share that a turn gets of the best score in its thread.
const THREAD: f32 = 0.5;
/// For a turn whose speaker the query names.
const SPEAKER: f32 = 1.4;
/// A word that matches nothing is tried as the start of a word, if it is this long.
const LEAST_PREFIX_CHARS: usize = 4;

pub(super) struct Ranker<'a> {
    catalog: &'a Catalog,
    /// What the project can see, which is all that the statistics may count.
    visible: Vec<bool>,
    population: f32,
    mean_length: f32,
}

impl<'a> Ranker<'a> {
    pub fn new(catalog: &'a Catalog, filter: &Filter) -> Self {
        let own = catalog.projects.find(&filter.project).filter(|_| filter.scope != Some(Scope::Personal));
        let personal =
            (filter.scope != Some(Scope::Project) && crate::entry::sees_personal(&filter.project)).then_some(0);
        let (mut population, mut length) = (0u64, 0u64);
        let sees = |item: &Item| {
            let sees = !item.forgotten && (Some(item.project) == own || Some(item.project) == personal);
            population += u64::from(sees);
            length += u64::from(sees) * u64::from(item.length);
            sees
        };
        let visible = catalog.items.iter().map(sees).collect();
        Self {
            catalog,
            visible,
            population: population as f32,
            mean_length: (length as f32 / population as f32).max(1.0),
        }
    }

    /// The visible entries that have `term`, each with how often.
    fn postings(&self, store: &Reader, term: &Term) -> StoreResult<Vec<(usize, f32)>> {
        let (rows, mut from) = (&self.catalog.rows, 0);
        let occurrences = store.occurrences(term)?;
        let locate = |same: &[i64]| {
            // Rows rise by at least one a place, which leaves little to search.
            let reach = usize::try_from(same[0].checked_sub(*rows.get(from)?)?).ok()?;
            let guess = from.saturating_add(reach).min(rows.len() - 1);
            from =
                if rows[guess] == same[0] { guess } else { from + rows[from..guess].binary_search(&same[0]).ok()? };
            self.visible[from].then_some((from, same.len() as f32))
        };
        let postings: Vec<_> = occurrences.chunk_by(|a, b| a == b).filter_map(locate).collect();
        match term {
            Term::Word(word)
                if postings.is_empty()
                    && word.chars().count() >= LEAST_PREFIX_CHARS
                    && !word.contains(char::is_numeric) =>
            {
                self.postings(store, &Term::Prefix(word.clone()))
            }
            _ => Ok(postings),
        }
    }

    /// BM25, in which a turn also has the words of the turns around it, at a discount. The best score is 1.
    fn by_words(&self, store: &Reader, query: &Query) -> StoreResult<Vec<f32>> {
        let items = &self.catalog.items;
        let (mut scores, mut of_term, mut touched) = (vec![0.0; items.len()], vec![0.0f32; items.len()], Vec::new());
        let mut best = f32::MIN_POSITIVE;
        for term in &query.terms {
            let postings = self.postings(store, term)?;
            let found = postings.len() as f32;
            let rarity = (1.0 + (self.population - found + 0.5) / (found + 0.5)).ln();
            for (at, count) in postings {
                let length = 1.0 - LENGTH_PENALTY + LENGTH_PENALTY * items[at].length as f32 / self.mean_length;
                let score = rarity * count * (SATURATION + 1.0) / (count + SATURATION * length);
                let mut credit = |at: usize, share: f32| {
                    touched.extend((of_term[at] == 0.0).then_some(at));
                    of_term[at] = of_term[at].max(score * share);
                };
                credit(at, 1.0);
                let later = std::iter::successors(items[at].next, |&turn| items[turn as usize].next);
                let earlier = std::iter::successors(items[at].previous, |&turn| items[turn as usize].previous);
                for (share, turn) in CARRY_FORWARD.into_iter().zip(later).chain(CARRY_BACK.into_iter().zip(earlier)) {
                    credit(turn as usize, share);
                }
            }
            for at in touched.drain(..) {
                scores[at] += std::mem::take(&mut of_term[at]);
                best = best.max(scores[at]);
            }
        }
        scores.iter_mut().for_each(|score| *score /= best);
        Ok(scores)
    }

    fn add_meaning(&self, scores: &mut [f32], asked: &Embedding) {
        let embeddings = self.catalog.embeddings.iter().zip(&self.visible);
        let likeness: Vec<f32> = embeddings
            .map(|(embedding, &visible)| {
                embedding.as_ref().filter(|_| visible).map_or(0.0, |known| known.likeness(asked))
            })
            .collect();
        for ((score, &own), item) in scores.iter_mut().zip(&likeness).zip(&self.catalog.items) {
            if *score > 0.0 || own >= LEAST_LIKENESS {
                // With no turn beside it an entry stands in for one, so that facts can compete.
                let of = |turn: Option<u32>| turn.map_or(own, |turn| likeness[turn as usize]);
                let around = MEANING_OF_PREVIOUS * of(item.previous) + MEANING_OF_NEXT * of(item.next);
                *score += MEANING * (own + around).max(0.0);
            }
        }
    }

    /// The `most` best entries that pass the filter, as places in the catalog with their scores, best first.
    pub fn best(
        &self,
        store: &Reader,
        query: &Query,
        asked: Option<&Embedding>,
        filter: &Filter,
        most: usize,
    ) -> StoreResult<Vec<(usize, f32)>> {
        let Catalog { items, rows, threads, speakers, .. } = self.catalog;
        let mut scores = self.by_words(store, query)?;
        asked.into_iter().for_each(|asked| self.add_meaning(&mut scores, asked));
        let mut found: Vec<(usize, f32)> =
            scores.into_iter().enumerate().filter(|&(at, score)| score > 0.0 && self.visible[at]).collect();

        let mut of_thread = vec![0.0f32; threads.count() + 1];
        for &(at, score) in &found {
            let best = &mut of_thread[items[at].thread as usize];
            *best = best.max(score);
        }
        if filter.category.is_some() || !filter.tags.is_empty() {
            let passing = store.rows(filter, Order::AsSaved)?;
            found.retain(|&(at, _)| passing.binary_search(&rows[at]).is_ok());
        }
        let named: Vec<u32> = query.words.iter().filter_map(|word| speakers.find(word)).collect();
        for (at, score) in &mut found {
            let item = items[*at];
            if item.thread == 0 {
                *score *= 1.0 + THREAD;
            } else {
                // "Thanks!" is seldom what was meant. The three roots make a gentle slope.
                let substance = (item.length as f32 / self.mean_length).min(2.0).sqrt().sqrt().sqrt();
                let speaker = if named.contains(&item.speaker) { SPEAKER } else { 1.0 };
                *score = (*score + THREAD * of_thread[item.thread as usize]) * speaker * substance;
            }
        }
        let better = |a: &(usize, f32), b: &(usize, f32)| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0));
        if found.len() > most {
            found.select_nth_unstable_by(most, better);
            found.truncate(most);
        }
        found.sort_unstable_by(better);
        Ok(found)
    }
}
