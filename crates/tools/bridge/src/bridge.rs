//! The set of configured servers, as a source of tools.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use toolrack_api::exec::ProcessGroup;
use toolrack_api::util::lock;
use toolrack_api::{Added, Discovery, Plan, Source, View, is_tool_name};

use crate::bridged_tool::BridgedTool;
use crate::launcher::Launcher;
use crate::server::Server;
use crate::settings::Settings;

/// The servers of one engine, which all its sessions share.
#[derive(Clone, Default)]
pub(crate) struct Bridge {
    state: Arc<BridgeState>,
}

#[derive(Default)]
struct BridgeState {
    servers: Mutex<HashMap<String, Arc<Server>>>,
    processes: ProcessGroup,
}

impl Drop for BridgeState {
    /// A task that still waits for a server must not keep it alive.
    fn drop(&mut self) {
        self.processes.end();
    }
}

impl Bridge {
    /// The servers that the settings name now. One that they have changed or dropped ends with its last call.
    fn servers(&self, view: View) -> Vec<Arc<Server>> {
        let settings = view.section::<Settings>();
        let configured = &settings.servers.by_name;

        let mut servers = lock(&self.state.servers);
        servers.retain(|name, server| configured.get(name) == Some(&server.config));

        let mut current = Vec::new();
        for (name, config) in configured {
            let server = servers.entry(name.clone()).or_insert_with(|| {
                Arc::new(Server::new(name, config.clone(), self.state.processes.clone(), view.scope().roots()))
            });
            current.push(server.clone());
        }
        current
    }

    pub fn enabled_servers(&self, view: View) -> Vec<Arc<Server>> {
        let mut servers = self.servers(view);
        servers.retain(|server| server.config.enabled);
        servers
    }
}

impl Source for Bridge {
    fn tools(&self, view: View) -> Vec<Added> {
        let mut tools = Vec::new();
        for server in self.enabled_servers(view) {
            for tool in server.last_known_tools().iter() {
                tools.push(BridgedTool::known(&server, tool));
            }
        }
        tools
    }

    fn has_everyday_tools(&self) -> bool {
        false
    }

    fn find(&self, name: &str, view: View) -> Option<Added> {
        // `mcp__SERVER__*` is how other clients' rules name a whole server.
        let name = name.strip_suffix("__*").unwrap_or(name);
        if !name.starts_with("mcp__") || !is_tool_name(name) {
            return None;
        }
        let server = self.servers(view).into_iter().find(|server| server.owns(name))?;
        Some(BridgedTool::unconfirmed(&server, name))
    }

    fn discover(&self, view: View) -> Vec<Discovery> {
        self.enabled_servers(view).into_iter().map(|server| discovery_of(server, view)).collect()
    }
}

/// The work of starting `server` and listing its tools.
fn discovery_of(server: Arc<Server>, view: View) -> Discovery {
    let stand_in = BridgedTool::unconfirmed(&server, &server.family);
    let plan = server.allow_start(Plan::new(()), view.scope().roots());

    Discovery::new(stand_in, plan, move |cx| {
        // The work goes on after its caller has stopped waiting, so it must not hold `cx`.
        let launcher = Launcher::of(&cx);
        async move {
            server.tools(&launcher, None).await?;
            Ok(())
        }
    })
}
