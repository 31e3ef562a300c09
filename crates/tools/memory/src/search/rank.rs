//! Scoring entries: BM25 on their words, the similarity of their embeddings, and for a turn its conversation.

use std::cmp::Ordering;

use toolrack_ranking::score::{self, MIN_SIMILARITY, SIMILARITY_WEIGHT};
use toolrack_ranking::{Query, Term};

use super::catalog::{Catalog, Item, NameId};
use super::shortlist::shortlist;
use crate::embed::Embedding;
use crate::store::{Filter, Order, Reader, Row, StoreResult};

/// What a word is worth to the first and second turn after it: an answer seldom repeats its question.
const LATER_TURN_SHARES: [f32; 2] = [0.6, 0.35];
/// The same for the turns before it.
const EARLIER_TURN_SHARES: [f32; 2] = [0.5, 0.25];

/// How a turn's similarity is made of its own and that of the turns beside it.
const OWN_SIMILARITY_SHARE: f32 = 0.6;
const PREVIOUS_SIMILARITY_SHARE: f32 = 0.27;
const NEXT_SIMILARITY_SHARE: f32 = 0.13;

/// The share that a turn gets of the best score in its thread.
const THREAD_SHARE: f32 = 0.5;
/// For a turn whose speaker the query names.
const SPEAKER_FACTOR: f32 = 1.4;
/// A turn gains nothing from being longer than this many times the mean.
const MAX_RELATIVE_LENGTH: f32 = 2.0;

/// An entry that matches the query.
pub(super) struct Candidate {
    /// Its index in the catalog.
    pub index: usize,
    pub score: f32,
}

/// An entry that has a term.
struct Posting {
    index: usize,
    /// How often it has it.
    count: f32,
}

pub(super) struct Ranker<'a> {
    store: &'a Reader<'a>,
    catalog: &'a Catalog,
    filter: &'a Filter,
    /// For each entry, whether the project can see it. The statistics may count no others.
    visible: Vec<bool>,
    visible_count: f32,
    mean_length: f32,
}

impl<'a> Ranker<'a> {
    pub fn new(store: &'a Reader<'a>, catalog: &'a Catalog, filter: &'a Filter) -> Self {
        let own_project = if filter.includes_project() { catalog.projects.find(&filter.project) } else { None };
        let personal = if filter.includes_personal() { catalog.projects.find(store.personal()) } else { None };

        let mut visible = vec![false; catalog.items.len()];
        let mut count = 0u64;
        let mut total_length = 0u64;
        for (item, is_visible) in catalog.items.iter().zip(&mut visible) {
            let is_in_scope = Some(item.project) == own_project || Some(item.project) == personal;
            if is_in_scope && !item.forgotten {
                *is_visible = true;
                count += 1;
                total_length += u64::from(item.length);
            }
        }

        let mean_length = (total_length as f32 / count as f32).max(1.0);
        Self { store, catalog, filter, visible, visible_count: count as f32, mean_length }
    }

    /// The `limit` best entries that pass the filter, best first.
    pub fn best(
        &self,
        query: &Query,
        query_embedding: Option<&Embedding>,
        limit: usize,
    ) -> StoreResult<Vec<Candidate>> {
        let mut scores = self.word_scores(query)?;
        let labelled = self.with_wanted_labels()?;
        let wanted = labelled.as_ref().unwrap_or(&self.visible);
        if let Some(query_embedding) = query_embedding {
            let compared = shortlist(&self.catalog.sketches, wanted, &scores, query_embedding);
            self.add_similarity(&mut scores, &compared, query_embedding);
        }

        let mut candidates = Vec::new();
        for (index, (&score, &is_visible)) in scores.iter().zip(&self.visible).enumerate() {
            if score > 0.0 && is_visible {
                candidates.push(Candidate { index, score });
            }
        }

        // A turn without the wanted labels still says what its thread is about.
        let thread_scores = self.best_score_of_each_thread(&candidates);
        candidates.retain(|candidate| wanted[candidate.index]);
        self.weigh_by_conversation(&mut candidates, &thread_scores, query);

        if candidates.len() > limit {
            candidates.select_nth_unstable_by(limit, best_first);
            candidates.truncate(limit);
        }
        candidates.sort_unstable_by(best_first);
        Ok(candidates)
    }

    /// BM25, in which a turn also has the words of the turns around it, at a discount. The best score is 1.
    fn word_scores(&self, query: &Query) -> StoreResult<Vec<f32>> {
        let items = &self.catalog.items;
        let mut scores = vec![0.0; items.len()];
        let mut best = f32::MIN_POSITIVE;
        let mut term_scores = TermScores { scores: vec![0.0; items.len()], credited: Vec::new() };

        for term in &query.terms {
            let postings = self.postings(term)?;
            let rarity = score::rarity(postings.len(), self.visible_count);
            for posting in postings {
                let length = items[posting.index].length as f32;
                let score = score::bm25(rarity, posting.count, length / self.mean_length);
                term_scores.credit(posting.index, score);
                term_scores.credit_turns(items, posting.index, score, LATER_TURN_SHARES, |item| item.next);
                term_scores.credit_turns(items, posting.index, score, EARLIER_TURN_SHARES, |item| item.previous);
            }

            // This also leaves `term_scores` empty for the next term.
            for index in term_scores.credited.drain(..) {
                scores[index] += std::mem::take(&mut term_scores.scores[index]);
                best = best.max(scores[index]);
            }
        }

        for score in &mut scores {
            *score /= best;
        }
        Ok(scores)
    }

    /// The visible entries that have `term`, or else a word that starts with it.
    fn postings(&self, term: &Term) -> StoreResult<Vec<Posting>> {
        let postings = self.exact_postings(term)?;
        if postings.is_empty()
            && let Term::Word(word) = term
            && score::may_be_prefix(word)
        {
            return self.exact_postings(&Term::Prefix(word.clone()));
        }
        Ok(postings)
    }

    fn exact_postings(&self, term: &Term) -> StoreResult<Vec<Posting>> {
        let occurrences = self.store.occurrences(term)?;

        let mut postings = Vec::new();
        let mut last_index = 0;
        for in_one_entry in occurrences.chunk_by(|a, b| a == b) {
            let Some(index) = find_row(&self.catalog.rows, last_index, in_one_entry[0]) else { continue };
            last_index = index;
            if self.visible[index] {
                postings.push(Posting { index, count: in_one_entry.len() as f32 });
            }
        }
        Ok(postings)
    }

    fn add_similarity(&self, scores: &mut [f32], compared: &[usize], query_embedding: &Embedding) {
        let similarity_at = |index: usize| match &self.catalog.embeddings[index] {
            Some(embedding) if self.visible[index] => embedding.best_similarity(query_embedding),
            _ => 0.0,
        };

        for &index in compared {
            let own = similarity_at(index);
            let is_found = scores[index] > 0.0 || own >= MIN_SIMILARITY;
            if !is_found {
                continue;
            }

            // With no turn beside it an entry stands in for one, so that facts can compete.
            let item = &self.catalog.items[index];
            let previous = item.previous.map_or(own, |turn| similarity_at(turn as usize));
            let next = item.next.map_or(own, |turn| similarity_at(turn as usize));
            let from_neighbours = PREVIOUS_SIMILARITY_SHARE * previous + NEXT_SIMILARITY_SHARE * next;
            scores[index] += SIMILARITY_WEIGHT * (OWN_SIMILARITY_SHARE * own + from_neighbours).max(0.0);
        }
    }

    /// Indexed by the thread's id.
    fn best_score_of_each_thread(&self, candidates: &[Candidate]) -> Vec<f32> {
        let mut thread_scores = vec![0.0f32; self.catalog.threads.count() + 1];
        for candidate in candidates {
            let thread = self.catalog.items[candidate.index].thread as usize;
            thread_scores[thread] = thread_scores[thread].max(candidate.score);
        }
        thread_scores
    }

    /// For each entry, whether it has the filter's type and tags. `None` if the filter names none.
    fn with_wanted_labels(&self) -> StoreResult<Option<Vec<bool>>> {
        if self.filter.category.is_none() && self.filter.tags.is_empty() {
            return Ok(None);
        }
        // The catalog knows no types or tags, so the store is asked.
        let mut wanted = vec![false; self.visible.len()];
        for row in self.store.rows(self.filter, Order::AsSaved)? {
            if let Ok(index) = self.catalog.rows.binary_search(&row) {
                wanted[index] = self.visible[index];
            }
        }
        Ok(Some(wanted))
    }

    /// Weighs each turn by its thread, its speaker and its length.
    fn weigh_by_conversation(&self, candidates: &mut [Candidate], thread_scores: &[f32], query: &Query) {
        let speakers = &self.catalog.speakers;
        let named_speakers: Vec<NameId> = query.words.iter().filter_map(|word| speakers.find(word)).collect();

        for candidate in candidates {
            let item = self.catalog.items[candidate.index];
            if item.is_fact() {
                // A fact counts as a thread of its own.
                candidate.score *= 1.0 + THREAD_SHARE;
                continue;
            }

            let with_thread = candidate.score + THREAD_SHARE * thread_scores[item.thread as usize];
            let speaker_factor = if named_speakers.contains(&item.speaker) { SPEAKER_FACTOR } else { 1.0 };
            // "Thanks!" is seldom what was meant. The eighth root makes a gentle slope.
            let relative_length = (item.length as f32 / self.mean_length).min(MAX_RELATIVE_LENGTH);
            let length_factor = relative_length.sqrt().sqrt().sqrt();
            candidate.score = with_thread * speaker_factor * length_factor;
        }
    }
}

/// What one term is worth to each entry: the most that it gets, by itself or from a turn beside it.
struct TermScores {
    scores: Vec<f32>,
    /// The entries that have a score, so that nobody has to go through all of them for each term.
    credited: Vec<usize>,
}

impl TermScores {
    fn credit(&mut self, index: usize, score: f32) {
        if self.scores[index] == 0.0 {
            self.credited.push(index);
        }
        self.scores[index] = self.scores[index].max(score);
    }

    /// Goes along the thread from the entry at `from`, and gives each turn its share of `score`.
    fn credit_turns(
        &mut self,
        items: &[Item],
        from: usize,
        score: f32,
        shares: [f32; 2],
        step: impl Fn(&Item) -> Option<u32>,
    ) {
        let mut index = from;
        for share in shares {
            let Some(turn) = step(&items[index]) else { return };
            index = turn as usize;
            self.credit(index, score * share);
        }
    }
}

/// The index of `row` in `rows`, which ascend, if it is at `from` or later.
fn find_row(rows: &[Row], from: usize, row: Row) -> Option<usize> {
    // Rows rise by at least one a place, so it can be no further than this. Mostly it is just there.
    let distance = row.checked_sub(*rows.get(from)?)?;
    let distance = usize::try_from(distance).ok()?;
    let furthest = from.saturating_add(distance).min(rows.len() - 1);
    if rows[furthest] == row {
        return Some(furthest);
    }

    let offset = rows[from..furthest].binary_search(&row).ok()?;
    Some(from + offset)
}

/// Of two with one score, the later entry comes first.
fn best_first(a: &Candidate, b: &Candidate) -> Ordering {
    b.score.total_cmp(&a.score).then(b.index.cmp(&a.index))
}
