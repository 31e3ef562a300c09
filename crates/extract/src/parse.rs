//! Parsing HTML within limits, since a hostile page can be slow to parse or too deep to walk.

use std::time::{Duration, Instant};

use ego_tree::iter::Edge;
use html5ever::tendril::TendrilSink;
use html5ever::tree_builder::TreeBuilderOpts;
use html5ever::{ParseOpts, parse_document};
use scraper::{Html, HtmlTreeSink};
use toolrack_types::{Error, Result, bail, error};

use crate::dom::{collapse_whitespace, single_line_text};

/// The parser's time grows with the square of the depth.
const MAX_DEPTH: usize = 512;
const MAX_NODES: usize = 1_000_000;
const PARSE_TIMEOUT: Duration = Duration::from_secs(5);
/// The limits are checked after each chunk of this size.
const CHUNK_BYTES: usize = 4096;

/// Parses a page, unless it is nested too deeply or is too costly in another way.
pub fn parse_html(html: &str) -> Result<Html> {
    // As in a browser without scripts, so that `noscript` holds elements and not their source.
    let tree_builder = TreeBuilderOpts { scripting_enabled: false, ..Default::default() };
    let options = ParseOpts { tree_builder, ..Default::default() };
    let mut parser = parse_document(HtmlTreeSink::new(Html::new_document()), options);

    let started = Instant::now();
    let mut unparsed = html;
    while !unparsed.is_empty() {
        let (chunk, rest) = unparsed.split_at(unparsed.ceil_char_boundary(CHUNK_BYTES));
        parser.process(chunk.into());
        check_partial_page(&parser.tokenizer.sink.sink.0.borrow(), started)?;
        unparsed = rest;
    }

    let page = parser.finish();
    check_depth(&page)?;
    Ok(page)
}

/// The words of a snippet of HTML, with single spaces between them.
pub fn plain_text(html: &str) -> String {
    match parse_html(html) {
        Ok(page) => single_line_text(page.tree.root()),
        Err(_) => collapse_whitespace(html),
    }
}

/// Checks the limits in the middle of a parse. To stay cheap, it measures the depth of the newest node only.
fn check_partial_page(page: &Html, started: Instant) -> Result<()> {
    let mut nodes = page.tree.nodes();
    if nodes.len() > MAX_NODES || started.elapsed() > PARSE_TIMEOUT {
        bail!(TooLarge, "the page has too many elements to convert; format html gives its source");
    }

    // The document is an ancestor too, and is no element.
    if let Some(newest) = nodes.next_back()
        && newest.ancestors().count() > MAX_DEPTH + 1
    {
        return Err(too_deep());
    }
    Ok(())
}

fn check_depth(page: &Html) -> Result<()> {
    let mut depth = 0;
    for edge in page.tree.root().traverse() {
        match edge {
            Edge::Open(_) => depth += 1,
            Edge::Close(_) => depth -= 1,
        }
        // The document and the innermost text each add a level that is no element.
        if depth > MAX_DEPTH + 2 {
            return Err(too_deep());
        }
    }
    Ok(())
}

fn too_deep() -> Error {
    error!(TooLarge, "the page nests more than {MAX_DEPTH} elements; format html gives its source")
}
