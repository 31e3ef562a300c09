//! What `mcp_read_resource` and `mcp_get_prompt` share. Both take `server:item`, or `server:` for the list of items.

use std::sync::Arc;

use serde_json::{Value, json};
use toolrack_api::{
    Context, Declaration, Effect, Expectation, Plan, Reply, Result, SelfTest, Subject, Tier, View, bail, clip, nearest,
    server_name,
};

use crate::bridge::Bridge;
use crate::messages::{self, ListKind, ListedItem};
use crate::server::Server;
use crate::settings::{DEFAULT_TIMEOUT, Settings};

const MAX_DESCRIPTION_BYTES: usize = 200;

/// How one of the two tools names things.
pub(crate) struct Lookup {
    pub tool: &'static str,
    /// The argument that holds `server:item`.
    pub argument: &'static str,
    /// The list of its items. Their key is the same in the tool's result.
    pub list: ListKind,
    /// What a listed item is asked for by.
    pub id_of: fn(&ListedItem) -> Option<&str>,
}

/// What a call asks for.
pub(crate) struct Target {
    pub server: Arc<Server>,
    /// Empty for the list of all.
    pub item: String,
}

impl Lookup {
    pub fn declaration(&self, description: &str) -> Declaration {
        Declaration::new(self.tool, description)
            .effect(Effect::Mcp, Tier::T1)
            .subject(Subject::None)
            .timeout(DEFAULT_TIMEOUT)
            .unlisted()
            .available_if(lacks_servers)
    }

    /// What a call asks for whose argument is `written`.
    pub fn target(&self, bridge: &Bridge, written: &str, cx: &Context) -> Result<Target> {
        let written = written.trim();
        let (written_server, item) = written.split_once(':').unwrap_or((written, ""));

        let servers = bridge.enabled_servers(cx.view());
        let wanted = server_name(written_server);
        let Some(server) = servers.iter().find(|server| server.name == wanted) else {
            let names: Vec<&str> = servers.iter().map(|server| server.name.as_str()).collect();
            let choices = nearest::choices(written_server, &names);
            bail!(NotFound, "{} must start with a server's name and a colon. {choices}", self.argument);
        };
        Ok(Target { server: server.clone(), item: item.into() })
    }

    /// The items of a server's list, one on each line.
    pub fn list_text(&self, server: &Server, items: &[Value]) -> String {
        if items.is_empty() {
            return format!("{} has no {}.", server.name, self.list.key);
        }
        let lines: Vec<String> = items.iter().map(|item| self.line(server, &messages::parse(item.clone()))).collect();
        lines.join("\n")
    }

    /// Such as `weather:forecast city days? - Tomorrow's weather`.
    fn line(&self, server: &Server, item: &ListedItem) -> String {
        let id = (self.id_of)(item).or(item.uri_template.as_deref()).unwrap_or_default();

        let mut arguments = String::new();
        for argument in &item.arguments {
            arguments.push(' ');
            arguments.push_str(&argument.name);
            if !argument.required {
                arguments.push('?');
            }
        }
        format!("{}:{id}{arguments} - {}", server.name, clip(&item.description, MAX_DESCRIPTION_BYTES))
    }

    /// Lists each server's items, and then asks for the first that needs no argument.
    pub fn self_test(&'static self, view: View, expectation: Expectation) -> SelfTest {
        let mut test = SelfTest::new(json!({}), expectation).contacting_outside();
        let mut servers = Vec::new();
        for (name, config) in &view.section::<Settings>().servers.by_name {
            if config.enabled {
                test = test.after(self.tool, json!({ self.argument: format!("{name}:") }));
                servers.push(name.clone());
            }
        }

        test.completed_by(move |lists, args| {
            for (server, list) in servers.iter().zip(lists) {
                if let Some(id) = self.first_without_arguments(list) {
                    args[self.argument] = format!("{server}:{id}").into();
                    return Ok(());
                }
            }
            bail!(Unavailable, "no server has {} that need no arguments", self.list.key)
        })
    }

    fn first_without_arguments(&self, list: &Reply) -> Option<String> {
        for json in list.data.get(self.list.key)?.as_array()? {
            let item: ListedItem = messages::parse(json.clone());
            let needs_arguments = item.arguments.iter().any(|argument| argument.required);
            if !needs_arguments && let Some(id) = (self.id_of)(&item) {
                return Some(id.into());
            }
        }
        None
    }
}

/// The plan of a call that is judged like one of a tool of `server`.
pub(crate) fn plan_on<T>(server: &Server, prepared: T, cx: &Context) -> Plan<T> {
    let plan = Plan::new(prepared).needs(Effect::Mcp, server.config.tier).in_family(server.family.clone());
    server.allow_start(plan, cx.scope().roots())
}

fn lacks_servers(view: View) -> Option<String> {
    if view.section::<Settings>().servers.by_name.is_empty() {
        return Some("no MCP server is set up; toolrack plugin adds one".into());
    }
    None
}
