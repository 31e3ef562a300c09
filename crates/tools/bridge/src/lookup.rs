//! `mcp_read_resource` and `mcp_get_prompt`.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value, json};
use toolrack_api::{
    Context, Declaration, Effect, Expectation, Illustrated, Plan, Rendered, Result, SelfTest, Subject, Tier, Tool,
    View, bail, clip, error, nearest, server_name,
};

use crate::content::Content;
use crate::server::Server;
use crate::{Bridge, Settings};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Resource,
    Prompt,
}

pub(crate) struct Lookup(pub Bridge, pub Kind);

pub(crate) struct Wanted {
    server: Arc<Server>,
    /// Empty for the list of all.
    name: String,
    arguments: Value,
}

impl Lookup {
    fn key(&self) -> &'static str {
        if self.1 == Kind::Resource { "uri" } else { "name" }
    }

    async fn list(&self, server: &Server, cx: &Context) -> Result<Rendered> {
        let key = if self.1 == Kind::Resource { "resources" } else { "prompts" };
        let mut all = server.list(&format!("{key}/list"), key, cx).await?;
        if self.1 == Kind::Resource {
            all.extend(server.list("resources/templates/list", "resourceTemplates", cx).await?);
        }
        let line = |item: &Value| {
            let name = item[self.key()].as_str().or(item["uriTemplate"].as_str()).unwrap_or_default();
            let argument = |one: &Value| {
                format!(
                    " {}{}",
                    one["name"].as_str().unwrap_or_default(),
                    if one["required"] == true { "" } else { "?" }
                )
            };
            let arguments: String = item["arguments"].as_array().into_iter().flatten().map(argument).collect();
            format!(
                "{}:{name}{arguments} - {}",
                server.name,
                clip(item["description"].as_str().unwrap_or_default(), 200)
            )
        };
        let text = if all.is_empty() {
            format!("{} has no {key}.", server.name)
        } else {
            all.iter().map(line).collect::<Vec<_>>().join("\n")
        };
        Ok(Rendered { data: json!({ key: all }), text })
    }
}

/// Lists each server's, and takes the first that needs no argument.
fn self_test(view: View, [tool, key, listed, given]: [&'static str; 4]) -> SelfTest {
    let settings = view.section::<Settings>();
    let servers: Vec<_> =
        settings.servers.0.iter().filter(|(_, server)| server.enabled).map(|(name, _)| name.clone()).collect();
    let probe = SelfTest::new(json!({}), Expectation::Gives(given)).contacting_outside();
    let probe = servers.iter().fold(probe, |probe, server| probe.after(tool, json!({ key: format!("{server}:") })));
    probe.completed_by(move |lists, args| {
        let is_plain =
            |item: &&Value| item["arguments"].as_array().into_iter().flatten().all(|one| one["required"] != true);
        let first = servers.iter().zip(lists).find_map(|(server, list)| {
            let name = list.data[listed].as_array()?.iter().filter(is_plain).find_map(|item| item[key].as_str())?;
            Some(format!("{server}:{name}"))
        });
        args[key] = first.ok_or_else(|| error!(Unavailable, "no server has {listed} that need no arguments"))?.into();
        Ok(())
    })
}

impl Tool for Lookup {
    type Args = Map<String, Value>;
    type Prepared = Wanted;
    type Output = Illustrated;

    fn declaration(&self) -> Declaration {
        let text = |description: &str| json!({ "type": "string", "description": description });
        let (name, description, properties) = match self.1 {
            Kind::Resource => (
                "mcp_read_resource",
                "Read a resource of a connected MCP server, or list them.",
                json!({ "uri": text("server:URI, or server: for the list") }),
            ),
            Kind::Prompt => (
                "mcp_get_prompt",
                "Get a prompt of a connected MCP server, or list them.",
                json!({
                    "name": text("server:prompt, or server: for the list"),
                    "arguments": { "type": "object", "additionalProperties": { "type": "string" } },
                }),
            ),
        };
        Declaration::new(name, description)
            .effect(Effect::Mcp, Tier::T1)
            .schema(json!({ "type": "object", "properties": properties, "required": [self.key()] }))
            .subject(Subject::None)
            .timeout(Duration::from_secs(55))
            .unlisted()
            .self_test_by_settings(match self.1 {
                Kind::Resource => |view| Ok(self_test(view, ["mcp_read_resource", "uri", "resources", "content"])),
                Kind::Prompt => |view| Ok(self_test(view, ["mcp_get_prompt", "name", "prompts", "messages"])),
            })
            .available_if(|view| {
                view.section::<Settings>()
                    .servers
                    .0
                    .is_empty()
                    .then(|| "no MCP server is set up; toolrack plugin adds one".into())
            })
    }

    async fn plan(&self, mut args: Self::Args, cx: &Context) -> Result<Plan<Wanted>> {
        let (arguments, servers) = (args.remove("arguments").unwrap_or(json!({})), self.0.servers(cx.view()));
        let whole = args.get(self.key()).and_then(Value::as_str).unwrap_or_default().trim();
        let (named, name) = whole.split_once(':').unwrap_or((whole, ""));
        let Some(server) = servers.iter().find(|server| server.name == server_name(named) && server.config.enabled)
        else {
            let names: Vec<_> =
                servers.iter().filter(|server| server.config.enabled).map(|server| &*server.name).collect();
            bail!(
                NotFound,
                "{} must start with a server's name and a colon. {}",
                self.key(),
                nearest::choices(named, &names)
            );
        };
        let plan = Plan::new(Wanted { server: server.clone(), name: name.into(), arguments });
        let plan = server.started_by(plan, cx.scope().roots());
        Ok(plan.needs(Effect::Mcp, server.config.tier).in_family(server.family.clone()))
    }

    async fn run(&self, Wanted { server, name, arguments }: Wanted, cx: &Context) -> Result<Illustrated> {
        let mut content = Content::default();
        let rendered = if name.is_empty() {
            self.list(&server, cx).await?
        } else if self.1 == Kind::Resource {
            let result = server.request("resources/read", json!({ "uri": name }), cx, Some(cx)).await?;
            let text = content.text_of_all(&result["contents"], cx);
            Rendered { data: json!({ "content": text, "mime_type": result["contents"][0]["mimeType"] }), text }
        } else {
            let result =
                server.request("prompts/get", json!({ "name": name, "arguments": arguments }), cx, Some(cx)).await?;
            let message = |message: &Value| {
                let (role, said) =
                    (message["role"].as_str().unwrap_or("user"), content.text_of(&message["content"], cx));
                (format!("{role}: {said}"), json!({ "role": role, "content": said }))
            };
            let (lines, messages): (Vec<_>, Vec<_>) =
                result["messages"].as_array().into_iter().flatten().map(message).unzip();
            Rendered {
                data: json!({ "description": result["description"], "messages": messages }),
                text: lines.join("\n\n"),
            }
        };
        Ok(Illustrated(rendered, content.images))
    }
}
