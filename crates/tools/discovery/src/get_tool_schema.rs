//! `get_tool_schema`: what one tool takes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use toolrack_api::{Context, Declaration, Definition, Expectation, Output, Plan, Result, SelfTest, Tool, error};

pub(super) struct GetToolSchema;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    tool_name: String,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Described {
    /// The tool's own name
    name: String,
    /// What it does
    description: String,
    /// The JSON Schema of its arguments
    input_schema: Value,
    /// The JSON Schema of its result's data
    #[serde(skip_serializing_if = "Option::is_none")]
    output_schema: Option<Value>,
    /// Why it cannot be called now
    #[serde(skip_serializing_if = "Option::is_none")]
    off: Option<String>,
}

impl Output for Described {
    fn text(&self) -> String {
        let mut text = format!("{}: {}\n{}", self.name, self.description, self.input_schema);
        if let Some(schema) = &self.output_schema {
            text += &format!("\nIts data, as execute gets it: {schema}");
        }
        if let Some(reason) = &self.off {
            text += &format!("\nIt is off now: {reason}");
        }
        text
    }
}

/// A tool of an MCP server is only a name until that server has been asked.
async fn confirmed(tool: Definition, cx: &Context) -> Result<Definition> {
    let notes = cx.session().discover_where(|stand_in| stand_in.family() == tool.family()).await;
    if let Some(known) = cx.view().tools().into_iter().find(|known| known.name() == tool.name()) {
        return Ok(known);
    }
    match notes.first() {
        Some(note) => Err(error!(Unavailable, "{note}")),
        None => Err(cx.view().unknown_tool(tool.name())),
    }
}

impl Tool for GetToolSchema {
    type Args = Args;
    type Prepared = Args;
    type Output = Described;

    fn declaration(&self) -> Declaration {
        super::declare("get_tool_schema", "Get a tool's description and arguments.")
            .argument_alias("name", "tool_name")
            .returns::<Described>()
            .keywords("parameters help usage")
            .self_test(|| SelfTest::new(json!({ "tool_name": "call_tool" }), Expectation::Says("\"arguments\"")))
    }

    async fn plan(&self, args: Args, _: &Context) -> Result<Plan<Args>> {
        Ok(Plan::new(args))
    }

    async fn run(&self, args: Args, cx: &Context) -> Result<Described> {
        let mut tool = cx.view().tool(&args.tool_name)?;
        if tool.family().is_some() {
            tool = confirmed(tool, cx).await?;
        }
        Ok(Described {
            name: tool.name().into(),
            description: tool.description().into(),
            input_schema: tool.input_schema(),
            output_schema: tool.output_schema(),
            off: cx.session().why_unusable(&tool),
        })
    }
}
