//! The facts about nodes and tags that the other modules share.

use ego_tree::NodeRef;

/// An element, a text, a comment or the document itself.
pub(crate) type Node<'a> = NodeRef<'a, scraper::Node>;

/// Empty for a node that is no element.
pub(crate) fn tag_name(node: Node<'_>) -> &str {
    match node.value().as_element() {
        Some(element) => element.name(),
        None => "",
    }
}

pub(crate) fn parent_tag_name(node: Node<'_>) -> &str {
    node.parent().map_or("", tag_name)
}

pub(crate) fn attribute<'a>(node: Node<'a>, wanted: &str) -> Option<&'a str> {
    let element = node.value().as_element()?;
    let (_, value) = element.attrs().find(|(name, _)| *name == wanted)?;
    Some(value)
}

/// The `class` attribute, or an empty string.
pub(crate) fn classes(node: Node<'_>) -> &str {
    start_of_attribute(node, "class")
}

/// An element's attributes are looked at again for each of its children, so a huge one must not count whole.
pub(crate) fn start_of_attribute<'a>(node: Node<'a>, name: &str) -> &'a str {
    const MAX_BYTES: usize = 2000;
    let value = attribute(node, name).unwrap_or_default();
    &value[..value.floor_char_boundary(MAX_BYTES)]
}

/// `None` for a node that is not itself a text.
pub(crate) fn own_text(node: Node<'_>) -> Option<&str> {
    let text = node.value().as_text()?;
    Some(text)
}

/// Whether an element around `node` has this tag.
pub(crate) fn is_inside(node: Node, tag: &str) -> bool {
    node.ancestors().any(|ancestor| tag_name(ancestor) == tag)
}

/// Whether `node`, or an element in it, has this tag.
pub(crate) fn contains_tag(node: Node, tag: &str) -> bool {
    node.descendants().any(|descendant| tag_name(descendant) == tag)
}

pub(crate) fn self_and_ancestors(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::once(node).chain(node.ancestors())
}

/// All the text in `node`, with single spaces between its words.
pub(crate) fn single_line_text(node: Node) -> String {
    let text: String = node.descendants().filter_map(own_text).collect();
    collapse_whitespace(&text)
}

/// The words of `text` on one line, with single spaces between them.
pub fn collapse_whitespace(text: &str) -> String {
    let words: Vec<&str> = text.split_whitespace().collect();
    words.join(" ")
}

/// 1 for `h1`, and so on up to 6.
pub(crate) fn heading_level(tag: &str) -> Option<usize> {
    match tag.as_bytes() {
        [b'h', digit @ b'1'..=b'6'] => Some(usize::from(digit - b'0')),
        _ => None,
    }
}

pub(crate) fn is_heading(tag: &str) -> bool {
    heading_level(tag).is_some()
}

/// Elements that start on a line of their own.
pub(crate) fn is_block(tag: &str) -> bool {
    is_heading(tag)
        || matches!(
            tag,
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
pub(crate) fn is_non_text(tag: &str) -> bool {
    matches!(
        tag,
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
