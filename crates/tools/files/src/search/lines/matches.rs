//! A match as results show it.

use schemars::JsonSchema;
use serde::Serialize;

/// About what a line's number, separator and newline take.
const LINE_OVERHEAD: usize = 11;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Match {
    /// The file
    pub path: String,
    /// The line where the match starts, from 1
    pub line: u64,
    /// Where it starts in that line, in characters from 1
    pub column: usize,
    /// The matching lines; of a long one, the part around the match
    pub text: String,
    /// Context lines before it
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub before: Vec<String>,
    /// Context lines after it
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
    /// The line where the match ends, which a cut `text` may not reach.
    #[serde(skip)]
    pub(super) last_line: u64,
}

impl Match {
    /// About what it adds to the text.
    pub fn rendered_bytes(&self) -> usize {
        let matching: usize = self.text.split('\n').map(|line| line.len() + LINE_OVERHEAD).sum();
        let context: usize = self.before.iter().chain(&self.after).map(|line| line.len() + LINE_OVERHEAD).sum();
        matching + context
    }

    fn render_into(&self, lines: &mut Vec<String>) {
        let first_line = self.line - self.before.len() as u64;
        for (number, text) in (first_line..).zip(&self.before) {
            lines.push(format!("{number}-{text}"));
        }
        for (number, text) in (self.line..).zip(self.text.split('\n')) {
            lines.push(format!("{number}:{text}"));
        }
        for (number, text) in (self.last_line + 1..).zip(&self.after) {
            lines.push(format!("{number}-{text}"));
        }
    }
}

/// Each file's name once, then `line:text` for a match and `line-text` for context.
pub(crate) fn render(matches: &[Match]) -> String {
    let mut lines = Vec::new();
    let mut current_path = None;
    for found in matches {
        if current_path != Some(&found.path) {
            current_path = Some(&found.path);
            lines.push(found.path.clone());
        }
        found.render_into(&mut lines);
    }
    lines.join("\n")
}
