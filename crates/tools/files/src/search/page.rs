//! One page of a sorted result. `data` and `text` always hold the same items, so one offset serves both.

use serde::Serialize;
use toolrack_api::PAGE_BYTES;

/// Where a page ends.
#[derive(Default, Serialize)]
pub(crate) struct Paging {
    pub truncated: bool,
    pub next_offset: Option<usize>,
}

impl Paging {
    /// The last line of the text, if there is more.
    pub fn footer(&self, total: Option<usize>) -> String {
        let total = total.map_or("there are more".into(), |total| format!("{total} in all"));
        self.next_offset.map(|offset| format!("\n[{total}; continue with offset={offset}]")).unwrap_or_default()
    }
}

pub(crate) struct Page {
    pub offset: usize,
    limit: usize,
    taken: usize,
    bytes: usize,
    full: bool,
}

impl Page {
    pub fn new(offset: Option<usize>, limit: usize) -> Self {
        Self { offset: offset.unwrap_or(0), limit, taken: 0, bytes: 0, full: false }
    }

    /// How many items from the very first are enough to fill the page and to know that there are more.
    pub fn needs(&self) -> usize {
        self.offset.saturating_add(self.limit.min(PAGE_BYTES)).saturating_add(1)
    }

    /// Counts an item whose text takes `bytes`, unless the page is full.
    pub fn admits(&mut self, bytes: usize) -> bool {
        self.full |= self.taken >= self.limit || (self.taken > 0 && self.bytes + bytes > PAGE_BYTES);
        if !self.full {
            (self.taken, self.bytes) = (self.taken + 1, self.bytes + bytes);
        }
        !self.full
    }

    pub fn is_full(&self) -> bool {
        self.full
    }

    pub fn paging(&self) -> Paging {
        Paging { truncated: self.full, next_offset: self.full.then_some(self.offset.saturating_add(self.taken)) }
    }

    /// The page's part of `all`.
    pub fn fill<A, T>(
        &mut self,
        all: impl Iterator<Item = A>,
        make: impl Fn(A) -> T,
        bytes: impl Fn(&T) -> usize,
    ) -> Vec<T> {
        all.skip(self.offset).map(make).take_while(|item| self.admits(bytes(item))).collect()
    }

    /// The text of an empty page, given how many items there are in all.
    pub fn nothing(&self, total: usize, otherwise: impl FnOnce() -> String) -> String {
        if total == 0 {
            otherwise()
        } else {
            format!("offset {} is past the end; there are {total} in all.", self.offset)
        }
    }
}
