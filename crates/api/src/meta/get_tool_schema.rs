//! `get_tool_schema`: what one tool takes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Context, Declaration, Expectation, Output, Plan, Result, SchemaFormat, SelfTest, Tool, error};

pub(super) struct GetToolSchema;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    tool_name: String,
}

#[derive(Serialize)]
pub(super) struct Described {
    name: String,
    description: String,
    input_schema: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_schema: Option<Value>,
    /// Why it cannot be called now.
    #[serde(skip_serializing_if = "Option::is_none")]
    off: Option<String>,
}

impl Output for Described {
    fn text(&self) -> String {
        let off = self.off.as_ref().map(|reason| format!("\nIt is off now: {reason}")).unwrap_or_default();
        format!("{}: {}\n{}{off}", self.name, self.description, self.input_schema)
    }
}

impl Tool for GetToolSchema {
    type Args = Args;
    type Prepared = Args;
    type Output = Described;

    fn declaration(&self) -> Declaration {
        super::declare("get_tool_schema", "Get a tool's description and arguments.")
            .keywords("parameters help usage")
            .self_test(|| SelfTest::new(json!({ "tool_name": "call_tool" }), Expectation::Says("\"arguments\"")))
    }

    async fn plan(&self, args: Args, _: &Context) -> Result<Plan<Args>> {
        Ok(Plan::new(args))
    }

    async fn run(&self, args: Args, cx: &Context) -> Result<Described> {
        let entry = &cx.view().find(&args.tool_name)?;
        let known = if entry.declaration.family.is_some() {
            let notes =
                cx.session.discover(&cx.settings, |family| family.declaration.family == entry.declaration.family).await;
            let unknown =
                || notes.first().map_or_else(|| cx.view().unknown(entry.name()), |note| error!(Unavailable, "{note}"));
            Some(cx.view().all().into_iter().find(|known| known.name() == entry.name()).ok_or_else(unknown)?)
        } else {
            None
        };
        let entry = known.as_ref().unwrap_or(entry);
        Ok(Described {
            name: entry.name().into(),
            description: entry.declaration.description.clone(),
            input_schema: entry.shape().schema(SchemaFormat::Mcp),
            output_schema: entry.declaration.output_schema.map(|schema| schema()),
            off: cx.session.unusable(&cx.settings, entry),
        })
    }
}
