//! Look-ups in the XML of a document. They ignore namespaces.

use std::str::FromStr;

use roxmltree::{Document, Node, ParsingOptions};
use toolrack_types::Result;

pub(crate) fn parse(xml: &str) -> Result<Document<'_>> {
    Document::parse_with_options(xml, ParsingOptions { allow_dtd: true, ..Default::default() }).map_err(crate::damaged)
}

/// The elements of this name in `node`, at any depth.
pub(crate) fn all<'a>(node: Node<'a, 'a>, name: &'a str) -> impl Iterator<Item = Node<'a, 'a>> {
    node.descendants().filter(move |inner| inner.tag_name().name() == name)
}

/// The `r:id` by which Office refers to a link or another part. A plain `id` may stand beside it.
pub(crate) fn relationship_id<'a>(node: Node<'a, 'a>) -> Option<&'a str> {
    let is_it = |attribute: &roxmltree::Attribute| attribute.name() == "id" && attribute.namespace().is_some();
    Some(node.attributes().find(is_it)?.value())
}

pub(crate) fn child<'a>(node: Node<'a, 'a>, name: &str) -> Option<Node<'a, 'a>> {
    node.children().find(|child| child.tag_name().name() == name)
}

pub(crate) fn attribute<'a>(node: Node<'a, 'a>, name: &str) -> Option<&'a str> {
    let attribute = node.attributes().find(|attribute| attribute.name() == name)?;
    Some(attribute.value())
}

/// Word stores a property as a child element, as in `<w:pStyle w:val="Heading1"/>`.
pub(crate) fn property<'a>(node: Node<'a, 'a>, name: &str) -> Option<&'a str> {
    attribute(child(node, name)?, "val")
}

/// `None` if the property is missing, or is no number of this type.
pub(crate) fn numeric_property<T: FromStr>(node: Node, name: &str) -> Option<T> {
    property(node, name)?.parse().ok()
}
