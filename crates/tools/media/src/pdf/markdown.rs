//! Markdown as a flat list of blocks, so that no nesting can be too deep.

use std::sync::Arc;

use pulldown_cmark::Alignment;

pub(crate) struct Markdown {
    pub blocks: Vec<Block>,
}

impl Markdown {
    pub fn picture_links(&self) -> impl Iterator<Item = &str> {
        self.blocks.iter().filter_map(|block| match &block.kind {
            BlockKind::Picture { link } => Some(link.as_str()),
            _ => None,
        })
    }
}

pub(crate) struct Block {
    pub(super) kind: BlockKind,
    /// Its text. For a picture, that is the description.
    pub(super) spans: Vec<Span>,
    /// How many lists it is in.
    pub(super) list_depth: usize,
    /// How many quotes it is in.
    pub(super) quote_depth: usize,
    /// Whether its lists are inside its quote, rather than around it.
    pub(super) has_lists_inside_quote: bool,
    /// The bullet or number, on an item's first block.
    pub(super) marker: Option<String>,
}

pub(super) enum BlockKind {
    Paragraph,
    Heading { level: usize },
    Code,
    Rule,
    Picture { link: String },
    Table(Table),
}

pub(super) struct Table {
    /// One for each column.
    pub alignments: Vec<Alignment>,
    /// The first is the header.
    pub rows: Vec<Vec<Cell>>,
}

pub(super) type Cell = Vec<Span>;

/// A piece of text in one style.
#[derive(Clone, Default)]
pub(super) struct Span {
    pub text: String,
    pub style: SpanStyle,
}

#[derive(Clone, Default)]
pub(super) struct SpanStyle {
    pub is_bold: bool,
    pub is_italic: bool,
    pub is_struck: bool,
    pub is_code: bool,
    pub link: Option<Arc<str>>,
}

/// `text` with no style.
pub(super) fn plain_spans(text: &str) -> Vec<Span> {
    vec![Span { text: text.into(), style: SpanStyle::default() }]
}

pub(super) fn text_of(spans: &[Span]) -> String {
    spans.iter().map(|span| span.text.as_str()).collect()
}
