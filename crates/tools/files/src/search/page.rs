//! One page of a sorted result. `data` and `text` always hold the same items, so one offset serves both.

use schemars::JsonSchema;
use serde::Serialize;
use toolrack_api::PAGE_BYTES;

// Where a page ends. Results flatten it into themselves.
#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct Paging {
    /// Whether there are more results after this page
    pub truncated: bool,
    /// The offset of the next page, if there is one
    pub next_offset: Option<usize>,
}

impl Paging {
    /// The last line of the text, if there is more.
    pub fn footer(&self, total: Option<usize>) -> String {
        let Some(offset) = self.next_offset else { return String::new() };
        match total {
            Some(total) => format!("\n[{total} in all; continue with offset={offset}]"),
            None => format!("\n[there are more; continue with offset={offset}]"),
        }
    }
}

/// Counts the items and bytes that go on a page, and says when it is full.
pub(crate) struct Page {
    pub offset: usize,
    limit: usize,
    item_count: usize,
    bytes: usize,
    /// An item has been turned away.
    is_full: bool,
}

impl Page {
    pub fn new(offset: Option<usize>, limit: usize) -> Self {
        Self { offset: offset.unwrap_or(0), limit, item_count: 0, bytes: 0, is_full: false }
    }

    /// How many items from the very first are enough to fill the page and to know that there are more.
    pub fn items_needed(&self) -> usize {
        // Every item takes at least a byte.
        let most_on_page = self.limit.min(PAGE_BYTES);
        self.offset.saturating_add(most_on_page).saturating_add(1)
    }

    /// Counts an item whose text takes `bytes`. False if there is no room for it; the first may have any size.
    pub fn try_add(&mut self, bytes: usize) -> bool {
        let overflows = self.item_count > 0 && self.bytes + bytes > PAGE_BYTES;
        if self.is_full || self.item_count >= self.limit || overflows {
            self.is_full = true;
            return false;
        }
        self.item_count += 1;
        self.bytes += bytes;
        true
    }

    pub fn is_full(&self) -> bool {
        self.is_full
    }

    pub fn paging(&self) -> Paging {
        if !self.is_full {
            return Paging::default();
        }
        Paging { truncated: true, next_offset: Some(self.offset.saturating_add(self.item_count)) }
    }

    /// The page's part of `all`, each made into an item. An item takes a line of `line_bytes` and its newline.
    pub fn fill<A, T>(&mut self, all: &[A], make_item: impl Fn(&A) -> T, line_bytes: impl Fn(&T) -> usize) -> Vec<T> {
        let mut items = Vec::new();
        for source in all.iter().skip(self.offset) {
            let item = make_item(source);
            if !self.try_add(line_bytes(&item) + 1) {
                break;
            }
            items.push(item);
        }
        items
    }

    /// The text of an empty page, given how many items there are in all.
    pub fn text_when_empty(&self, total: usize, nothing_found: impl FnOnce() -> String) -> String {
        if total == 0 {
            return nothing_found();
        }
        format!("offset {} is past the end; there are {total} in all.", self.offset)
    }
}
