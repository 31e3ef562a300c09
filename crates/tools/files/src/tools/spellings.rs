//! The arguments of other agents' file tools that differ from toolrack's in more than their names.

use serde_json::{Map, Value};
use toolrack_api::{Result, bail};

type Arguments = Map<String, Value>;

/// Takes out an argument, unless it is absent or a filler.
fn take(arguments: &mut Arguments, name: &str) -> Option<Value> {
    arguments.remove(name).filter(|value| !value.is_null() && *value != "")
}

fn take_flag(arguments: &mut Arguments, name: &str) -> Option<bool> {
    take(arguments, name).map(|value| value == true || value == "true")
}

/// A list as it is, also if it came as JSON text. Anything else is a list of one.
fn as_list(value: Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items,
        Value::String(text) if toolrack_api::util::check_json_size(text.as_bytes()).is_ok() => {
            serde_json::from_str(&text).unwrap_or_else(|_| vec![text.into()])
        }
        other => vec![other],
    }
}

fn is_zero(value: &Value) -> bool {
    *value == 0 || *value == "0"
}

/// A limit of 0 asks for as much as there is room for.
fn drop_zero_limit(arguments: &mut Arguments) {
    for name in ["limit", "head_limit"] {
        if arguments.get(name).is_some_and(is_zero) {
            arguments.insert(name.into(), u32::MAX.into());
        }
    }
}

fn translate_ignore_rules(arguments: &mut Arguments) {
    let nested = arguments.get("file_filtering_options").is_some_and(|options| options["respect_git_ignore"] == false);
    if take_flag(arguments, "respect_git_ignore") == Some(false) || nested {
        arguments.insert("no_ignore".into(), true.into());
    }
}

pub(super) fn of_read(arguments: &mut Arguments) -> Result<()> {
    // Some count lines from 0.
    if arguments.get("offset").is_some_and(is_zero) {
        arguments.remove("offset");
    }
    drop_zero_limit(arguments);

    let range = take(arguments, "view_range").map(as_list).unwrap_or_default();
    match &range[..] {
        [] => {}
        [first, last] => {
            arguments.insert("start_line".into(), if is_zero(first) { 1.into() } else { first.clone() });
            arguments.insert("end_line".into(), last.clone());
        }
        _ => bail!(InvalidArguments, "view_range is the first and the last line, such as [10, 40]"),
    }
    Ok(())
}

pub(super) fn of_grep(arguments: &mut Arguments) -> Result<()> {
    drop_zero_limit(arguments);
    translate_ignore_rules(arguments);
    if arguments.get("path").is_some_and(Value::is_array)
        && let Some(paths) = arguments.remove("path")
    {
        arguments.insert("paths".into(), paths);
    }
    if let Some(is_sensitive) = take_flag(arguments, "case_sensitive") {
        arguments.insert("ignore_case".into(), (!is_sensitive).into());
    }
    if take(arguments, "exclude_pattern").is_some() {
        bail!(
            InvalidArguments,
            "grep cannot leave out matching lines; narrow pattern, or leave out files with include \"!glob\""
        );
    }
    if take_flag(arguments, "names_only") == Some(true) {
        arguments.insert("output".into(), "files".into());
    }
    Ok(())
}

pub(super) fn of_glob(arguments: &mut Arguments) -> Result<()> {
    drop_zero_limit(arguments);
    translate_ignore_rules(arguments);
    if let Some(is_sensitive) = take_flag(arguments, "case_sensitive") {
        arguments.insert("ignore_case".into(), (!is_sensitive).into());
    }
    Ok(())
}

pub(super) fn of_list_files(arguments: &mut Arguments) -> Result<()> {
    drop_zero_limit(arguments);
    Ok(())
}
