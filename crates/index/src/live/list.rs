//! The workspace's entries, sorted by the bytes of their paths.

use std::cmp::Reverse;
use std::ops::Range;
use std::path::Path;

use toolrack_fs::Found;
use toolrack_fs::inotify::WatchId;

use crate::store::Slot;

/// What the index knows about an entry. Only a file that is `Indexed` can be ruled out.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Content {
    /// No other state of the file has had this stamp.
    Unread {
        stamp: u32,
    },
    /// Its signature is in this slot.
    Indexed(Slot),
    /// It has several names, and a write through another would be reported elsewhere, or nowhere.
    HardLinked,
    /// The index can say nothing about it.
    Unknown,
    WatchedFolder(WatchId),
    /// It was gone or unreadable, so nothing in it is listed.
    UnwatchedFolder,
}

pub(super) struct Entry {
    pub found: Found,
    pub content: Content,
}

impl Entry {
    fn key(&self) -> &[u8] {
        sort_key(self.found.path())
    }

    pub fn is_indexed(&self) -> bool {
        matches!(self.content, Content::Indexed(_))
    }

    pub fn is_watched_folder(&self) -> bool {
        matches!(self.content, Content::WatchedFolder(_))
    }
}

pub(super) fn sort_key(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

/// A file that is to be read, with the stamp that it had then.
pub(super) struct UnreadFile {
    pub found: Found,
    pub stamp: u32,
}

#[derive(Default)]
pub(super) struct List {
    pub entries: Vec<Entry>,
    has_unread: bool,
    must_recheck_hard_links: bool,
    last_stamp: u32,
}

impl List {
    pub fn position(&self, path: &Path) -> Option<usize> {
        self.entries.binary_search_by(|entry| entry.key().cmp(sort_key(path))).ok()
    }

    pub fn get(&self, path: &Path) -> Option<&Entry> {
        self.entries.get(self.position(path)?)
    }

    pub fn get_mut(&mut self, path: &Path) -> Option<&mut Entry> {
        let at = self.position(path)?;
        self.entries.get_mut(at)
    }

    /// All that is inside `folder`. It need not follow the folder at once: `a.c` comes between `a` and `a/b`.
    pub fn below(&self, folder: &Path) -> Range<usize> {
        let key = sort_key(folder);
        let key = key.strip_suffix(b"/").unwrap_or(key);
        let start = self.count_before(&[key, b"/"].concat());
        // `0` is the byte after `/`.
        let end = self.count_before(&[key, b"0"].concat());
        start..end
    }

    fn count_before(&self, key: &[u8]) -> usize {
        self.entries.partition_point(|entry| entry.key() < key)
    }

    /// The state for a file that is new or has changed.
    pub fn new_unread(&mut self) -> Content {
        self.has_unread = true;
        self.last_stamp = self.last_stamp.wrapping_add(1);
        Content::Unread { stamp: self.last_stamp }
    }

    /// For when a name of some file has gone, which may have left it with only one.
    pub fn recheck_hard_links(&mut self) {
        self.must_recheck_hard_links = true;
        self.has_unread = true;
    }

    /// Whether anything has come up for reading since the last round started.
    pub fn has_unread(&self) -> bool {
        self.has_unread
    }

    /// What a round of reading has to read.
    pub fn start_reading(&mut self) -> Vec<UnreadFile> {
        if self.must_recheck_hard_links {
            self.must_recheck_hard_links = false;
            let unread = self.new_unread();
            for entry in &mut self.entries {
                if entry.content == Content::HardLinked {
                    entry.content = unread;
                }
            }
        }
        self.has_unread = false;
        self.unread()
    }

    pub fn unread(&self) -> Vec<UnreadFile> {
        let mut unread = Vec::new();
        for entry in &self.entries {
            if let Content::Unread { stamp } = entry.content {
                unread.push(UnreadFile { found: entry.found.clone(), stamp });
            }
        }
        unread
    }

    /// Takes out the `ranges`, which do not overlap, in one pass. Gives what was in them.
    pub fn remove_ranges(&mut self, mut ranges: Vec<Range<usize>>) -> Vec<Entry> {
        ranges.retain(|range| !range.is_empty());
        // A stack, with the next range on top.
        ranges.sort_unstable_by_key(|range| Reverse(range.start));
        let Some(first) = ranges.last().map(|range| range.start) else { return Vec::new() };

        let mut position = first;
        let is_in_a_range = |_: &mut Entry| {
            ranges.pop_if(|range| range.end <= position);
            let is_inside = ranges.last().is_some_and(|range| range.start <= position);
            position += 1;
            is_inside
        };
        self.entries.extract_if(first.., is_in_a_range).collect()
    }

    /// Merges `new` in, in one pass.
    pub fn insert_all(&mut self, mut new: Vec<Entry>) {
        new.sort_unstable_by(|a, b| a.key().cmp(b.key()));
        // Positions are found by binary search, since comparing each entry would load each path.
        let positions: Vec<usize> = new.iter().map(|entry| self.count_before(entry.key())).collect();
        let Some(&first) = positions.first() else { return };

        let mut old_entries = self.entries.split_off(first).into_iter();
        let mut previous = first;
        for (entry, position) in new.into_iter().zip(positions) {
            self.entries.extend(old_entries.by_ref().take(position - previous));
            self.entries.push(entry);
            previous = position;
        }
        self.entries.extend(old_entries);
    }
}
