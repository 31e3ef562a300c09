//! Bringing arguments into their declared shape, where that loses nothing.

use std::collections::HashSet;

use serde_json::{Map, Number, Value};

use super::shape::{Field, Form, Shape, shown_names};
use crate::backend::Entry;
use crate::declaration::Aliases;
use crate::{Error, Result, bail, clip, error, nearest};

const LARGEST_EXACT: f64 = (1u64 << 53) as f64;

/// The arguments of a tool that was `called_as`, under their own names and in their declared types.
pub fn coerce_arguments(entry: &Entry, called_as: &str, args: Value) -> Result<Value> {
    let aliases = &entry.declared.aliases;
    let mut args = Coercer { tool: entry.name(), aliases }.arguments(entry.shape(), args)?;
    for (alias, argument) in &aliases.true_by_default {
        if *alias == called_as
            && let Some(members) = args.as_object_mut()
        {
            members.entry(*argument).or_insert(true.into());
        }
    }
    Ok(args)
}

/// Like the gate's own coercion, for a schema that is known only once the call runs.
pub fn coerce_foreign(tool: &str, schema: &Value, args: Value) -> Result<Value> {
    Coercer { tool, aliases: &Aliases::default() }.arguments(&Shape::of_foreign(schema), args)
}

struct Coercer<'a> {
    tool: &'a str,
    aliases: &'a Aliases,
}

/// What to divide a number by that came under this name. Times are in seconds.
fn divisor(sent_as: &str, argument: &str) -> Option<f64> {
    let is_in_milliseconds = |name: &str| name.to_ascii_lowercase().ends_with("ms");
    (is_in_milliseconds(sent_as) && !is_in_milliseconds(argument)).then_some(1000.0)
}

fn mismatch(at: &str, wanted: &str, value: &Value) -> Error {
    let at = if at.is_empty() { "the arguments" } else { at };
    error!(InvalidArguments, "{at} must be {wanted}, not {}", clip(&value.to_string(), 80))
}

/// The array or object that a string holds, or else the value as it is.
fn unwrapped(value: Value) -> Value {
    match value.as_str() {
        Some(text) if text.trim_start().starts_with(['[', '{']) => parsed(text).unwrap_or(value),
        _ => value,
    }
}

fn parsed(text: &str) -> Option<Value> {
    crate::util::check_json_size(text.as_bytes()).ok()?;
    serde_json::from_str(text).ok()
}

fn object(value: Value, at: &str) -> Result<Map<String, Value>> {
    match unwrapped(value) {
        Value::Object(object) => Ok(object),
        other => Err(mismatch(at, "a JSON object", &other)),
    }
}

fn number(value: &Value) -> Option<Number> {
    match value {
        Value::Number(number) => Some(number.clone()),
        Value::String(text) => text.trim().trim_start_matches('+').parse().ok(),
        _ => None,
    }
}

fn whole_number(value: &Value) -> Option<Number> {
    let number = number(value)?;
    if !number.is_f64() {
        return Some(number);
    }
    let float = number.as_f64()?;
    (float.fract() == 0.0 && float.abs() <= LARGEST_EXACT).then(|| (float as i64).into())
}

fn integer(value: &Value, min: Option<i64>, at: &str) -> Result<Value> {
    let Some(number) = whole_number(value) else { return Err(mismatch(at, "a whole number", value)) };
    if let Some(min) = min
        && number.as_i64().is_some_and(|number| number < min)
    {
        return Err(mismatch(at, &format!("at least {min}"), value));
    }
    Ok(number.into())
}

fn text(value: Value, at: &str) -> Result<Value> {
    match value {
        Value::String(_) => Ok(value),
        Value::Null => Err(mismatch(at, "text", &value)),
        _ if has_rounded_number(&value) => {
            bail!(InvalidArguments, "{at} must be text; as JSON, a number in it has lost digits")
        }
        other => Ok(other.to_string().into()),
    }
}

fn has_rounded_number(value: &Value) -> bool {
    match value {
        Value::Number(number) => {
            // `6.02e23` has all of its digits.
            let has_many_digits = || number.to_string().find('e').is_none_or(|digits| digits > 15);
            number.is_f64() && number.as_f64().is_some_and(|float| float.abs() > LARGEST_EXACT) && has_many_digits()
        }
        Value::Array(items) => items.iter().any(has_rounded_number),
        Value::Object(members) => members.values().any(has_rounded_number),
        _ => false,
    }
}

/// In JSON that came as text, `3.10` can be told from `3.1`. Where texts are wanted, it must not become that.
fn require_numbers_as_written(item: &Shape, sent: &Value, at: &str) -> Result<()> {
    let Some(json) = sent.as_str().filter(|_| matches!(item.form, Form::Text(_))) else { return Ok(()) };
    let items = match parsed(json) {
        Some(Value::Array(items)) => items,
        Some(Value::Object(members)) => members.into_values().collect(),
        _ => return Ok(()),
    };
    let words: HashSet<&str> = json.split(|c: char| c.is_whitespace() || "[]{},:".contains(c)).collect();
    if let Some(changed) = items.iter().find(|item| item.is_f64() && !words.contains(item.to_string().as_str())) {
        bail!(InvalidArguments, "{at} holds texts, so put its numbers in quotes; one would become {changed}");
    }
    Ok(())
}

fn boolean(value: &Value, at: &str) -> Result<Value> {
    let spelt = match value {
        Value::String(text) => text.trim().to_ascii_lowercase(),
        other => other.to_string(),
    };
    match spelt.as_str() {
        "true" | "1" => Ok(true.into()),
        "false" | "0" => Ok(false.into()),
        _ => Err(mismatch(at, "true or false", value)),
    }
}

/// A name without its case and word separators, so that `startLine` finds `start_line`.
fn folded(name: &str) -> String {
    name.chars().filter(|c| !matches!(c, '_' | '-')).map(|c| c.to_ascii_lowercase()).collect()
}

/// How an error names the member `name` of the object `at`.
fn member_path(at: &str, name: &str) -> String {
    if at.is_empty() { name.to_owned() } else { format!("{at}.{name}") }
}

fn names_of(fields: &[Field]) -> Vec<&str> {
    fields.iter().filter(|field| field.is_listed).map(|field| field.name.as_str()).collect()
}

/// Some models fill every argument, and give `""` for those that they have no use for.
fn stands_for_absent(value: &Value, form: &Form) -> bool {
    let takes_empty_text = match form {
        Form::Text(choices) => choices.is_empty() || choices.iter().any(String::is_empty),
        Form::Either(variants) => variants.iter().any(|variant| !stands_for_absent(value, variant)),
        Form::Any => true,
        _ => false,
    };
    !takes_empty_text && value.as_str().is_some_and(|text| text.trim().is_empty())
}

impl Coercer<'_> {
    fn arguments(&self, shape: &Shape, args: Value) -> Result<Value> {
        let is_blank = args.is_null() || args.as_str().is_some_and(|text| text.trim().is_empty());
        let mut members = if is_blank { Map::new() } else { object(args, "")? };
        if let Some(translate) = self.aliases.translate {
            translate(&mut members)?;
        }
        members.retain(|key, _| !self.aliases.ignored.contains(&key.as_str()));
        self.value(shape, members.into(), "")
    }

    /// `at` says where in the arguments the value is, for errors.
    fn value(&self, shape: &Shape, value: Value, at: &str) -> Result<Value> {
        if let Form::List(item) | Form::Map(item) = &shape.form {
            require_numbers_as_written(item, &value, at)?;
        }
        match &shape.form {
            Form::Any => Ok(unwrapped(value)),
            Form::Either(variants) => Ok(self.one_of(variants, value, at)),
            Form::Text(choices) if choices.is_empty() => text(value, at),
            Form::Text(choices) => self.choice(choices, &value, at),
            Form::Integer { min } => integer(&value, *min, at),
            Form::Number => number(&value).map(Value::from).ok_or_else(|| mismatch(at, "a number", &value)),
            Form::Boolean => boolean(&value, at),
            Form::List(item) => self.list(item, value, at),
            Form::Map(values) => self.map(values, object(value, at)?, at),
            Form::Record(fields) => self.record(fields, shape.is_open, object(value, at)?, at),
        }
    }

    /// The model was asked for JSON text. A value that fits no variant is left for the tool to refuse.
    fn one_of(&self, variants: &[Form], value: Value, at: &str) -> Value {
        let fits = |value: &Value| variants.iter().any(|variant| variant.has_type_of(value));
        let Some(text) = value.as_str() else { return value };
        if let Some(parsed) = parsed(text) {
            // "1.10" may be a version, which a number would spoil.
            let loses_digits = parsed.as_number().is_some_and(|number| number.to_string() != text.trim());
            // Quotes are part of free text, unless they keep it from being taken for another type.
            let is_other_type = |inner: &str| self::parsed(inner).is_some_and(|inner| fits(&inner));
            let loses_quotes = variants.contains(&Form::Text(Vec::new()))
                && parsed.as_str().is_some_and(|inner| !is_other_type(inner));
            let is_null = parsed.is_null() && !fits(&value);
            if is_null || (fits(&parsed) && !loses_digits && !loses_quotes) {
                return parsed;
            }
        }
        if fits(&value) {
            return value;
        }
        let coerced = variants.iter().find_map(|form| self.value(&Shape::plain(form.clone()), value.clone(), at).ok());
        coerced.unwrap_or(value)
    }

    fn choice(&self, choices: &[String], value: &Value, at: &str) -> Result<Value> {
        let mut sent = value.as_str().unwrap_or_default();
        if let Some((_, meant)) = self.aliases.choices.iter().find(|(other, _)| *other == sent) {
            sent = meant;
        }
        if choices.iter().any(|choice| choice == sent) {
            return Ok(sent.into());
        }
        match choices.iter().find(|choice| folded(choice) == folded(sent.trim())) {
            Some(choice) => Ok(choice.as_str().into()),
            None => Err(mismatch(at, &format!("one of {}", choices.join(", ")), value)),
        }
    }

    /// A single value counts as a list of one.
    fn list(&self, item: &Shape, mut value: Value, at: &str) -> Result<Value> {
        if value.as_str().is_some_and(|text| text.trim_start().starts_with('[')) {
            value = unwrapped(value);
        }
        let sent = match value {
            Value::Array(items) => items,
            one => vec![one],
        };
        let mut items = Vec::new();
        for (index, value) in sent.into_iter().enumerate() {
            items.push(self.value(item, value, &format!("{at}[{index}]"))?);
        }
        Ok(items.into())
    }

    fn map(&self, values: &Shape, sent: Map<String, Value>, at: &str) -> Result<Value> {
        if values.form == Form::Any {
            return Ok(sent.into());
        }
        let mut map = Map::new();
        for (key, value) in sent {
            if !value.is_null() {
                let value = self.value(values, value, &format!("{at}.{key}"))?;
                map.insert(key, value);
            }
        }
        Ok(map.into())
    }

    fn record(&self, fields: &[Field], is_open: bool, sent: Map<String, Value>, at: &str) -> Result<Value> {
        if !is_open {
            self.refuse_unknown(fields, &sent, at)?;
        }
        let mut record = Map::new();
        for (key, mut value) in sent {
            let Some(field) = self.field(fields, &key) else {
                if is_open {
                    record.insert(key, value);
                }
                continue;
            };
            if value.is_null() {
                if field.takes_null {
                    record.insert(field.name.clone(), value);
                }
                continue;
            }
            if !field.required && stands_for_absent(&value, &field.shape.form) {
                continue;
            }
            if let Some(divisor) = divisor(&key, &field.name)
                && let Some(number) = number(&value).and_then(|number| number.as_f64())
            {
                value = (number / divisor).into();
            }
            let path = member_path(at, &field.name);
            let value = self.value(&field.shape, value, &path)?;
            if record.get(&field.name).is_some_and(|earlier| *earlier != value) {
                bail!(InvalidArguments, "{path} is given twice, also as {key}; keep one");
            }
            record.insert(field.name.clone(), value);
        }
        self.refuse_missing(fields, &record, at)?;
        Ok(record.into())
    }

    fn refuse_unknown(&self, fields: &[Field], sent: &Map<String, Value>, at: &str) -> Result<()> {
        const MAX_NAMED: usize = 6;
        let is_unknown = |key: &&String| !sent[*key].is_null() && self.field(fields, key).is_none();
        let unknown: Vec<&String> = sent.keys().filter(is_unknown).take(MAX_NAMED).collect();
        let Some(first) = unknown.first() else { return Ok(()) };
        let paths: Vec<String> = unknown.iter().map(|key| clip(&member_path(at, key), 80).into()).collect();
        let choices = nearest::choices(first, &names_of(fields));
        bail!(InvalidArguments, "{} has no argument {}. {choices}", self.tool, paths.join(" or "))
    }

    fn refuse_missing(&self, fields: &[Field], record: &Map<String, Value>, at: &str) -> Result<()> {
        let mut missing = Vec::new();
        for field in fields {
            if field.required && !record.contains_key(&field.name) {
                missing.push(member_path(at, &field.name));
            }
        }
        if !missing.is_empty() {
            let valid = names_of(fields).join(", ");
            bail!(InvalidArguments, "{} needs {}. Valid: {valid}", self.tool, missing.join(" and "));
        }
        Ok(())
    }

    /// The field that `key` means: by its name, by the name that a model was shown, loosely, or by an alias.
    fn field<'f>(&self, fields: &'f [Field], key: &str) -> Option<&'f Field> {
        let named = |name: &str| fields.iter().find(|field| field.name == name);
        if let Some(field) = named(key) {
            return Some(field);
        }
        if let Some(position) = shown_names(fields).iter().position(|name| name == key) {
            return fields.get(position);
        }
        let key = folded(key);
        if let Some(field) = fields.iter().find(|field| folded(&field.name) == key) {
            return Some(field);
        }
        let mut aliases = self.aliases.arguments.iter().filter(|(alias, _)| folded(alias) == key);
        aliases.find_map(|(_, name)| named(name))
    }
}
