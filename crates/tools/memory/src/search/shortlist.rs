//! Choosing the entries that are worth an exact comparison with the query, so that a large store is as quick as a small.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::f32::consts::PI;

use toolrack_ranking::score::SIMILARITY_WEIGHT;

use crate::embed::{Embedding, Sketch};

/// Up to this many entries are all compared.
const MAX_COMPARED_WHOLE: usize = 20_000;
const SHORTLIST_LENGTH: usize = 4000;

/// The indexes of the `wanted` entries that promise the best scores, in order.
pub(super) fn shortlist(
    sketches: &[(usize, Sketch)],
    wanted: &[bool],
    word_scores: &[f32],
    query: &Embedding,
) -> Vec<usize> {
    if wanted.iter().filter(|&&is_wanted| is_wanted).count() <= MAX_COMPARED_WHOLE {
        return (0..wanted.len()).filter(|&index| wanted[index]).collect();
    }
    let Some(query_sketch) = query.sketches().next() else { return Vec::new() };
    let worth = worth_by_differing_signs(query.sketched_dimensions());

    // The worst is on top. The bits of scores, which are never negative, have the order of the scores.
    let mut best = BinaryHeap::new();
    let mut score_to_beat = 0;
    // Of two with one score, the later entry stays.
    for &(index, sketch) in sketches.iter().rev() {
        let by_meaning = worth.get(sketch.differing_signs(&query_sketch)).unwrap_or(&0.0);
        let score = (word_scores[index] + by_meaning).to_bits();
        if score <= score_to_beat || !wanted[index] {
            continue;
        }
        best.push(Reverse((score, index)));
        if best.len() > SHORTLIST_LENGTH
            && let Some(Reverse((worst, _))) = best.pop()
        {
            score_to_beat = worst;
        }
    }

    let mut indexes: Vec<usize> = best.into_iter().map(|Reverse((_, index))| index).collect();
    indexes.sort_unstable();
    indexes.dedup();
    indexes
}

/// What an entry's meaning adds to its score, by how many signs of its sketch differ from the query's.
fn worth_by_differing_signs(dimensions: usize) -> Vec<f32> {
    let mut worth = Vec::new();
    for differing in 0..dimensions {
        let angle = PI * differing as f32 / dimensions as f32;
        worth.push(SIMILARITY_WEIGHT * angle.cos().max(0.0));
    }
    worth
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Numbers between -1 and 1 that follow from the seed.
    fn vector(seed: usize) -> Vec<f32> {
        let mut state = (seed as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let next = |_| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            f32::from((state >> 48) as i16) / 32768.0
        };
        (0..128).map(next).collect()
    }

    #[test]
    fn the_best_by_meaning_or_by_words_are_on_it_and_no_unwanted_entry_is() {
        let count = MAX_COMPARED_WHOLE + 5000;
        let embeddings: Vec<Embedding> = (0..count).map(|seed| Embedding::from_vectors(&[vector(seed)])).collect();
        let mut sketches = Vec::new();
        for (index, embedding) in embeddings.iter().enumerate() {
            sketches.extend(embedding.sketches().map(|sketch| (index, sketch)));
        }
        let query = &embeddings[0];
        let mut by_meaning: Vec<(f32, usize)> =
            embeddings.iter().map(|embedding| embedding.best_similarity(query)).zip(0..).collect();
        by_meaning.sort_by(|a, b| b.0.total_cmp(&a.0));

        let mut wanted = vec![true; count];
        wanted[0] = false;
        let mut word_scores = vec![0.0; count];
        let (_, least_similar) = by_meaning[count - 1];
        word_scores[least_similar] = 1.0;

        let listed = shortlist(&sketches, &wanted, &word_scores, query);
        assert_eq!(listed.len(), SHORTLIST_LENGTH);
        assert!(by_meaning[1..=10].iter().all(|(_, index)| listed.contains(index)));
        assert!(listed.contains(&least_similar) && !listed.contains(&0));
    }
}
