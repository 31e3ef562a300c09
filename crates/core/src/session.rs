//! One caller's use of a rack.

use std::sync::{Arc, Mutex};

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::{Definition, Explanation, Rack, Reply, Result, ToolInfo, gate};

pub(crate) type Progress = Arc<dyn Fn(&str) + Send + Sync>;

/// A call with its options.
#[must_use]
pub struct Call {
    pub(crate) tool: String,
    pub(crate) args: Value,
    pub(crate) progress: Option<Progress>,
}

impl Call {
    /// A call of `tool`, by any of its names.
    pub fn new(tool: impl Into<String>, args: Value) -> Self {
        Self { tool: tool.into(), args, progress: None }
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
}

/// Makes calls through the gate. Dropping it cancels those that are still running.
pub struct Session(Arc<Shared>);

impl Session {
    #[doc(hidden)]
    pub fn new(rack: Arc<Rack>, channel: Option<String>) -> Self {
        Self(Arc::new(Shared { rack, channel, ended: CancellationToken::new(), reported: Mutex::default() }))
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

    /// Every tool, with why it is off if it is.
    pub fn inventory(&self) -> Vec<ToolInfo> {
        self.0.inventory(&self.0.rack.settings().0)
    }

    /// Whether a tool has this name or alias, on or off.
    pub fn knows(&self, tool: &str) -> bool {
        self.0.rack.tool_name(tool).is_ok()
    }

    /// Cancels the running calls, and all later ones.
    pub fn end(&self) {
        self.0.ended.cancel();
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.end();
    }
}
