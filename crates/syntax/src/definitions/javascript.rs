//! JavaScript and TypeScript, where a function is often a value that something else names.

use tree_sitter::Node;

use super::{Definition, kind_above};
use crate::SymbolKind::{Declaration, Function, Module, Type, Variable};
use crate::tree::text_of;

const WRAPPERS: [&str; 5] =
    ["export_statement", "ambient_declaration", "lexical_declaration", "variable_declaration", "expression_statement"];
/// They stand before a name, and are no part of what a person calls it.
const NOT_OWNERS: [&str; 4] = ["module", "exports", "prototype", "this"];

pub(super) fn definition<'a>(node: Node<'a>, ancestors: &[Node<'a>], text: &str) -> Option<Definition<'a>> {
    let field = |name: &str| node.child_by_field_name(name);
    let definition = match node.kind() {
        "function_declaration" | "generator_function_declaration" | "method_definition" => {
            Definition::usual(Function, node)?
        }
        "function_signature" | "method_signature" | "abstract_method_signature" => {
            Definition::usual(Declaration, node)?
        }
        "class_declaration"
        | "abstract_class_declaration"
        | "interface_declaration"
        | "enum_declaration"
        | "type_alias_declaration" => Definition::usual(Type, node)?,
        "function_expression" | "class" if !is_named_by_parent(ancestors, text) => {
            Definition::usual(if node.kind() == "class" { Type } else { Function }, node)?
        }
        "internal_module" | "module" => Definition::usual(Module, node)?,
        "enum_assignment" => Definition::usual(Variable, node)?,
        "property_identifier" if kind_above(ancestors, 0) == "enum_body" => Definition::named(Variable, node, node),
        "property_signature" if is_member_of_named_type(ancestors) => Definition::usual(Variable, node)?,
        "public_field_definition" | "field_definition" => {
            by_value(field("name").or(field("property"))?, field("value"), node)
        }
        "variable_declarator" => {
            let name = field("name").filter(|name| name.kind() == "identifier")?;
            let definition = by_value(name, field("value"), node);
            if definition.kind == Variable && !is_module_variable(node, ancestors, text) {
                return None;
            }
            definition
        }
        "pair" => Some(by_value(field("key")?, field("value"), node)).filter(|found| found.kind != Variable)?,
        "assignment_expression" => assigned(node, text)?,
        _ => return None,
    };
    Some(definition.within(ancestors, &WRAPPERS))
}

/// Whether a value gets its name from what it is given to. `module.exports = ...` gives it none.
fn is_named_by_parent(ancestors: &[Node], text: &str) -> bool {
    let Some(parent) = ancestors.last() else { return false };
    match parent.kind() {
        "variable_declarator" | "pair" | "public_field_definition" | "field_definition" => true,
        "assignment_expression" => assigned(*parent, text).is_some(),
        _ => false,
    }
}

fn is_member_of_named_type(ancestors: &[Node]) -> bool {
    matches!(kind_above(ancestors, 1), "interface_declaration" | "type_alias_declaration")
}

/// Whether it stands at the top of a file or namespace, and is no import.
fn is_module_variable(declarator: Node, ancestors: &[Node], text: &str) -> bool {
    let mut above = ancestors.iter().rev().map(Node::kind).skip_while(|kind| WRAPPERS.contains(kind));
    let is_at_top = above.next() == Some("program") || matches!(above.next(), Some("internal_module" | "module"));
    let value = declarator.child_by_field_name("value");
    is_at_top && !value.is_some_and(|value| text_of(value, text).starts_with("require("))
}

/// A name with a value, which says what kind of thing it is.
fn by_value<'a>(name: Node<'a>, value: Option<Node<'a>>, node: Node<'a>) -> Definition<'a> {
    let kind = match value.map(|value| value.kind()) {
        Some("arrow_function" | "function_expression" | "generator_function") => Function,
        Some("class") => Type,
        _ => Variable,
    };
    let body = value.filter(|_| kind != Variable).and_then(|value| value.child_by_field_name("body"));
    Definition { body, ..Definition::named(kind, name, node) }
}

/// `Cart.prototype.total = function () {}`, and `exports.total = ...`.
fn assigned<'a>(node: Node<'a>, text: &str) -> Option<Definition<'a>> {
    let left = node.child_by_field_name("left").filter(|left| left.kind() == "member_expression")?;
    let mut definition = by_value(left.child_by_field_name("property")?, node.child_by_field_name("right"), node);
    if definition.kind == Variable || text_of(left, text) == "module.exports" {
        return None;
    }
    for owner in text_of(left.child_by_field_name("object")?, text).split('.') {
        if !NOT_OWNERS.contains(&owner) {
            definition.owners.push(owner.into());
        }
    }
    Some(definition)
}
