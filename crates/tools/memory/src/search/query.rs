//! From a question to the terms to look up. No character of it has a special meaning.

use std::collections::HashSet;

use crate::store::Term;
use crate::words::{Word, camel_parts, words};

const MAX_TERMS: usize = 64;
/// Between two words these make one name, as in `ABC-12`, `a.md` or `a::b`.
const JOINERS: &str = "-_.:@#/\\";

/// English words that say nothing of a question's subject, and what an apostrophe leaves of others.
const STOP_WORDS: &str = "a about after again all also am an and any are aren as at be because been before being both but \
    by can could couldn d did didn do does doesn doing don during each for from had has hasn have haven having he her here \
    hers herself him himself his how i if in into is isn it its itself just ll m me my myself of on or our ours re s she \
    should shouldn so some such t than that the their theirs them themselves then there these they this those to too us \
    ve very was wasn we were weren what when where which while who whom whose why will with would wouldn you your yours";

pub(crate) struct Query {
    pub terms: Vec<Term>,
    /// The terms of the words that matter.
    pub words: HashSet<String>,
    /// The names with punctuation in them, in lower case.
    pub compounds: Vec<String>,
}

fn phrase(words: &[Word]) -> Term {
    match words {
        [only] => Term::Word(only.term.clone()),
        _ => Term::Phrase(words.iter().map(|word| word.term.clone()).collect()),
    }
}

impl Query {
    pub fn parse(text: &str) -> Self {
        let all = words(text);
        let gap = |before: &Word, after: &Word| text.get(before.span.end..after.span.start).unwrap_or_default();
        let is_stop = |word: &Word| {
            let written = &text[word.span.clone()];
            // IT and US are names, unless all is in capitals.
            let is_initials = written.len() > 1 && written == written.to_uppercase() && text != text.to_uppercase();
            !is_initials && STOP_WORDS.split(' ').any(|stop| stop.eq_ignore_ascii_case(written))
        };
        let joined = |before: &Word, after: &Word| match (before.unspaced, after.unspaced, gap(before, after)) {
            (true, true, "") => true,
            (false, false, gap) => {
                !gap.is_empty() && gap.len() <= 3 && gap != "..." && gap.chars().all(|c| JOINERS.contains(c))
            }
            _ => false,
        };
        let mut groups: Vec<&[Word]> = all.chunk_by(joined).collect();
        if groups.iter().any(|group| !matches!(group, [word] if is_stop(word))) {
            groups.retain(|group| !matches!(group, [word] if is_stop(word)));
        }
        let (mut terms, mut compounds) = (Vec::new(), Vec::new());
        for &group in &groups {
            match group {
                [word] => {
                    let parts = Some(camel_parts(&text[word.span.clone()])).filter(|parts| !parts.is_empty());
                    terms.extend([phrase(group)].into_iter().chain(parts.map(Term::Phrase)));
                }
                [first, ..] if first.unspaced => terms.extend(group.windows(2).map(phrase)),
                [first, .., last] => {
                    let written = &text[first.span.start..last.span.end];
                    compounds.push(written.to_lowercase());
                    terms.push(phrase(group));
                    // The steps of a path and the halves of "well-known" mean something alone. Those of ABC-12 do not.
                    let is_prose = written.chars().all(|c| c.is_alphabetic() || c == '-');
                    let parts = group.chunk_by(|before, after| !is_prose && !gap(before, after).contains(['/', '\\']));
                    terms.extend(parts.filter(|part| !matches!(part, [word] if is_stop(word))).map(phrase));
                }
                [] => {}
            }
        }
        if all.is_empty() {
            terms.push(Term::Literal(text.trim().into()));
        }
        let mut distinct = Vec::new();
        for term in terms {
            if distinct.len() < MAX_TERMS && !distinct.contains(&term) {
                distinct.push(term);
            }
        }
        Self { terms: distinct, words: groups.concat().into_iter().map(|word| word.term).collect(), compounds }
    }
}
