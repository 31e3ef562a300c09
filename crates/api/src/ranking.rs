//! Ranking things by a query: a rare word counts for more, and so does one in the name.

use std::collections::HashSet;

const MAX_QUERY_WORDS: usize = 32;
const FILLER: &[&str] =
    &["a", "an", "and", "by", "for", "i", "in", "is", "it", "me", "my", "of", "on", "or", "the", "to", "with"];
const WEIGHTS: [f64; 3] = [3.0, 2.0, 1.0];

/// Enough stemming for "changes", "changed" and "changing" to meet, and "shipping" and "ship".
fn stem(word: &str) -> String {
    let word = word.to_lowercase();
    let bare = ["ing", "ies", "ed", "es", "s", "e", "y"]
        .iter()
        .find_map(|end| word.strip_suffix(end).filter(|bare| bare.len() >= 3));
    let mut letters: Vec<char> = bare.unwrap_or(&word).chars().collect();
    letters.dedup_by(|a, b| a == b && a.is_alphabetic());
    letters.into_iter().collect()
}

/// `getUser` is also `get` and `user`, and Chinese or Japanese is taken in pairs of characters.
fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        let letters: Vec<char> = word.chars().collect();
        let is_unspaced = |c: &char| matches!(c, '\u{3040}'..='\u{9fff}');
        let parts =
            letters.chunk_by(|a, b| !(a.is_lowercase() && b.is_uppercase()) && is_unspaced(a) == is_unspaced(b));
        let pairs = letters.windows(2).filter(|pair| pair.iter().all(is_unspaced));
        words.extend(
            parts.chain(pairs).filter(|part| part.len() < letters.len()).map(|part| stem(&String::from_iter(part))),
        );
        words.push(stem(word));
    }
    words.retain(|word| !FILLER.contains(&&**word));
    words
}

/// The items that share a word with `query`, best first. `texts` gives an item's name, keywords and description.
pub fn rank<T>(items: Vec<T>, query: &str, texts: impl Fn(&T) -> [String; 3]) -> Vec<T> {
    let texts: Vec<_> = items.iter().map(texts).collect();
    let indexed: Vec<[HashSet<String>; 3]> =
        texts.iter().map(|fields| fields.each_ref().map(|text| words(text).into_iter().collect())).collect();
    // Of two names that match alike, the shorter has less that was not asked for.
    let start = |[name, ..]: &[String; 3]| if name == query.trim() { 1000.0 } else { -1e-4 * name.len() as f64 };
    let mut scores: Vec<f64> = texts.iter().map(start).collect();
    for word in words(query).into_iter().take(MAX_QUERY_WORDS) {
        let weight =
            |fields: &[HashSet<String>; 3]| Some(WEIGHTS[fields.iter().position(|words| words.contains(&word))?]);
        let holders = indexed.iter().filter_map(weight).count();
        let rarity = (1.0 + items.len() as f64 / holders.max(1) as f64).ln();
        for (score, fields) in scores.iter_mut().zip(&indexed) {
            *score += weight(fields).unwrap_or(0.0) * rarity;
        }
    }
    let mut ranked: Vec<_> = items.into_iter().zip(scores).filter(|(_, score)| *score > 0.0).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked.into_iter().map(|(item, _)| item).collect()
}
