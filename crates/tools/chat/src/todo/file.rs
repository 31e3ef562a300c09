//! One todo file. Only the lines of an item ever change.

use toolrack_api::fs::journal::Changes;
use toolrack_api::fs::text::{Document, Splice};
use toolrack_api::{Place, Result};

use super::Item;

const COMMENT_START: &str = "<!--";
const COMMENT_END: &str = "-->";

pub(super) struct TodoFile<'a> {
    place: &'a Place,
    bytes: Vec<u8>,
    pub items: Vec<Item>,
    is_changed: bool,
}

impl<'a> TodoFile<'a> {
    /// A file that does not exist counts as empty.
    pub fn read(place: &'a Place, changes: &mut Changes) -> Result<Self> {
        let exists = changes.kind(place.path())?.is_some();
        let bytes = if exists { changes.read(place.path())?.to_vec() } else { Vec::new() };

        let items = parse_items(Document::parse(&bytes, None).map_err(|error| error.within(place))?.text());
        Ok(Self { place, bytes, items, is_changed: false })
    }

    /// The items that are not ticked.
    pub fn open_items(&self) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(|item| !item.is_done)
    }

    pub fn append(&mut self, item: &Item) -> Result<()> {
        self.splice(|text| {
            let newline = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
            Splice::new(text.len()..text.len(), format!("{newline}{item}\n{}", item.notes))
        })
    }

    pub fn remove(&mut self, item: &Item) -> Result<()> {
        // The file's last line may have no newline.
        self.splice(|text| Splice::new(item.line.start..item.end().min(text.len()), ""))
    }

    /// Replaces the first `old` on the item's line.
    pub fn replace_in_line(&mut self, item: &Item, old: &str, new: &str) -> Result<()> {
        self.splice(|text| {
            let line = &text[item.line.clone()];
            Splice::new(item.line.clone(), line.replacen(old, new, 1))
        })
    }

    /// Makes one change to the text, keeping the file's encoding and line endings.
    fn splice(&mut self, make_splice: impl FnOnce(&str) -> Splice) -> Result<()> {
        let document = Document::parse(&self.bytes, None)?;
        let splice = make_splice(document.text());
        self.bytes = document.splice(&[splice]).map_err(|error| error.within(self.place))?;

        self.items = parse_items(Document::parse(&self.bytes, None)?.text());
        self.is_changed = true;
        Ok(())
    }

    pub fn save(self, changes: &mut Changes) -> Result<()> {
        if self.is_changed {
            changes.write(self.place.path(), self.bytes)?;
        }
        Ok(())
    }
}

/// The items of a file, but for those in its front matter, its fenced blocks and its comments.
fn parse_items(text: &str) -> Vec<Item> {
    let mut parser =
        ItemParser { text, last_comment_end: text.rfind(COMMENT_END), items: Vec::new(), skip_to: 0, blanks_start: 0 };
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        parser.read_line(line, start);
        start += line.len();
        if !line.trim().is_empty() {
            parser.blanks_start = start;
        }
    }
    parser.items
}

struct ItemParser<'a> {
    text: &'a str,
    /// Where the file's last `-->` is. It saves searching the rest of the file for each comment that never ends.
    last_comment_end: Option<usize>,
    items: Vec<Item>,
    /// Where the latest front matter, fenced block or comment ends.
    skip_to: usize,
    /// Where the blank lines before the current one begin.
    blanks_start: usize,
}

impl ItemParser<'_> {
    fn read_line(&mut self, line: &str, start: usize) {
        let end = start + line.len();
        if end <= self.skip_to {
            return;
        }

        let closes_a_block = start < self.skip_to;
        if !closes_a_block && let Some(item) = Item::parse(line, start) {
            self.items.push(item);
            return;
        }

        // A closing fence must not be taken for an opening one, but a comment can start where another ends.
        let may_open_a_block = !closes_a_block || line.contains(COMMENT_START);
        if may_open_a_block && let Some(block_end) = self.end_of_block(line, start) {
            self.skip_to = block_end;
            return;
        }

        let is_indented = line.starts_with(char::is_whitespace) && !line.trim().is_empty();
        if is_indented
            && let Some(item) = self.items.last_mut()
            && item.end() == self.blanks_start
        {
            item.notes.push_str(&self.text[self.blanks_start..end]);
        }
    }

    /// Where the front matter, fenced block or comment that opens on this line ends. One that never ends is text.
    fn end_of_block(&self, line: &str, start: usize) -> Option<usize> {
        let closer = if start == 0 && line.trim() == "---" {
            "\n---"
        } else if line.starts_with("```") {
            "\n```"
        } else if line.starts_with("~~~") {
            "\n~~~"
        } else if leaves_a_comment_open(line) && self.last_comment_end.is_some_and(|at| at > start) {
            COMMENT_END
        } else {
            return None;
        };

        let line_end = start + line.trim_end_matches('\n').len();
        let distance = self.text[line_end..].find(closer)?;
        Some(line_end + distance + closer.len())
    }
}

fn leaves_a_comment_open(line: &str) -> bool {
    let Some(opened_at) = line.rfind(COMMENT_START) else {
        return false;
    };
    line.rfind(COMMENT_END).is_none_or(|closed_at| closed_at < opened_at)
}
