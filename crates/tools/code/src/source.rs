//! A source file's text, and the ways to point into it.

use std::ops::Range;
use std::path::{Path, PathBuf};

use toolrack_api::fs::Files;
use toolrack_api::fs::text::Document;
use toolrack_api::{Place, Result, bail, clip};
use toolrack_syntax::{LANGUAGE_NAMES, Language, MAX_SOURCE_BYTES, Outline, is_name_character, names_in};

use crate::servers::Position;

const MAX_SHOWN_LINE_BYTES: usize = 160;

/// A file as it was when it was read. Its lines count from 1.
#[derive(Clone)]
pub(crate) struct Source {
    pub path: PathBuf,
    /// Its path as results give it.
    pub shown: String,
    /// Decoded, with LF ends.
    pub text: String,
    /// A server that reads the file itself gets the same lines and columns.
    pub is_plain: bool,
    line_starts: Vec<usize>,
}

impl Source {
    pub fn read(files: &Files, place: &Place) -> Result<Self> {
        let bytes = files.read(place, MAX_SOURCE_BYTES)?;
        Self::decode(place.path(), place.to_string(), &bytes).map_err(|error| error.within(place))
    }

    /// `None` if it is gone, or the call may not read it.
    pub fn read_if_there(files: &Files, path: &Path) -> Option<Self> {
        let place = files.scope().resolve(path.to_str()?).ok()?;
        if place.kind().is_none() || files.hides(place.path()) {
            return None;
        }
        Self::read(files, &place).ok()
    }

    pub fn decode(path: &Path, shown: String, bytes: &[u8]) -> Result<Self> {
        let document = Document::parse(bytes, None)?;
        let text = document.text();
        let is_plain = text.as_bytes() == bytes || document.as_stored(0..text.len()).as_bytes() == bytes;
        Ok(Self { is_plain, ..Self::of_text(path, shown, text.into()) })
    }

    pub fn of_text(path: &Path, shown: String, text: String) -> Self {
        let mut line_starts = vec![0];
        line_starts.extend(memchr::memchr_iter(b'\n', text.as_bytes()).map(|newline| newline + 1));
        Self { path: path.into(), shown, text, is_plain: true, line_starts }
    }

    pub fn outline(&self) -> Result<Outline> {
        let Some(language) = Language::of(&self.path) else {
            bail!(Unsupported, "{} is not among {LANGUAGE_NAMES}; use grep and read", self.shown);
        };
        Outline::of(language, &self.text).map_err(|error| error.within(&self.shown))
    }

    /// The identifiers among these bytes. In a language with no grammar, every word counts.
    pub fn names(&self, within: Range<usize>) -> Result<Vec<Range<usize>>> {
        if let Some(language) = Language::of(&self.path).filter(|&language| language != Language::Markdown) {
            return names_in(language, &self.text, within).map_err(|error| error.within(&self.shown));
        }
        let mut names = Vec::new();
        let mut start = within.start;
        for piece in self.text[within].split_inclusive(|c| !is_name_character(c)) {
            let word = piece.trim_end_matches(|c| !is_name_character(c));
            if word.starts_with(|c: char| !c.is_numeric()) {
                names.push(start..start + word.len());
            }
            start += piece.len();
        }
        Ok(names)
    }

    /// Where `name` stands as an identifier.
    pub fn uses_of(&self, name: &str) -> Result<Vec<Range<usize>>> {
        let mut names = self.names(0..self.text.len())?;
        names.retain(|range| self.text[range.clone()] == *name);
        Ok(names)
    }

    pub fn line_count(&self) -> usize {
        self.line_starts.len() - usize::from(self.text.is_empty() || self.text.ends_with('\n'))
    }

    pub fn line_of(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }

    /// Without its newline. Past the last line, it is the empty end of the text.
    pub fn line_range(&self, line: usize) -> Range<usize> {
        let start = self.line_starts.get(line.saturating_sub(1)).copied().unwrap_or(self.text.len());
        let end = self.line_starts.get(line.max(1)).map_or(self.text.len(), |next| next - 1);
        start..end
    }

    pub fn line(&self, line: usize) -> &str {
        &self.text[self.line_range(line)]
    }

    /// Trimmed, and cut if it is long.
    pub fn shown_line(&self, line: usize) -> String {
        clip(self.line(line).trim(), MAX_SHOWN_LINE_BYTES).into()
    }

    /// As a server counts: from 0, in UTF-16 units.
    pub fn position_of(&self, offset: usize) -> Position {
        let line = self.line_of(offset);
        let character = self.text[self.line_range(line).start..offset].encode_utf16().count();
        Position { line: (line - 1) as u32, character: character as u32 }
    }

    /// A position past the end of its line means that end.
    pub fn offset_of(&self, position: Position) -> usize {
        let range = self.line_range(position.line_number());
        let mut units = 0;
        for (offset, character) in self.text[range.clone()].char_indices() {
            if units >= position.character as usize {
                return range.start + offset;
            }
            units += character.len_utf16();
        }
        range.end
    }
}

/// Where `name` stands in `text` as a whole word, be that in code, a string or a comment.
pub(crate) fn words_in<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = usize> + 'a {
    let is_whole = move |&at: &usize| {
        !text[..at].ends_with(is_name_character) && !text[at + name.len()..].starts_with(is_name_character)
    };
    text.match_indices(name).map(|(at, _)| at).filter(is_whole)
}
