//! Choosing a page's main content: an element, less some of what is in it.
//!
//! rs-trafilatura, "the extractor" here, says which text belongs to an article. Its own output loses code, tables and
//! links, so its choice is only used to mark the page's blocks, and the page itself is rendered. Documentation, forums
//! and index pages have no single run of prose, and keep all of their main region.

mod article;
mod clutter;
mod extractor;
mod page_kind;
mod sizes;

use std::collections::HashSet;

use ego_tree::NodeId;

use self::article::find_article;
use self::clutter::{is_boilerplate, is_hidden};
use self::extractor::{ChosenText, Extraction};
use self::page_kind::PageEvidence;
use self::sizes::Sizes;
use crate::dom::{Node, attribute, self_and_ancestors, tag_name};

/// With fewer letters than this, a choice is more likely a miss than the content.
const MIN_CONTENT_LETTERS: usize = 140;

/// Leaving out this many letters that are no links is worth a note, if they are also half as many as are kept.
const MANY_LETTERS: usize = 1500;

/// The part of a page to render.
pub(crate) struct Content<'a> {
    pub root: Node<'a>,
    /// The elements to leave out, each with all that is in it.
    pub dropped: HashSet<NodeId>,
    pub leaves_much_out: bool,
    /// An article that is in the page's data, for a script to draw, and in none of its elements.
    pub undrawn_text: Option<String>,
}

impl<'a> Content<'a> {
    pub fn all_of(root: Node<'a>) -> Self {
        Self { root, dropped: HashSet::new(), leaves_much_out: false, undrawn_text: None }
    }

    /// Whether `node` is below the root and has not been dropped.
    pub fn includes(&self, node: Node) -> bool {
        let is_below_root = node.ancestors().any(|ancestor| ancestor.id() == self.root.id());
        is_below_root && !self_and_ancestors(node).any(|outer| self.dropped.contains(&outer.id()))
    }
}

/// The main content, or `None` if there is so little that the whole page is the better answer.
pub(crate) fn main_content<'a>(document: Node<'a>, html: &str) -> Option<Content<'a>> {
    let body = document.descendants().find(|node| tag_name(*node) == "body")?;
    let extraction = Extraction::of(html);
    let chosen = ChosenText::new(&extraction.letters);

    let mut dropped = HashSet::new();
    let mut sizes = Sizes::new(&chosen);
    sizes.measure(body, &dropped);
    let letters_with_clutter = sizes.of(body).all;

    let is_mostly_undrawn = sizes.of(body).chosen * 5 < extraction.letters.len();
    if is_mostly_undrawn && html.contains("articleBody") {
        return Some(Content { undrawn_text: Some(extraction.text.clone()), ..Content::all_of(body) });
    }

    sizes.prune(body, &|node| is_hidden(node) || is_boilerplate(node), &mut dropped);
    sizes.measure(body, &dropped);

    let unlinked_letters = |size: sizes::Size| size.all - size.linked;
    let page_letters = unlinked_letters(sizes.of(body));
    let is_much = |kept: usize| page_letters.saturating_sub(kept) > MANY_LETTERS.max(kept / 2);

    let region = main_region(body, &sizes);
    let leaves_much_out = is_much(unlinked_letters(sizes.of(region)));
    let region_letters = sizes.of(region).all;

    let evidence = PageEvidence {
        html,
        document,
        chosen_letters: extraction.letters.len(),
        region,
        sizes: &sizes,
        page_type: &extraction.page_type,
    };
    if evidence.is_article() {
        let mut article = find_article(body, &mut sizes, &dropped);
        // Otherwise there was nothing but comments, and they are the content.
        if sizes.of(article.root).all >= MIN_CONTENT_LETTERS {
            article.leaves_much_out = is_much(unlinked_letters(sizes.of(article.root)));
            return Some(article);
        }
    }

    let is_most_of_page = region_letters * 2 > letters_with_clutter;
    if region_letters < MIN_CONTENT_LETTERS && !is_most_of_page {
        return None;
    }
    Some(Content { dropped, leaves_much_out, ..Content::all_of(region) })
}

/// The first element that is marked as the main one and has a third of the text, or else the body.
fn main_region<'a>(body: Node<'a>, sizes: &Sizes) -> Node<'a> {
    for node in body.descendants() {
        let is_marked_main = tag_name(node) == "main" || attribute(node, "role") == Some("main");
        if is_marked_main && sizes.of(node).all * 3 >= sizes.of(body).all {
            return node;
        }
    }
    body
}
