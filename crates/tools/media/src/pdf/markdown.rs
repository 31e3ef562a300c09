//! Markdown as a flat list of blocks, so that no nesting can be too deep.

use std::sync::Arc;

use pulldown_cmark::{Alignment, Event, Options, Parser, Tag, TagEnd};

#[derive(Clone, Default)]
pub(super) struct Span {
    pub text: String,
    pub is_bold: bool,
    pub is_italic: bool,
    pub is_struck: bool,
    pub is_code: bool,
    pub link: Option<Arc<str>>,
}

pub(super) fn plain(text: &str) -> Vec<Span> {
    vec![Span { text: text.into(), ..Span::default() }]
}

pub(super) fn words(spans: &[Span]) -> String {
    spans.iter().map(|span| &*span.text).collect()
}

pub(super) type Row = Vec<Vec<Span>>;

pub(super) enum Kind {
    Paragraph,
    Heading(usize),
    Code,
    Rule,
    /// Its spans are its description.
    Picture(String),
    Table(Vec<Alignment>, Vec<Row>),
}

pub(crate) struct Block {
    pub(super) kind: Kind,
    pub(super) spans: Vec<Span>,
    pub(super) lists: usize,
    pub(super) quotes: usize,
    pub(super) is_listed_in_quote: bool,
    /// The bullet or number, on an item's first block.
    pub(super) marker: Option<String>,
}

#[derive(Default)]
pub(crate) struct Markdown {
    pub blocks: Vec<Block>,
}

#[derive(Default)]
struct Reader {
    blocks: Vec<Block>,
    spans: Vec<Span>,
    /// The style of the text that comes next is the last.
    styles: Vec<Span>,
    /// The next number of each open list.
    lists: Vec<Option<u64>>,
    quotes: usize,
    marker: Option<String>,
    /// The label of the footnote whose text comes next.
    note: Option<String>,
    table: Option<(Vec<Alignment>, Vec<Row>)>,
    picture: Option<String>,
    is_in_heading: bool,
    is_in_comment: bool,
    lists_around_quote: usize,
}

impl Reader {
    fn add(&mut self, text: &str, is_code: bool) {
        let label = self.note.take().unwrap_or_default();
        let text = label.chars().chain(text.chars()).filter(|c| !c.is_control() || matches!(c, '\n' | '\t')).collect();
        self.spans.push(Span { text, is_code, ..self.styles.last().cloned().unwrap_or_default() });
    }

    /// HTML comes a line at a time, so a comment may go on in the next.
    fn add_html(&mut self, mut html: &str) {
        loop {
            let (before, after) = html.split_once(if self.is_in_comment { "-->" } else { "<!--" }).unzip();
            if !self.is_in_comment {
                let shown = before.unwrap_or(html).replace("<br/>", "<br>").replace("<br />", "<br>");
                self.add(&shown.replace("<br>", "\n"), false);
            }
            let Some(after) = after else { return };
            (html, self.is_in_comment) = (after, !self.is_in_comment);
        }
    }

    /// An item that has no text of its own still has its marker.
    fn finish_item(&mut self) {
        self.finish(Kind::Paragraph);
        if self.marker.is_some() {
            self.add("\u{200b}", false);
            self.finish(Kind::Paragraph);
        }
    }

    fn finish(&mut self, kind: Kind) {
        let spans = std::mem::take(&mut self.spans);
        if !matches!(kind, Kind::Paragraph | Kind::Heading(_)) || !words(&spans).trim().is_empty() {
            let (lists, quotes, marker) = (self.lists.len(), self.quotes, self.marker.take());
            self.blocks.push(Block {
                kind,
                spans,
                lists,
                quotes,
                marker,
                is_listed_in_quote: self.lists_around_quote == 0,
            });
        }
    }

    fn restyle(&mut self, change: impl FnOnce(&mut Span)) {
        let mut style = self.styles.last().cloned().unwrap_or_default();
        change(&mut style);
        self.styles.push(style);
    }

    fn start(&mut self, tag: Tag) {
        match &tag {
            Tag::Strong => return self.restyle(|style| style.is_bold = true),
            Tag::Emphasis => return self.restyle(|style| style.is_italic = true),
            Tag::Strikethrough => return self.restyle(|style| style.is_struck = true),
            Tag::Link { dest_url, .. } => return self.restyle(|style| style.link = Some((**dest_url).into())),
            // There, only its description is shown.
            Tag::Image { .. } if self.table.is_some() || self.is_in_heading => return,
            Tag::List(_) => self.finish_item(),
            _ => self.finish(Kind::Paragraph),
        }
        match tag {
            Tag::FootnoteDefinition(name) => self.note = Some(format!("[{name}] ")),
            Tag::Heading { .. } => self.is_in_heading = true,
            Tag::Image { dest_url, .. } => self.picture = Some(dest_url.to_string()),
            Tag::BlockQuote(_) => (self.quotes, self.lists_around_quote) = (self.quotes + 1, self.lists.len()),
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                let bullet = if self.lists.len() % 2 == 1 { "•" } else { "–" };
                let number = self.lists.last_mut().and_then(|next| next.replace((*next)? + 1));
                self.marker = Some(number.map_or(bullet.into(), |number| format!("{number}.")));
            }
            Tag::Table(columns) => self.table = Some((columns, Vec::new())),
            Tag::TableHead | Tag::TableRow => self.table.iter_mut().for_each(|(_, rows)| rows.push(Vec::new())),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Strong | TagEnd::Emphasis | TagEnd::Strikethrough | TagEnd::Link => _ = self.styles.pop(),
            TagEnd::Heading(level) => {
                self.is_in_heading = false;
                self.finish(Kind::Heading(level as usize));
            }
            TagEnd::CodeBlock | TagEnd::MetadataBlock(_) => self.finish(Kind::Code),
            TagEnd::Item => self.finish_item(),
            TagEnd::Image => self.picture.take().into_iter().for_each(|link| self.finish(Kind::Picture(link))),
            TagEnd::TableCell => {
                let row = self.table.as_mut().and_then(|(_, rows)| rows.last_mut());
                row.into_iter().for_each(|row| row.push(std::mem::take(&mut self.spans)));
            }
            TagEnd::Table => {
                self.table.take().into_iter().for_each(|(sides, rows)| self.finish(Kind::Table(sides, rows)))
            }
            TagEnd::BlockQuote(_) => self.quotes = self.quotes.saturating_sub(1),
            TagEnd::List(_) => _ = self.lists.pop(),
            _ => self.finish(Kind::Paragraph),
        }
    }
}

impl Markdown {
    /// HTML stays text, but for `<br>` and comments.
    pub fn parse(content: &str, keeps_breaks: bool) -> Self {
        let mut reader = Reader::default();
        let options = Options::ENABLE_TABLES
            | Options::ENABLE_STRIKETHROUGH
            | Options::ENABLE_TASKLISTS
            | Options::ENABLE_FOOTNOTES
            | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
        for event in Parser::new_ext(content.trim_start_matches('\u{feff}'), options) {
            match event {
                Event::Start(tag) => reader.start(tag),
                Event::End(tag) => reader.end(tag),
                Event::Html(html) | Event::InlineHtml(html) => reader.add_html(&html),
                Event::Text(text) => reader.add(&text, false),
                Event::FootnoteReference(name) => reader.add(&format!("[{name}]"), false),
                Event::Code(text) => reader.add(&text, true),
                Event::SoftBreak if !keeps_breaks => reader.add(" ", false),
                Event::SoftBreak | Event::HardBreak => reader.add("\n", false),
                Event::TaskListMarker(is_done) => reader.marker = Some(if is_done { "☑" } else { "☐" }.into()),
                Event::Rule => {
                    reader.finish(Kind::Paragraph);
                    reader.finish(Kind::Rule);
                }
                _ => {}
            }
        }
        Self { blocks: reader.blocks }
    }

    pub fn pictures(&self) -> impl Iterator<Item = &str> {
        self.blocks.iter().filter_map(|block| if let Kind::Picture(link) = &block.kind { Some(&**link) } else { None })
    }
}
