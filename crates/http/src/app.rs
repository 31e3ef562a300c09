//! What the requests of one caller share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tokio_util::sync::CancellationToken;
use toolrack_api::util::{lock, random_name};
use toolrack_api::{Answer, Call, Caller, Reply, Result, Session, bail, clip};
use toolrack_engine::Engine;
use toolrack_engine::SessionState;
use toolrack_mcp::{Endpoint, McpServer, Slots};

use crate::identity::{Identity, Role};
use crate::prompts::PendingPrompts;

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
    pub caller: Caller,
    pub role: Role,
    pub slots: Slots,
    /// Fires when the server begins to stop.
    pub stopping: CancellationToken,
    pub channels: Mutex<HashMap<Option<String>, Arc<Channel>>>,
}

impl App {
    pub fn new(engine: Arc<Engine>, kind: String, ask: bool) -> Self {
        engine.activity().keep();
        Self {
            kind,
            id: random_name('s'),
            prompts: PendingPrompts::shown_by(&engine),
            caller: Caller::local(),
            role: Role::Admin,
            slots: Slots::default(),
            structured: false,
            default_channel: None,
            stopping: CancellationToken::new(),
            channels: Mutex::default(),
            engine,
            ask,
        }
    }

    /// The same server for another caller, with an engine of their own.
    pub fn for_caller(&self, identity: &Identity, slots: Slots) -> Result<Self> {
        let engine = self.engine.for_caller(&identity.name)?;
        self.prompts.also_show_by(&engine);
        Ok(Self {
            prompts: self.prompts.clone(),
            caller: Caller::named(&identity.name),
            role: identity.role,
            slots,
            structured: self.structured,
            default_channel: self.default_channel.clone(),
            stopping: self.stopping.child_token(),
            ..Self::new(engine, self.kind.clone(), self.ask)
        })
    }

    /// Whether a call or a job runs.
    pub fn is_busy(&self) -> bool {
        self.engine.activity().calls().iter().any(|call| call.is_running())
    }

    /// Makes a call for the person at the console, who has allowed it by pressing its button.
    pub async fn call_as_person(&self, tool: &str, arguments: Value) -> Result<Reply> {
        let session = self.engine.session(self.caller.clone());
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
        let mut caller = self.caller.clone();
        if let Some(id) = &id {
            caller = caller.in_channel(id);
        }
        let session = self.engine.session(caller.clone());
        if self.ask {
            SessionState::of(&session)?.set_prompters(self.prompts.prompters(caller));
        }
        // A client's answer is its own caller's, who could thereby approve anything and save that in the settings.
        let may_approve = self.ask && self.role == Role::Admin;
        let server = McpServer::new(session.handle()).structured(self.structured).ask(may_approve);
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
