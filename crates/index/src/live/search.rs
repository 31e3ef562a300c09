//! Answering a search from the list, as a walk of the folder would.

use std::ops::Range;
use std::path::Path;

use toolrack_fs::{Ending, Files, Found, Kind, below};

use super::list::{Content, Entry};
use super::tree::Tree;
use crate::store::Hits;
use crate::{Candidates, Search};

impl Tree {
    /// `None` if the search's folder is not on the list, as an ignored one is not.
    pub fn find(&self, files: &Files, search: &Search) -> Option<Candidates> {
        let Search { walk, wanted, endings, .. } = *search;
        let base = search.base.path();
        if !self.list.get(base)?.is_watched_folder() {
            return None;
        }
        let hits = self.signatures.hits(search.need);

        let mut found = Vec::new();
        let mut total = 0;
        // What is inside the folders that are passed over. The one added last is reached first.
        let mut skipped: Vec<Range<usize>> = Vec::new();
        let Range { start: mut at, end } = self.list.below(base);
        while at < end {
            if let Some(inside) = skipped.pop_if(|inside| inside.start == at) {
                at = inside.end;
                continue;
            }
            let entry = &self.list.entries[at];
            at += 1;

            let kind = entry.found.kind;
            if kind == Kind::File && !may_have_ending(&entry.found, endings) {
                continue;
            }
            let path = entry.found.path();
            let relative = below(base, path);
            let is_wanted = wanted(relative, kind) && !files.hides(path);

            if kind == Kind::Directory && (!is_wanted || is_at_max_depth(relative, walk.max_depth)) {
                let inside = self.list.below(path);
                if !inside.is_empty() {
                    skipped.push(inside);
                }
            }

            if is_wanted && (kind == Kind::File || walk.all_kinds) {
                total += 1;
                if may_match(entry, &hits) {
                    found.push(entry.found.clone());
                }
            }
        }
        Some(Candidates { found, total, _start_index: None })
    }
}

#[inline]
fn may_have_ending(file: &Found, endings: &[Ending]) -> bool {
    endings.is_empty() || endings.iter().any(|&ending| file.may_end_in(ending))
}

fn is_at_max_depth(relative: &Path, max_depth: Option<usize>) -> bool {
    max_depth.is_some_and(|max_depth| relative.components().count() >= max_depth)
}

#[inline]
fn may_match(entry: &Entry, hits: &Hits) -> bool {
    match entry.content {
        Content::Indexed(slot) => hits.contains(slot),
        _ => true,
    }
}
