//! Fitting lines of text into a number of tokens.

use toolrack_api::PAGE_BYTES;

/// In quarters of a token: English takes about four letters a token, and other scripts about one.
fn cost(c: char) -> usize {
    if c.is_ascii() { 1 } else { 4 }
}

/// What is left for a result. It never allows more than a page, so that no memory is copied into an output file.
pub(crate) struct Budget(usize);

impl Budget {
    pub fn of(tokens: usize) -> Self {
        Self(tokens.saturating_mul(4).min(PAGE_BYTES))
    }

    pub fn page() -> Self {
        Self(PAGE_BYTES)
    }

    /// Pays for a line, if there is enough.
    pub fn take(&mut self, line: &str) -> bool {
        let left = self.0.checked_sub(1 + line.chars().map(cost).sum::<usize>());
        left.inspect(|&left| self.0 = left).is_some()
    }

    /// Pays for as much of `text` as there is room for, and gives that.
    pub fn take_start(&mut self, text: &str) -> String {
        if self.take(text) {
            return text.into();
        }
        let mut left = std::mem::take(&mut self.0).saturating_sub(cost('…'));
        text.chars()
            .take_while(|&c| left.checked_sub(cost(c)).inspect(|&rest| left = rest).is_some())
            .chain(['…'])
            .collect()
    }
}
