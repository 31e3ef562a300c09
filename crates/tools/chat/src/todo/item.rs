//! One item, such as `- [ ] [Created](2031-01-31 09:00), [ChatID](tg:42) | water the plants`.

use std::fmt;
use std::ops::Range;

// The names of an item's fields.
pub(super) const CREATED: &str = "Created";
pub(super) const DONE: &str = "Done";
pub(super) const CHAT_ID: &str = "ChatID";
pub(super) const NEXT: &str = "Next";
pub(super) const REPEAT: &str = "Repeat";
pub(super) const TIME_ZONE: &str = "TZ";

#[derive(Clone, Default)]
pub(crate) struct Item {
    pub is_done: bool,
    fields: Vec<Field>,
    pub text: String,
    /// The indented lines below it.
    pub notes: String,
    /// Where its first line is in the file, without the newline.
    pub(super) line: Range<usize>,
}

/// Written as `[Name](value)`.
#[derive(Clone)]
struct Field {
    name: String,
    value: String,
}

impl Item {
    pub(super) fn new(text: &str) -> Self {
        Self { text: text.to_owned(), ..Self::default() }
    }

    /// Adds a field, unless there is no value for it.
    pub(super) fn with_field(mut self, name: &str, value: Option<&str>) -> Self {
        if let Some(value) = value {
            self.fields.push(Field { name: name.to_owned(), value: value.to_owned() });
        }
        self
    }

    pub(super) fn field(&self, name: &str) -> Option<&str> {
        let field = self.fields.iter().find(|field| field.name.eq_ignore_ascii_case(name))?;
        Some(&field.value)
    }

    pub fn chat_id(&self) -> Option<&str> {
        self.field(CHAT_ID)
    }

    pub(super) fn mark_done(&mut self, time: String) {
        self.is_done = true;
        let position = if self.field(CREATED).is_some() { 1 } else { 0 };
        self.fields.insert(position, Field { name: DONE.to_owned(), value: time });
    }

    /// Where it ends in the file, after its line's newline and its notes.
    pub(super) fn end(&self) -> usize {
        self.line.end + 1 + self.notes.len()
    }

    /// The item on `line`, which begins at `start` in its file.
    pub(super) fn parse(line: &str, start: usize) -> Option<Self> {
        let after_number = line.trim().trim_start_matches(|c: char| c.is_ascii_digit());
        let after_bullet = after_number.strip_prefix(['-', '*', '+', '.', ')'])?.trim_start();
        let (checkbox, rest) = after_bullet.strip_prefix('[')?.split_once(']')?;
        let is_done = match checkbox {
            " " | "\u{a0}" => false,
            "x" | "X" => true,
            _ => return None,
        };

        let (fields, text) = split_fields(rest).unwrap_or((Vec::new(), rest));
        let text = text.trim();
        if text.is_empty() {
            return None;
        }

        let end = start + line.trim_end_matches('\n').len();
        Some(Self { is_done, fields, text: text.to_owned(), notes: String::new(), line: start..end })
    }
}

/// The fields before the bar, and the text after it. `None` if anything before the bar is not a field.
fn split_fields(rest: &str) -> Option<(Vec<Field>, &str)> {
    let (before_bar, text) = rest.split_once(" | ")?;
    let mut fields = Vec::new();
    for written in before_bar.split(',') {
        let inner = written.trim().strip_prefix('[')?.strip_suffix(')')?;
        let (name, value) = inner.split_once("](")?;
        fields.push(Field { name: name.to_owned(), value: value.to_owned() });
    }
    Some((fields, text))
}

/// Its line, without its notes.
impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.is_done { "- [x] " } else { "- [ ] " })?;
        if !self.fields.is_empty() {
            let fields: Vec<_> = self.fields.iter().map(|field| format!("[{}]({})", field.name, field.value)).collect();
            write!(f, "{} | ", fields.join(", "))?;
        }
        f.write_str(&self.text)
    }
}
