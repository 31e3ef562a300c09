//! `tool.toml`.

use std::fs::{self, Metadata};
use std::num::NonZeroU32;
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use toolrack_api::fs::text::Document;
use toolrack_api::{Tier, is_tool_name};

pub(crate) const FILE: &str = "tool.toml";
pub(super) const DEFAULT_GROUP: &str = "custom";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_BYTES: u64 = 256 << 10;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Manifest {
    pub name: String,
    pub description: String,
    /// The program and its arguments.
    pub command: Vec<String>,
    #[serde(default = "no_arguments")]
    pub input_schema: Value,
    group: Option<String>,
    tier: Option<Tier>,
    timeout_secs: Option<NonZeroU32>,
}

fn no_arguments() -> Value {
    json!({ "type": "object", "properties": {} })
}

impl Manifest {
    /// Like [`parse`](Self::parse), for a file.
    pub fn read(file: &Path, metadata: &Metadata) -> Result<Self, String> {
        if !metadata.is_file() || metadata.len() > MAX_BYTES {
            return Err("it is not a small file".into());
        }
        let bytes = fs::read(file).map_err(|cause| cause.to_string())?;
        Self::parse(&bytes)
    }

    /// The error says what to change.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let document = Document::parse(bytes, None).map_err(|error| error.message)?;
        let text = document.text();
        let manifest: Self = toml::from_str(text).map_err(|error| with_line_number(&error, text))?;
        manifest.validate()?;
        Ok(manifest)
    }

    fn validate(&self) -> Result<(), &'static str> {
        if !is_tool_name(&self.name) || self.name.starts_with("mcp__") || self.name == "all" {
            return Err("name takes up to 64 letters, digits, _ and -, and cannot be all or start with mcp__");
        }
        if !is_tool_name(self.group()) {
            return Err("group takes up to 64 letters, digits, _ and -");
        }
        if self.description.trim().is_empty() {
            return Err("description must tell a model when to use the tool");
        }
        if self.command.first().is_none_or(String::is_empty) {
            return Err("command must list a program and its arguments");
        }
        let has_other_type = self.input_schema.get("type").is_some_and(|kind| kind != "object");
        if !self.input_schema.is_object() || has_other_type {
            return Err("input_schema must be a table with type = \"object\"");
        }
        Ok(())
    }

    pub fn group(&self) -> &str {
        self.group.as_deref().unwrap_or(DEFAULT_GROUP)
    }

    pub fn tier(&self) -> Tier {
        self.tier.unwrap_or(Tier::T3)
    }

    /// Makes the tier at least `lowest`.
    pub fn raise_tier(&mut self, lowest: Tier) {
        self.tier = Some(self.tier().max(lowest));
    }

    pub fn timeout(&self) -> Duration {
        match self.timeout_secs {
            Some(seconds) => Duration::from_secs(seconds.get().into()),
            None => DEFAULT_TIMEOUT,
        }
    }
}

fn with_line_number(error: &toml::de::Error, text: &str) -> String {
    let offset = error.span().map_or(0, |span| span.start);
    let lines_before = text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
    format!("line {}: {}", lines_before + 1, error.message().trim())
}

/// The name that a line such as `key = "name"` gives, in a manifest that need not parse.
pub(super) fn salvage_name(file: &Path, key: &str) -> Option<String> {
    if !file.is_file() {
        return None;
    }
    let text = fs::read_to_string(file).ok()?;
    let name = text.lines().find_map(|line| quoted_value(line, key))?;
    if is_tool_name(name) { Some(name.into()) } else { None }
}

fn quoted_value<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    let after_key = line.strip_prefix(key)?;
    let value = after_key.trim_start().strip_prefix('=')?;
    value.split(['"', '\'']).nth(1)
}
