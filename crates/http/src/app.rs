//! What all requests share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use toolrack_api::util::lock;
use toolrack_api::{Caller, Result, Session, bail, clip};
use toolrack_engine::Engine;
use toolrack_engine::SessionState;
use toolrack_mcp::{Endpoint, McpServer};

use crate::access::Access;
use crate::prompts::PendingPrompts;

/// A channel is one session, whichever client calls in it.
pub(crate) struct Channel {
    pub session: Session,
    pub mcp: Endpoint,
}

pub(crate) struct App {
    pub engine: Arc<Engine>,
    pub access: Access,
    pub prompts: Arc<PendingPrompts>,
    pub ask: bool,
    pub structured: bool,
    /// For requests that name none.
    pub default_channel: Option<String>,
    /// One for each call that may run.
    pub slots: Arc<Semaphore>,
    /// Fires when the server begins to stop.
    pub stopping: CancellationToken,
    pub channels: Mutex<HashMap<Option<String>, Arc<Channel>>>,
}

impl App {
    /// A channel that the settings lack is refused, since it would disable nothing.
    pub fn channel(&self, named: Option<&str>) -> Result<Arc<Channel>> {
        let named = named.filter(|id| !id.is_empty());
        if let Some(id) = named
            && !self.engine.has_channel(id).unwrap_or(false)
        {
            bail!(NotFound, "there is no channel {:?}", clip(id, 80));
        }
        let id = named.or(self.default_channel.as_deref()).map(String::from);
        let mut channels = lock(&self.channels);
        if let Some(channel) = channels.get(&id) {
            return Ok(channel.clone());
        }
        let channel = Arc::new(self.open_channel(id.clone())?);
        channels.insert(id, channel.clone());
        Ok(channel)
    }

    fn open_channel(&self, id: Option<String>) -> Result<Channel> {
        let mut caller = Caller::local();
        if let Some(id) = &id {
            caller = caller.in_channel(id);
        }
        let session = self.engine.session(caller);
        if self.ask {
            SessionState::of(&session)?.set_prompters(self.prompts.prompters(id));
        }
        let server = McpServer::new(session.handle()).structured(self.structured).ask(self.ask);
        Ok(Channel { session, mcp: Endpoint::new(server, self.slots.clone()) })
    }

    /// Ends the calls, jobs and MCP sessions of the channels that `which` picks.
    pub fn close_channels(&self, which: impl Fn(Option<&str>) -> bool) {
        for (_, channel) in lock(&self.channels).extract_if(|id, _| which(id.as_deref())) {
            channel.session.end();
            channel.mcp.close();
        }
    }
}
