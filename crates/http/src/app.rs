//! What all requests share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use toolrack_api::util::{lock, random_name};
use toolrack_api::{Answer, Call, Caller, Reply, Result, Session, bail, clip};
use toolrack_engine::Engine;
use toolrack_engine::SessionState;
use toolrack_mcp::{Endpoint, McpServer};

use crate::Settings;
use crate::prompts::PendingPrompts;

const DEFAULT_SLOTS: u16 = 512;

/// A channel is one session, whichever client calls in it.
pub(crate) struct Channel {
    pub session: Session,
    pub mcp: Endpoint,
}

pub(crate) struct App {
    pub engine: Arc<Engine>,
    /// What kind of toolrack it is, for a person to tell it from others.
    pub kind: String,
    /// Its name among the toolracks that a console shows.
    pub id: String,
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
    pub fn new(engine: Arc<Engine>, kind: String, ask: bool) -> Self {
        engine.activity().keep();
        let slots = engine.with_view(|view| view.section::<Settings>()).max_concurrent_calls;
        Self {
            kind,
            id: random_name('s'),
            prompts: Arc::new(PendingPrompts::new(engine.clone())),
            slots: Arc::new(Semaphore::new(slots.map_or(DEFAULT_SLOTS, |calls| calls.get()).into())),
            structured: false,
            default_channel: None,
            stopping: CancellationToken::new(),
            channels: Mutex::default(),
            engine,
            ask,
        }
    }

    /// Makes a call for the person at the console, who has allowed it by pressing its button.
    pub async fn call_as_person(&self, tool: &str, arguments: Value) -> Result<Reply> {
        let session = self.engine.session(Caller::local());
        SessionState::of(&session)?.give_to_person();
        session.run(Call::new(tool, arguments).approver(|_| async { Answer::Once })).await
    }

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
