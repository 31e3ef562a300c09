//! A found entry, and whether it repeats another.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use toolrack_ranking::{Query, Word, words};

use super::snippet::snippet;
use crate::embed::Embedding;
use crate::entry::Entry;

/// Two entries this similar, in meaning or in wording, may say the same.
const REPEAT_SIMILARITY: f32 = 0.95;
/// As stemmed terms. Embeddings hardly tell these from their opposites.
const CONTRAST_TERMS: &str =
    "not no never t without onli befor after abov below more less first last min max enabl disabl true fals off";
/// The share by which a score rises if the entry has all the query's compounds just as they were written.
const EXACT_MATCH_BONUS: f32 = 0.5;

pub(crate) struct Hit {
    pub entry: Entry,
    pub score: f32,
    /// The ids of the facts that were dropped as repeats of it.
    pub repeated_by: Vec<String>,
    embedding: Option<Embedding>,
    /// All the words of the content.
    words: Vec<Word>,
    /// Its words and pairs of words, hashed.
    shingles: HashSet<u64>,
    /// Its numbers, its words of contrast and the query's words. Two like sentences that differ in these state
    /// different things.
    key_terms: HashSet<String>,
    /// The words that it writes with a capital inside a sentence.
    names: HashSet<String>,
}

impl Hit {
    pub(super) fn new(entry: Entry, score: f32, embedding: Option<Embedding>, query: &Query) -> Self {
        let words = words(&entry.content);
        let terms: Vec<&str> = terms_after_speaker(&entry, &words).collect();

        let shingles = shingles(&terms);
        let key_terms = terms.into_iter().filter(|term| is_key_term(term, query)).map(String::from).collect();
        let names = words.iter().filter(|word| is_name(&entry.content, word)).map(|word| word.term.clone()).collect();
        let score = score * exact_match_factor(&entry.content, query);

        Self { entry, score, repeated_by: Vec::new(), embedding, words, shingles, key_terms, names }
    }

    /// The stretch of the content with the most of the query's words, on one line.
    pub fn snippet(&self, query: &Query) -> String {
        snippet(&self.entry.content, &self.words, query)
    }

    /// Whether it says nothing that `other` does not.
    pub(super) fn repeats(&self, other: &Self) -> bool {
        // A title or a key can be all that tells two entries apart.
        if labels_differ(&self.entry.key, &other.entry.key) || labels_differ(&self.entry.title, &other.entry.title) {
            return false;
        }
        if self.key_terms != other.key_terms {
            return false;
        }

        let is_similar = self.has_same_meaning(other) || self.has_same_wording(other);
        is_similar && self.has_names_in_same_order(other)
    }

    fn has_same_meaning(&self, other: &Self) -> bool {
        match (&self.embedding, &other.embedding) {
            (Some(own), Some(others)) => own.least_similarity(others) >= REPEAT_SIMILARITY,
            _ => false,
        }
    }

    fn has_same_wording(&self, other: &Self) -> bool {
        let shared = self.shingles.intersection(&other.shingles).count() as f32;
        let mean_size = ((self.shingles.len() * other.shingles.len()) as f32).sqrt();
        shared / mean_size >= REPEAT_SIMILARITY
    }

    /// "Ann reports to Bo" is not "Bo reports to Ann".
    fn has_names_in_same_order(&self, other: &Self) -> bool {
        let is_name_in_either = |term: &&str| self.names.contains(*term) || other.names.contains(*term);
        let own_names = terms_after_speaker(&self.entry, &self.words).filter(is_name_in_either);
        let other_names = terms_after_speaker(&other.entry, &other.words).filter(is_name_in_either);
        own_names.eq(other_names)
    }
}

/// The terms of the entry's `words`, without those of a turn's `Name: `.
fn terms_after_speaker<'a>(entry: &Entry, words: &'a [Word]) -> impl Iterator<Item = &'a str> {
    let start = entry.content.len() - entry.speech().text.len();
    words.iter().filter(move |word| word.span.start >= start).map(|word| word.term.as_str())
}

fn shingles(terms: &[&str]) -> HashSet<u64> {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let singles = terms.chunks(1);
    let pairs = terms.windows(2);
    singles.chain(pairs).map(|run| hasher.hash_one(run)).collect()
}

fn is_key_term(term: &str, query: &Query) -> bool {
    query.words.contains(term)
        || term.contains(char::is_numeric)
        || CONTRAST_TERMS.split(' ').any(|contrast| contrast == term)
}

fn is_name(content: &str, word: &Word) -> bool {
    let (before, from_word) = content.split_at(word.span.start);
    let has_capital = from_word.starts_with(char::is_uppercase);
    has_capital && before.trim_end().ends_with(|c: char| c.is_alphanumeric() || c == ',')
}

/// The index has no punctuation, so `a::b` also finds `a.b`. This puts what was asked for first.
fn exact_match_factor(content: &str, query: &Query) -> f32 {
    if query.compounds.is_empty() {
        return 1.0;
    }
    let content = content.to_lowercase();
    let exact = query.compounds.iter().filter(|compound| content.contains(*compound)).count();
    1.0 + EXACT_MATCH_BONUS * exact as f32 / query.compounds.len() as f32
}

/// A label that only one of the two has is no difference.
fn labels_differ(a: &Option<String>, b: &Option<String>) -> bool {
    a.is_some() && b.is_some() && a != b
}
