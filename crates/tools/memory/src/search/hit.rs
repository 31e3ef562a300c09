//! A found entry: whether it repeats another, and which part of it to show.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::query::Query;
use crate::embed::Embedding;
use crate::entry::Entry;
use crate::words::{Word, words};
use toolrack_api::on_one_line;

const SAME: f32 = 0.95;
/// As terms. Embeddings hardly tell these from their opposites.
const CONTRASTS: &str =
    "not no never t without onli befor after abov below more less first last min max enabl disabl true fals off";
const SNIPPET_BYTES: usize = 400;
/// What a snippet shows before its first matching word.
const LEAD_BYTES: usize = 80;
/// How many places of one word are tried for a snippet.
const MAX_ANCHORS: usize = 100;

pub(crate) struct Hit {
    pub entry: Entry,
    pub score: f32,
    embedding: Option<Embedding>,
    words: Vec<Word>,
    /// Its words and pairs of words, hashed.
    wording: HashSet<u64>,
    /// Its numbers, its words of contrast and the query's words: in these, two like sentences can state different things.
    particulars: HashSet<String>,
    /// The words that it writes with a capital inside a sentence.
    names: HashSet<String>,
    /// The ids of the entries that were dropped as repeats of it.
    pub repeated_by: Vec<String>,
}

impl Hit {
    pub(super) fn new(entry: Entry, score: f32, embedding: Option<Embedding>, query: &Query) -> Self {
        let (words, hasher) = (words(&entry.content), BuildHasherDefault::<DefaultHasher>::default());
        let speech_start = entry.content.len() - entry.speech().1.len();
        let said: Vec<&str> =
            words.iter().filter(|word| word.span.start >= speech_start).map(|word| &*word.term).collect();
        let wording = said.chunks(1).chain(said.windows(2)).map(|run| hasher.hash_one(run)).collect();
        let is_particular = |term: &&&str| {
            query.words.contains(**term)
                || term.contains(char::is_numeric)
                || CONTRASTS.split(' ').any(|word| word == **term)
        };
        let particulars = said.iter().filter(is_particular).map(|&term| term.into()).collect();
        // The index has no punctuation, so `a::b` also finds `a.b`. What was asked for comes first.
        let content = if query.compounds.is_empty() { String::new() } else { entry.content.to_lowercase() };
        let exact = query.compounds.iter().filter(|compound| content.contains(*compound)).count();
        let score = score * (1.0 + 0.5 * exact as f32 / query.compounds.len().max(1) as f32);
        let is_name = |word: &&Word| {
            let (before, written) = entry.content.split_at(word.span.start);
            written.starts_with(char::is_uppercase)
                && before.trim_end().ends_with(|c: char| c.is_alphanumeric() || c == ',')
        };
        let names = words.iter().filter(is_name).map(|word| word.term.clone()).collect();
        Self { entry, score, embedding, words, wording, particulars, names, repeated_by: Vec::new() }
    }

    /// Whether it says nothing that `other` does not.
    pub(super) fn repeats(&self, other: &Self) -> bool {
        let by_meaning =
            || self.embedding.as_ref().zip(other.embedding.as_ref()).is_some_and(|(a, b)| a.sameness(b) >= SAME);
        let by_wording = || {
            let sizes = (self.wording.len() * other.wording.len()) as f32;
            self.wording.intersection(&other.wording).count() as f32 / sizes.sqrt() >= SAME
        };
        // A title or a key can be all that tells two entries apart.
        let differ = |a: &Option<String>, b: &Option<String>| a.is_some() && b.is_some() && a != b;
        let is_another = differ(&self.entry.key, &other.entry.key) || differ(&self.entry.title, &other.entry.title);
        // "Ann reports to Bo" is not "Bo reports to Ann".
        let has_same_names = || {
            let names_in = |hit: &Self| {
                let said = hit
                    .words
                    .iter()
                    .filter(|word| word.span.start >= hit.entry.content.len() - hit.entry.speech().1.len());
                said.map(|word| word.term.clone())
                    .filter(|term| self.names.contains(term) || other.names.contains(term))
                    .collect::<Vec<_>>()
            };
            names_in(self) == names_in(other)
        };
        !is_another && self.particulars == other.particulars && (by_meaning() || by_wording()) && has_same_names()
    }

    /// The stretch of the content with the most of the query's words, on one line.
    pub fn snippet(&self, query: &Query) -> String {
        let content = self.entry.content.trim_end();
        let mut counts = HashMap::<&str, usize>::new();
        let mut matching: Vec<&Word> = self.words.iter().filter(|word| query.words.contains(&word.term)).collect();
        matching.retain(|word| *counts.entry(&word.term).and_modify(|count| *count += 1).or_insert(1) <= MAX_ANCHORS);
        // A word that is all over the entry says less about where to look.
        let variety = |&first: &usize| {
            let end = matching[first].span.start + SNIPPET_BYTES - LEAD_BYTES;
            let inside = matching[first..].iter().take_while(|word| word.span.end <= end);
            let terms: HashSet<&str> = inside.map(|word| &*word.term).collect();
            terms.iter().map(|term| MAX_ANCHORS + MAX_ANCHORS / counts[term]).sum::<usize>()
        };
        let anchor = (0..matching.len()).rev().max_by_key(variety).map_or(0, |first| matching[first].span.start);
        let earliest = anchor.saturating_sub(LEAD_BYTES).min(content.len().saturating_sub(SNIPPET_BYTES));
        let word_start = self.words.iter().map(|word| word.span.start).find(|&start| start >= earliest);
        let start = word_start.filter(|_| earliest > 0).unwrap_or(0);
        let end = content.floor_char_boundary(start + SNIPPET_BYTES);
        let mark = |is_cut| if is_cut { "…" } else { "" };
        format!("{}{}{}", mark(start > 0), on_one_line(&content[start..end]), mark(end < content.len()))
    }
}
