//! Parsing HTML within limits, and the few facts about elements that the other modules share.

use std::time::{Duration, Instant};

use ego_tree::NodeRef;
use ego_tree::iter::Edge;
use html5ever::tendril::TendrilSink;
use html5ever::tree_builder::TreeBuilderOpts;
use html5ever::{ParseOpts, parse_document};
use scraper::node::Element;
use scraper::{Html, HtmlTreeSink};
use toolrack_types::{Result, bail};

pub(crate) type Node<'a> = NodeRef<'a, scraper::Node>;

/// The parser's time grows with the square of the depth.
const MAX_DEPTH: usize = 512;
const MAX_NODES: usize = 1_000_000;
const PARSE_TIME: Duration = Duration::from_secs(5);
/// The limits are checked after each piece of this size.
const PIECE_BYTES: usize = 4096;

/// Parses a page, unless it is nested too deeply or is too costly in another way.
pub fn parse_html(html: &str) -> Result<Html> {
    // As in a browser without scripts, so that `noscript` holds elements and not their source.
    let options = ParseOpts {
        tree_builder: TreeBuilderOpts { scripting_enabled: false, ..Default::default() },
        ..Default::default()
    };
    let (mut parser, started, mut rest) =
        (parse_document(HtmlTreeSink::new(Html::new_document()), options), Instant::now(), html);
    let too_deep = || {
        toolrack_types::error!(TooLarge, "the page nests more than {MAX_DEPTH} elements; format html gives its source")
    };
    while !rest.is_empty() {
        let piece;
        (piece, rest) = rest.split_at(rest.ceil_char_boundary(PIECE_BYTES));
        parser.process(piece.into());
        let so_far = parser.tokenizer.sink.sink.0.borrow();
        let mut nodes = so_far.tree.nodes();
        if nodes.len() > MAX_NODES || started.elapsed() > PARSE_TIME {
            bail!(TooLarge, "the page has too many elements to convert; format html gives its source");
        }
        if nodes.next_back().is_some_and(|last| last.ancestors().count() > MAX_DEPTH + 1) {
            return Err(too_deep());
        }
    }
    let (page, mut depth) = (parser.finish(), 0);
    let is_too_deep = |edge| {
        depth = if matches!(edge, Edge::Open(_)) { depth + 1 } else { depth - 1 };
        depth > MAX_DEPTH + 2
    };
    if page.tree.root().traverse().any(is_too_deep) { Err(too_deep()) } else { Ok(page) }
}

/// The words of a snippet of HTML, with single spaces between them.
pub fn plain_text(html: &str) -> String {
    let text = parse_html(html).map_or_else(|_| html.into(), |page| text_of(page.tree.root()));
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub(crate) fn element<'a>(node: Node<'a>) -> Option<&'a Element> {
    node.value().as_element()
}

pub(crate) fn name(node: Node<'_>) -> &str {
    element(node).map_or("", Element::name)
}

pub(crate) fn attribute<'a>(node: Node<'a>, wanted: &str) -> Option<&'a str> {
    element(node)?.attrs().find(|(name, _)| *name == wanted).map(|(_, value)| value)
}

pub(crate) fn text_of(node: Node) -> String {
    node.descendants().filter_map(|node| node.value().as_text().map(|text| &**text)).collect()
}

pub(crate) fn heading_level(name: &str) -> Option<usize> {
    if let [b'h', level @ b'1'..=b'6'] = name.as_bytes() { Some(usize::from(level - b'0')) } else { None }
}

pub(crate) fn is_block(name: &str) -> bool {
    heading_level(name).is_some()
        || matches!(
            name,
            "address"
                | "article"
                | "aside"
                | "blockquote"
                | "body"
                | "caption"
                | "center"
                | "dd"
                | "details"
                | "dialog"
                | "div"
                | "dl"
                | "dt"
                | "fieldset"
                | "figcaption"
                | "figure"
                | "footer"
                | "form"
                | "header"
                | "hgroup"
                | "hr"
                | "li"
                | "main"
                | "menu"
                | "nav"
                | "ol"
                | "p"
                | "pre"
                | "section"
                | "summary"
                | "table"
                | "tbody"
                | "td"
                | "tfoot"
                | "th"
                | "thead"
                | "tr"
                | "ul"
        )
}

/// Elements whose content is never text for a reader.
pub(crate) fn is_mute(name: &str) -> bool {
    matches!(
        name,
        "head"
            | "title"
            | "script"
            | "style"
            | "template"
            | "svg"
            | "canvas"
            | "iframe"
            | "object"
            | "audio"
            | "video"
            | "select"
            | "annotation"
    )
}
