//! Which nodes of each grammar define something, and where its name and its body are.

mod c;
mod javascript;

use tree_sitter::Node;

use crate::Language;
use crate::SymbolKind::{self, Function, Impl, Module, Type, Variable};
use crate::tree::text_of;

/// A symbol as the tree has it.
pub(crate) struct Definition<'a> {
    pub kind: SymbolKind,
    pub name: Node<'a>,
    /// What it belongs to although it stands outside, such as the receiver of a Go method.
    pub owners: Vec<String>,
    /// With its decorators and `export`.
    pub whole: Node<'a>,
    /// Where its signature ends.
    pub body: Option<Node<'a>>,
}

impl<'a> Definition<'a> {
    fn named(kind: SymbolKind, name: Node<'a>, node: Node<'a>) -> Self {
        Self { kind, name, owners: Vec::new(), whole: node, body: node.child_by_field_name("body") }
    }

    /// For a node with the usual fields `name` and `body`.
    fn usual(kind: SymbolKind, node: Node<'a>) -> Option<Self> {
        Some(Self::named(kind, node.child_by_field_name("name")?, node))
    }

    /// Widens it to those of its nearest ancestors that are of these kinds.
    fn within(mut self, ancestors: &[Node<'a>], kinds: &[&str]) -> Self {
        for &ancestor in ancestors.iter().rev().take_while(|ancestor| kinds.contains(&ancestor.kind())) {
            self.whole = ancestor;
        }
        self
    }
}

/// What `node` defines. That is rarely more than one thing.
pub(crate) fn at<'a>(language: Language, node: Node<'a>, ancestors: &[Node<'a>], text: &str) -> Vec<Definition<'a>> {
    let one = match language.family() {
        Language::C => return c::definitions(node, ancestors, text),
        Language::Go => return go(node, ancestors, text),
        Language::CSharp => c_sharp(node, ancestors),
        Language::Java => java(node, ancestors),
        Language::JavaScript => javascript::definition(node, ancestors, text),
        Language::Python => python(node, ancestors),
        Language::Ruby => ruby(node, text),
        Language::Rust => rust(node),
        _ => None,
    };
    one.into_iter().collect()
}

/// The kind of the ancestor that is this many steps above the parent.
fn kind_above<'a>(ancestors: &[Node<'a>], steps: usize) -> &'a str {
    ancestors.iter().rev().nth(steps).map_or("", |ancestor| ancestor.kind())
}

/// The innermost node that is reached through these fields, as from `&mut a::B<T>` to `B`.
fn through_fields<'a>(mut node: Node<'a>, fields: &[&str]) -> Node<'a> {
    while let Some(inner) = fields.iter().find_map(|field| node.child_by_field_name(field)) {
        node = inner;
    }
    node
}

fn python<'a>(node: Node<'a>, ancestors: &[Node<'a>]) -> Option<Definition<'a>> {
    let definition = match node.kind() {
        "function_definition" => Definition::usual(Function, node)?,
        "class_definition" => Definition::usual(Type, node)?,
        "type_alias_statement" => Definition::named(Type, node.child_by_field_name("left")?.named_child(0)?, node),
        "assignment" => {
            let name = node.child_by_field_name("left").filter(|left| left.kind() == "identifier")?;
            Definition::named(Variable, name, node)
        }
        _ => return None,
    };
    Some(definition.within(ancestors, &["decorated_definition"]))
}

fn rust(node: Node) -> Option<Definition> {
    match node.kind() {
        "function_item" | "function_signature_item" => Definition::usual(Function, node),
        "struct_item" | "enum_item" | "union_item" | "trait_item" | "type_item" | "associated_type" => {
            Definition::usual(Type, node)
        }
        "const_item" | "static_item" | "field_declaration" | "enum_variant" => Definition::usual(Variable, node),
        "mod_item" => Definition::usual(Module, node),
        "macro_definition" => {
            let definition = Definition::usual(Function, node)?;
            Some(Definition { body: definition.name.next_sibling(), ..definition })
        }
        "impl_item" => {
            let name = through_fields(node.child_by_field_name("type")?, &["type", "name"]);
            Some(Definition::named(Impl, name, node))
        }
        _ => None,
    }
}

fn go<'a>(node: Node<'a>, ancestors: &[Node<'a>], text: &str) -> Vec<Definition<'a>> {
    let kind = match node.kind() {
        "function_declaration" | "method_declaration" | "method_elem" => Function,
        "type_spec" | "type_alias" => Type,
        "const_spec" | "var_spec" | "field_declaration" => Variable,
        _ => return Vec::new(),
    };
    let mut definitions = Vec::new();
    for name in node.children_by_field_name("name", &mut node.walk()).filter(Node::is_named) {
        let mut definition = Definition::named(kind, name, node);
        definition.owners.extend(go_receiver(node, text));
        // In a group such as `const (...)`, each stands by itself.
        if ancestors.last().is_some_and(|parent| parent.start_position().row == node.start_position().row) {
            definition = definition.within(ancestors, &["type_declaration", "const_declaration", "var_declaration"]);
        }
        definitions.push(definition);
    }
    definitions
}

/// `Cart`, for a method of `(c *Cart[T])`.
fn go_receiver(method: Node, text: &str) -> Option<String> {
    let written = method.child_by_field_name("receiver")?.named_child(0)?.child_by_field_name("type")?;
    let name = text_of(written, text).split('[').next()?.trim_matches(['*', '(', ')', ' ']);
    Some(name.into())
}

fn java<'a>(node: Node<'a>, ancestors: &[Node<'a>]) -> Option<Definition<'a>> {
    const FIELDS: [&str; 2] = ["field_declaration", "constant_declaration"];
    match node.kind() {
        "class_declaration"
        | "interface_declaration"
        | "enum_declaration"
        | "record_declaration"
        | "annotation_type_declaration" => Definition::usual(Type, node),
        "method_declaration"
        | "constructor_declaration"
        | "compact_constructor_declaration"
        | "annotation_type_element_declaration" => Definition::usual(Function, node),
        "enum_constant" => Definition::usual(Variable, node),
        "variable_declarator" if FIELDS.contains(&kind_above(ancestors, 0)) => {
            Some(Definition::usual(Variable, node)?.within(ancestors, &FIELDS))
        }
        _ => None,
    }
}

fn c_sharp<'a>(node: Node<'a>, ancestors: &[Node<'a>]) -> Option<Definition<'a>> {
    match node.kind() {
        "class_declaration"
        | "struct_declaration"
        | "interface_declaration"
        | "enum_declaration"
        | "record_declaration"
        | "delegate_declaration" => Definition::usual(Type, node),
        "namespace_declaration" | "file_scoped_namespace_declaration" => Definition::usual(Module, node),
        "method_declaration" | "constructor_declaration" | "destructor_declaration" | "local_function_statement" => {
            Definition::usual(Function, node)
        }
        "operator_declaration" => Some(Definition::named(Function, node.child_by_field_name("operator")?, node)),
        "property_declaration" | "event_declaration" => {
            let body = node.child_by_field_name("accessors").or(node.child_by_field_name("value"));
            Some(Definition { body, ..Definition::usual(Function, node)? })
        }
        "enum_member_declaration" => Definition::usual(Variable, node),
        "variable_declarator" if kind_above(ancestors, 1).ends_with("field_declaration") => {
            let wrappers = ["variable_declaration", "field_declaration", "event_field_declaration"];
            Some(Definition::usual(Variable, node)?.within(ancestors, &wrappers))
        }
        _ => None,
    }
}

fn ruby<'a>(node: Node<'a>, text: &str) -> Option<Definition<'a>> {
    let mut definition = match node.kind() {
        "method" | "singleton_method" => Definition::usual(Function, node)?,
        "class" => Definition::usual(Type, node)?,
        "module" => Definition::usual(Module, node)?,
        "assignment" => {
            let name = node.child_by_field_name("left").filter(|left| left.kind() == "constant")?;
            return Some(Definition::named(Variable, name, node));
        }
        _ => return None,
    };
    // Without a body, the signature ends at `end`.
    definition.body = definition.body.or(node.children(&mut node.walk()).last());
    if let Some(scope) = definition.name.child_by_field_name("scope") {
        definition.owners = text_of(scope, text).split("::").map(String::from).collect();
    }
    definition.name = through_fields(definition.name, &["name"]);
    Some(definition)
}
