//! Ranking things by a query: a rare word counts for more, and so does one in the name.

use std::collections::HashSet;

use rust_stemmers::{Algorithm, Stemmer};

const MAX_QUERY_WORDS: usize = 32;
/// Anything longer is no English word, and could keep the stemmer busy.
const MAX_STEMMED_BYTES: usize = 80;
const STOP_WORDS: &[&str] =
    &["a", "an", "and", "by", "for", "i", "in", "is", "it", "me", "my", "of", "on", "or", "the", "to", "with"];

const NAME_WEIGHT: f64 = 3.0;
const KEYWORD_WEIGHT: f64 = 2.0;
const DESCRIPTION_WEIGHT: f64 = 1.0;
/// More than any words can earn.
const EXACT_NAME_SCORE: f64 = 1000.0;
/// Of two names that match alike, the shorter has less that was not asked for.
const PENALTY_PER_NAME_BYTE: f64 = 1e-4;

/// The items that share a word with `query`, best first. `texts` gives an item's name, keywords and description.
pub fn rank<T>(items: Vec<T>, query: &str, texts: impl Fn(&T) -> [String; 3]) -> Vec<T> {
    let mut candidates = Vec::with_capacity(items.len());
    for item in items {
        let [name, keywords, description] = texts(&item);
        candidates.push(Candidate {
            item,
            name: terms(&name).into_iter().collect(),
            keywords: terms(&keywords).into_iter().collect(),
            description: terms(&description).into_iter().collect(),
            score: initial_score(&name, query),
        });
    }

    for term in terms(query).iter().take(MAX_QUERY_WORDS) {
        let holders = candidates.iter().filter(|candidate| candidate.weight_of(term).is_some()).count();
        let rarity = (1.0 + candidates.len() as f64 / holders.max(1) as f64).ln();
        for candidate in &mut candidates {
            if let Some(weight) = candidate.weight_of(term) {
                candidate.score += weight * rarity;
            }
        }
    }

    candidates.retain(|candidate| candidate.score > 0.0);
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
    candidates.into_iter().map(|candidate| candidate.item).collect()
}

/// An item, with the terms of its three texts.
struct Candidate<T> {
    item: T,
    name: HashSet<String>,
    keywords: HashSet<String>,
    description: HashSet<String>,
    score: f64,
}

impl<T> Candidate<T> {
    /// The weight of the most important text that has `term`.
    fn weight_of(&self, term: &str) -> Option<f64> {
        if self.name.contains(term) {
            Some(NAME_WEIGHT)
        } else if self.keywords.contains(term) {
            Some(KEYWORD_WEIGHT)
        } else if self.description.contains(term) {
            Some(DESCRIPTION_WEIGHT)
        } else {
            None
        }
    }
}

fn initial_score(name: &str, query: &str) -> f64 {
    if name == query.trim() { EXACT_NAME_SCORE } else { -PENALTY_PER_NAME_BYTE * name.len() as f64 }
}

/// The stems of the words of `text` and of their parts, without the stop words.
fn terms(text: &str) -> Vec<String> {
    let mut terms = Vec::new();
    for word in text.split(|c: char| !c.is_alphanumeric()) {
        if word.is_empty() {
            continue;
        }
        for part in parts(word) {
            terms.push(stem(&part));
        }
        terms.push(stem(word));
    }

    terms.retain(|term| !STOP_WORDS.contains(&term.as_str()));
    terms
}

/// `getUser` is also `get` and `user`, and Chinese or Japanese is also taken in pairs of characters.
fn parts(word: &str) -> Vec<String> {
    let letters: Vec<char> = word.chars().collect();
    let runs = letters.chunk_by(|&before, &after| !is_part_boundary(before, after));
    let pairs = letters.windows(2).filter(|pair| pair.iter().all(|&letter| is_unspaced(letter)));

    // The whole word is no part of itself.
    runs.chain(pairs).filter(|part| part.len() < letters.len()).map(String::from_iter).collect()
}

fn is_part_boundary(before: char, after: char) -> bool {
    let changes_case = before.is_lowercase() && after.is_uppercase();
    let changes_script = is_unspaced(before) != is_unspaced(after);
    changes_case || changes_script
}

/// Japanese and Chinese, which have no spaces between words.
fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{3040}'..='\u{9fff}')
}

/// The form in which "changes", "changed" and "changing" meet.
fn stem(word: &str) -> String {
    let word = word.to_lowercase();
    if word.len() > MAX_STEMMED_BYTES {
        return word;
    }
    Stemmer::create(Algorithm::English).stem(&word).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forms_of_a_word_meet() {
        assert_eq!(terms("changes changed shipping directories"), terms("change changing ship directory"));
    }

    #[test]
    fn a_name_counts_for_more_than_a_description() {
        let items = vec![("list", "Show the users"), ("undo", "Roll back"), ("getUser", "Show one")];
        let ranked = rank(items, "the user", |&(name, description)| [name.into(), String::new(), description.into()]);
        assert_eq!(ranked, [("getUser", "Show one"), ("list", "Show the users")]);
    }
}
