//! One todo file. Only the lines of an item ever change.

use std::fmt;
use std::ops::Range;

use toolrack_api::fs::journal::Changes;
use toolrack_api::fs::text::{Document, Splice};
use toolrack_api::{Place, Result};

#[derive(Clone, Default)]
pub(crate) struct Item {
    pub is_done: bool,
    /// Written as `[Name](value)`.
    pub fields: Vec<(String, String)>,
    pub text: String,
    /// The indented lines below it.
    pub notes: String,
    /// Its first line in the file, without the end.
    line: Range<usize>,
}

impl fmt::Display for Item {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        let fields: Vec<_> = self.fields.iter().map(|(name, value)| format!("[{name}]({value})")).collect();
        let (mark, bar) = (if self.is_done { 'x' } else { ' ' }, if fields.is_empty() { "" } else { " | " });
        write!(to, "- [{mark}] {}{bar}{}", fields.join(", "), self.text)
    }
}

impl Item {
    pub fn new(text: &str, fields: &[(&str, Option<&str>)]) -> Self {
        let fields = fields.iter().filter_map(|&(name, value)| Some((name.into(), value?.into()))).collect();
        Self { text: text.into(), fields, ..Self::default() }
    }

    pub fn field(&self, name: &str) -> Option<&str> {
        self.fields.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| &**value)
    }

    fn parse(line: &str, start: usize) -> Option<Self> {
        let (mark, rest) = line
            .trim()
            .trim_start_matches(|c: char| c.is_ascii_digit())
            .strip_prefix(['-', '*', '+', '.', ')'])?
            .trim_start()
            .strip_prefix('[')?
            .split_once(']')?;
        let is_done = [(" ", false), ("\u{a0}", false), ("x", true), ("X", true)]
            .into_iter()
            .find(|(known, _)| *known == mark)?
            .1;
        let field = |text: &str| {
            let (name, value) = text.trim().strip_prefix('[')?.strip_suffix(')')?.split_once("](")?;
            Some((name.into(), value.into()))
        };
        let with_fields = || {
            let (fields, text) = rest.split_once(" | ")?;
            Some((fields.split(',').map(field).collect::<Option<_>>()?, text))
        };
        let (fields, text) = with_fields().unwrap_or((Vec::new(), rest));
        let line = start..start + line.trim_end_matches('\n').len();
        Some(Self { is_done, fields, text: text.trim().into(), notes: String::new(), line })
            .filter(|item| !item.text.is_empty())
    }
}

/// Where the front matter, fence or comment that opens on the line at `start` has ended. One that never ends is text.
fn end_of_aside(text: &str, start: usize, line: &str, last_close: Option<usize>) -> Option<usize> {
    let fence = ["```", "~~~"].into_iter().find(|fence| line.starts_with(fence));
    let closer = match fence {
        _ if start == 0 && line.trim() == "---" => "\n---".into(),
        Some(fence) => format!("\n{fence}"),
        None if line.rfind("<!--") > line.rfind("-->") && last_close > Some(start) => "-->".into(),
        None => return None,
    };
    let from = start + line.trim_end_matches('\n').len();
    Some(from + text[from..].find(&closer)? + closer.len())
}

fn items(text: &str) -> Vec<Item> {
    let (mut items, mut start, mut aside_end) = (Vec::<Item>::new(), 0, 0);
    // Where the blank lines before this one begin.
    let mut gap = 0;
    let last_close = text.rfind("-->");
    for line in text.split_inclusive('\n') {
        let end = start + line.len();
        let is_below = |item: &&mut Item| {
            item.line.end + 1 + item.notes.len() == gap
                && line.starts_with(char::is_whitespace)
                && !line.trim().is_empty()
        };
        match Item::parse(line, start) {
            _ if end <= aside_end => {}
            Some(item) if start >= aside_end => items.push(item),
            _ => match end_of_aside(text, start, line, last_close)
                .filter(|_| start >= aside_end || line.contains("<!--"))
            {
                Some(closed) => aside_end = closed,
                None => {
                    items.last_mut().filter(is_below).into_iter().for_each(|item| item.notes.push_str(&text[gap..end]))
                }
            },
        }
        (start, gap) = (end, if line.trim().is_empty() { gap } else { end });
    }
    items
}

pub(crate) struct List<'a> {
    place: &'a Place,
    bytes: Vec<u8>,
    pub items: Vec<Item>,
    is_changed: bool,
}

impl<'a> List<'a> {
    pub fn open(place: &'a Place, changes: &mut Changes) -> Result<Self> {
        let bytes = changes.kind(place.path())?.map(|_| changes.read(place.path())).transpose()?.unwrap_or_default();
        let items = items(Document::parse(&bytes, None).map_err(|error| error.within(place))?.text());
        Ok(Self { place, bytes: bytes.to_vec(), items, is_changed: false })
    }

    fn splice(&mut self, splice: impl FnOnce(&str) -> Splice) -> Result<()> {
        let document = Document::parse(&self.bytes, None)?;
        self.bytes = document.splice(&[splice(document.text())]).map_err(|error| error.within(self.place))?;
        (self.items, self.is_changed) = (items(Document::parse(&self.bytes, None)?.text()), true);
        Ok(())
    }

    pub fn push(&mut self, item: &Item) -> Result<()> {
        self.splice(|text| {
            let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
            Splice::new(text.len()..text.len(), format!("{gap}{item}\n{}", item.notes))
        })
    }

    pub fn remove(&mut self, item: &Item) -> Result<()> {
        self.splice(|text| Splice::new(item.line.start..text.len().min(item.line.end + 1 + item.notes.len()), ""))
    }

    /// Replaces the first `old` on the item's line.
    pub fn replace(&mut self, item: &Item, old: &str, new: &str) -> Result<()> {
        self.splice(|text| Splice::new(item.line.clone(), text[item.line.clone()].replacen(old, new, 1)))
    }

    pub fn save(self, changes: &mut Changes) -> Result<()> {
        if self.is_changed { changes.write(self.place.path(), self.bytes).map(drop) } else { Ok(()) }
    }
}
