//! One caller's use of a rack.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tokio_util::sync::CancellationToken;
use toolrack_host::process::Processes;

use crate::gate::Allowed;
use crate::{AnyApprover, Approver, Definition, Explanation, Rack, Reply, Result, ToolInfo, gate};

pub(crate) type Progress = Arc<dyn Fn(&str) + Send + Sync>;

/// A call with its options.
#[must_use]
pub struct Call {
    pub(crate) tool: String,
    pub(crate) args: Value,
    pub(crate) progress: Option<Progress>,
    pub(crate) approver: Option<Arc<dyn AnyApprover>>,
    pub(crate) scripted: bool,
}

impl Call {
    /// A call of `tool`, by any of its names.
    pub fn new(tool: impl Into<String>, args: Value) -> Self {
        Self { tool: tool.into(), args, progress: None, approver: None, scripted: false }
    }

    /// The person to ask about this call, in place of the rack's.
    pub fn approver(mut self, approver: impl Approver) -> Self {
        self.approver = Some(Arc::new(approver));
        self
    }

    /// Marks a script's call, about which nobody is asked.
    #[doc(hidden)]
    pub fn scripted(self) -> Self {
        Self { scripted: true, ..self }
    }

    /// Receives what the tool reports while it runs.
    pub fn on_progress(mut self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.progress = Some(Arc::new(listener));
        self
    }
}

/// What the calls of a session share.
pub(crate) struct Shared {
    pub rack: Arc<Rack>,
    pub channel: Option<String>,
    pub ended: CancellationToken,
    /// The last fault of toolrack's own that a result has told the caller of.
    pub reported: Mutex<Option<String>>,
    /// Calls come with a person to ask, so tools that need an approval are listed.
    pub can_ask: AtomicBool,
    /// The caller gives up on a long call, so a wait must end in a handle instead.
    pub yields: AtomicBool,
    pub allowed: Mutex<Vec<Allowed>>,
    pub processes: Processes,
    /// What tool groups keep for the session, by type.
    pub states: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

/// Makes calls through the gate. Dropping it cancels those that are still running, and ends its jobs.
pub struct Session(Arc<Shared>);

impl Session {
    #[doc(hidden)]
    pub fn new(rack: Arc<Rack>, channel: Option<String>) -> Self {
        let can_ask = rack.launch.approver.is_some().into();
        let (ended, reported, yields, allowed, processes, states) = Default::default();
        Self(Arc::new(Shared { rack, channel, ended, reported, can_ask, yields, allowed, processes, states }))
    }

    /// For a server: its client gives up on long calls, and may be able to ask a person.
    #[doc(hidden)]
    pub fn serve(&self, can_ask: bool) {
        self.0.yields.store(true, Relaxed);
        self.0.can_ask.fetch_or(can_ask, Relaxed);
    }

    /// Calls a tool. Dropping the future cancels the call. It needs a Tokio runtime with time and I/O enabled.
    pub async fn call(&self, tool: &str, args: Value) -> Result<Reply> {
        self.run(Call::new(tool, args)).await
    }

    /// Like [`call`](Self::call), with options.
    pub async fn run(&self, call: Call) -> Result<Reply> {
        gate::call(self.0.clone(), call, &self.0.ended, 0).await
    }

    /// What the gate would say to a call. Nothing runs.
    pub async fn explain(&self, tool: &str, args: Value) -> Explanation {
        gate::explain(self.0.clone(), Call::new(tool, args)).await
    }

    /// The tools to offer a model now: the selected ones, less those of which every call would be denied.
    pub fn tools(&self) -> Vec<Definition> {
        self.0.listed(&self.0.rack.settings().0)
    }

    /// Starts the MCP servers that this session may use, so that their tools are known. Gives what went wrong.
    pub async fn discover(&self) -> Vec<String> {
        let mut notes = self.0.discover(&self.0.rack.settings().0, |_| true).await;
        notes.iter_mut().for_each(|note| self.0.rack.settings().0.secrets.text(note));
        notes
    }

    /// Whether the listing is a chosen one, which can hold the tools that `discover` finds.
    #[doc(hidden)]
    pub fn is_selective(&self) -> bool {
        self.0.selections().next().is_some()
    }

    #[doc(hidden)]
    pub fn rack(&self) -> &Arc<Rack> {
        &self.0.rack
    }

    /// Every tool, with why it is off if it is.
    pub fn inventory(&self) -> Vec<ToolInfo> {
        self.0.inventory(&self.0.rack.settings().0)
    }

    /// Whether a tool has this name or alias, on or off.
    pub fn knows(&self, tool: &str) -> bool {
        self.0.rack.tool_name(tool).is_ok()
    }

    /// Cancels the running calls and all later ones, and ends the programs that they started.
    pub fn end(&self) {
        self.0.ended.cancel();
        self.0.processes.end();
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.end();
    }
}
