//! C and C++, where a name lies at the bottom of its declarator.

use tree_sitter::Node;

use super::{Definition, kind_above, through_fields};
use crate::SymbolKind::{self, Declaration, Function, Module, Type, Variable};
use crate::tree::text_of;

pub(super) fn definitions<'a>(node: Node<'a>, ancestors: &[Node<'a>], text: &str) -> Vec<Definition<'a>> {
    let found = match node.kind() {
        "function_definition" => declared(Function, node, text),
        "type_definition" => declared(Type, node, text),
        "declaration" | "field_declaration" => declared(Variable, node, text),
        _ => named(node, ancestors, text).into_iter().collect(),
    };
    found.into_iter().map(|definition| definition.within(ancestors, &["template_declaration"])).collect()
}

fn named<'a>(node: Node<'a>, ancestors: &[Node<'a>], text: &str) -> Option<Definition<'a>> {
    match node.kind() {
        "struct_specifier" | "class_specifier" | "union_specifier" | "enum_specifier" => {
            // Without a body it is only a use.
            let definition = Definition::usual(Type, node).filter(|definition| definition.body.is_some())?;
            let (owners, name) = split_qualified(definition.name, text);
            let is_renamed_alike = kind_above(ancestors, 0) == "type_definition"
                && ancestors
                    .last()?
                    .child_by_field_name("declarator")
                    .is_some_and(|alias| text_of(alias, text) == text_of(name, text));
            // `typedef struct cart {...} cart;` defines one thing.
            if is_renamed_alike { None } else { Some(Definition { name, owners, ..definition }) }
        }
        "alias_declaration" | "concept_definition" => Definition::usual(Type, node),
        "namespace_definition" => Definition::usual(Module, node),
        "enumerator" | "preproc_def" => Definition::usual(Variable, node),
        "preproc_function_def" => {
            Some(Definition { body: node.child_by_field_name("value"), ..Definition::usual(Function, node)? })
        }
        _ => None,
    }
}

/// What the declarators of `node` name.
fn declared<'a>(kind: SymbolKind, node: Node<'a>, text: &str) -> Vec<Definition<'a>> {
    let mut definitions = Vec::new();
    for declarator in node.children_by_field_name("declarator", &mut node.walk()) {
        let (innermost, is_function) = unwrap_declarator(declarator);
        let (owners, name) = split_qualified(innermost, text);
        let kind = match kind {
            Variable if is_function => Declaration,
            // A macro before a class's name makes it look like a function.
            Function if !is_function => Type,
            kind => kind,
        };
        definitions.push(Definition { owners, ..Definition::named(kind, name, node) });
    }
    definitions
}

/// The name in a declarator, and whether that is a function's. `(*f)(int)` is a pointer.
fn unwrap_declarator(mut node: Node) -> (Node, bool) {
    let mut is_function = false;
    loop {
        let inner = match node.kind() {
            "operator_cast" => return (node.child_by_field_name("type").unwrap_or(node), true),
            "reference_declarator" | "parenthesized_declarator" | "attributed_declarator" => node.named_child(0),
            _ => node.child_by_field_name("declarator"),
        };
        let Some(inner) = inner else { return (node, is_function) };
        if node.kind() != "parenthesized_declarator" {
            is_function = node.kind() == "function_declarator";
        }
        node = inner;
    }
}

/// From `shop::Cart<T>::total` to `shop` and `Cart`, and `total`.
fn split_qualified<'a>(mut node: Node<'a>, text: &str) -> (Vec<String>, Node<'a>) {
    let mut owners = Vec::new();
    while let Some(name) = node.child_by_field_name("name") {
        if let Some(scope) = node.child_by_field_name("scope") {
            owners.push(text_of(through_fields(scope, &["name"]), text).into());
        }
        node = name;
    }
    (owners, node)
}
