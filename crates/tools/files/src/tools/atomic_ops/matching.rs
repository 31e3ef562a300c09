//! Finding the files that have matches, which is the first step of both search and replace.

use std::fs::File;
use std::io::Read;

use toolrack_api::fs::journal::MAX_FILE_BYTES;
use toolrack_api::fs::text::Document;
use toolrack_api::fs::{Files, Found, Kind};
use toolrack_api::{Place, Result};

use super::AtomicResult;
use crate::search::{Rewrite, Tree, count_in_parallel};
use crate::wording::counted;

/// A pattern, and where to look for it.
pub(crate) struct TreeSearch {
    pub tree: Tree,
    pub rewrite: Rewrite,
}

#[derive(Clone)]
pub(super) struct MatchingFiles {
    /// Sorted by path.
    pub files: Vec<MatchingFile>,
    /// How many files were unreadable or too large.
    failed_files: usize,
}

#[derive(Clone)]
pub(super) struct MatchingFile {
    pub place: Place,
    pub match_count: usize,
}

impl MatchingFiles {
    pub fn places(&self) -> Vec<Place> {
        self.files.iter().map(|file| file.place.clone()).collect()
    }
}

impl TreeSearch {
    pub(super) fn matching_files(&self, files: &Files) -> Result<MatchingFiles> {
        let candidates = self.tree.candidates(files, &self.rewrite.index_query())?;
        let counter = |file: &Found| count_matches(&self.rewrite, file);
        let counts = count_in_parallel(&candidates.found, usize::MAX, files.cancel(), || counter)?;

        let mut matching = Vec::new();
        for hit in counts.hits {
            let place = files.scope().place(hit.file.path().to_owned(), Some(Kind::File));
            matching.push(MatchingFile { place, match_count: hit.count });
        }
        Ok(MatchingFiles { files: matching, failed_files: counts.failed_files })
    }

    /// The first line of a result, such as "Found 3 matches in 2 files".
    pub(super) fn heading(&self, verb: &str, matching: &MatchingFiles, result: &AtomicResult) -> String {
        let mut heading = if matching.files.is_empty() {
            format!("No matches in the {} {}", self.rewrite.kind_of_files(), self.tree.describe())
        } else {
            format!("{verb} {} in {}", counted(result.count, "match"), counted(result.files.len(), "file"))
        };
        if matching.failed_files > 0 {
            heading += &format!("; {} unreadable or too large, and left out", counted(matching.failed_files, "file"));
        }
        heading
    }
}

/// `None` if the file is unreadable or too large.
fn count_matches(rewrite: &Rewrite, file: &Found) -> Option<usize> {
    if !rewrite.applies_to(file.path()) {
        return Some(0);
    }
    let bytes = read_whole(file.open().ok()?)?;
    // A binary file has no matches.
    let Ok(document) = Document::parse(&bytes, None) else { return Some(0) };
    let starts = rewrite.find(file.path(), document.text()).ok()?;
    Some(starts.count())
}

/// `None` if the file is unreadable, or larger than the journal takes.
pub(super) fn read_whole(file: File) -> Option<Vec<u8>> {
    if file.metadata().ok()?.len() > MAX_FILE_BYTES {
        return None;
    }
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}
