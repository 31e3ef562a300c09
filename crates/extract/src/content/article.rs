//! Cutting an article out of its page.

use std::collections::HashSet;

use ego_tree::NodeId;

use super::clutter::{
    is_article_extra, is_comments, is_data_table, is_hidden, is_needed_caption, is_note, is_one_of_several_offers,
    is_statement,
};
use super::sizes::{Size, Sizes};
use super::{Content, MIN_CONTENT_LETTERS};
use crate::dom::{
    Node, attribute, contains_tag, is_block, is_heading, is_inside, own_text, self_and_ancestors, single_line_text,
    tag_name,
};

// What a letter adds to the score of an element, or takes from it.
const PROSE_REWARD: i64 = 4;
const UNCHOSEN_PENALTY: i64 = 2;
const LINK_PENALTY: i64 = 2;

/// The share of the chosen prose that the markup's hints must leave.
const MIN_KEPT_PERCENT: usize = 66;
/// The share of the remaining prose that the article's element must hold.
const MIN_ROOT_PERCENT: usize = 75;

const MIN_PARAGRAPH_LETTERS: usize = 8;
const MIN_TEASER_WORDS: usize = 5;
/// A heading with one of these announces other pages.
const TEASER_WORDS: [&str; 7] = ["related", "more", "also", "read", "popular", "latest", "share"];

/// The article in `body`. Its sizes are left measured.
///
/// The markup's own hints give the cleanest cut. But they can mislead, as when each paragraph has the class
/// `subscription`. So if that cut loses much of the prose that the extractor chose, the extractor alone decides.
pub(super) fn find_article<'a>(body: Node<'a>, sizes: &mut Sizes, clutter: &HashSet<NodeId>) -> Content<'a> {
    let mut never_wanted = HashSet::new();
    sizes.measure(body, &never_wanted);
    sizes.prune(body, &|node| is_hidden(node) || is_comments(node) || tag_name(node) == "nav", &mut never_wanted);
    sizes.measure(body, &never_wanted);
    let chosen_prose = sizes.of(body).prose;

    let mut dropped = clutter | &never_wanted;
    sizes.measure(body, &dropped);
    sizes.prune(body, &is_article_extra, &mut dropped);
    let article = cut_out(body, sizes, dropped);
    if sizes.of(article.root).prose * 100 >= chosen_prose * MIN_KEPT_PERCENT {
        return article;
    }
    cut_out(body, sizes, never_wanted)
}

/// The element with the most chosen prose and the least else. What else is in it is added to `dropped`.
fn cut_out<'a>(body: Node<'a>, sizes: &mut Sizes, mut dropped: HashSet<NodeId>) -> Content<'a> {
    sizes.measure(body, &dropped);

    // Of equally good elements this takes the last, which is the innermost.
    let candidates = body.descendants().filter(|node| sizes.is_measured(*node));
    let best = candidates.max_by_key(|node| score(sizes.of(*node))).unwrap_or(body);
    // An article that is cut into pieces, with much else between them, must not lose all but the best piece.
    let has_most_prose = |node: &Node| sizes.of(*node).prose * 100 >= sizes.of(body).prose * MIN_ROOT_PERCENT;
    let root = self_and_ancestors(best).find(has_most_prose).unwrap_or(best);

    sizes.prune(root, &|node| is_unrelated(node, sizes), &mut dropped);
    sizes.measure(root, &dropped);
    Content { dropped, ..Content::all_of(root) }
}

fn score(size: Size) -> i64 {
    let prose = size.prose as i64;
    let other_chosen = (size.chosen - size.prose) as i64;
    let unchosen = (size.all - size.chosen) as i64;
    let linked = size.linked as i64;
    prose * PROSE_REWARD + other_chosen - unchosen * UNCHOSEN_PENALTY - linked * LINK_PENALTY
}

/// Whether a block inside the article is no part of it.
fn is_unrelated(node: Node, sizes: &Sizes) -> bool {
    let size = sizes.of(node);
    if !is_block(tag_name(node)) || size.all == 0 {
        return false;
    }
    if is_teaser(node, size) {
        return true;
    }
    if is_always_kept(node, sizes) {
        return false;
    }
    if is_link_list(node, size) {
        return true;
    }
    size.chosen == 0 && !is_structure(node, size)
}

/// Whether it is a paragraph that only points to another story, as "Related: …" or a link in capitals does.
fn is_teaser(node: Node, size: Size) -> bool {
    if tag_name(node) != "p" || size.linked * 3 < size.all * 2 {
        return false;
    }
    let text = single_line_text(node);
    let is_in_capitals = text.contains(char::is_uppercase) && !text.contains(char::is_lowercase);
    if is_in_capitals && text.split(' ').count() >= MIN_TEASER_WORDS {
        return true;
    }
    let Some((label, _)) = text.split_once(':') else { return false };
    label
        .split(' ')
        .all(|word| word.eq_ignore_ascii_case("see") || TEASER_WORDS.contains(&word.to_lowercase().as_str()))
}

fn is_always_kept(node: Node, sizes: &Sizes) -> bool {
    is_plain_text_amid_prose(node, sizes)
        || node.children().any(|child| matches!(tag_name(child), "code" | "math"))
        || self_and_ancestors(node).take(2).any(is_statement)
        || is_list_with_own_heading(node)
        || self_and_ancestors(node).any(|outer| is_data_table(outer) || is_note(outer))
        || self_and_ancestors(node).take(2).any(is_needed_caption)
        || self_and_ancestors(node).take(3).any(is_one_of_several_offers)
        || self_and_ancestors(node).take(2).any(|outer| is_plain_section(outer, sizes))
        || node.children().any(is_note)
        || is_needed_figure(node)
        || (node.children().any(is_needed_figure) && sizes.of(node).linked == 0)
}

fn is_needed_figure(node: Node) -> bool {
    tag_name(node) == "figure" && node.children().any(is_needed_caption)
}

/// The extractor drops a section for a word in its id, as in `share-capital`, although that is made from its title.
fn is_plain_section(node: Node, sizes: &Sizes) -> bool {
    let size = sizes.of(node);
    let has_heading = || node.children().any(|child| is_heading(tag_name(child)));
    tag_name(node) == "section" && attribute(node, "class").is_none() && size.linked * 5 < size.all && has_heading()
}

/// The extractor misses some paragraphs and lists. Keeping a stray one costs less than losing one unnoticed.
fn is_plain_text_amid_prose(node: Node, sizes: &Sizes) -> bool {
    if !matches!(tag_name(node), "p" | "ul" | "ol") || attribute(node, "class").is_some() {
        return false;
    }

    let size = sizes.of(node);
    let is_under_a_fifth_links = size.linked * 5 < size.all;
    let is_amid_prose = node.parent().is_some_and(|parent| sizes.of(parent).prose >= MIN_CONTENT_LETTERS);
    size.all >= MIN_PARAGRAPH_LETTERS && is_under_a_fifth_links && is_amid_prose
}

/// Whether it is a list that follows a heading which does not announce other pages.
fn is_list_with_own_heading(node: Node) -> bool {
    if !matches!(tag_name(node), "ul" | "ol") {
        return false;
    }
    let Some(previous) = node.prev_siblings().find(|sibling| sibling.value().is_element()) else {
        return false;
    };
    if !is_heading(tag_name(previous)) {
        return false;
    }

    let heading: String = previous.descendants().filter_map(own_text).map(str::to_lowercase).collect();
    !TEASER_WORDS.iter().any(|word| heading.contains(word))
}

fn is_link_list(node: Node, size: Size) -> bool {
    let is_over_four_fifths_links = size.linked * 5 > size.all * 4;
    let is_single_entry = matches!(tag_name(node), "p" | "li" | "td" | "th" | "tr");
    is_over_four_fifths_links && size.prose == 0 && !is_single_entry
}

/// Code, headings, list items and tables are kept even if the extractor did not choose them.
fn is_structure(node: Node, size: Size) -> bool {
    let tag = tag_name(node);
    size.code > 0 || is_heading(tag) || tag == "li" || is_inside(node, "tr") || contains_tag(node, "table")
}
