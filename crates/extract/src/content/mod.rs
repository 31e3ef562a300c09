//! Choosing a page's main content: an element, less some of what is in it.
//!
//! rs-trafilatura says which text belongs to an article. Its own output loses code, tables and links, so its choice is
//! only used to mark the page's blocks, and the page itself is rendered. Documentation, forums and index pages have no
//! single run of prose, and keep all of their main region.

mod clutter;

use std::collections::{HashMap, HashSet};

use ego_tree::NodeId;

use self::clutter::{has_word, is_apparatus, is_data_table, is_furniture, is_hidden};
use crate::dom::{Node, attribute, heading_level, is_block, is_mute, name};

/// With fewer letters than this, a choice is more likely a miss than the content.
const LITTLE: usize = 140;
/// Text is compared in runs of this many letters.
const RUN: usize = 20;
/// Past this size a page is no article, and the second parser would cost too much.
const MAX_ARTICLE_BYTES: usize = 3 << 20;

pub(crate) struct Content<'a> {
    pub root: Node<'a>,
    pub dropped: HashSet<NodeId>,
}

/// Counts of letters in an element.
#[derive(Clone, Copy, Default)]
struct Size {
    all: usize,
    linked: usize,
    /// In blocks that the extractor chose.
    chosen: usize,
    /// Of those, in blocks long enough to be prose.
    prose: usize,
    code: usize,
}

impl std::ops::AddAssign for Size {
    fn add_assign(&mut self, other: Self) {
        let Self { all, linked, chosen, prose, code } = other;
        *self = Self {
            all: self.all + all,
            linked: self.linked + linked,
            chosen: self.chosen + chosen,
            prose: self.prose + prose,
            code: self.code + code,
        };
    }
}

fn letters(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|c| c.is_alphanumeric())
}

struct Survey<'t> {
    chosen: &'t str,
    runs: HashSet<&'t [u8]>,
    sizes: HashMap<NodeId, Size>,
}

/// The text that stands directly in a block.
#[derive(Default)]
struct Run {
    text: String,
    linked: usize,
}

impl Survey<'_> {
    fn is_chosen(&self, text: &str) -> bool {
        let runs = text.as_bytes().chunks_exact(RUN);
        if runs.len() == 0 {
            self.chosen.len() < 200_000 && self.chosen.contains(text)
        } else {
            runs.clone().filter(|run| self.runs.contains(run)).count() * 2 > runs.len()
        }
    }

    /// Measures `node`. Text that is in no block of its own is added to `outer`, the run of the block around it.
    fn measure(&mut self, node: Node, in_link: bool, outer: &mut Run, skipped: &HashSet<NodeId>) -> Size {
        if let Some(text) = node.value().as_text() {
            let before = outer.text.len();
            outer.text.extend(letters(text));
            outer.linked += if in_link { outer.text.len() - before } else { 0 };
        }
        let (tag, mut size, mut own) = (name(node), Size::default(), Run::default());
        if is_mute(tag) || skipped.contains(&node.id()) {
            return size;
        }
        for child in node.children() {
            size += self.measure(child, in_link || tag == "a", if is_block(tag) { &mut own } else { outer }, skipped);
        }
        if !own.text.is_empty() {
            let (all, linked) = (own.text.len(), own.linked);
            let chosen = if self.is_chosen(&own.text) { all } else { 0 };
            let prose =
                if all - linked >= 60 && heading_level(tag).is_none() { chosen.saturating_sub(linked) } else { 0 };
            size += Size { all, linked, chosen, prose, code: 0 };
        }
        size.code = if tag == "pre" { size.all } else { size.code };
        if is_block(tag) || size.all > 0 {
            self.sizes.insert(node.id(), size);
        }
        size
    }

    fn size(&self, node: Node) -> Size {
        self.sizes.get(&node.id()).copied().unwrap_or_default()
    }

    fn remeasure(&mut self, body: Node, skipped: &HashSet<NodeId>) {
        self.sizes.clear();
        self.measure(body, false, &mut Run::default(), skipped);
    }

    /// Adds the outermost elements that `unwanted` names. One that holds most of the text is kept whatever it is called.
    fn prune(&self, node: Node, total: Size, unwanted: &dyn Fn(Node) -> bool, dropped: &mut HashSet<NodeId>) {
        for child in node.children().filter(|child| child.value().is_element() && !is_mute(name(*child))) {
            let size = self.size(child);
            let holds_most =
                if total.prose >= LITTLE { size.prose * 2 > total.prose } else { size.all * 2 > total.all };
            if !holds_most && unwanted(child) {
                dropped.insert(child.id());
            } else if name(child) != "pre" && !dropped.contains(&child.id()) {
                self.prune(child, total, unwanted, dropped);
            }
        }
    }
}

/// The extractor's text, and its name for the kind of page.
fn second_opinion(html: &str) -> (String, String) {
    let options = rs_trafilatura::Options { min_extracted_len: LITTLE, min_output_size: 20, ..Default::default() };
    let extract = || {
        (html.len() <= MAX_ARTICLE_BYTES).then(|| rs_trafilatura::extract_with_options(html, &options).ok()).flatten()
    };
    let found = std::panic::catch_unwind(extract).ok().flatten();
    found
        .map(|found| (letters(&found.content_text).collect(), found.metadata.page_type.unwrap_or_default()))
        .unwrap_or_default()
}

fn says_it_is_a_discussion(page: Node, html: &str) -> bool {
    let is_forum_software = |node: Node| {
        name(node) == "meta" && attribute(node, "content").is_some_and(|content| content.starts_with("Discourse"))
    };
    html.contains("DiscussionForumPosting")
        || html.contains("QAPage")
        || page.descendants().take(400).any(is_forum_software)
}

/// The main content, or `None` if there is so little that the whole page is the better answer.
pub(crate) fn main_content<'a>(page: Node<'a>, html: &str) -> Option<Content<'a>> {
    let body = page.descendants().find(|node| name(*node) == "body")?;
    let (chosen, kind) = second_opinion(html);
    let mut survey = Survey { chosen: &chosen, runs: chosen.as_bytes().windows(RUN).collect(), sizes: HashMap::new() };
    let mut dropped = HashSet::new();
    survey.remeasure(body, &dropped);
    let whole = survey.size(body);
    survey.prune(body, whole, &|node| is_hidden(node) || is_furniture(node), &mut dropped);
    survey.remeasure(body, &dropped);

    let is_main = |node: &Node| {
        (name(*node) == "main" || attribute(*node, "role") == Some("main"))
            && survey.size(*node).all * 3 >= survey.size(body).all
    };
    let region = body.descendants().find(is_main).unwrap_or(body);
    let size = survey.size(region);
    let is_discussion = says_it_is_a_discussion(page, html)
        || kind == "forum"
        || has_repeated_posts(region, &survey)
        || (!html.contains("\"article\"") && is_mostly_comments(region, &survey));
    let is_reference = kind == "documentation" || size.code * 12 > size.all;
    let is_index = survey.size(body).prose < LITTLE * 2
        || (size.prose * 5 < size.all && size.linked * 2 > size.all && !html.contains("\"article\""));
    if !(is_discussion || is_reference || is_index) {
        let mut dropped = dropped.clone();
        let root = article(body, &mut survey, &mut dropped);
        // Otherwise there was nothing but comments, and they are the content.
        if survey.size(root).all >= LITTLE {
            return Some(Content { root, dropped });
        }
    }
    (size.all >= LITTLE || size.all * 2 > whole.all).then_some(Content { root: region, dropped })
}

/// Whether most of the text is in sibling blocks that are marked alike as posts.
fn has_repeated_posts(region: Node, survey: &Survey) -> bool {
    let is_post = |node: &Node| {
        let classes = attribute(*node, "class").unwrap_or_default();
        classes.split([' ', '-', '_']).any(|word| matches!(word, "post" | "message" | "answer" | "reply"))
            && survey.size(*node).all > 30
    };
    let total = survey.size(region).all;
    region.descendants().filter(|node| survey.size(*node).all * 3 > total * 2).any(|parent| {
        let sizes: Vec<Size> = parent.children().filter(is_post).map(|post| survey.size(post)).collect();
        let (sum, largest) =
            (sizes.iter().map(|size| size.all - size.linked).sum::<usize>(), sizes.iter().map(|size| size.all).max());
        sizes.len() >= 2 && sum * 3 > total * 2 && largest.is_some_and(|largest| largest * 3 < sum * 2)
    })
}

/// Whether most of the text is in comments, and none of the rest is marked as an article.
fn is_mostly_comments(region: Node, survey: &Survey) -> bool {
    let (mut open, mut in_comments) = (vec![region], 0);
    while let Some(node) = open.pop() {
        if node != region && has_word(node, "comment comments") {
            in_comments += survey.size(node).all;
        } else if name(node) == "article" {
            return false;
        } else {
            open.extend(node.children().filter(|child| survey.size(*child).all > 0));
        }
    }
    in_comments * 5 > survey.size(region).all * 3
}

/// Whether it follows a heading that does not announce other pages.
fn has_own_heading(list: Node) -> bool {
    let heading = list.prev_siblings().find(|node| node.value().is_element());
    heading.filter(|node| heading_level(name(*node)).is_some()).is_some_and(|heading| {
        let text: String =
            heading.descendants().filter_map(|node| node.value().as_text()).map(|text| text.to_lowercase()).collect();
        !["related", "more", "also", "read", "popular", "latest", "share"].iter().any(|word| text.contains(word))
    })
}

/// The element with the most chosen prose and the least else; what else is in it is dropped.
fn article<'a>(body: Node<'a>, survey: &mut Survey, dropped: &mut HashSet<NodeId>) -> Node<'a> {
    survey.prune(body, survey.size(body), &is_apparatus, dropped);
    survey.remeasure(body, dropped);
    let worth = |node: &Node| {
        let Size { all, linked, chosen, prose, .. } = survey.size(*node);
        prose as i64 * 4 + (chosen - prose) as i64 - (all - chosen) as i64 * 2 - linked as i64 * 2
    };
    // Of equally good elements the last is the innermost.
    let root =
        body.descendants().filter(|node| survey.sizes.contains_key(&node.id())).max_by_key(worth).unwrap_or(body);
    let is_foreign = |node: Node| {
        let (size, tag) = (survey.size(node), name(node));
        let is_structure = size.code > 0
            || heading_level(tag).is_some()
            || matches!(tag, "table" | "li")
            || node.ancestors().any(|above| name(above) == "tr");
        let is_link_list =
            size.linked * 10 > size.all * 8 && size.prose == 0 && !matches!(tag, "p" | "li" | "td" | "th" | "tr");
        // The extractor misses some paragraphs and lists. Keeping a stray one costs less than losing one unnoticed.
        let is_plain_text = matches!(tag, "p" | "ul" | "ol")
            && size.all >= 8
            && size.linked * 5 < size.all
            && attribute(node, "class").is_none()
            && node.parent().is_some_and(|parent| survey.size(parent).prose >= LITTLE);
        let is_own = || {
            is_plain_text
                || node.children().any(|child| name(child) == "code")
                || (matches!(tag, "ul" | "ol") && has_own_heading(node))
                || std::iter::once(node).chain(node.ancestors()).any(is_data_table)
        };
        is_block(tag)
            && size.all > 0
            && !is_own()
            && (is_link_list
                || (size.chosen == 0 && !is_structure && !node.descendants().any(|inner| name(inner) == "table")))
    };
    survey.prune(root, survey.size(root), &is_foreign, dropped);
    root
}
