//! A call of another server's tool.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value, json};
use toolrack_api::{
    Added, Context, Declaration, Effect, Error, Image, Output, Plan, Result, Subject, Tier, Tool, bail, coerce_foreign,
    error, nearest,
};

use crate::catalog::CatalogEntry;
use crate::content::ContentReader;
use crate::launcher::Launcher;
use crate::messages::{self, CallToolResult};
use crate::server::{CALL_TOOL, Server};

const MAX_SUGGESTIONS: usize = 3;

pub(crate) struct BridgedTool {
    server: Arc<Server>,
    /// `mcp__SERVER__TOOL`.
    name: String,
    description: String,
    schema: Value,
}

/// The server's structured content as it is, or else `{"content": text}`.
#[derive(Serialize)]
#[serde(transparent)]
pub(crate) struct BridgedOutput {
    data: Value,
    #[serde(skip)]
    text: String,
    #[serde(skip)]
    images: Vec<Image>,
}

impl Output for BridgedOutput {
    fn text(&self) -> String {
        self.text.clone()
    }

    fn images(&self) -> Vec<Image> {
        self.images.clone()
    }
}

impl BridgedTool {
    /// A tool that the server has listed.
    pub fn known(server: &Arc<Server>, entry: &CatalogEntry) -> Added {
        let tool = Self {
            server: server.clone(),
            name: entry.name.clone(),
            description: entry.description.clone(),
            schema: entry.schema.clone(),
        };
        Added::new(&server.family, tool)
    }

    /// A tool that the server may have. It takes any arguments, and the call checks them.
    pub fn unconfirmed(server: &Arc<Server>, name: &str) -> Added {
        let tool = Self { server: server.clone(), name: name.into(), description: String::new(), schema: Value::Null };
        Added::new(&server.family, tool)
    }

    async fn current_entry(&self, cx: &Context) -> Result<CatalogEntry> {
        let catalog = self.server.tools(&Launcher::of(cx), Some(&self.name)).await?;
        catalog.iter().find(|entry| entry.name == self.name).cloned().ok_or_else(|| self.not_among(&catalog))
    }

    fn not_among(&self, catalog: &[CatalogEntry]) -> Error {
        let ranked = nearest::ranked(&self.name, catalog.iter().map(|entry| entry.name.as_str()));
        let suggestions: Vec<&str> = ranked.into_iter().take(MAX_SUGGESTIONS).map(|(name, _)| name).collect();
        error!(
            UnknownTool,
            "{} has no tool {}. The nearest of its {} are {}",
            self.server.name,
            self.name,
            catalog.len(),
            suggestions.join(", ")
        )
    }
}

impl Tool for BridgedTool {
    type Args = Map<String, Value>;
    type Prepared = Map<String, Value>;
    type Output = BridgedOutput;

    fn declaration(&self) -> Declaration {
        let config = &self.server.config;
        let declaration = Declaration::new(&self.name, &self.description)
            .effect(Effect::Mcp, config.tier)
            // What a server claims of its tools is not believed, so no client is told that they are harmless.
            .at_most(&[Effect::Mcp], config.tier.max(Tier::T2))
            .schema(self.schema.clone())
            .family(&self.server.family)
            .subject(Subject::None)
            .timeout(config.timeout())
            .defined_elsewhere()
            .unlisted();

        if !config.enabled {
            return declaration.broken(format!("mcp.servers.{}.enabled is false in the settings", self.server.name));
        }
        declaration
    }

    async fn plan(&self, args: Self::Args, cx: &Context) -> Result<Plan<Self::Prepared>> {
        Ok(self.server.allow_start(Plan::new(args), cx.scope().roots()))
    }

    async fn current_definition(&self, cx: &Context) -> Result<String> {
        let entry = self.current_entry(cx).await?;
        // A server may list the same keys in another order each time.
        let mut schema = entry.schema;
        schema.sort_all_objects();
        Ok(json!([entry.own_name, entry.description, schema]).to_string())
    }

    async fn run(&self, args: Self::Prepared, cx: &Context) -> Result<BridgedOutput> {
        let entry = self.current_entry(cx).await?;
        let arguments = coerce_foreign(&self.name, &entry.schema, args.into())?;
        let params = json!({ "name": entry.own_name, "arguments": arguments });
        let result = self.server.request(CALL_TOOL, &params, cx).await?;
        output_of(messages::parse(result), cx).await
    }
}

async fn output_of(result: CallToolResult, cx: &Context) -> Result<BridgedOutput> {
    let mut reader = ContentReader::new(cx);
    let mut text = reader.text_of_all(&result.content).await?;
    if let Some(structured) = &result.structured_content
        && !is_repeated_in(&text, structured)
    {
        text = format!("{text}\n{structured}").trim_start().into();
        if has_huge_number(structured) {
            text.push_str("\n[numbers with e+ have lost all but their first 15 digits; do not use them as ids]");
        }
    }

    if result.is_error {
        let reason = if text.is_empty() { "the server gave no reason" } else { &text };
        bail!(Failed, "{reason}");
    }

    let data = result.structured_content.unwrap_or_else(|| json!({ "content": text }));
    if text.is_empty() {
        text = "Done, with no output.".into();
    }
    Ok(BridgedOutput { data, text, images: reader.into_images() })
}

/// An integer of over 64 bits arrives here as the nearest float.
fn has_huge_number(value: &Value) -> bool {
    match value {
        Value::Number(number) => number.is_f64() && number.as_f64().is_some_and(|float| float.abs() >= i64::MAX as f64),
        Value::Array(items) => items.iter().any(has_huge_number),
        Value::Object(members) => members.values().any(has_huge_number),
        _ => false,
    }
}

/// Most servers send their structured result as text too, and some only a summary of it.
fn is_repeated_in(text: &str, structured: &Value) -> bool {
    // A server wraps a result that is no object, and its text is then the bare result, or a list's items one by one.
    let bare = match structured.as_object() {
        Some(members) if members.len() == 1 => members.values().next().unwrap_or(structured),
        _ => structured,
    };
    let lines: Option<Vec<&str>> = bare.as_array().and_then(|items| items.iter().map(Value::as_str).collect());
    if bare.as_str() == Some(text) || lines.is_some_and(|lines| !text.is_empty() && lines.join("\n") == text) {
        return true;
    }

    if crate::size::has_too_many_values(text.as_bytes()) {
        return false;
    }
    let values: Result<Vec<Value>, _> = serde_json::Deserializer::from_str(text).into_iter().collect();
    let values = values.unwrap_or_default();
    values.first().is_some_and(|first| first == structured || first == bare)
        || (!values.is_empty() && bare.as_array() == Some(&values))
}
