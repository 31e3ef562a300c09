//! Ranking a list of named things.

use crate::score::{self, MIN_SIMILARITY, SIMILARITY_WEIGHT};
use crate::{Query, Term, terms_in, words};

/// More than words and meaning together can earn.
const EXACT_NAME_SCORE: f32 = 1000.0;
/// What a word counts for that only starts like the query's, as `photo` does with `photograph`.
const RELATED_WORD_SHARE: f32 = 0.5;
/// Shorter words start alike, or lie inside others, by chance.
const MIN_RELATED_BYTES: usize = 5;
/// The words in which people wrap a request. They are the subject of few.
const COURTESIES: &str = "please help need want like provide give tell know able let look use way may might must \
    hi hello hey thanks assist specific information";
const COURTESY_SHARE: f32 = 0.3;

/// What a thing is found by.
pub struct Description {
    /// It counts twice.
    pub name: String,
    /// So do these.
    pub keywords: String,
    /// What it does.
    pub text: String,
}

impl Description {
    /// As a model that tells meanings should read it.
    pub fn in_prose(&self) -> String {
        format!("{}: {} {}", self.name.replace(['_', '-'], " "), self.text, self.keywords).trim().into()
    }
}

/// The things that fit `query`, best first. `similarities` has one for each thing, from -1 to 1.
pub fn rank<T>(things: Vec<T>, descriptions: &[Description], query: &str, similarities: Option<&[f32]>) -> Vec<T> {
    let mut scores = word_scores(descriptions, query);
    for (score, &similarity) in scores.iter_mut().zip(similarities.unwrap_or_default()) {
        if *score > 0.0 || similarity >= MIN_SIMILARITY {
            *score += SIMILARITY_WEIGHT * similarity.max(0.0);
        }
    }
    for (score, description) in scores.iter_mut().zip(descriptions) {
        if description.name == query.trim() {
            *score = EXACT_NAME_SCORE;
        }
    }

    let mut found: Vec<(f32, T)> = scores.into_iter().zip(things).filter(|(score, _)| *score > 0.0).collect();
    found.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    found.into_iter().map(|(_, thing)| thing).collect()
}

/// The best is 1.
fn word_scores(descriptions: &[Description], query: &str) -> Vec<f32> {
    let mut texts = Vec::new();
    for Description { name, keywords, text } in descriptions {
        texts.push(terms_in(&[name, name, keywords, keywords, text]));
    }
    let all = texts.len() as f32;
    let mean_length = (texts.iter().map(Vec::len).sum::<usize>() as f32 / all).max(1.0);

    let names: Vec<String> = descriptions.iter().map(|description| description.name.to_lowercase()).collect();
    let courtesies: Vec<Term> = words(COURTESIES).into_iter().map(|word| Term::Word(word.term)).collect();

    let mut scores = vec![0.0; texts.len()];
    for term in Query::parse(query).into_loose_terms() {
        let share = if courtesies.contains(&term) { COURTESY_SHARE } else { 1.0 };
        let mut counts: Vec<f32> = texts.iter().zip(&names).map(|(text, name)| count_of(&term, text, name)).collect();
        if let Term::Word(word) = term
            && counts.iter().all(|&count| count == 0.0)
            && score::may_be_prefix(&word)
        {
            let start = Term::Prefix(word);
            counts = texts.iter().map(|text| count_of(&start, text, "")).collect();
        }

        let rarity = score::rarity(counts.iter().filter(|&&count| count > 0.0).count(), all);
        for (position, count) in counts.into_iter().enumerate() {
            scores[position] += share * score::bm25(rarity, count, texts[position].len() as f32 / mean_length);
        }
    }

    let best = scores.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    scores.iter().map(|score| score / best).collect()
}

/// How often a thing with this text and name has the term.
fn count_of(term: &Term, text: &[String], name: &str) -> f32 {
    match term {
        Term::Word(word) => {
            let count: f32 = text.iter().map(|other| likeness(word, other)).sum();
            // A name may run its words together, as in `airquality`.
            let is_in_name = word.len() >= MIN_RELATED_BYTES && name.contains(word);
            if is_in_name { count.max(1.0) } else { count }
        }
        Term::Prefix(start) => text.iter().filter(|other| other.starts_with(start)).count() as f32,
        Term::Phrase(words) => text.windows(words.len()).filter(|run| run == words).count() as f32,
        Term::Literal(_) => 0.0,
    }
}

fn likeness(word: &str, other: &str) -> f32 {
    if word == other {
        return 1.0;
    }
    let are_related =
        word.len().min(other.len()) >= MIN_RELATED_BYTES && (word.starts_with(other) || other.starts_with(word));
    if are_related { RELATED_WORD_SHARE } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ranked(query: &str, similarities: Option<&[f32]>) -> Vec<&'static str> {
        let things = [("list", "Show the users"), ("undo", "Roll changes back"), ("getUser", "Show one")];
        let describe =
            |(name, text): (&str, &str)| Description { name: name.into(), keywords: String::new(), text: text.into() };
        rank(things.map(|(name, _)| name).to_vec(), &things.map(describe), query, similarities)
    }

    #[test]
    fn a_name_counts_for_more_than_a_description() {
        assert_eq!(ranked("can you find the user", None), ["getUser", "list"]);
        assert_eq!(ranked("fetch_user", None), ["getUser", "list"]);
    }

    #[test]
    fn forms_of_a_word_meet() {
        assert_eq!(ranked("what I changed", None), ["undo"]);
    }

    #[test]
    fn a_similar_meaning_needs_no_common_word() {
        assert_eq!(ranked("revert", Some(&[0.1, 0.5, -0.2])), ["undo"]);
    }
}
