//! What all requests share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use toolrack_api::util::lock;
use toolrack_api::{Rack, Result, Session, bail, clip};
use toolrack_mcp::{Endpoint, McpServer};

use crate::access::Access;
use crate::desk::PendingPrompts;

/// A channel is one session, whichever client calls in it.
pub(crate) struct Channel {
    pub session: Session,
    pub mcp: Endpoint,
}

pub(crate) struct App {
    pub rack: Arc<Rack>,
    pub access: Access,
    pub desk: Arc<PendingPrompts>,
    pub ask: bool,
    pub structured: bool,
    /// For requests that name none.
    pub default_channel: Option<String>,
    /// One for each call that may run.
    pub places: Arc<Semaphore>,
    /// Fires when the server begins to stop.
    pub stopping: CancellationToken,
    pub channels: Mutex<HashMap<Option<String>, Arc<Channel>>>,
}

impl App {
    /// A channel that the settings lack is refused, since it would disable nothing.
    pub fn channel(&self, named: Option<&str>) -> Result<Arc<Channel>> {
        let named = named.filter(|id| !id.is_empty());
        if let Some(id) = named.filter(|id| !self.rack.has_channel(id).unwrap_or(false)) {
            bail!(NotFound, "there is no channel {:?}", clip(id, 80));
        }
        let id = named.map(Into::into).or_else(|| self.default_channel.clone());
        let open = |id: &Option<String>| {
            let session = Session::new(self.rack.clone(), id.clone());
            if self.ask {
                session.attended_by(self.desk.people(id.clone()));
            }
            let mcp = McpServer::new(session.handle())
                .structured(self.structured)
                .ask(self.ask)
                .into_endpoint(self.places.clone());
            Arc::new(Channel { session, mcp })
        };
        Ok(lock(&self.channels).entry(id).or_insert_with_key(open).clone())
    }

    /// Ends the calls, jobs and MCP sessions of the channels that `which` picks.
    pub fn close_channels(&self, which: impl Fn(Option<&str>) -> bool) {
        for (_, channel) in lock(&self.channels).extract_if(|id, _| which(id.as_deref())) {
            channel.session.end();
            channel.mcp.close();
        }
    }
}
