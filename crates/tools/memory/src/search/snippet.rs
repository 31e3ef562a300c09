//! Which part of a found entry to show.

use std::collections::{HashMap, HashSet};

use toolrack_api::on_one_line;

use toolrack_ranking::{Query, Word};

const SNIPPET_BYTES: usize = 400;
/// What a snippet shows before its first matching word.
const LEAD_BYTES: usize = 80;
/// How many places of one word are tried.
const MAX_PLACES_PER_TERM: usize = 100;
/// What each of the query's terms adds to the value of a stretch. A rare one adds up to as much again.
const TERM_VALUE: usize = 100;

/// The stretch of `content` with the most of the query's words, on one line. `words` are those of `content`.
pub(super) fn snippet(content: &str, words: &[Word], query: &Query) -> String {
    let content = content.trim_end();
    let anchor = Matches::find(words, query).best_anchor();

    // Near the end it starts earlier, so that it keeps its full length.
    let latest_start = content.len().saturating_sub(SNIPPET_BYTES);
    let wanted_start = anchor.saturating_sub(LEAD_BYTES).min(latest_start);
    let start = if wanted_start == 0 { 0 } else { next_word_start(words, wanted_start).unwrap_or(0) };
    let end = content.floor_char_boundary(start + SNIPPET_BYTES);

    let before = if start > 0 { "…" } else { "" };
    let after = if end < content.len() { "…" } else { "" };
    format!("{before}{}{after}", on_one_line(&content[start..end]))
}

fn next_word_start(words: &[Word], from: usize) -> Option<usize> {
    words.iter().map(|word| word.span.start).find(|&start| start >= from)
}

/// Where the content has the query's words.
struct Matches<'a> {
    /// In the order of the content.
    words: Vec<&'a Word>,
    /// How often the content has each term.
    counts: HashMap<&'a str, usize>,
}

impl<'a> Matches<'a> {
    fn find(words: &'a [Word], query: &Query) -> Self {
        let mut matches = Self { words: Vec::new(), counts: HashMap::new() };
        for word in words.iter().filter(|word| query.words.contains(&word.term)) {
            let count = matches.counts.entry(&word.term).or_insert(0);
            *count += 1;
            if *count <= MAX_PLACES_PER_TERM {
                matches.words.push(word);
            }
        }
        matches
    }

    /// The byte at which the most valuable stretch starts. Of equal ones, the earliest wins.
    fn best_anchor(&self) -> usize {
        let mut anchor = 0;
        let mut best_value = None;
        for (index, word) in self.words.iter().enumerate() {
            let value = self.value_of_stretch(index);
            if best_value.is_none_or(|best| value > best) {
                best_value = Some(value);
                anchor = word.span.start;
            }
        }
        anchor
    }

    /// The value of the stretch that starts at the match with the index `first`.
    fn value_of_stretch(&self, first: usize) -> usize {
        let end = self.words[first].span.start + SNIPPET_BYTES - LEAD_BYTES;
        let inside = self.words[first..].iter().take_while(|word| word.span.end <= end);
        let terms: HashSet<&str> = inside.map(|word| word.term.as_str()).collect();

        // A word that is all over the entry says less about where to look.
        terms.iter().map(|term| TERM_VALUE + TERM_VALUE / self.counts[term]).sum()
    }
}
