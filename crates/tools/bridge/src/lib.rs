//! The tools of other MCP servers, as `mcp__SERVER__TOOL`.
//!
//! The gate judges such a call by its name alone, so no server starts before a call or a search of its tools is allowed.

mod calling;
mod catalog;
mod connection;
mod content;
mod lookup;
mod server;
mod settings;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use toolrack_api::exec::ProcessGroup;
use toolrack_api::util::lock;
use toolrack_api::{Added, Discovery, Group, Plan, Registry, Source, View, is_tool_name};

use server::Server;
use settings::Settings;

/// The group `mcp`: the servers of `[mcp.servers]`, and the tools for their resources and prompts.
pub struct BridgeGroup;

impl Group for BridgeGroup {
    fn name(&self) -> &str {
        "mcp"
    }

    fn register(&self, registry: &mut Registry) {
        let bridge = Bridge::default();
        registry.tool(lookup::Lookup(bridge.clone(), lookup::Kind::Resource));
        registry.tool(lookup::Lookup(bridge.clone(), lookup::Kind::Prompt));
        registry.section::<Settings>("mcp").source(bridge);
    }
}

#[derive(Default)]
struct Running {
    servers: Mutex<HashMap<String, Arc<Server>>>,
    processes: ProcessGroup,
}

impl Drop for Running {
    /// A task that still waits for a server must not keep it alive.
    fn drop(&mut self) {
        self.processes.end();
    }
}

/// The servers of one rack, which all its sessions share.
#[derive(Clone, Default)]
struct Bridge(Arc<Running>);

impl Bridge {
    /// The servers that the settings name now. One that they have changed or dropped ends with its last call.
    fn servers(&self, view: View) -> Vec<Arc<Server>> {
        let (settings, mut servers) = (view.section::<Settings>(), lock(&self.0.servers));
        servers.retain(|name, server| settings.servers.0.get(name) == Some(&server.config));
        let server = |(name, config): (&String, &settings::Config)| {
            let new = || Server::new(name, config.clone(), self.0.processes.clone(), view.scope().roots());
            servers.entry(name.clone()).or_insert_with(new).clone()
        };
        settings.servers.0.iter().map(server).collect()
    }
}

impl Source for Bridge {
    fn tools(&self, view: View) -> Vec<Added> {
        let offered = |server: Arc<Server>| {
            let known = server.known();
            known.iter().map(|tool| calling::offer(&server, &tool.name, Some(tool))).collect::<Vec<_>>()
        };
        self.servers(view).into_iter().filter(|server| server.config.enabled).flat_map(offered).collect()
    }

    fn has_everyday_tools(&self) -> bool {
        false
    }

    fn find(&self, name: &str, view: View) -> Option<Added> {
        // `mcp__SERVER__*` is how other clients' rules name a whole server.
        let name = Some(name.strip_suffix("__*").unwrap_or(name))
            .filter(|name| name.starts_with("mcp__") && is_tool_name(name))?;
        let owns = |server: &Arc<Server>| {
            name.strip_prefix(&server.family).is_some_and(|rest| rest.is_empty() || rest.starts_with("__"))
        };
        self.servers(view).into_iter().find(owns).map(|server| calling::offer(&server, name, None))
    }

    fn discover(&self, view: View) -> Vec<Discovery> {
        let work = |server: Arc<Server>| {
            let stand_in = calling::offer(&server, &server.family, None);
            let plan = server.started_by(Plan::new(()), view.scope().roots());
            Discovery::new(stand_in, plan, |cx| async move { server.tools(&cx, None).await.map(drop) })
        };
        self.servers(view).into_iter().filter(|server| server.config.enabled).map(work).collect()
    }
}
