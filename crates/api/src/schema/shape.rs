//! The few forms of value that every provider accepts in a schema.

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
    /// One of several forms, in a foreign schema. It travels as JSON text.
    Either(Vec<Form>),
    Any,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Field {
    pub name: String,
    pub required: bool,
    /// `null` is a value for it, and not just a way to leave it out.
    pub takes_null: bool,
    /// The schema shows it.
    pub is_listed: bool,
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
    pub(super) fn plain(form: Form) -> Self {
        Self { form, description: None, is_open: false }
    }

    /// Keeps these of its own fields out of the schema.
    pub fn unlist(mut self, names: &[&str]) -> Self {
        if let Form::Record(fields) = &mut self.form {
            for field in fields {
                field.is_listed = !names.contains(&field.name.as_str());
            }
        }
        self
    }
}

impl Form {
    /// An object with any members.
    pub(super) fn any_object() -> Self {
        Self::Map(Box::new(Shape::plain(Self::Any)))
    }

    /// One form that admits both. The tool's own type still has the last word on a call.
    pub(super) fn or(self, other: Self, is_foreign: bool) -> Self {
        match (self, other) {
            (a, b) if a == b => a,
            (Self::Text(a), Self::Text(b)) if a.is_empty() || b.is_empty() => Self::Text(Vec::new()),
            (Self::Text(a), Self::Text(b)) => Self::Text([a, b].concat()),
            (Self::Record(a), Self::Record(b)) => Self::Record(merge_fields(a, b, is_foreign)),
            (Self::Any, _) | (_, Self::Any) => Self::Any,
            (a, b) if is_foreign => Self::Either([a.into_variants(), b.into_variants()].concat()),
            _ => Self::Any,
        }
    }

    fn into_variants(self) -> Vec<Self> {
        match self {
            Self::Either(variants) => variants,
            one => vec![one],
        }
    }

    /// Whether `value` is of this form's JSON type.
    pub(super) fn has_type_of(&self, value: &serde_json::Value) -> bool {
        match self {
            Self::Text(_) => value.is_string(),
            Self::Integer { .. } => value.is_i64() || value.is_u64(),
            Self::Number => value.is_number(),
            Self::Boolean => value.is_boolean(),
            Self::List(_) => value.is_array(),
            Self::Record(_) | Self::Map(_) => value.is_object(),
            Self::Either(variants) => variants.iter().any(|variant| variant.has_type_of(value)),
            Self::Any => true,
        }
    }
}

/// A field is required only if both sides require it.
fn merge_fields(mut fields: Vec<Field>, mut others: Vec<Field>, is_foreign: bool) -> Vec<Field> {
    for field in &mut fields {
        let Some(position) = others.iter().position(|other| other.name == field.name) else {
            field.required = false;
            continue;
        };
        let twin = others.remove(position);
        field.required &= twin.required;
        field.shape.form = field.shape.form.clone().or(twin.shape.form, is_foreign);
    }
    for other in others {
        fields.push(Field { required: false, ..other });
    }
    fields
}

/// `name` with only the characters that every provider takes in the name of a tool or an argument.
pub fn portable(name: &str) -> String {
    name.chars().take(64).map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect()
}

/// The names by which a model knows the fields: portable, and still distinct.
pub(crate) fn shown_names(fields: &[Field]) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for (position, field) in fields.iter().enumerate() {
        let mut name = portable(&field.name);
        let clashes = name != field.name && (names.contains(&name) || fields.iter().any(|other| other.name == name));
        if name.is_empty() || clashes {
            name = format!("{name:.56}_{position}");
        }
        names.push(name);
    }
    names
}
