//! Ranking tools by a query: a rare word counts for more, and so does one in the name.

use std::collections::HashSet;
use std::sync::Arc;

use crate::aliases::tool_aliases;
use crate::registry::Entry;

const MAX_QUERY_WORDS: usize = 32;
const FILLER: &[&str] =
    &["a", "an", "and", "by", "for", "i", "in", "is", "it", "me", "my", "of", "on", "or", "the", "to", "with"];

/// Enough stemming for "changes", "changed" and "changing" to meet.
fn stem(word: &str) -> String {
    let word = word.to_lowercase();
    let bare = ["ing", "ies", "ed", "es", "s", "e", "y"]
        .iter()
        .find_map(|end| word.strip_suffix(end).filter(|bare| bare.len() >= 3));
    bare.unwrap_or(&word).to_owned()
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(stem)
        .filter(|word| !FILLER.contains(&&**word))
}

/// The entries that share a word with `query`, best first.
pub(super) fn rank<'a>(entries: Vec<&'a Arc<Entry>>, query: &str) -> Vec<&'a Arc<Entry>> {
    let fields = |entry: &Entry| -> [(f64, HashSet<String>); 3] {
        let other_names = tool_aliases(entry.name()).iter().copied().chain([entry.declaration.keywords, &entry.group]);
        [
            (3.0, words(entry.name()).collect()),
            (2.0, other_names.flat_map(words).collect()),
            (1.0, words(&entry.declaration.description).collect()),
        ]
    };
    let indexed: Vec<_> = entries.iter().map(|entry| fields(entry)).collect();
    let mut scores: Vec<f64> =
        entries.iter().map(|entry| if entry.name() == query.trim() { 1000.0 } else { 0.0 }).collect();
    for word in words(query).take(MAX_QUERY_WORDS) {
        let weight = |fields: &[(f64, HashSet<String>); 3]| {
            fields.iter().find(|(_, words)| words.contains(&word)).map(|(weight, _)| *weight)
        };
        let holders = indexed.iter().filter_map(weight).count();
        let rarity = (1.0 + entries.len() as f64 / holders.max(1) as f64).ln();
        for (score, fields) in scores.iter_mut().zip(&indexed) {
            *score += weight(fields).unwrap_or(0.0) * rarity;
        }
    }
    let mut ranked: Vec<_> = entries.into_iter().zip(scores).filter(|(_, score)| *score > 0.0).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked.into_iter().map(|(entry, _)| entry).collect()
}
