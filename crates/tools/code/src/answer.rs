//! What `code` gives back.

use schemars::JsonSchema;
use serde::Serialize;
use toolrack_api::Output;
use toolrack_syntax::Symbol;

use crate::source::Source;

#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct Answer {
    /// The symbols, places or problems
    pub items: Vec<Item>,
    /// The language server that answered; null if the answer is from syntax trees and names
    pub server: Option<String>,
    /// Whether something was left out
    pub truncated: bool,
    /// With rename: the files that it changes
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files: Option<Vec<String>>,
    /// With rename: for undo
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change_id: Option<String>,
    #[serde(skip)]
    pub lines: Vec<String>,
    /// What the answer lacks, or cannot be sure of.
    #[serde(skip)]
    pub notes: Vec<String>,
}

#[derive(Clone, Default, Serialize, JsonSchema)]
pub(crate) struct Item {
    /// The file
    pub path: String,
    /// From 1
    pub line: usize,
    /// Of a symbol: its last line
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_line: Option<usize>,
    /// Of a symbol: what to give as symbol
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Of a symbol, such as function; of a problem, error or warning
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<&'static str>,
    /// The signature, the line, or the message
    pub text: String,
}

impl Item {
    pub fn of_symbol(path: &str, symbol: &Symbol) -> Self {
        Self {
            path: path.into(),
            line: *symbol.lines.start(),
            end_line: Some(*symbol.lines.end()),
            name: Some(symbol.full_name()),
            kind: Some(symbol.kind.as_str()),
            text: symbol.signature.clone(),
        }
    }

    pub fn of_line(source: &Source, line: usize) -> Self {
        Self { path: source.shown.clone(), line, text: source.shown_line(line), ..Self::default() }
    }
}

/// Which of many items a call wants.
#[derive(Clone, Copy)]
pub(crate) struct Page {
    pub offset: usize,
    pub bytes: usize,
}

impl Answer {
    /// Adds as many of `items` as fit, each file's name once and then its lines.
    pub fn list(&mut self, items: Vec<Item>, page: Page) {
        let total = items.len();
        let mut bytes = 0;
        for item in items.into_iter().skip(page.offset) {
            let is_new_file = self.items.last().is_none_or(|last| last.path != item.path);
            let line = format!("{}: {}", item.line, item.text);
            bytes += line.len() + 1 + if is_new_file { item.path.len() + 1 } else { 0 };
            if bytes > page.bytes && !self.items.is_empty() {
                self.truncated = true;
                self.notes.push(format!("{total} in all; continue with offset={}", page.offset + self.items.len()));
                return;
            }
            if is_new_file {
                self.lines.push(item.path.clone());
            }
            self.lines.push(line);
            self.items.push(item);
        }
    }

    /// Says that the answer is not whole.
    pub fn lacks(&mut self, note: String) {
        self.truncated = true;
        self.notes.push(note);
    }
}

impl Output for Answer {
    fn text(&self) -> String {
        let mut lines = self.lines.clone();
        lines.extend(self.notes.iter().map(|note| format!("[{note}]")));
        lines.join("\n")
    }
}

/// "1 file", "2 files".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    if count == 1 { format!("1 {noun}") } else { format!("{count} {noun}s") }
}
