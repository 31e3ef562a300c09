//! `mcp_read_resource`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolrack_api::{Context, Declaration, Expectation, Image, Output, Plan, Result, Tool};

use crate::bridge::Bridge;
use crate::content::ContentReader;
use crate::launcher::Launcher;
use crate::lookup::{Lookup, Target, plan_on};
use crate::messages::{self, ContentBlock, RESOURCE_TEMPLATES, RESOURCES, ReadResourceResult};
use crate::server::Server;

static LOOKUP: Lookup =
    Lookup { tool: "mcp_read_resource", argument: "uri", list: RESOURCES, id_of: |resource| resource.uri.as_deref() };

pub(crate) struct ReadResource {
    pub bridge: Bridge,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// server:URI, or server: for the list
    uri: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum ResourceOutput {
    List(ResourceList),
    One(Resource),
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ResourceList {
    /// The resources and their templates, as the server describes them
    resources: Vec<Value>,
    #[serde(skip)]
    text: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Resource {
    /// The text of all its parts
    content: String,
    /// The type of its first part
    mime_type: Option<String>,
    #[serde(skip)]
    images: Vec<Image>,
}

impl Output for ResourceOutput {
    fn text(&self) -> String {
        match self {
            Self::List(list) => list.text.clone(),
            Self::One(resource) => resource.content.clone(),
        }
    }

    fn images(&self) -> Vec<Image> {
        match self {
            Self::List(_) => Vec::new(),
            Self::One(resource) => resource.images.clone(),
        }
    }
}

impl Tool for ReadResource {
    type Args = Args;
    type Prepared = Target;
    type Output = ResourceOutput;

    fn declaration(&self) -> Declaration {
        LOOKUP
            .declaration("Read a resource of a connected MCP server, or list them.")
            .returns::<ResourceOutput>()
            .self_test_by_settings(|view| Ok(LOOKUP.self_test(view, Expectation::Gives("content"))))
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Target>> {
        let target = LOOKUP.target(&self.bridge, &args.uri, cx)?;
        let server = target.server.clone();
        Ok(plan_on(&server, target, cx))
    }

    async fn run(&self, target: Target, cx: &Context) -> Result<ResourceOutput> {
        if target.item.is_empty() {
            Ok(ResourceOutput::List(list(&target.server, cx).await?))
        } else {
            Ok(ResourceOutput::One(read(&target.server, &target.item, cx).await?))
        }
    }
}

async fn list(server: &Server, cx: &Context) -> Result<ResourceList> {
    let launcher = Launcher::of(cx);
    let mut resources = server.list(RESOURCES, &launcher).await?;
    resources.extend(server.list(RESOURCE_TEMPLATES, &launcher).await?);

    let text = LOOKUP.list_text(server, &resources);
    Ok(ResourceList { resources, text })
}

async fn read(server: &Server, uri: &str, cx: &Context) -> Result<Resource> {
    let result = server.request("resources/read", &json!({ "uri": uri }), cx).await?;
    let result: ReadResourceResult = messages::parse(result);

    let mut reader = ContentReader::new(cx);
    let content = reader.text_of_all(&result.contents).await?;
    let first_part: ContentBlock = messages::parse(result.contents.into_iter().next().unwrap_or_default());
    Ok(Resource { content, mime_type: first_part.mime_type, images: reader.into_images() })
}
