//! What rs-trafilatura takes for the article, and whether a block's text is part of that.

use std::collections::HashSet;
use std::panic::catch_unwind;

use super::MIN_CONTENT_LETTERS;

/// Past this size a page is no article, and the second parser would cost too much.
const MAX_ARTICLE_BYTES: usize = 3 << 20;
/// Likewise. The extractor keeps several copies of each element.
const MAX_ARTICLE_TAGS: usize = 30_000;
const MIN_OUTPUT_SIZE: usize = 20;
/// Text is compared in runs of this many bytes.
const RUN_BYTES: usize = 20;
/// A block shorter than a run needs a search of all the chosen text, which is done only below this size.
const MAX_SEARCHED_BYTES: usize = 200_000;

/// Only letters and digits are compared, since the extractor changes spacing and marks.
pub(super) fn letters(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|c| c.is_alphanumeric())
}

/// The extractor's result. It is empty if the extractor failed.
#[derive(Default)]
pub(super) struct Extraction {
    pub text: String,
    /// The letters of that text.
    pub letters: String,
    /// Its name for the kind of page, such as `forum`.
    pub page_type: String,
}

impl Extraction {
    pub fn of(html: &str) -> Self {
        if html.len() > MAX_ARTICLE_BYTES || html.matches('<').count() > MAX_ARTICLE_TAGS {
            return Self::default();
        }

        let options = rs_trafilatura::Options {
            min_extracted_len: MIN_CONTENT_LETTERS,
            min_output_size: MIN_OUTPUT_SIZE,
            ..Default::default()
        };
        let Ok(Ok(extracted)) = catch_unwind(|| rs_trafilatura::extract_with_options(html, &options)) else {
            return Self::default();
        };

        Self {
            letters: letters(&extracted.content_text).collect(),
            text: extracted.content_text,
            page_type: extracted.metadata.page_type.unwrap_or_default(),
        }
    }
}

/// The letters that the extractor chose, indexed for look-ups.
pub(super) struct ChosenText<'a> {
    letters: &'a str,
    /// Every run in `letters`, at every offset.
    runs: HashSet<&'a [u8]>,
}

impl<'a> ChosenText<'a> {
    pub fn new(letters: &'a str) -> Self {
        Self { letters, runs: letters.as_bytes().windows(RUN_BYTES).collect() }
    }

    /// Whether more than half of a block with these letters was chosen.
    pub fn covers(&self, block: &str) -> bool {
        if block.len() < RUN_BYTES {
            return self.letters.len() < MAX_SEARCHED_BYTES && self.letters.contains(block);
        }

        let runs = block.as_bytes().chunks_exact(RUN_BYTES);
        let run_count = runs.len();
        let chosen_count = runs.filter(|run| self.runs.contains(run)).count();
        chosen_count * 2 > run_count
    }
}
