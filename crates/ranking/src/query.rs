//! From a question to the terms to look up. No character of it has a special meaning.

use std::collections::HashSet;

use crate::words::{Word, camel_case_parts, words};

const MAX_TERMS: usize = 64;
/// Between two words these make one compound, as in `ABC-12`, `a.md` or `a::b`.
const JOINERS: &str = "-_.:@#/\\";
/// As in `://`.
const MAX_JOINER_BYTES: usize = 3;

/// English words that say nothing of a question's subject, and what an apostrophe leaves of others.
const STOP_WORDS: &str = "a about after again all also am an and any are aren as at be because been before being both \
    but by can could couldn d did didn do does doesn doing don during each for from had has hasn have haven having he \
    her here hers herself him himself his how i if in into is isn it its itself just ll m me my myself of on or our \
    ours re s she should shouldn so some such t than that the their theirs them themselves then there these they this \
    those to too us ve very was wasn we were weren what when where which while who whom whose why will with would \
    wouldn you your yours";

/// Something to look up.
#[derive(Debug, Clone, PartialEq)]
pub enum Term {
    /// A whole word.
    Word(String),
    /// The start of a word.
    Prefix(String),
    /// Words that follow one another.
    Phrase(Vec<String>),
    /// Exact text, for a query with no word in it.
    Literal(String),
}

/// What a question asks for.
#[derive(Default)]
pub struct Query {
    /// What to look up in the index, each once.
    pub terms: Vec<Term>,
    /// The terms of the words that matter.
    pub words: HashSet<String>,
    /// The names with punctuation in them, in lower case.
    pub compounds: Vec<String>,
}

impl Query {
    /// Any text will do.
    pub fn parse(text: &str) -> Self {
        let mut query = Self::default();
        let words = words(text);
        if words.is_empty() {
            query.add_term(Term::Literal(text.trim().into()));
            return query;
        }

        // A group is one word, a compound, or a run of characters of a script without spaces.
        let mut groups: Vec<&[Word]> = words.chunk_by(|before, after| are_joined(text, before, after)).collect();
        let has_only_stop_words = groups.iter().all(|group| is_stop_word(text, group));
        if !has_only_stop_words {
            groups.retain(|group| !is_stop_word(text, group));
        }

        for group in groups {
            query.words.extend(group.iter().map(|word| word.term.clone()));
            match group {
                [] => {}
                [word] => query.add_word(text, word),
                [first, ..] if first.unspaced => query.add_character_pairs(group),
                [first, .., last] => query.add_compound(text, &text[first.span.start..last.span.end], group),
            }
        }
        query
    }

    /// Its terms, and each word of its phrases alone. A guess at a name, such as `fetch_user`, is often half right.
    pub(crate) fn into_loose_terms(mut self) -> Vec<Term> {
        for term in self.terms.clone() {
            if let Term::Phrase(words) = term {
                words.into_iter().for_each(|word| self.add_term(Term::Word(word)));
            }
        }
        self.terms
    }

    fn add_word(&mut self, text: &str, word: &Word) {
        self.add_term(Term::Word(word.term.clone()));

        let parts = camel_case_parts(&text[word.span.clone()]);
        if !parts.is_empty() {
            self.add_term(Term::Phrase(parts));
        }
    }

    fn add_character_pairs(&mut self, characters: &[Word]) {
        for pair in characters.windows(2) {
            self.add_term(word_or_phrase(pair));
        }
    }

    /// `written` is the part of `text` that `words` span.
    fn add_compound(&mut self, text: &str, written: &str, words: &[Word]) {
        self.compounds.push(written.to_lowercase());
        self.add_term(word_or_phrase(words));

        // The steps of a path and the halves of "well-known" mean something alone. Those of ABC-12 do not.
        let is_prose = written.chars().all(|c| c.is_alphabetic() || c == '-');
        let stay_together = |before: &Word, after: &Word| !is_prose && !gap(text, before, after).contains(['/', '\\']);
        for part in words.chunk_by(stay_together) {
            if !is_stop_word(text, part) {
                self.add_term(word_or_phrase(part));
            }
        }
    }

    fn add_term(&mut self, term: Term) {
        if self.terms.len() < MAX_TERMS && !self.terms.contains(&term) {
            self.terms.push(term);
        }
    }
}

fn word_or_phrase(words: &[Word]) -> Term {
    match words {
        [only] => Term::Word(only.term.clone()),
        _ => Term::Phrase(words.iter().map(|word| word.term.clone()).collect()),
    }
}

/// What stands between two words of `text`.
fn gap<'a>(text: &'a str, before: &Word, after: &Word) -> &'a str {
    text.get(before.span.end..after.span.start).unwrap_or_default()
}

fn are_joined(text: &str, before: &Word, after: &Word) -> bool {
    let gap = gap(text, before, after);
    if before.unspaced != after.unspaced {
        return false;
    }
    if before.unspaced {
        return gap.is_empty();
    }

    let is_short = (1..=MAX_JOINER_BYTES).contains(&gap.len());
    is_short && gap != "..." && gap.chars().all(|c| JOINERS.contains(c))
}

/// Whether `group` is a single word of `text`, and that is a stop word.
fn is_stop_word(text: &str, group: &[Word]) -> bool {
    let [word] = group else { return false };
    let written = &text[word.span.clone()];

    // IT and US are names, unless all is in capitals.
    let is_acronym = written.len() > 1 && written == written.to_uppercase() && text != text.to_uppercase();
    !is_acronym && STOP_WORDS.split(' ').any(|stop_word| stop_word.eq_ignore_ascii_case(written))
}
