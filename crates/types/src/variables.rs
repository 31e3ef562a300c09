//! Environment variables that the settings name.

use std::ops::Range;

use crate::{Result, error};

fn value(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

fn unset(name: &str) -> crate::Error {
    error!(Unavailable, "this needs the variable {name}, which is not set")
}

/// The value of a variable that holds a secret.
pub fn secret(name: &str) -> Result<String> {
    value(name).map(|value| value.trim().into()).ok_or_else(|| unset(name))
}

/// Whether a variable or header of this name is likely to hold a secret.
pub fn sounds_secret(name: &str) -> bool {
    const ENDINGS: [&str; 9] = ["KEY", "TOKEN", "SECRET", "PASSWORD", "PASS", "PAT", "AUTH", "AUTHORIZATION", "COOKIE"];
    let name = name.to_ascii_uppercase();
    let last = name.rsplit(['_', '-']).next().unwrap_or_default();
    ENDINGS.iter().any(|ending| last == *ending || (ending.len() > 4 && last.ends_with(ending))) || last == "APIKEY"
}

/// `${NAME}`, `${env:NAME}` or `${NAME:-default}` in a text.
pub struct Reference<'a> {
    /// The variable.
    pub name: &'a str,
    default: Option<&'a str>,
    span: Range<usize>,
}

/// The references in `text`.
pub fn variables_in(text: &str) -> impl Iterator<Item = Reference<'_>> {
    text.match_indices("${").filter_map(|(start, _)| reference_at(text, start))
}

fn reference_at(text: &str, start: usize) -> Option<Reference<'_>> {
    let (inner, _) = text[start + "${".len()..].split_once('}')?;
    let (name, default) = match inner.split_once(":-") {
        Some((name, default)) => (name, Some(default)),
        None => (inner, None),
    };
    let name = name.strip_prefix("env:").unwrap_or(name);
    let is_name = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if !is_name || inner.contains("${") {
        return None;
    }
    Some(Reference { name, default, span: start..start + inner.len() + "${}".len() })
}

/// `text` with its references replaced. `${workspaceFolder}` is `workspace`, as in editors' settings.
pub fn expand(text: &str, workspace: &str) -> Result<String> {
    let mut expanded = String::new();
    let mut done = 0;
    for Reference { name, default, span } in variables_in(text) {
        let found = match name {
            "workspaceFolder" => Some(workspace.into()),
            "userHome" => std::env::home_dir().map(|home| home.display().to_string()),
            _ => value(name),
        };
        expanded.push_str(&text[done..span.start]);
        expanded.push_str(found.as_deref().or(default).ok_or_else(|| unset(name))?);
        done = span.end;
    }
    Ok(expanded + &text[done..])
}
