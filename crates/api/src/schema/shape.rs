//! Reducing a full JSON Schema to the few forms that every provider accepts.

use serde_json::{Map, Value};

use crate::clip;

/// Recursive types are cut off here, and travel as free JSON below.
const MAX_DEPTH: usize = 8;
/// References can make a small schema stand for an enormous one, or for a chain that overflows the stack.
const MAX_FORMS: usize = 5000;
const MAX_REFERENCES: usize = 16;
const MAX_DESCRIPTION_BYTES: usize = 1000;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Form {
    /// Text; one of the choices, if there are any.
    Text(Vec<String>),
    Integer {
        min: Option<i64>,
    },
    Number,
    Boolean,
    List(Box<Shape>),
    Record(Vec<Field>),
    /// An object with any keys.
    Map(Box<Shape>),
    Any,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Field {
    pub name: String,
    pub required: bool,
    /// `null` is a value for it, and not just a way to leave it out.
    pub takes_null: bool,
    pub shape: Shape,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Shape {
    pub form: Form,
    pub description: Option<String>,
    /// A record that also takes members beyond its fields.
    pub is_open: bool,
}

impl Shape {
    fn plain(form: Form) -> Self {
        Self { form, description: None, is_open: false }
    }

    /// Of a schema that schemars derived.
    pub fn of_arguments(schema: &Value) -> Self {
        Self::reduced(schema, false)
    }

    /// Of a schema that someone else wrote, in which an object with no properties takes any.
    pub fn of_foreign(schema: &Value) -> Self {
        Self::reduced(schema, true)
    }

    /// Arguments are always an object.
    fn reduced(schema: &Value, is_foreign: bool) -> Self {
        match (Reducer { root: schema, within: Vec::new(), forms: 0, is_foreign }).shape(schema, 0) {
            shape @ Self { form: Form::Record(_) | Form::Map(_), .. } => Self { description: None, ..shape },
            _ => Self::plain(Form::Map(Box::new(Self::plain(Form::Any)))),
        }
    }
}

struct Reducer<'a> {
    root: &'a Value,
    /// The references being expanded.
    within: Vec<&'a str>,
    forms: usize,
    is_foreign: bool,
}

impl<'a> Reducer<'a> {
    fn shape(&mut self, schema: &'a Value, depth: usize) -> Shape {
        let mut words: Vec<&str> = schema["description"].as_str().unwrap_or_default().split_whitespace().collect();
        // What the portable subset cannot say, a model still needs to know.
        let limits = ["default", "minimum", "maximum", "pattern", "format"].into_iter().filter(|_| self.is_foreign);
        let limits = limits.chain(Some("enum").filter(|_| self.is_foreign && !schema["enum"][0].is_string()));
        let is_telling = |value: &&Value| !value.is_null() && value.as_f64().is_none_or(|bound| bound.abs() < 1e15);
        let limits: Vec<_> =
            limits.filter_map(|key| Some(format!("({key} {})", schema.get(key).filter(is_telling)?))).collect();
        words.extend(limits.iter().map(String::as_str));
        let description = (!words.is_empty()).then(|| clip(&words.join(" "), MAX_DESCRIPTION_BYTES).into());
        let is_open = self.is_foreign
            && (schema.get("additionalProperties").is_some_and(|others| *others != false)
                || schema.get("patternProperties").is_some());
        Shape { form: if depth > MAX_DEPTH { Form::Any } else { self.form(schema, depth) }, description, is_open }
    }

    fn form(&mut self, schema: &'a Value, depth: usize) -> Form {
        self.forms += 1;
        if self.forms > MAX_FORMS || self.within.len() > MAX_REFERENCES {
            return Form::Any;
        }
        if let Some(reference) = schema["$ref"].as_str() {
            let target = self.root.pointer(reference.trim_start_matches('#'));
            let Some(target) = target.filter(|_| !self.within.contains(&reference)) else { return Form::Any };
            self.within.push(reference);
            let form = self.form(target, depth);
            self.within.pop();
            return form;
        }
        let own = self.simple_form(schema, depth);
        let Some(variants) = ["oneOf", "anyOf", "allOf"].iter().find_map(|key| schema[*key].as_array()) else {
            return own;
        };
        let variants =
            variants.iter().filter(|variant| variant["type"] != "null" && variant.get("const") != Some(&Value::Null));
        let merged = variants.map(|variant| self.form(variant, depth)).reduce(either).unwrap_or(Form::Any);
        match (own, merged) {
            (Form::Record(mut own), Form::Record(mut more)) => {
                more.retain(|field| own.iter().all(|known| known.name != field.name));
                own.extend(more);
                Form::Record(own)
            }
            // The variants only say which of its fields go together.
            (own, Form::Any | Form::Map(_)) if self.is_foreign && own != Form::Any => own,
            (_, merged) => merged,
        }
    }

    fn simple_form(&mut self, schema: &'a Value, depth: usize) -> Form {
        let listed = |value: &'a Value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let choices = listed(schema.get("enum").unwrap_or(&schema["const"])).iter().filter_map(Value::as_str);
        let choices: Vec<String> = choices.map(Into::into).collect();
        let types: Vec<_> =
            listed(&schema["type"]).iter().filter_map(Value::as_str).filter(|&kind| kind != "null").collect();
        match types[..] {
            ["string"] => Form::Text(choices),
            [] if !choices.is_empty() => Form::Text(choices),
            ["integer"] => Form::Integer { min: schema["minimum"].as_i64() },
            ["number"] => Form::Number,
            ["boolean"] => Form::Boolean,
            ["array"] => Form::List(Box::new(self.shape(&schema["items"], depth + 1))),
            ["object"] | [] if !types.is_empty() || schema["properties"].is_object() => {
                let others = schema.get("additionalProperties").filter(|others| **others != false);
                match (schema["properties"].as_object().filter(|properties| !properties.is_empty()), others) {
                    (Some(properties), _) => Form::Record(self.fields(schema, properties, depth)),
                    (None, Some(values)) => Form::Map(Box::new(self.shape(values, depth + 1))),
                    (None, None)
                        if self.is_foreign
                            && schema["additionalProperties"] != false
                            && (depth > 0 || schema["properties"].is_null()) =>
                    {
                        Form::Map(Box::new(Shape::plain(Form::Any)))
                    }
                    (None, None) => Form::Record(Vec::new()),
                }
            }
            _ => Form::Any,
        }
    }

    fn fields(&mut self, schema: &'a Value, properties: &'a Map<String, Value>, depth: usize) -> Vec<Field> {
        let is_required =
            |name: &str| schema["required"].as_array().is_some_and(|names| names.iter().any(|n| n == name));
        let field = |(name, property): (&String, &'a Value)| Field {
            name: name.clone(),
            required: is_required(name),
            takes_null: self.is_foreign && is_required(name) && admits_null(property),
            shape: self.shape(property, depth + 1),
        };
        properties.iter().map(field).collect()
    }
}

fn admits_null(schema: &Value) -> bool {
    let variants = ["oneOf", "anyOf"].iter().filter_map(|key| schema[*key].as_array()).flatten();
    variants
        .chain([schema])
        .any(|one| one["type"] == "null" || one["type"].as_array().is_some_and(|types| types.contains(&"null".into())))
}

/// `name` with only the characters that every provider takes in the name of a tool or an argument.
pub fn portable(name: &str) -> String {
    name.chars().take(64).map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect()
}

/// The names by which a model knows the fields: portable, and still distinct.
pub(crate) fn shown_names(fields: &[Field]) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for (place, field) in fields.iter().enumerate() {
        let name = portable(&field.name);
        let is_taken = || names.contains(&name) || fields.iter().any(|other| other.name == name);
        names.push(if name.is_empty() || (name != field.name && is_taken()) {
            format!("{name:.56}_{place}")
        } else {
            name
        });
    }
    names
}

/// One form that admits both. The tool's own type still has the last word on a call.
fn either(a: Form, b: Form) -> Form {
    match (a, b) {
        (a, b) if a == b => a,
        (Form::Text(a), Form::Text(b)) if a.is_empty() || b.is_empty() => Form::Text(Vec::new()),
        (Form::Text(a), Form::Text(b)) => Form::Text([a, b].concat()),
        (Form::Record(mut fields), Form::Record(mut others)) => {
            for field in &mut fields {
                let twin = others.iter().position(|other| other.name == field.name).map(|at| others.remove(at));
                field.required &= twin.as_ref().is_some_and(|twin| twin.required);
                if let Some(twin) = twin {
                    field.shape.form = either(field.shape.form.clone(), twin.shape.form);
                }
            }
            fields.extend(others.into_iter().map(|other| Field { required: false, ..other }));
            Form::Record(fields)
        }
        _ => Form::Any,
    }
}
