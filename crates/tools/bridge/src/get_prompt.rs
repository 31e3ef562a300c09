//! `mcp_get_prompt`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolrack_api::{Context, Declaration, Expectation, Image, Output, Plan, Result, Tool};

use crate::bridge::Bridge;
use crate::content::ContentReader;
use crate::launcher::Launcher;
use crate::lookup::{Lookup, Target, plan_on};
use crate::messages::{self, GetPromptResult, PROMPTS};
use crate::server::Server;

static LOOKUP: Lookup =
    Lookup { tool: "mcp_get_prompt", argument: "name", list: PROMPTS, id_of: |prompt| prompt.name.as_deref() };

pub(crate) struct GetPrompt {
    pub bridge: Bridge,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// server:prompt, or server: for the list
    name: String,
    arguments: Option<BTreeMap<String, String>>,
}

pub(crate) struct PreparedPrompt {
    target: Target,
    arguments: BTreeMap<String, String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum PromptOutput {
    List(PromptList),
    One(Prompt),
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct PromptList {
    /// The prompts, as the server describes them
    prompts: Vec<Value>,
    #[serde(skip)]
    text: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Prompt {
    /// What it is for
    description: Option<String>,
    /// Its messages, with the arguments filled in
    messages: Vec<Message>,
    #[serde(skip)]
    images: Vec<Image>,
}

#[derive(Serialize, JsonSchema)]
struct Message {
    /// user or assistant
    role: String,
    /// Its text
    content: String,
}

impl Output for PromptOutput {
    fn text(&self) -> String {
        match self {
            Self::List(list) => list.text.clone(),
            Self::One(prompt) => {
                let paragraphs: Vec<String> =
                    prompt.messages.iter().map(|message| format!("{}: {}", message.role, message.content)).collect();
                paragraphs.join("\n\n")
            }
        }
    }

    fn images(&self) -> Vec<Image> {
        match self {
            Self::List(_) => Vec::new(),
            Self::One(prompt) => prompt.images.clone(),
        }
    }
}

impl Tool for GetPrompt {
    type Args = Args;
    type Prepared = PreparedPrompt;
    type Output = PromptOutput;

    fn declaration(&self) -> Declaration {
        LOOKUP
            .declaration("Get a prompt of a connected MCP server, or list them.")
            .returns::<PromptOutput>()
            .self_test_by_settings(|view| Ok(LOOKUP.self_test(view, Expectation::Gives("messages"))))
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<PreparedPrompt>> {
        let arguments = args.arguments.unwrap_or_default();
        let target = LOOKUP.target(&self.bridge, &args.name, cx)?;
        let server = target.server.clone();
        Ok(plan_on(&server, PreparedPrompt { target, arguments }, cx))
    }

    async fn run(&self, prepared: PreparedPrompt, cx: &Context) -> Result<PromptOutput> {
        if prepared.target.item.is_empty() {
            Ok(PromptOutput::List(list(&prepared.target.server, cx).await?))
        } else {
            Ok(PromptOutput::One(get(&prepared, cx).await?))
        }
    }
}

async fn list(server: &Server, cx: &Context) -> Result<PromptList> {
    let prompts = server.list(PROMPTS, &Launcher::of(cx)).await?;
    let text = LOOKUP.list_text(server, &prompts);
    Ok(PromptList { prompts, text })
}

async fn get(prepared: &PreparedPrompt, cx: &Context) -> Result<Prompt> {
    let params = json!({ "name": prepared.target.item, "arguments": prepared.arguments });
    let result = prepared.target.server.request("prompts/get", &params, cx).await?;
    let result: GetPromptResult = messages::parse(result);

    let mut reader = ContentReader::new(cx);
    let mut messages = Vec::new();
    for message in result.messages {
        let role = message.role.unwrap_or_else(|| "user".into());
        let content = reader.text_of(&message.content).await?;
        messages.push(Message { role, content });
    }
    Ok(Prompt { description: result.description, messages, images: reader.into_images() })
}
