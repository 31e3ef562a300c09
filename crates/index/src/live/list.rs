//! The workspace's entries, sorted by the bytes of their paths.

use std::ops::Range;
use std::path::Path;

use toolrack_fs::Found;

use crate::store::Slot;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Content {
    /// With a stamp that no other state of the file has had.
    Unread(u32),
    Signed(Slot),
    /// It has several names, and a write through another would be reported elsewhere, or nowhere.
    Linked,
    /// The index can say nothing about it.
    Unknown,
    /// With its watch.
    Folder(Option<i32>),
}

pub(super) struct Entry {
    pub found: Found,
    pub content: Content,
}

pub(super) fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

impl Entry {
    pub fn key(&self) -> &[u8] {
        bytes(self.found.path())
    }
}

#[derive(Default)]
pub(super) struct List {
    pub entries: Vec<Entry>,
    pub has_unread: bool,
    has_lost_name: bool,
    stamps: u32,
}

impl List {
    pub fn position(&self, path: &Path) -> Option<usize> {
        self.entries.binary_search_by(|entry| entry.key().cmp(bytes(path))).ok()
    }

    pub fn get_mut(&mut self, path: &Path) -> Option<&mut Entry> {
        self.position(path).map(|at| &mut self.entries[at])
    }

    /// All that is inside `folder`. It need not follow the folder at once: `a.c` comes between `a` and `a/b`.
    pub fn below(&self, folder: &Path) -> Range<usize> {
        let [start, end] = [b"/", b"0"].map(|last| {
            let bound = [bytes(folder).strip_suffix(b"/").unwrap_or(bytes(folder)), last].concat();
            self.entries.partition_point(|entry| entry.key() < &bound[..])
        });
        start..end
    }

    pub fn new_stamp(&mut self) -> Content {
        (self.stamps, self.has_unread) = (self.stamps.wrapping_add(1), true);
        Content::Unread(self.stamps)
    }

    /// For when a name of some file has gone, which may have left it with one.
    pub fn doubt_linked(&mut self) {
        (self.has_lost_name, self.has_unread) = (true, true);
    }

    /// What a round of reading has to read.
    pub fn start_reading(&mut self) -> Vec<(Found, Content)> {
        if std::mem::take(&mut self.has_lost_name) {
            let (unread, entries) = (self.new_stamp(), self.entries.iter_mut());
            entries.filter(|entry| entry.content == Content::Linked).for_each(|entry| entry.content = unread);
        }
        self.has_unread = false;
        self.unread()
    }

    pub fn unread(&self) -> Vec<(Found, Content)> {
        let unread = self.entries.iter().filter(|entry| matches!(entry.content, Content::Unread(_)));
        unread.map(|entry| (entry.found.clone(), entry.content)).collect()
    }

    /// Takes out the `ranges`, which do not overlap, and puts in `new`. Gives what was taken out.
    pub fn splice(&mut self, mut ranges: Vec<Range<usize>>, mut new: Vec<Entry>) -> Vec<Entry> {
        let mut old = Vec::new();
        ranges.retain(|range| !range.is_empty());
        ranges.sort_unstable_by_key(|range| std::cmp::Reverse(range.start));
        let (first, mut at) = (ranges.last().map_or(self.entries.len(), |range| range.start), 0);
        old.extend(self.entries.extract_if(first.., |_| {
            at += 1;
            ranges.pop_if(|range| range.end < first + at);
            ranges.last().is_some_and(|range| range.start < first + at)
        }));
        new.sort_unstable_by(|a, b| a.key().cmp(b.key()));
        // Places are found by halving, since comparing each entry would load each path.
        let place = |entry: &Entry| self.entries.partition_point(|other| other.key() < entry.key());
        let places: Vec<_> = new.iter().map(place).collect();
        let mut rest = self.entries.split_off(places.first().copied().unwrap_or(self.entries.len())).into_iter();
        for (added, (entry, place)) in new.into_iter().zip(places).enumerate() {
            self.entries.extend(rest.by_ref().take(place + added - self.entries.len()));
            self.entries.push(entry);
        }
        self.entries.extend(rest);
        old
    }
}
