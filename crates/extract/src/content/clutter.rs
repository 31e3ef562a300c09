//! What a page's own markup says is not its content.

use crate::dom::{
    Node, attribute, classes, collapse_whitespace, contains_tag, is_block, is_heading, own_text, parent_tag_name,
    tag_name,
};

/// Words in a class or an id that mark the boilerplate of any page.
const BOILERPLATE_WORDS: &str = "ad ads advert advertisement sponsor sponsored promo banner popup modal \
    cookie cookies consent newsletter subscribe subscription signup share sharing sharedaddy social \
    related recommended recirc trending popular outbrain taboola breadcrumb breadcrumbs \
    sidebar navbar nav navigation footer toolbar skip headerlink noprint editsection";
/// Those of them that also tell one offer from the others beside it.
const OFFER_WORDS: &str = "popular recommended subscription";
/// Those of them that are also used for what a text is about.
const EVERYDAY_WORDS: &str = "share recommended subscription popular";
const COMMENT_WORDS: &str = "comment comments disqus respond";
/// Words for what stands around an article's text without being part of it.
const ARTICLE_EXTRA_WORDS: &str = "byline author bio caption credit tags timestamp dateline meta copyright disclaimer";
/// Words for an `aside` that belongs to the text.
const NOTE_WORDS: &str =
    "note tip warning caution danger important info admonition callout footnote footnotes sidenote";
const NOTE_ROLES: [&str; 7] = ["note", "alert", "doc-footnote", "doc-endnote", "doc-endnotes", "doc-notice", "doc-tip"];
/// How a note starts that has no such mark.
const NOTE_OPENINGS: [&str; 6] = ["note", "warning", "caution", "danger", "important", "tip"];
const FIGURE_LABELS: [&str; 10] =
    ["figure", "fig", "figura", "abbildung", "abb", "chart", "diagram", "exhibit", "listing", "table"];

const BOILERPLATE_ROLES: [&str; 7] =
    ["navigation", "banner", "contentinfo", "complementary", "search", "dialog", "menu"];
const SCREEN_READER_CLASSES: [&str; 3] = ["sr-only", "visually-hidden", "screen-reader-text"];

const DESCRIPTIVE_PREFIXES: [&str; 4] = ["has-", "with-", "no-", "tag-"];
/// These describe the content only in a long class. A short one, such as `author-bio`, names the element itself.
const AMBIGUOUS_PREFIXES: [&str; 3] = ["category-", "author-", "topic-"];
const MIN_DESCRIPTIVE_CLASS_BYTES: usize = 13;

/// A longer text is no single value.
const MAX_VALUE_BYTES: usize = 40;
/// How many of an element's first nodes are searched for a value.
const VALUE_SEARCH_NODES: usize = 12;
/// How many of a table's first nodes are searched for a header cell.
const HEADER_SEARCH_NODES: usize = 12;
/// How many levels above a highlighted token its `code` element may be.
const CODE_SEARCH_LEVELS: usize = 4;

/// Whether a reader would not see it.
pub(super) fn is_hidden(node: Node) -> bool {
    let hidden = attribute(node, "hidden");

    // The other tabs of a code sample are hidden only until they are chosen.
    if attribute(node, "role") == Some("tabpanel") || hidden == Some("until-found") {
        return false;
    }

    if attribute(node, "aria-hidden") == Some("true") && !is_only_copy_of_value(node) {
        return true;
    }
    if is_for_screen_readers(node) && !stands_in_for_neighbour(node) {
        return true;
    }
    // MathML is hidden where a picture of it is shown, and only the MathML can be read.
    let wraps_formula = || node.children().any(|child| tag_name(child) == "math");
    hidden.is_some() || (is_hidden_by_style(node) && !wraps_formula()) || tag_name(node) == "noscript"
}

fn is_for_screen_readers(node: Node) -> bool {
    classes(node).split_whitespace().any(|class| SCREEN_READER_CLASSES.contains(&class))
}

/// A page may give a value twice: once for the eye, and once for screen readers. One of the two must stay.
fn stands_in_for_neighbour(node: Node) -> bool {
    let is_for_the_eye = |neighbour: Node| attribute(neighbour, "aria-hidden") == Some("true");
    // There it often says what an icon shows, such as "Not included".
    let is_in_entry =
        matches!(parent_tag_name(node), "td" | "li") && !neighbours(node).any(|other| tag_name(other) == "a");
    is_in_entry || neighbours(node).any(|neighbour| is_for_the_eye(neighbour) && is_value(neighbour))
}

fn is_only_copy_of_value(node: Node) -> bool {
    if is_block(tag_name(node)) || !is_value(node) {
        return false;
    }
    let digits_of = |node: Node| {
        let texts = node.descendants().take(VALUE_SEARCH_NODES).filter_map(own_text);
        texts.flat_map(str::chars).filter(|c| c.is_numeric()).collect::<String>()
    };
    let digits = digits_of(node);
    let repeats_it = |other: Node| {
        if digits.is_empty() { is_for_screen_readers(other) } else { digits_of(other).starts_with(&digits) }
    };
    !neighbours(node).any(repeats_it)
}

/// The elements just before and after it.
fn neighbours(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let before = node.prev_siblings().find(|sibling| sibling.value().is_element());
    let after = node.next_siblings().find(|sibling| sibling.value().is_element());
    before.into_iter().chain(after)
}

/// Whether it holds just a number, a sign or a tick, and no link.
fn is_value(node: Node) -> bool {
    let text = collapse_whitespace(&short_text(node).unwrap_or_default());
    text.len() <= MAX_VALUE_BYTES && text.contains(|c: char| c.is_numeric() || "−+$€£%✓✔✗✘".contains(c))
}

/// `None` if it has a link, a button or many nodes.
fn short_text(node: Node) -> Option<String> {
    let mut text = String::new();
    for (index, inner) in node.descendants().enumerate() {
        if index == VALUE_SEARCH_NODES || matches!(tag_name(inner), "a" | "button") {
            return None;
        }
        text += own_text(inner).unwrap_or_default();
    }
    Some(text)
}

fn is_hidden_by_style(node: Node) -> bool {
    let Some(style) = attribute(node, "style") else {
        return false;
    };
    let style = style.replace(' ', "").to_ascii_lowercase();
    style.contains("display:none") || style.contains("visibility:hidden")
}

/// Whether it is navigation, an advertisement, a control or the like.
pub(super) fn is_boilerplate(node: Node) -> bool {
    is_marked_as_boilerplate(node) && !would_leave_a_hole(node)
}

fn is_marked_as_boilerplate(node: Node) -> bool {
    match tag_name(node) {
        "nav" | "dialog" | "textarea" => true,
        // A button in a heading is the question of an accordion.
        "button" => !is_heading(parent_tag_name(node)),
        // A label in a list is the item of a checklist.
        "label" => parent_tag_name(node) != "li",
        "aside" => !is_note(node) && !has_word(node, "quote"),
        "header" | "footer" if is_at_page_level(node) => true,
        "html" | "body" | "main" | "code" | "pre" => false,
        _ if has_boilerplate_role(node) || is_menu_of_links(node) => true,
        _ => has_word(node, BOILERPLATE_WORDS) && !is_one_of_several_offers(node) && !is_statement(node),
    }
}

/// A few words with a number and no link, whose class only happens to have one of the words, as `recommended-dose` has.
pub(super) fn is_statement(node: Node) -> bool {
    let says_something = |text: String| text.split_whitespace().count() >= 3 && text.contains(char::is_numeric);
    has_word(node, EVERYDAY_WORDS) && short_text(node).is_some_and(says_something)
}

/// Such as `plan plan-popular` beside `plan`.
pub(super) fn is_one_of_several_offers(node: Node) -> bool {
    let kind = classes(node).split_whitespace().next();
    let is_plain_offer =
        |other: Node| classes(other).split_whitespace().next() == kind && !has_word(other, BOILERPLATE_WORDS);
    kind.is_some() && has_word(node, OFFER_WORDS) && neighbours(node).any(is_plain_offer)
}

/// Whether it is a warning, a footnote or the like.
pub(super) fn is_note(node: Node) -> bool {
    if attribute(node, "role").is_some_and(|role| NOTE_ROLES.contains(&role)) {
        return true;
    }
    if tag_name(node) == "footer" {
        return node.descendants().filter_map(|inner| attribute(inner, "id")).any(is_id_of_footnote);
    }
    if tag_name(node) != "aside" {
        return has_word(node, "admonition footnote footnotes");
    }
    let opening = node.descendants().filter_map(own_text).find_map(|text| text.split_whitespace().next());
    let opening = opening.unwrap_or_default().trim_end_matches([':', '!', '.']).to_lowercase();
    // Teasers and advertisements have links, or at least a class.
    let is_bare = classes(node).is_empty() && !contains_tag(node, "a") && !is_at_page_level(node);
    is_bare || has_word(node, NOTE_WORDS) || NOTE_OPENINGS.contains(&opening.as_str())
}

/// Such as `fn1` or `note-2`.
fn is_id_of_footnote(id: &str) -> bool {
    let name = id.trim_end_matches(|c: char| c.is_ascii_digit());
    name != id && matches!(name.trim_end_matches(['-', '_', ':']), "f" | "fn" | "note" | "footnote")
}

fn is_at_page_level(node: Node) -> bool {
    !node.ancestors().any(|ancestor| matches!(tag_name(ancestor), "main" | "article" | "section" | "blockquote"))
}

fn has_boilerplate_role(node: Node) -> bool {
    attribute(node, "role").is_some_and(|role| BOILERPLATE_ROLES.contains(&role))
}

fn is_menu_of_links(node: Node) -> bool {
    has_word(node, "menu") && contains_tag(node, "a")
}

/// Whether it holds what readers wrote.
pub(super) fn is_comments(node: Node) -> bool {
    has_word(node, COMMENT_WORDS) && !would_leave_a_hole(node)
}

/// Whether it is a byline, a caption or the like.
pub(super) fn is_article_extra(node: Node) -> bool {
    if matches!(tag_name(node), "figcaption" | "footer" | "form") {
        return !is_note(node) && !is_needed_caption(node);
    }
    has_word(node, ARTICLE_EXTRA_WORDS) && !would_leave_a_hole(node) && !is_needed_caption(node)
}

/// Whether it is a caption that the text depends on, unlike that of a news photo.
pub(super) fn is_needed_caption(node: Node) -> bool {
    let is_caption = matches!(tag_name(node), "figcaption" | "caption") || has_word(node, "caption");
    is_caption && (parent_tag_name(node) == "table" || neighbours(node).any(needs_its_caption) || is_numbered(node))
}

/// A caption may give a table's unit, the file that code belongs in, or who is quoted.
fn needs_its_caption(node: Node) -> bool {
    let mut first_nodes = node.descendants().take(HEADER_SEARCH_NODES);
    first_nodes.any(|inner| matches!(tag_name(inner), "table" | "pre" | "blockquote" | "math"))
}

/// Whether a caption starts as "Figure 2" does. The text refers to those.
fn is_numbered(caption: Node) -> bool {
    let texts = caption.descendants().take(HEADER_SEARCH_NODES).filter_map(own_text);
    let mut words = texts.flat_map(str::split_whitespace);
    let (Some(label), Some(number)) = (words.next(), words.next()) else { return false };
    let label = label.trim_end_matches('.').to_lowercase();
    FIGURE_LABELS.contains(&label.as_str()) && number.contains(|c: char| c.is_ascii_digit())
}

/// Whether it is a table with header cells.
pub(super) fn is_data_table(node: Node) -> bool {
    tag_name(node) == "table" && node.descendants().take(HEADER_SEARCH_NODES).any(|cell| tag_name(cell) == "th")
}

/// Whether taking it out would leave a hole in code, a sentence or a table, whatever it is called.
fn would_leave_a_hole(node: Node) -> bool {
    let tag = tag_name(node);
    if matches!(tag, "tr" | "td" | "th") {
        let table = node.ancestors().find(|ancestor| tag_name(*ancestor) == "table");
        return table.is_some_and(is_data_table) || is_value(node);
    }
    if is_block(tag) {
        return false;
    }

    let follows_words = node.prev_sibling().is_some_and(is_words);
    let precedes_words = node.next_sibling().is_some_and(is_words);
    let is_in_sentence = follows_words && precedes_words;
    let is_named_value = (follows_words || precedes_words || parent_tag_name(node) == "td") && is_value(node);
    is_in_sentence
        || is_named_value
        || node.ancestors().take(CODE_SEARCH_LEVELS).any(|ancestor| tag_name(ancestor) == "code")
}

fn is_words(node: Node) -> bool {
    own_text(node).is_some_and(|text| !text.trim().is_empty())
}

/// Whether the element's class or id has one of `words`, which are separated by spaces.
pub(super) fn has_word(node: Node, words: &str) -> bool {
    let classes = classes(node);
    if names_have_word(classes, words) {
        return true;
    }

    // The id of a heading or a section is made from its title, and says nothing about its kind.
    let id_tells_kind = classes != "section" && matches!(tag_name(node), "div" | "ul" | "span" | "form" | "table");
    id_tells_kind && attribute(node, "id").is_some_and(|id| names_have_word(id, words))
}

/// `names` is a list of classes, or an id. Both `share-bar` and `shareBar` have the word `share`.
fn names_have_word(names: &str, words: &str) -> bool {
    let mut spaced = String::new();
    for name in names.split_whitespace() {
        if !describes_content(name) {
            push_lowercase_words(&mut spaced, name);
        }
    }

    spaced
        .split(|c: char| !c.is_ascii_alphabetic())
        .filter(|word| word.len() > 1)
        .any(|word| words.split_ascii_whitespace().any(|known| known == word))
}

/// A class such as `has-sidebar` or `category-social` describes the content, and is none of those things itself.
fn describes_content(class: &str) -> bool {
    if DESCRIPTIVE_PREFIXES.iter().any(|prefix| class.starts_with(prefix)) {
        return true;
    }
    class.len() >= MIN_DESCRIPTIVE_CLASS_BYTES && AMBIGUOUS_PREFIXES.iter().any(|prefix| class.starts_with(prefix))
}

/// Appends `shareBar` as `share bar `.
fn push_lowercase_words(out: &mut String, name: &str) {
    let mut follows_lowercase = false;
    for c in name.chars() {
        if follows_lowercase && c.is_ascii_uppercase() {
            out.push(' ');
        }
        out.push(c.to_ascii_lowercase());
        follows_lowercase = c.is_ascii_lowercase();
    }
    out.push(' ');
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_that_describes_the_content_is_no_boilerplate() {
        for class in ["has-sidebar", "tag-social", "category-social"] {
            assert!(!names_have_word(class, BOILERPLATE_WORDS), "{class}");
        }
        for class in ["sidebar", "category-nav"] {
            assert!(names_have_word(class, BOILERPLATE_WORDS), "{class}");
        }
    }
}
