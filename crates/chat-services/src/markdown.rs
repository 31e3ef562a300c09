//! Markdown as plain text with its styles beside it, for services that do not read Markdown.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::split::{split_text, utf16_len};

/// Lists that are nested deeper are not indented further.
const MAX_LIST_DEPTH: usize = 8;

pub(crate) enum Style {
    Bold,
    Italic,
    Strikethrough,
    Code,
    CodeBlock,
    BlockQuote,
    Link { url: String },
}

/// What becomes of a link to a web page.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Links {
    /// It is a [`Style::Link`].
    #[default]
    AsStyles,
    /// Its address is written after its words, for a service that shows no styles.
    WrittenOut,
}

/// Text whose styles are kept apart from it, so that no cut can leave one open.
#[derive(Default)]
pub(crate) struct StyledText {
    text: String,
    styles: Vec<StyledRange>,
}

struct StyledRange {
    bytes: Range<usize>,
    style: Style,
}

/// As much of a [`StyledText`] as fits one message.
pub(crate) struct Part<'a> {
    pub text: &'a str,
    pub spans: Vec<Span<'a>>,
}

/// A style within a [`Part`], measured in UTF-16 units.
pub(crate) struct Span<'a> {
    pub style: &'a Style,
    pub offset: usize,
    pub length: usize,
}

impl StyledText {
    pub fn from_markdown(markdown: &str, links: Links) -> Self {
        let mut renderer = Renderer { links, ..Renderer::default() };
        for event in Parser::new_ext(markdown, Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TABLES) {
            renderer.add(event);
        }
        Self { text: renderer.text, styles: renderer.styles }
    }

    /// Cuts it into parts of at most `max_units` UTF-16 units.
    pub fn split(&self, max_units: usize) -> Vec<Part<'_>> {
        split_text(&self.text, max_units).into_iter().map(|bytes| self.part(bytes)).collect()
    }

    fn part(&self, bytes: Range<usize>) -> Part<'_> {
        let mut spans = Vec::new();
        for styled in &self.styles {
            let start = styled.bytes.start.max(bytes.start);
            let end = styled.bytes.end.min(bytes.end);
            if let Some(overlap) = self.text.get(start..end)
                && !overlap.is_empty()
            {
                let offset = utf16_len(&self.text[bytes.start..start]);
                spans.push(Span { style: &styled.style, offset, length: utf16_len(overlap) });
            }
        }
        Part { text: &self.text[bytes], spans }
    }
}

/// An element that has started and not yet ended.
#[derive(Default)]
struct OpenElement {
    /// Where its text begins.
    start: usize,
    style: Option<Style>,
    /// The address of a link or an image.
    url: Option<String>,
}

#[derive(Default)]
struct Renderer {
    links: Links,
    text: String,
    styles: Vec<StyledRange>,
    open_elements: Vec<OpenElement>,
    /// For each open list, the number of its next item, or `None` if it has bullets.
    open_lists: Vec<Option<u64>>,
    /// Where the latest list item's bullet or number ends.
    end_of_bullet: usize,
    cells_in_row: usize,
}

impl Renderer {
    fn add(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start_element(&tag),
            Event::End(tag) => self.end_element(tag),
            Event::Code(code) => {
                let start = self.text.len();
                self.text.push_str(&code);
                self.styles.push(StyledRange { bytes: start..self.text.len(), style: Style::Code });
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.text.push_str(&text),
            Event::SoftBreak | Event::HardBreak => self.text.push('\n'),
            Event::Rule => self.text.push_str("———\n\n"),
            _ => {}
        }
    }

    fn start_element(&mut self, tag: &Tag) {
        let follows_bullet = self.text.len() == self.end_of_bullet;
        let mut url = None;
        match tag {
            Tag::List(first_number) => self.open_lists.push(*first_number),
            Tag::Item => self.start_list_item(),
            Tag::TableHead | Tag::TableRow => self.cells_in_row = 0,
            Tag::TableCell => {
                if self.cells_in_row > 0 {
                    self.text.push_str(" | ");
                }
                self.cells_in_row += 1;
            }
            Tag::CodeBlock(_) | Tag::BlockQuote(_) | Tag::Heading { .. } | Tag::Table(_) if !follows_bullet => {
                self.end_with_newlines(1);
            }
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => url = Some(dest_url.to_string()),
            _ => {}
        }
        self.open_elements.push(OpenElement { start: self.text.len(), style: style_of(tag), url });
    }

    fn start_list_item(&mut self) {
        self.end_with_newlines(1);

        let depth = self.open_lists.len().clamp(1, MAX_LIST_DEPTH);
        self.text.push_str(&"  ".repeat(depth - 1));

        if let Some(Some(number)) = self.open_lists.last_mut() {
            self.text.push_str(&format!("{number}. "));
            *number += 1;
        } else {
            self.text.push_str("• ");
        }
        self.end_of_bullet = self.text.len();
    }

    fn end_element(&mut self, tag: TagEnd) {
        let element = self.open_elements.pop().unwrap_or_default();
        if let Some(url) = &element.url {
            self.end_link(&element, url);
        }
        if let Some(style) = element.style {
            self.styles.push(StyledRange { bytes: element.start..self.text.trim_end().len(), style });
        }

        match tag {
            TagEnd::TableHead | TagEnd::TableRow => self.end_with_newlines(1),
            TagEnd::List(_) => {
                self.open_lists.pop();
                self.end_block();
            }
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::CodeBlock | TagEnd::Table => self.end_block(),
            _ => {}
        }
    }

    /// Writes out a link's address if it would otherwise be lost.
    fn end_link(&mut self, link: &OpenElement, url: &str) {
        let words = &self.text[link.start..];
        let is_clickable = link.style.is_some() && self.links == Links::AsStyles;
        if words.is_empty() {
            self.text.push_str(url);
        } else if !is_clickable && !url.ends_with(words) {
            self.text.push_str(&format!(" ({url})"));
        }
    }

    /// An empty line follows a block, except within a list.
    fn end_block(&mut self) {
        let newlines = if self.open_lists.is_empty() { 2 } else { 1 };
        self.end_with_newlines(newlines);
    }

    fn end_with_newlines(&mut self, count: usize) {
        if self.text.is_empty() {
            return;
        }
        let ending = "\n".repeat(count);
        while !self.text.ends_with(&ending) {
            self.text.push('\n');
        }
    }
}

fn style_of(tag: &Tag) -> Option<Style> {
    match tag {
        Tag::Strong | Tag::Heading { .. } | Tag::TableHead => Some(Style::Bold),
        Tag::Emphasis => Some(Style::Italic),
        Tag::Strikethrough => Some(Style::Strikethrough),
        Tag::CodeBlock(_) => Some(Style::CodeBlock),
        Tag::BlockQuote(_) => Some(Style::BlockQuote),
        Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } if is_web_address(dest_url) => {
            Some(Style::Link { url: dest_url.to_string() })
        }
        _ => None,
    }
}

fn is_web_address(url: &str) -> bool {
    let Some((scheme, _)) = url.split_once("://") else {
        return false;
    };
    scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_links_and_cells_keep_their_meaning() {
        for (markdown, wanted) in [
            ("- Run:\n  ```\n  ls\n  ```\n- > Next", "• Run:\nls\n• Next"),
            ("[write](mailto:a@b.c) ![](https://b.c/a.png) <a@b.c>", "write (mailto:a@b.c) https://b.c/a.png a@b.c"),
            ("| | b |\n|-|-|\n| 1 | 2 |", " | b\n1 | 2"),
        ] {
            assert_eq!(StyledText::from_markdown(markdown, Links::AsStyles).text.trim_end(), wanted);
        }
    }
}
