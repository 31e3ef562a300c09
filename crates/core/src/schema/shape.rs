//! Reducing a full JSON Schema to the few forms that every provider accepts.

use serde_json::{Map, Value};

/// Recursive types are cut off here, and travel as free JSON below.
const MAX_DEPTH: usize = 8;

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
    pub shape: Shape,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Shape {
    pub form: Form,
    pub description: Option<String>,
}

impl Shape {
    fn plain(form: Form) -> Self {
        Self { form, description: None }
    }

    /// Arguments are always an object.
    pub fn of_arguments(schema: &Value) -> Self {
        let mut reducer = Reducer { root: schema, within: Vec::new() };
        Self::plain(match reducer.form(schema, 0) {
            form @ (Form::Record(_) | Form::Map(_)) => form,
            _ => Form::Map(Box::new(Self::plain(Form::Any))),
        })
    }
}

struct Reducer<'a> {
    root: &'a Value,
    /// The references being expanded.
    within: Vec<&'a str>,
}

impl<'a> Reducer<'a> {
    fn shape(&mut self, schema: &'a Value, depth: usize) -> Shape {
        let description =
            schema["description"].as_str().map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "));
        Shape { form: if depth > MAX_DEPTH { Form::Any } else { self.form(schema, depth) }, description }
    }

    fn form(&mut self, schema: &'a Value, depth: usize) -> Form {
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
            (Form::Record(own), Form::Record(more)) => Form::Record([own, more].concat()),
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
            ["object"] => {
                let others = schema.get("additionalProperties").filter(|others| **others != false);
                match (schema["properties"].as_object().filter(|properties| !properties.is_empty()), others) {
                    (Some(properties), _) => Form::Record(self.fields(schema, properties, depth)),
                    (None, Some(values)) => Form::Map(Box::new(self.shape(values, depth + 1))),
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
            shape: self.shape(property, depth + 1),
        };
        properties.iter().map(field).collect()
    }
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
