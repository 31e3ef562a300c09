//! Reducing a full JSON Schema to a [`Shape`].

use serde_json::{Map, Value};

use super::shape::{Field, Form, Shape};
use crate::clip;

/// Recursive types are cut off here, and travel as free JSON below.
const MAX_DEPTH: usize = 8;
/// References can make a small schema stand for an enormous one, or for a chain that overflows the stack.
const MAX_FORMS: usize = 5000;
const MAX_REFERENCES: usize = 16;
const MAX_DESCRIPTION_BYTES: usize = 1000;
/// A bound beyond this is only the range of some number type.
const LARGEST_TELLING_BOUND: f64 = 1e15;

impl Shape {
    /// Of a schema that schemars derived.
    pub fn of_arguments(schema: &Value) -> Self {
        reduce(schema, false)
    }

    /// Of a schema that someone else wrote, in which an object with no properties takes any.
    pub fn of_foreign(schema: &Value) -> Self {
        reduce(schema, true)
    }
}

/// Arguments are always an object.
fn reduce(schema: &Value, is_foreign: bool) -> Shape {
    let mut reducer = Reducer { root: schema, open_references: Vec::new(), forms: 0, is_foreign };
    let shape = reducer.shape(schema, 0);
    match shape.form {
        Form::Record(_) | Form::Map(_) => Shape { description: None, ..shape },
        _ => Shape::plain(Form::any_object()),
    }
}

struct Reducer<'a> {
    root: &'a Value,
    /// The references that are being expanded.
    open_references: Vec<&'a str>,
    /// How many forms it has made.
    forms: usize,
    is_foreign: bool,
}

/// The strings in a value that is one, or a list of them.
fn strings_in(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().filter_map(Value::as_str).collect(),
        one => one.as_str().into_iter().collect(),
    }
}

/// What the portable subset cannot say, a model still needs to know.
fn limits_in_words(schema: &Value) -> Vec<String> {
    let mut keys = vec!["default", "minimum", "maximum", "pattern", "format"];
    if !schema["enum"][0].is_string() {
        keys.push("enum");
    }
    let mut limits = Vec::new();
    for key in keys {
        let value = &schema[key];
        if !value.is_null() && value.as_f64().is_none_or(|bound| bound.abs() < LARGEST_TELLING_BOUND) {
            limits.push(format!("({key} {value})"));
        }
    }
    limits
}

/// The schema of the members that `properties` does not name, if there may be any.
fn other_members(schema: &Value) -> Option<&Value> {
    schema.get("additionalProperties").filter(|others| **others != false)
}

/// The types of a schema that names none, as far as its values or properties tell.
fn implied_types(schema: &Value) -> Vec<&'static str> {
    let values = match schema["enum"].as_array() {
        Some(values) => values.as_slice(),
        None => std::slice::from_ref(&schema["const"]),
    };
    let implied = [
        ("string", values.iter().any(Value::is_string)),
        ("number", values.iter().any(Value::is_number)),
        ("boolean", values.iter().any(Value::is_boolean)),
        ("object", schema["properties"].is_object()),
    ];
    implied.into_iter().filter(|(_, is_implied)| *is_implied).map(|(kind, _)| kind).collect()
}

fn admits_null(schema: &Value) -> bool {
    let mut variants = vec![schema];
    for key in ["oneOf", "anyOf"] {
        variants.extend(schema[key].as_array().into_iter().flatten());
    }
    variants.iter().any(|variant| strings_in(&variant["type"]).contains(&"null"))
}

impl<'a> Reducer<'a> {
    fn shape(&mut self, schema: &'a Value, depth: usize) -> Shape {
        let has_other_members = other_members(schema).is_some() || schema.get("patternProperties").is_some();
        Shape {
            form: if depth > MAX_DEPTH { Form::Any } else { self.form(schema, depth) },
            description: self.description(schema),
            is_open: self.is_foreign && has_other_members,
        }
    }

    fn description(&self, schema: &Value) -> Option<String> {
        let written = schema["description"].as_str().unwrap_or_default();
        let mut words: Vec<String> = written.split_whitespace().map(String::from).collect();
        if self.is_foreign {
            words.extend(limits_in_words(schema));
        }
        if words.is_empty() {
            return None;
        }
        Some(clip(&words.join(" "), MAX_DESCRIPTION_BYTES).into())
    }

    fn form(&mut self, schema: &'a Value, depth: usize) -> Form {
        self.forms += 1;
        if self.forms > MAX_FORMS || self.open_references.len() > MAX_REFERENCES {
            return Form::Any;
        }
        if let Some(reference) = schema["$ref"].as_str() {
            return self.referenced_form(reference, depth);
        }
        let own = self.simple_form(schema, depth);
        let Some(variants) = ["oneOf", "anyOf", "allOf"].iter().find_map(|key| schema[*key].as_array()) else {
            return own;
        };
        match (own, self.merged_form(variants, depth)) {
            (Form::Record(mut own), Form::Record(mut more)) => {
                more.retain(|field| own.iter().all(|known| known.name != field.name));
                own.extend(more);
                Form::Record(own)
            }
            // The variants only say which of its fields go together.
            (own, Form::Any | Form::Either(_) | Form::Map(_)) if self.is_foreign && own != Form::Any => own,
            (_, merged) => merged,
        }
    }

    fn referenced_form(&mut self, reference: &'a str, depth: usize) -> Form {
        if self.open_references.contains(&reference) {
            return Form::Any;
        }
        let Some(target) = self.root.pointer(reference.trim_start_matches('#')) else { return Form::Any };
        self.open_references.push(reference);
        let form = self.form(target, depth);
        self.open_references.pop();
        form
    }

    /// One form for all variants but `null`.
    fn merged_form(&mut self, variants: &'a [Value], depth: usize) -> Form {
        let mut forms = Vec::new();
        for variant in variants {
            if variant["type"] != "null" && variant.get("const") != Some(&Value::Null) {
                forms.push(self.form(variant, depth));
            }
        }
        self.any_of(forms)
    }

    fn any_of(&self, forms: Vec<Form>) -> Form {
        forms.into_iter().reduce(|a, b| a.or(b, self.is_foreign)).unwrap_or(Form::Any)
    }

    fn simple_form(&mut self, schema: &'a Value, depth: usize) -> Form {
        let choices = strings_in(schema.get("enum").unwrap_or(&schema["const"]));
        let choices: Vec<String> = choices.into_iter().map(String::from).collect();
        let mut types = strings_in(&schema["type"]);
        types.retain(|&kind| kind != "null");
        types.sort_unstable();
        types.dedup();
        if types.is_empty() {
            types = implied_types(schema);
        }

        let mut forms = Vec::new();
        for kind in types {
            forms.push(match kind {
                "string" => Form::Text(choices.clone()),
                "integer" => Form::Integer { min: schema["minimum"].as_i64() },
                "number" => Form::Number,
                "boolean" => Form::Boolean,
                "array" => Form::List(Box::new(self.shape(&schema["items"], depth + 1))),
                "object" => self.object_form(schema, depth),
                _ => Form::Any,
            });
        }
        self.any_of(forms)
    }

    fn object_form(&mut self, schema: &'a Value, depth: usize) -> Form {
        if let Some(properties) = schema["properties"].as_object()
            && !properties.is_empty()
        {
            return Form::Record(self.fields(schema, properties, depth));
        }
        if let Some(values) = other_members(schema) {
            return Form::Map(Box::new(self.shape(values, depth + 1)));
        }
        // At the top, empty `properties` is how a tool says that it takes no arguments.
        let takes_nothing = schema["additionalProperties"] == false || (depth == 0 && !schema["properties"].is_null());
        if self.is_foreign && !takes_nothing { Form::any_object() } else { Form::Record(Vec::new()) }
    }

    fn fields(&mut self, schema: &'a Value, properties: &'a Map<String, Value>, depth: usize) -> Vec<Field> {
        let mut fields = Vec::new();
        for (name, property) in properties {
            let required = schema["required"].as_array().is_some_and(|names| names.iter().any(|other| other == name));
            fields.push(Field {
                name: name.clone(),
                required,
                takes_null: self.is_foreign && required && admits_null(property),
                is_listed: true,
                shape: self.shape(property, depth + 1),
            });
        }
        fields
    }
}
