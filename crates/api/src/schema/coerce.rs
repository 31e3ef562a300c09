//! Bringing arguments into their declared shape, where that loses nothing.

use serde_json::{Map, Number, Value};

use super::shape::{Field, Form, Shape, shown_names};
use crate::{Error, Result, aliases, bail, clip, error, nearest};

/// The arguments of `tool` under their own names and in their declared types.
pub(crate) fn coerce(tool: &str, shape: &Shape, args: Value) -> Result<Value> {
    let blank = args.is_null() || args.as_str().is_some_and(|text| text.trim().is_empty());
    Coercer { tool }.value(shape, if blank { Map::new().into() } else { args }, "")
}

/// Like the gate's own coercion, for a schema that is known only once the call runs.
pub fn coerce_foreign(tool: &str, schema: &Value, args: Value) -> Result<Value> {
    coerce(tool, &Shape::of_foreign(schema), args)
}

struct Coercer<'a> {
    tool: &'a str,
}

fn mismatch(at: &str, wanted: &str, value: &Value) -> Error {
    let at = if at.is_empty() { "the arguments" } else { at };
    error!(InvalidArguments, "{at} must be {wanted}, not {}", clip(&value.to_string(), 80))
}

/// The array or object that a string holds, or else the value as it is.
fn unwrapped(value: Value) -> Value {
    let inner = value.as_str().filter(|text| text.trim_start().starts_with(['[', '{'])).map(serde_json::from_str);
    inner.and_then(|parsed| parsed.ok()).unwrap_or(value)
}

fn number(value: &Value) -> Option<Number> {
    value.as_number().cloned().or_else(|| value.as_str()?.trim().trim_start_matches('+').parse().ok())
}

fn integer(value: &Value) -> Option<Number> {
    const EXACT: f64 = (1u64 << 53) as f64;
    let number = number(value)?;
    let whole = number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() <= EXACT);
    if number.is_f64() { whole.map(|float| (float as i64).into()) } else { Some(number) }
}

/// A name without its case and word separators, so that `startLine` finds `start_line`.
fn folded(name: &str) -> String {
    name.chars().filter(|c| !matches!(c, '_' | '-')).map(|c| c.to_ascii_lowercase()).collect()
}

impl Coercer<'_> {
    fn value(&self, shape: &Shape, value: Value, at: &str) -> Result<Value> {
        match &shape.form {
            Form::Any => Ok(unwrapped(value)),
            Form::Text(choices) if choices.is_empty() => match value {
                Value::String(_) => Ok(value),
                Value::Null => Err(mismatch(at, "text", &value)),
                other => Ok(other.to_string().into()),
            },
            Form::Text(choices) => {
                let sent = aliases::choice(self.tool, value.as_str().unwrap_or_default());
                let loosely = || choices.iter().find(|choice| folded(choice) == folded(sent.trim()));
                let choice = choices.iter().find(|choice| *choice == sent).or_else(loosely);
                choice
                    .map(|choice| choice.as_str().into())
                    .ok_or_else(|| mismatch(at, &format!("one of {}", choices.join(", ")), &value))
            }
            Form::Integer { min } => match (integer(&value), min) {
                (Some(number), Some(min)) if number.as_i64().is_some_and(|number| number < *min) => {
                    Err(mismatch(at, &format!("at least {min}"), &value))
                }
                (number, _) => number.map(Into::into).ok_or_else(|| mismatch(at, "a whole number", &value)),
            },
            Form::Number => number(&value).map(Into::into).ok_or_else(|| mismatch(at, "a number", &value)),
            Form::Boolean => {
                match value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_ascii_lowercase()).as_str()
                {
                    "true" | "1" => Ok(true.into()),
                    "false" | "0" => Ok(false.into()),
                    _ => Err(mismatch(at, "true or false", &value)),
                }
            }
            Form::List(item) => {
                let is_listed = value.as_str().is_none_or(|text| text.trim_start().starts_with('['));
                let items = match if is_listed { unwrapped(value) } else { value } {
                    Value::Array(items) => items,
                    one => vec![one],
                };
                items
                    .into_iter()
                    .enumerate()
                    .map(|(index, value)| self.value(item, value, &format!("{at}[{index}]")))
                    .collect()
            }
            Form::Map(values) => {
                let member = |(key, value): (String, Value)| match values.form {
                    Form::Any => Ok((key, value)),
                    _ => self.value(values, value, &format!("{at}.{key}")).map(|value| (key, value)),
                };
                let present = |(_, value): &(String, Value)| !value.is_null() || values.form == Form::Any;
                object(value, at)?
                    .into_iter()
                    .filter(present)
                    .map(member)
                    .collect::<Result<Map<_, _>>>()
                    .map(Into::into)
            }
            Form::Record(fields) => self.record(fields, shape.is_open, object(value, at)?, at),
        }
    }

    fn record(&self, fields: &[Field], is_open: bool, sent: Map<String, Value>, at: &str) -> Result<Value> {
        let path = |name: &str| if at.is_empty() { name.to_owned() } else { format!("{at}.{name}") };
        let names = || fields.iter().map(|field| field.name.as_str()).collect::<Vec<_>>();
        let mut unknown =
            sent.iter().filter(|(key, value)| !is_open && !value.is_null() && self.field(fields, key).is_none());
        if let Some((first, _)) = unknown.next() {
            let others: String = unknown.take(5).map(|(key, _)| format!(" or {}", clip(&path(key), 80))).collect();
            let choices = nearest::choices(first, &names());
            bail!(InvalidArguments, "{} has no argument {}{others}. {choices}", self.tool, clip(&path(first), 80));
        }
        let mut record = Map::new();
        for (key, value) in sent {
            let field = self.field(fields, &key);
            let Some(field) = field.filter(|_| !value.is_null()) else {
                let name = field.map_or(is_open.then_some(key), |field| field.takes_null.then(|| field.name.clone()));
                record.extend(name.map(|name| (name, value)));
                continue;
            };
            let scaled =
                aliases::divisor(&key, &field.name).and_then(|divisor| Some(number(&value)?.as_f64()? / divisor));
            let value = self.value(&field.shape, scaled.map_or(value, Into::into), &path(&field.name))?;
            if record.get(&field.name).is_some_and(|earlier| *earlier != value) {
                bail!(InvalidArguments, "{} is given twice, also as {key}; keep one", path(&field.name));
            }
            record.insert(field.name.clone(), value);
        }
        let missing = fields.iter().filter(|field| field.required && !record.contains_key(&field.name));
        let missing: Vec<_> = missing.map(|field| path(&field.name)).collect();
        if !missing.is_empty() {
            bail!(InvalidArguments, "{} needs {}. Valid: {}", self.tool, missing.join(" and "), names().join(", "));
        }
        Ok(record.into())
    }

    fn field<'f>(&self, fields: &'f [Field], key: &str) -> Option<&'f Field> {
        let named = |name: &str| fields.iter().find(|field| field.name == name);
        let shown = || shown_names(fields).iter().position(|name| name == key).map(|place| &fields[place]);
        named(key).or_else(shown).or_else(|| {
            let key = folded(key);
            let aliased = || {
                aliases::argument_aliases(self.tool)
                    .filter(|(alias, _)| folded(alias) == key)
                    .find_map(|(_, name)| named(name))
            };
            fields.iter().find(|field| folded(&field.name) == key).or_else(aliased)
        })
    }
}

fn object(value: Value, at: &str) -> Result<Map<String, Value>> {
    match unwrapped(value) {
        Value::Object(object) => Ok(object),
        other => Err(mismatch(at, "a JSON object", &other)),
    }
}
