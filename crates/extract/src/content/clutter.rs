//! What a page's own markup says is not its content.

use crate::dom::{Node, attribute, heading_level, is_block, name};

/// Words in a class or an id that mark the furniture of any page.
const FURNITURE: &str = "ad ads advert advertisement sponsor sponsored promo banner popup modal cookie cookies consent newsletter subscribe \
    subscription signup share sharing sharedaddy social related recommended recirc trending popular outbrain taboola breadcrumb breadcrumbs \
    sidebar navbar nav navigation footer toolbar skip headerlink noprint editsection";
/// Words for what stands around an article's text without being part of it.
const APPARATUS: &str = "comment comments disqus respond byline author bio caption credit tags timestamp dateline meta copyright disclaimer";

pub(crate) fn has_word(node: Node, words: &str) -> bool {
    let has = |label: &str| {
        // A class such as `has-sidebar` or `tag-social` describes the content, and is none of those things itself.
        let is_about = |class: &&str| {
            ["has-", "with-", "no-", "tag-", "category-", "author-", "topic-"]
                .iter()
                .any(|start| class.starts_with(start))
                && class.len() > 12
        };
        let mut spaced = String::new();
        for class in label.split_whitespace().filter(|class| !is_about(class)) {
            for (at, c) in class.char_indices() {
                spaced.extend(
                    (c.is_ascii_uppercase() && class[..at].ends_with(|c: char| c.is_ascii_lowercase())).then_some(' '),
                );
                spaced.push(c.to_ascii_lowercase());
            }
            spaced.push(' ');
        }
        spaced
            .split(|c: char| !c.is_ascii_alphabetic())
            .filter(|word| word.len() > 1)
            .any(|word| words.split_ascii_whitespace().any(|known| known == word))
    };
    // The id of a heading or a section is made from its title, and says nothing about its kind.
    let is_section = attribute(node, "class") == Some("section");
    let id =
        attribute(node, "id").filter(|_| !is_section && matches!(name(node), "div" | "ul" | "span" | "form" | "table"));
    attribute(node, "class").is_some_and(has) || id.is_some_and(has)
}

pub(crate) fn is_data_table(node: Node) -> bool {
    name(node) == "table" && node.descendants().take(12).any(|cell| name(cell) == "th")
}

/// Whether taking it out would leave a hole in code, a sentence or a table, whatever it is called.
fn is_woven_in(node: Node) -> bool {
    let is_text = |other: Option<Node>| {
        other.and_then(|other| other.value().as_text()).is_some_and(|text| !text.trim().is_empty())
    };
    match name(node) {
        "tr" | "td" | "th" => node.ancestors().find(|above| name(*above) == "table").is_some_and(is_data_table),
        tag if is_block(tag) => false,
        _ => {
            (is_text(node.prev_sibling()) && is_text(node.next_sibling()))
                || node.ancestors().take(4).any(|above| name(above) == "code")
        }
    }
}

pub(crate) fn is_hidden(node: Node) -> bool {
    let style = attribute(node, "style").unwrap_or_default().replace(' ', "").to_ascii_lowercase();
    let classes = attribute(node, "class").unwrap_or_default();
    // The other tabs of a code sample are hidden only until they are chosen.
    let is_on_request = attribute(node, "role") == Some("tabpanel") || attribute(node, "hidden") == Some("until-found");
    !is_on_request
        && (attribute(node, "hidden").is_some()
            || (attribute(node, "aria-hidden") == Some("true"))
            || style.contains("display:none")
            || style.contains("visibility:hidden")
            || name(node) == "noscript"
            || classes
                .split_whitespace()
                .any(|class| matches!(class, "sr-only" | "visually-hidden" | "screen-reader-text")))
}

pub(crate) fn is_furniture(node: Node) -> bool {
    let is_page_level =
        || !node.ancestors().any(|above| matches!(name(above), "main" | "article" | "section" | "blockquote"));
    let is_note = || {
        attribute(node, "role") == Some("note")
            || has_word(node, "note tip warning caution admonition callout footnote quote")
    };
    let parent = node.parent().map(name).unwrap_or_default();
    let is_named_so = match name(node) {
        "nav" | "dialog" | "textarea" => true,
        // The question of an accordion, and the item of a checklist.
        "button" => heading_level(parent).is_none(),
        "label" => parent != "li",
        "aside" => !is_note(),
        "header" | "footer" if is_page_level() => true,
        "html" | "body" | "main" | "code" | "pre" => false,
        _ => {
            matches!(
                attribute(node, "role"),
                Some("navigation" | "banner" | "contentinfo" | "complementary" | "search" | "dialog" | "menu")
            ) || has_word(node, FURNITURE)
                || (has_word(node, "menu") && node.descendants().any(|inner| name(inner) == "a"))
        }
    };
    is_named_so && !is_woven_in(node)
}

pub(crate) fn is_apparatus(node: Node) -> bool {
    matches!(name(node), "figcaption" | "footer" | "form") || (has_word(node, APPARATUS) && !is_woven_in(node))
}
