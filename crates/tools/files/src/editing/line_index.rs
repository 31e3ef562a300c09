//! Finding a run of lines in a text, in linear time.

use memchr::memmem;

use super::Lines;

/// A text in which each line is normalised, for example by trimming. A run of lines is then found as a substring.
pub(crate) struct LineIndex {
    normalise: fn(&str) -> &str,
    /// A newline, then each normalised line with a newline.
    text: String,
    /// Where each line starts in `text`, and where `text` ends.
    starts: Vec<usize>,
}

/// Where a match starts.
#[derive(Clone, Copy)]
pub(super) struct Position {
    pub line: usize,
    /// The offset in the normalised line.
    pub column: usize,
}

impl LineIndex {
    pub fn new(lines: &Lines, normalise: fn(&str) -> &str) -> Self {
        let mut text = String::from("\n");
        let mut starts = Vec::with_capacity(lines.len() + 1);
        for line in lines.iter() {
            starts.push(text.len());
            text.push_str(normalise(line));
            text.push('\n');
        }
        starts.push(text.len());
        Self { normalise, text, starts }
    }

    /// The first line of each run of whole lines that equals `wanted`. Runs may overlap.
    pub fn whole_runs(&self, wanted: &[&str]) -> impl Iterator<Item = usize> {
        let needle = format!("\n{}\n", self.normalised(wanted));
        // A match starts at the newline before its first line.
        occurrences(&self.text, needle, 0).map(|newline| self.line_at(newline + 1))
    }

    /// Like `whole_runs`, but the first and the last line may match in part.
    pub(super) fn partial_runs(&self, wanted: &[&str]) -> impl Iterator<Item = Position> {
        let after_leading_newline = 1;
        occurrences(&self.text, self.normalised(wanted), after_leading_newline).map(|offset| {
            let line = self.line_at(offset);
            Position { line, column: offset - self.starts[line] }
        })
    }

    fn normalised(&self, lines: &[&str]) -> String {
        let lines: Vec<&str> = lines.iter().map(|line| (self.normalise)(line)).collect();
        lines.join("\n")
    }

    fn line_at(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start <= offset) - 1
    }
}

/// Every offset of `needle` from `from` on, overlapping ones too.
pub(super) fn occurrences(text: &str, needle: impl AsRef<str>, mut from: usize) -> impl Iterator<Item = usize> {
    let finder = memmem::Finder::new(needle.as_ref()).into_owned();
    std::iter::from_fn(move || {
        let rest = text.as_bytes().get(from..)?;
        let offset = from + finder.find(rest)?;
        from = offset + 1;
        Some(offset)
    })
}
