//! Look-ups in the XML of a Word document. They ignore namespaces.

use std::str::FromStr;

use roxmltree::Node;

pub(super) fn child<'a>(node: Node<'a, 'a>, name: &str) -> Option<Node<'a, 'a>> {
    node.children().find(|child| child.tag_name().name() == name)
}

pub(super) fn attribute<'a>(node: Node<'a, 'a>, name: &str) -> Option<&'a str> {
    let attribute = node.attributes().find(|attribute| attribute.name() == name)?;
    Some(attribute.value())
}

/// Word stores a property as a child element, as in `<w:pStyle w:val="Heading1"/>`.
pub(super) fn property<'a>(node: Node<'a, 'a>, name: &str) -> Option<&'a str> {
    attribute(child(node, name)?, "val")
}

/// `None` if the property is missing, or is no number of this type.
pub(super) fn numeric_property<T: FromStr>(node: Node, name: &str) -> Option<T> {
    property(node, name)?.parse().ok()
}
