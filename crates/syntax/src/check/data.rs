//! Syntax errors in JSON, TOML and YAML. Their parsers stop at the first one.

use std::path::Path;

use serde::de::IgnoredAny;
use toolrack_api::util::to_plain_json;
use toolrack_api::{clip, on_one_line};

use super::SyntaxError;

/// The programs that read files with these words in their paths take comments and trailing commas.
const LENIENT_JSON: [&str; 9] =
    ["tsconfig", "jsconfig", ".vscode", ".zed", ".cursor", "devcontainer", ".eslintrc", ".babelrc", "appsettings"];
const MAX_MESSAGE_BYTES: usize = 200;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum DataFormat {
    Json,
    JsonWithComments,
    Toml,
    Yaml,
}

impl DataFormat {
    pub fn of(path: &Path) -> Option<Self> {
        let is_lenient = || {
            let mut last_names = path.iter().rev().take(2).map(|name| name.to_string_lossy());
            last_names.any(|name| LENIENT_JSON.iter().any(|word| name.contains(word)))
        };
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "json" if is_lenient() => Some(Self::JsonWithComments),
            "json" => Some(Self::Json),
            "jsonc" => Some(Self::JsonWithComments),
            "toml" => Some(Self::Toml),
            "yaml" | "yml" => Some(Self::Yaml),
            _ => None,
        }
    }

    fn first_error(self, text: &str) -> Option<SyntaxError> {
        match self {
            _ if text.trim().is_empty() => None,
            Self::Json => json_error(text.as_bytes()),
            Self::JsonWithComments => json_error(&to_plain_json(text)),
            Self::Toml => toml_error(text),
            Self::Yaml => yaml_error(text),
        }
    }
}

pub(super) fn new_error(format: DataFormat, before: &str, after: &str) -> Option<SyntaxError> {
    let error = format.first_error(after)?;
    let Some(old_error) = format.first_error(before) else { return Some(error) };
    if format == DataFormat::Json && DataFormat::JsonWithComments.first_error(before).is_none() {
        return new_error(DataFormat::JsonWithComments, before, after);
    }

    // Of a file that was broken already, only a fault before the old one can be seen.
    let old_line = before.lines().nth(old_error.line - 1);
    let is_old_one_later = after.lines().skip(error.line).any(|line| Some(line) == old_line);
    let is_same = after.lines().nth(error.line - 1) == old_line;
    (is_old_one_later && !is_same && error.line < old_error.line).then_some(error)
}

fn error_at(line: usize, message: &str) -> Option<SyntaxError> {
    Some(SyntaxError { line: line.max(1), message: clip(&on_one_line(message), MAX_MESSAGE_BYTES).into() })
}

fn json_error(bytes: &[u8]) -> Option<SyntaxError> {
    let error = serde_json::from_slice::<IgnoredAny>(bytes).err()?;
    let message = error.to_string();
    error_at(error.line(), message.split(" at line ").next()?)
}

fn toml_error(text: &str) -> Option<SyntaxError> {
    let error = toml::de::DeTable::parse(text).err()?;
    let before = text.as_bytes().get(..error.span()?.start)?;
    error_at(memchr::memchr_iter(b'\n', before).count() + 1, error.message())
}

fn yaml_error(text: &str) -> Option<SyntaxError> {
    let error = saphyr_parser::Parser::new_from_str(text).find_map(Result::err)?;
    // A template, such as one of Helm's, becomes YAML only once it is filled in.
    let is_template =
        text.lines().any(|line| line.trim_start().starts_with("{{") || line.trim_start().starts_with("{%"));
    if is_template { None } else { error_at(error.marker().line(), error.info()) }
}
