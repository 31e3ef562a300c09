//! What a match is worth.

/// BM25's k1: how soon more uses of a word stop counting.
const SATURATION: f32 = 1.2;
/// BM25's b. It is lower than the usual 0.75: a longer text mostly says more, and is not just wordier.
const LENGTH_PENALTY: f32 = 0.4;
/// A word that matches nothing is tried as the start of a word, if it is this long.
const MIN_PREFIX_CHARS: usize = 4;

/// The weight of similarity, beside 1 for the best match of words.
pub const SIMILARITY_WEIGHT: f32 = 2.34;
/// Less similar than this, a text is found only by its words.
pub const MIN_SIMILARITY: f32 = 0.25;

/// The inverse document frequency of a term that `holders` of all the texts have.
pub fn rarity(holders: usize, all: f32) -> f32 {
    let holders = holders as f32;
    (1.0 + (all - holders + 0.5) / (holders + 0.5)).ln()
}

/// For a text that has a term `count` times. Its length is relative to the mean.
pub fn bm25(rarity: f32, count: f32, relative_length: f32) -> f32 {
    let length_factor = 1.0 - LENGTH_PENALTY + LENGTH_PENALTY * relative_length;
    rarity * count * (SATURATION + 1.0) / (count + SATURATION * length_factor)
}

/// Whether a word that matches nothing is tried as the start of a word.
pub fn may_be_prefix(word: &str) -> bool {
    word.chars().count() >= MIN_PREFIX_CHARS && !word.contains(char::is_numeric)
}
