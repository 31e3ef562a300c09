//! A call of another server's tool.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value, json};
use toolrack_api::{
    Added, Context, Declaration, Effect, Illustrated, Rendered, Result, Subject, Tier, bail, coerce_foreign, nearest,
    tool_fn,
};

use super::catalog::Foreign;
use super::content::Content;
use super::server::Server;

/// The tool `name` of the server. Until it is `known`, it takes any arguments, and the call checks them.
pub(super) fn offer(server: &Arc<Server>, name: &str, known: Option<&Foreign>) -> Added {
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
    let (to, name) = (server.clone(), name.to_owned());
    Added::new(&server.family, tool_fn(declaration, move |args, cx| call(to.clone(), name.clone(), args, cx)))
}

async fn call(server: Arc<Server>, name: String, args: Map<String, Value>, cx: Context) -> Result<Illustrated> {
    let conditions = cx.conditions();
    let tools = server.tools(&conditions, Some(&name)).await?;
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
    let (result, mut content) =
        (server.request("tools/call", params, &conditions, Some(&cx)).await?, Content::default());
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
