//! Which item some words mean. It never guesses: "call Ann" is not "call Bob".

use std::collections::HashSet;

use rust_stemmers::{Algorithm, Stemmer};
use toolrack_api::{Result, bail, clip};

use super::Item;

const FILLERS: &str = "a an the to of for and i we my our it is was are were has have had been s that this about with \
    just now already done finished completed task todo";
const NEGATIONS: [&str; 4] = ["not", "no", "never", "t"];
/// Past forms that no stemmer knows.
const IRREGULAR: &str = "sent=send bought=buy paid=pay wrote=write written=write made=make took=take taken=take met=meet \
    gave=give given=give got=get went=go ran=run fed=feed built=build told=tell found=find sold=sell brought=bring rang=ring";

type Terms = HashSet<String>;

fn terms(text: &str) -> Terms {
    // Scripts without spaces count by the character.
    let spaced = |c: char| if c >= '\u{2e80}' { format!(" {c} ") } else { c.to_lowercase().collect() };
    let (text, stemmer) = (text.chars().map(spaced).collect::<String>(), Stemmer::create(Algorithm::English));
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let stem = |word| {
        let present = IRREGULAR.split(' ').find_map(|pair| pair.strip_prefix(word)?.strip_prefix('='));
        stemmer.stem(present.unwrap_or(word)).into_owned()
    };
    words.filter(|word| !FILLERS.split(' ').any(|filler| filler == *word)).map(stem).collect()
}

fn listed<'a>(items: impl IntoIterator<Item = &'a Item>) -> String {
    items.into_iter().take(8).map(|item| format!("\n- {}", clip(&item.text, 200))).collect()
}

pub(crate) fn with_text<'a>(text: &str, items: &'a [Item]) -> Option<&'a Item> {
    items.iter().find(|item| !item.is_done && item.text.to_lowercase() == text.to_lowercase())
}

/// The one open item that has all these words, or whose words are all among them.
pub(crate) fn with_words<'a>(words: &str, items: &'a [Item]) -> Result<&'a Item> {
    let (asked, open) = (terms(words), items.iter().filter(|item| !item.is_done));
    let mut open: Vec<_> = open.map(|item| (item, terms(&item.text))).collect();
    let is_negated = |own: &Terms| NEGATIONS.iter().any(|&no| asked.contains(no) && !own.contains(no));
    let tests: [&dyn Fn(&Terms) -> bool; 3] = [&|own| *own == asked, &|own| own.is_superset(&asked), &|own| {
        own.len() * 2 >= asked.len() && own.is_subset(&asked) && !is_negated(own)
    }];
    for fits in tests.iter().filter(|_| !asked.is_empty()) {
        match open.iter().filter(|(_, own)| fits(own)).map(|(item, _)| *item).collect::<Vec<_>>()[..] {
            [] => {}
            [item] => return Ok(item),
            ref several => bail!(Ambiguous, "several items fit; pass the text of one:{}", listed(several.to_vec())),
        }
    }
    open.sort_by_key(|(_, own)| asked.difference(own).count());
    bail!(
        NoMatch,
        "none of the {} open items fits; pass the text of one:{}",
        open.len(),
        listed(open.iter().map(|(item, _)| *item))
    )
}
