//! `tool.toml`.

use std::num::NonZeroU32;

use serde::Deserialize;
use serde_json::{Value, json};
use toolrack_api::fs::text::Document;
use toolrack_api::{Tier, is_tool_name};

pub(crate) const FILE: &str = "tool.toml";
pub(crate) const MAX_BYTES: usize = 256 << 10;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Manifest {
    pub name: String,
    pub description: String,
    pub command: Vec<String>,
    #[serde(default = "no_arguments")]
    pub input_schema: Value,
    pub group: Option<String>,
    pub tier: Option<Tier>,
    pub timeout_secs: Option<NonZeroU32>,
}

fn no_arguments() -> Value {
    json!({ "type": "object", "properties": {} })
}

impl Manifest {
    /// The error says what to change.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let document = Document::parse(bytes, None).map_err(|error| error.message)?;
        let manifest: Self = toml::from_str(document.text()).map_err(|error| {
            let before = document.text().bytes().take(error.span().map_or(0, |span| span.start));
            format!("line {}: {}", before.filter(|&byte| byte == b'\n').count() + 1, error.message().trim())
        })?;
        let fault = match &manifest {
            Self { name, .. } if !is_tool_name(name) || name.starts_with("mcp__") || name == "all" => {
                "name takes up to 64 letters, digits, _ and -, and cannot be all or start with mcp__"
            }
            Self { group: Some(group), .. } if !is_tool_name(group) => "group takes up to 64 letters, digits, _ and -",
            Self { description, .. } if description.trim().is_empty() => {
                "description must tell a model when to use the tool"
            }
            Self { command, .. } if command.first().is_none_or(String::is_empty) => {
                "command must list a program and its arguments"
            }
            Self { input_schema: schema, .. }
                if !schema.is_object() || schema.get("type").is_some_and(|kind| kind != "object") =>
            {
                "input_schema must be a table with type = \"object\""
            }
            _ => return Ok(manifest),
        };
        Err(fault.into())
    }
}
