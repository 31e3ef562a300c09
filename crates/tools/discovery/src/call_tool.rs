//! `call_tool`: a call of any other tool, judged as that tool.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use toolrack_api::{Context, Declaration, Effect, Expectation, Plan, Result, SelfTest, Tier, Tool};

pub(super) struct CallTool;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    name: String,
    /// The tool's arguments
    #[serde(default)]
    arguments: Map<String, Value>,
}

impl Tool for CallTool {
    type Args = Args;
    type Prepared = std::convert::Infallible;
    type Output = Value;

    fn declaration(&self) -> Declaration {
        super::declare("call_tool", "Call a tool found by list_tools.")
            .argument_alias("tool_name", "name")
            .at_most(&[Effect::Write, Effect::Process, Effect::External], Tier::T4)
            .self_test(|| {
                SelfTest::new(
                    json!({ "name": "get_tool_schema", "arguments": { "tool_name": "list_tools" } }),
                    Expectation::Says("category"),
                )
            })
    }

    async fn plan(&self, args: Args, _: &Context) -> Result<Plan<Self::Prepared>> {
        Ok(Plan::forward(args.name, args.arguments.into()))
    }

    async fn run(&self, never: Self::Prepared, _: &Context) -> Result<Value> {
        match never {}
    }
}
