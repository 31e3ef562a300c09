//! Fitting lines of text into a number of tokens.

use toolrack_api::PAGE_BYTES;

/// Costs are counted in quarters of a token.
const QUARTERS_PER_TOKEN: usize = 4;
const ELLIPSIS: char = '…';

/// English takes about four letters a token, and other scripts about one.
fn cost(c: char) -> usize {
    if c.is_ascii() { 1 } else { QUARTERS_PER_TOKEN }
}

/// The room left in a result. It never allows more than a page, so that no memory is copied into an output file.
pub(crate) struct Budget {
    left: usize,
}

impl Budget {
    pub fn of_tokens(tokens: usize) -> Self {
        Self { left: tokens.saturating_mul(QUARTERS_PER_TOKEN).min(PAGE_BYTES) }
    }

    pub fn one_page() -> Self {
        Self { left: PAGE_BYTES }
    }

    /// Pays for a line. If there is not enough, it pays nothing and gives `false`.
    pub fn try_spend(&mut self, line: &str) -> bool {
        let price = line.chars().map(cost).sum::<usize>() + cost('\n');
        if price > self.left {
            return false;
        }
        self.left -= price;
        true
    }

    /// Pays for as much of `text` as there is room for, and gives that. A cut uses up the budget.
    pub fn spend_truncated(&mut self, text: &str) -> String {
        if self.try_spend(text) {
            return text.into();
        }

        let mut room = self.left.saturating_sub(cost(ELLIPSIS));
        self.left = 0;

        let mut kept = String::new();
        for c in text.chars() {
            if cost(c) > room {
                break;
            }
            room -= cost(c);
            kept.push(c);
        }
        kept.push(ELLIPSIS);
        kept
    }
}
