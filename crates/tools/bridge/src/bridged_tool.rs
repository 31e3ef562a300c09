//! A call of another server's tool.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value, json};
use toolrack_api::{
    Added, Context, Declaration, Effect, Illustrated, Plan, Rendered, Result, Subject, Tier, Tool, bail,
    coerce_foreign, nearest,
};

use crate::catalog::Foreign;
use crate::content::Content;
use crate::server::Server;

/// The tool `name` of the server. Until it is `known`, it takes any arguments, and the call checks them.
pub(crate) fn offer(server: &Arc<Server>, name: &str, known: Option<&Foreign>) -> Added {
    let timeout = Duration::from_secs(server.config.timeout_secs.map_or(55, |seconds| seconds.get().into()));
    // What a server claims of its tools is not believed, so no client is told that they are harmless.
    let declaration = Declaration::new(name, known.map_or("", |tool| &tool.description))
        .effect(Effect::Mcp, server.config.tier)
        .at_most(&[Effect::Mcp], server.config.tier.max(Tier::T2))
        .schema(known.map_or(Value::Null, |tool| tool.schema.clone()))
        .family(&server.family)
        .subject(Subject::None)
        .timeout(timeout)
        .unlisted();
    let declaration = match server.config.enabled {
        true => declaration,
        false => declaration.broken(format!("mcp.servers.{}.enabled is false in the settings", server.name)),
    };
    Added::new(&server.family, ForeignTool { declaration, server: server.clone(), name: name.into() })
}

struct ForeignTool {
    declaration: Declaration,
    server: Arc<Server>,
    name: String,
}

impl Tool for ForeignTool {
    type Args = Map<String, Value>;
    type Prepared = Map<String, Value>;
    type Output = Illustrated;

    fn declaration(&self) -> Declaration {
        self.declaration.clone()
    }

    async fn plan(&self, args: Self::Args, cx: &Context) -> Result<Plan<Self::Prepared>> {
        Ok(self.server.started_by(Plan::new(args), cx.scope().roots()))
    }

    async fn run(&self, args: Self::Prepared, cx: &Context) -> Result<Illustrated> {
        call(self.server.clone(), self.name.clone(), args, cx.clone()).await
    }
}

async fn call(server: Arc<Server>, name: String, args: Map<String, Value>, cx: Context) -> Result<Illustrated> {
    let tools = server.tools(&cx, Some(&name)).await?;
    let Some(tool) = tools.iter().find(|tool| tool.name == name) else {
        let near: Vec<_> =
            nearest::ranked(&name, tools.iter().map(|tool| &*tool.name)).iter().take(3).map(|near| near.0).collect();
        bail!(
            UnknownTool,
            "{} has no tool {name}. The nearest of its {} are {}",
            server.name,
            tools.len(),
            near.join(", ")
        );
    };
    let params = json!({ "name": tool.own_name, "arguments": coerce_foreign(&name, &tool.schema, args.into())? });
    let (result, mut content) = (server.request("tools/call", params, &cx, Some(&cx)).await?, Content::default());
    let (text, structured) = (content.text_of_all(&result["content"], &cx), &result["structuredContent"]);
    if result["isError"] == true {
        bail!(Failed, "{}", if text.is_empty() { "the server gave no reason" } else { &text });
    }
    let data = if structured.is_null() { json!({ "content": text }) } else { structured.clone() };
    let text = match structured {
        _ if !text.is_empty() => text,
        Value::Null => "Done, with no output.".into(),
        _ => structured.to_string(),
    };
    Ok(Illustrated(Rendered { data, text }, content.images))
}
