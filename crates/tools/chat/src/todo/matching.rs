//! Which item some words mean. It never guesses: "call Ann" is not "call Bob".

use std::collections::HashSet;

use rust_stemmers::{Algorithm, Stemmer};
use toolrack_api::{Result, bail, clip};

use super::Item;

const MAX_ITEMS_IN_ERROR: usize = 8;
const MAX_ITEM_BYTES_IN_ERROR: usize = 200;
/// From here on come the Chinese, Japanese and Korean scripts, in which each character counts as a word.
const FIRST_CJK_CHARACTER: char = '\u{2e80}';

/// Words that do not tell one item from another.
const STOP_WORDS: &str = "a an the to of for and i we my our it is was are were has have had been s that this about \
    with just now already done finished completed task todo";
/// The "t" is what is left of "didn't".
const NEGATIONS: [&str; 4] = ["not", "no", "never", "t"];

/// The stems of the words of a text that count.
type Terms = HashSet<String>;

/// The first item with exactly this text, in any case.
pub(super) fn find_by_text<'a>(text: &str, items: &[&'a Item]) -> Option<&'a Item> {
    let text = text.to_lowercase();
    items.iter().copied().find(|item| item.text.to_lowercase() == text)
}

/// The one item that has all these words, or whose words are all among them.
pub(super) fn find_by_words<'a>(words: &str, items: &[&'a Item]) -> Result<&'a Item> {
    let query = terms(words);
    let mut candidates: Vec<_> = items.iter().map(|item| Candidate { item, terms: terms(&item.text) }).collect();

    for fit in [Fit::SameWords, Fit::ItemSaysMore, Fit::QuerySaysMore] {
        let fitting: Vec<_> = candidates.iter().filter(|candidate| fit.holds(&candidate.terms, &query)).collect();
        match fitting[..] {
            [] => {}
            [only] => return Ok(only.item),
            _ => bail!(Ambiguous, "several items fit; pass the text of one:{}", bullet_list(fitting)),
        }
    }

    // The closest items are listed first.
    candidates.sort_by_key(|candidate| query.difference(&candidate.terms).count());
    let count = candidates.len();
    bail!(NoMatch, "none of the {count} open items fits; pass the text of one:{}", bullet_list(&candidates))
}

struct Candidate<'a> {
    item: &'a Item,
    terms: Terms,
}

/// The ways in which an item can fit a query, the best first.
#[derive(Clone, Copy)]
enum Fit {
    SameWords,
    ItemSaysMore,
    QuerySaysMore,
}

impl Fit {
    fn holds(self, item: &Terms, query: &Terms) -> bool {
        if query.is_empty() {
            return false;
        }
        match self {
            Self::SameWords => item == query,
            Self::ItemSaysMore => item.is_superset(query),
            Self::QuerySaysMore => {
                let is_half_of_query = item.len() * 2 >= query.len();
                let is_negated = NEGATIONS.iter().any(|&word| query.contains(word) && !item.contains(word));
                item.is_subset(query) && is_half_of_query && !is_negated
            }
        }
    }
}

fn bullet_list<'a>(candidates: impl IntoIterator<Item = &'a Candidate<'a>>) -> String {
    let mut list = String::new();
    for candidate in candidates.into_iter().take(MAX_ITEMS_IN_ERROR) {
        list.push_str("\n- ");
        list.push_str(&clip(&candidate.item.text, MAX_ITEM_BYTES_IN_ERROR));
    }
    list
}

fn terms(text: &str) -> Terms {
    let mut spaced = String::new();
    for c in text.chars() {
        if c >= FIRST_CJK_CHARACTER {
            spaced.extend([' ', c, ' ']);
        } else {
            spaced.extend(c.to_lowercase());
        }
    }

    let stemmer = Stemmer::create(Algorithm::English);
    let mut terms = Terms::new();
    // As the last word it is a name, as in "vitamin A".
    if spaced.trim_end_matches(|c: char| !c.is_alphanumeric()).ends_with(" a") {
        terms.insert("a".into());
    }
    for word in spaced.split(|c: char| !c.is_alphanumeric()) {
        if !word.is_empty() && !is_stop_word(word) {
            terms.insert(stemmer.stem(present_tense(word)).into_owned());
        }
    }
    terms
}

fn is_stop_word(word: &str) -> bool {
    STOP_WORDS.split(' ').any(|stop_word| stop_word == word)
}

/// Undoes the irregular past forms, which no stemmer knows.
fn present_tense(word: &str) -> &str {
    match word {
        "bought" => "buy",
        "brought" => "bring",
        "built" => "build",
        "fed" => "feed",
        "found" => "find",
        "gave" | "given" => "give",
        "got" => "get",
        "left" => "leave",
        "made" => "make",
        "met" => "meet",
        "paid" => "pay",
        "ran" => "run",
        "rang" => "ring",
        "sent" => "send",
        "sold" => "sell",
        "told" => "tell",
        "took" | "taken" => "take",
        "went" => "go",
        "wrote" | "written" => "write",
        other => other,
    }
}
