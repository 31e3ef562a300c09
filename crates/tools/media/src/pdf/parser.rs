//! From pulldown-cmark's events to [`Markdown`].

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use toolrack_api::{Result, bail, clip};

use super::markdown::{Block, BlockKind, Markdown, Span, SpanStyle, Table, text_of};

const BYTE_ORDER_MARK: char = '\u{feff}';
const MAX_SHOWN_ROW_BYTES: usize = 200;
const ZERO_WIDTH_SPACE: &str = "\u{200b}";

impl Markdown {
    /// HTML stays text, but for `<br>` and comments.
    pub fn parse(content: &str, keeps_line_breaks: bool) -> Result<Self> {
        let options = Options::ENABLE_TABLES
            | Options::ENABLE_STRIKETHROUGH
            | Options::ENABLE_TASKLISTS
            | Options::ENABLE_FOOTNOTES;
        let content = content.trim_start_matches(BYTE_ORDER_MARK);
        // With this option, the text between two rules further down would be front matter too.
        let with_front_matter = |text| Parser::new_ext(text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS);
        let (front_matter, body) = match with_front_matter(content).into_offset_iter().next() {
            Some((Event::Start(Tag::MetadataBlock(_)), range)) => content.split_at(range.end),
            _ => ("", content),
        };

        require_cells_to_fit(body, options)?;

        let mut builder = BlockBuilder { keeps_line_breaks, ..BlockBuilder::default() };
        for event in with_front_matter(front_matter).chain(Parser::new_ext(body, options)) {
            builder.add_event(event);
        }
        Ok(Self { blocks: builder.blocks })
    }
}

/// The parser drops the cells of a row that go beyond the header's, without a word.
fn require_cells_to_fit(markdown: &str, options: Options) -> Result<()> {
    let mut end_of_last_cell = 0;
    for (event, range) in Parser::new_ext(markdown, options).into_offset_iter() {
        match event {
            Event::End(TagEnd::TableCell) => end_of_last_cell = range.end,
            Event::End(TagEnd::TableRow) => {
                let rest = markdown.get(end_of_last_cell..range.end).unwrap_or_default();
                if rest.contains(|c: char| c != '|' && !c.is_whitespace()) {
                    let row = clip(markdown[range].trim(), MAX_SHOWN_ROW_BYTES);
                    bail!(
                        InvalidArguments,
                        "this row has more cells than its table's header: {row}\n\
                        Add a column, or write a | in a cell as \\|, in code too"
                    );
                }
            }
            _ => {}
        }
    }
    Ok(())
}

enum List {
    Bulleted,
    Numbered { next: u64 },
}

#[derive(Default)]
struct BlockBuilder {
    keeps_line_breaks: bool,
    blocks: Vec<Block>,

    /// The text of the block or table cell that is being read.
    spans: Vec<Span>,
    /// The style of the text that comes next is the last.
    styles: Vec<SpanStyle>,
    /// The bullet or number for the next block.
    marker: Option<String>,
    /// The label of the footnote whose text comes next.
    footnote_label: Option<String>,

    open_lists: Vec<List>,
    quote_depth: usize,
    /// How many lists were open when the latest quote began.
    lists_around_quote: usize,
    open_table: Option<Table>,
    open_picture_link: Option<String>,
    is_in_heading: bool,
    is_in_comment: bool,
}

impl BlockBuilder {
    fn add_event(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) => self.add_text(&text),
            Event::Code(text) => self.add_span(&text, SpanStyle { is_code: true, ..self.style() }),
            Event::Html(html) | Event::InlineHtml(html) => self.add_html(&html),
            Event::FootnoteReference(name) => self.add_text(&format!("[{name}]")),
            Event::SoftBreak if !self.keeps_line_breaks => self.add_text(" "),
            Event::SoftBreak | Event::HardBreak => self.add_text("\n"),
            Event::TaskListMarker(is_done) => {
                let checkbox = if is_done { "☑" } else { "☐" };
                self.marker = Some(checkbox.into());
            }
            Event::Rule => {
                self.finish_block(BlockKind::Paragraph);
                self.finish_block(BlockKind::Rule);
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        match tag {
            Tag::Strong => self.styles.push(SpanStyle { is_bold: true, ..self.style() }),
            Tag::Emphasis => self.styles.push(SpanStyle { is_italic: true, ..self.style() }),
            Tag::Strikethrough => self.styles.push(SpanStyle { is_struck: true, ..self.style() }),
            Tag::Link { dest_url, .. } => {
                let link = Some(dest_url.as_ref().into());
                self.styles.push(SpanStyle { link, ..self.style() });
            }
            // There, only its description is shown.
            Tag::Image { .. } if self.open_table.is_some() || self.is_in_heading => {}
            Tag::List(first_number) => {
                self.finish_item();
                self.open_lists.push(match first_number {
                    Some(next) => List::Numbered { next },
                    None => List::Bulleted,
                });
            }
            tag => {
                self.finish_block(BlockKind::Paragraph);
                self.start_block(tag);
            }
        }
    }

    fn start_block(&mut self, tag: Tag) {
        match tag {
            Tag::FootnoteDefinition(name) => self.footnote_label = Some(format!("[{name}] ")),
            Tag::Heading { .. } => self.is_in_heading = true,
            Tag::Image { dest_url, .. } => self.open_picture_link = Some(dest_url.to_string()),
            Tag::BlockQuote(_) => {
                self.quote_depth += 1;
                self.lists_around_quote = self.open_lists.len();
            }
            Tag::Item => self.marker = Some(self.next_marker()),
            Tag::Table(alignments) => self.open_table = Some(Table { alignments, rows: Vec::new() }),
            Tag::TableHead | Tag::TableRow => {
                if let Some(table) = &mut self.open_table {
                    table.rows.push(Vec::new());
                }
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Strong | TagEnd::Emphasis | TagEnd::Strikethrough | TagEnd::Link => {
                self.styles.pop();
            }
            TagEnd::Heading(level) => {
                self.is_in_heading = false;
                self.finish_block(BlockKind::Heading { level: level as usize });
            }
            TagEnd::CodeBlock | TagEnd::MetadataBlock(_) => self.finish_block(BlockKind::Code),
            TagEnd::Item => self.finish_item(),
            TagEnd::Image => {
                if let Some(link) = self.open_picture_link.take() {
                    self.finish_block(BlockKind::Picture { link });
                }
            }
            TagEnd::TableCell => {
                if let Some(table) = &mut self.open_table
                    && let Some(row) = table.rows.last_mut()
                {
                    row.push(std::mem::take(&mut self.spans));
                }
            }
            TagEnd::Table => {
                if let Some(table) = self.open_table.take() {
                    self.finish_block(BlockKind::Table(table));
                }
            }
            TagEnd::BlockQuote(_) => self.quote_depth = self.quote_depth.saturating_sub(1),
            TagEnd::List(_) => {
                self.open_lists.pop();
            }
            _ => self.finish_block(BlockKind::Paragraph),
        }
    }

    /// The number or bullet of the next item. Bullets alternate with the depth.
    fn next_marker(&mut self) -> String {
        if let Some(List::Numbered { next }) = self.open_lists.last_mut() {
            let marker = format!("{next}.");
            *next += 1;
            return marker;
        }
        let bullet = if self.open_lists.len() % 2 == 1 { "•" } else { "–" };
        bullet.into()
    }

    fn style(&self) -> SpanStyle {
        self.styles.last().cloned().unwrap_or_default()
    }

    fn add_text(&mut self, text: &str) {
        self.add_span(text, self.style());
    }

    fn add_span(&mut self, text: &str, style: SpanStyle) {
        let mut shown = self.footnote_label.take().unwrap_or_default();
        shown.push_str(text);
        shown.retain(|c| !c.is_control() || matches!(c, '\n' | '\t'));
        self.spans.push(Span { text: shown, style });
    }

    /// HTML comes a line at a time, so a comment may go on in the next.
    fn add_html(&mut self, mut html: &str) {
        loop {
            if self.is_in_comment {
                let Some((_comment, rest)) = html.split_once("-->") else { return };
                self.is_in_comment = false;
                html = rest;
            }

            let Some((visible, rest)) = html.split_once("<!--") else {
                self.add_text(&with_line_breaks(html));
                return;
            };
            self.add_text(&with_line_breaks(visible));
            self.is_in_comment = true;
            html = rest;
        }
    }

    /// An item that has no text of its own still has its marker.
    fn finish_item(&mut self) {
        self.finish_block(BlockKind::Paragraph);
        if self.marker.is_some() {
            self.add_text(ZERO_WIDTH_SPACE);
            self.finish_block(BlockKind::Paragraph);
        }
    }

    /// Makes a block of the text so far. A blank paragraph or heading is dropped.
    fn finish_block(&mut self, kind: BlockKind) {
        let spans = std::mem::take(&mut self.spans);
        let is_only_text = matches!(kind, BlockKind::Paragraph | BlockKind::Heading { .. });
        if is_only_text && text_of(&spans).trim().is_empty() {
            return;
        }
        self.blocks.push(Block {
            kind,
            spans,
            list_depth: self.open_lists.len(),
            quote_depth: self.quote_depth,
            has_lists_inside_quote: self.lists_around_quote == 0,
            marker: self.marker.take(),
        });
    }
}

fn with_line_breaks(html: &str) -> String {
    html.replace("<br/>", "\n").replace("<br />", "\n").replace("<br>", "\n")
}
