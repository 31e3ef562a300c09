//! One caller's use of a rack.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use toolrack_exec::Processes;
use toolrack_types::lock;

use crate::child::ParentLink;
use crate::gate::Allowed;
use crate::{
    ActiveChat, Answers, AnyApprover, Approver, Asker, Definition, Explanation, Question, Rack, Reply, Result,
    ToolInfo, gate,
};

pub(crate) type Progress = Arc<dyn Fn(&str) + Send + Sync>;

/// Who can be asked.
#[derive(Clone, Default)]
pub struct Prompters {
    /// For approvals.
    pub approver: Option<Arc<dyn AnyApprover>>,
    /// For a model's questions.
    pub asker: Option<Asker>,
}

impl Prompters {
    pub(crate) fn or(self, others: &Self) -> Self {
        Self {
            approver: self.approver.or_else(|| others.approver.clone()),
            asker: self.asker.or_else(|| others.asker.clone()),
        }
    }
}

/// A call with its options.
#[must_use]
pub struct Call {
    pub(crate) tool: String,
    pub(crate) args: Value,
    pub(crate) progress: Option<Progress>,
    pub(crate) people: Prompters,
    pub(crate) scripted: bool,
    pub(crate) unselected: bool,
    pub(crate) only_judged: Option<String>,
}

impl Call {
    /// A call of `tool`, by any of its names.
    pub fn new(tool: impl Into<String>, args: Value) -> Self {
        Self {
            tool: tool.into(),
            args,
            progress: None,
            people: Prompters::default(),
            scripted: false,
            unselected: false,
            only_judged: None,
        }
    }

    /// The person to ask about this call, in place of the rack's.
    pub fn approver(mut self, approver: impl Approver) -> Self {
        self.people.approver = Some(Arc::new(approver));
        self
    }

    /// The person who answers `ask_user` during this call, in place of the rack's.
    pub fn asker<R: Future<Output = Answers> + Send + 'static>(
        mut self,
        ask: impl Fn(Vec<Question>) -> R + Send + Sync + 'static,
    ) -> Self {
        self.people.asker = Some(crate::asker(ask));
        self
    }

    /// Marks a call of toolrack's own, whose tool need not be among the session's chosen ones.
    #[doc(hidden)]
    pub fn unselected(self) -> Self {
        Self { unselected: true, ..self }
    }

    /// The call passes the gate, with `details` for a person who is asked, and then does nothing.
    #[doc(hidden)]
    pub fn only_judged(self, details: String) -> Self {
        Self { only_judged: Some(details), ..self }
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
pub(crate) struct SessionState {
    pub rack: Arc<Rack>,
    pub channel: Option<String>,
    pub venue: Option<Arc<ActiveChat>>,
    pub ended: CancellationToken,
    /// The last fault of toolrack's own that a result has told the caller of.
    pub reported: Mutex<Option<String>>,
    /// Calls come with a person to ask, so tools that need an approval are listed.
    pub can_ask: AtomicBool,
    /// The caller gives up on a long call, so a wait must end in a handle instead.
    pub yields: AtomicBool,
    /// Lasting answers, which a child shares with its parent.
    pub allowed: Arc<Mutex<Vec<Allowed>>>,
    pub descent: Option<ParentLink>,
    /// The people of the calls that wait for this child.
    pub attending: Mutex<Vec<Arc<Prompters>>>,
    pub processes: Processes,
    /// Its calls and its children's.
    pub running_calls: TaskTracker,
    /// What tool groups keep for the session, by type.
    pub states: States,
}

/// One value of each type, made on first use.
#[derive(Default)]
pub(crate) struct States(Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>);

impl States {
    pub fn get<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        lock(&self.0)
            .entry(TypeId::of::<T>())
            .or_insert_with(|| Arc::new(T::default()))
            .clone()
            .downcast()
            .unwrap_or_default()
    }
}

impl SessionState {
    pub fn new(rack: Arc<Rack>, channel: Option<String>) -> Self {
        let can_ask = rack.launch.people.approver.is_some().into();
        let (ended, reported, yields, allowed, descent, attending, processes, states) = Default::default();
        Self {
            rack,
            channel,
            venue: None,
            ended,
            reported,
            can_ask,
            yields,
            allowed,
            descent,
            attending,
            processes,
            running_calls: TaskTracker::new(),
            states,
        }
    }
}

/// Makes calls through the gate. Dropping it cancels those that are still running, and ends its jobs and sub-agents.
pub struct Session {
    pub(crate) shared: Arc<SessionState>,
    pub(crate) is_owner: bool,
}

impl Session {
    #[doc(hidden)]
    pub fn new(rack: Arc<Rack>, channel: Option<String>) -> Self {
        Self::of(SessionState::new(rack, channel))
    }

    /// A session that answers a chat.
    #[doc(hidden)]
    pub fn at(rack: Arc<Rack>, channel: &str, venue: Arc<ActiveChat>) -> Self {
        Self::of(SessionState { venue: Some(venue), ..SessionState::new(rack, Some(channel.into())) })
    }

    pub(crate) fn of(shared: SessionState) -> Self {
        Self { shared: Arc::new(shared), is_owner: true }
    }

    /// The same session. Dropping this does not end it.
    #[doc(hidden)]
    pub fn handle(&self) -> Self {
        Self { shared: self.shared.clone(), is_owner: false }
    }

    #[doc(hidden)]
    pub fn channel(&self) -> Option<&str> {
        self.shared.channel.as_deref()
    }

    /// Fires when the session ends. Firing it cancels the session's calls.
    #[doc(hidden)]
    pub fn ended(&self) -> CancellationToken {
        self.shared.ended.clone()
    }

    /// Names who is asked about this session's calls and its children's, in place of the rack's people.
    #[doc(hidden)]
    pub fn attended_by(&self, people: Prompters) {
        self.shared.can_ask.fetch_or(people.approver.is_some(), Relaxed);
        lock(&self.shared.attending).push(people.into());
    }

    #[doc(hidden)]
    pub fn has_asker(&self) -> bool {
        self.shared.people().asker.is_some()
    }

    /// The tool, listed or not, if some call of it could run.
    #[doc(hidden)]
    pub fn usable(&self, name: &str) -> Option<Definition> {
        let entry = self.shared.rack.registry.built_in(name)?.clone();
        self.shared
            .unusable(&self.shared.rack.settings().0, &entry)
            .is_none()
            .then(|| Definition { name: name.into(), entry })
    }

    /// Whether the order of its calls and others may matter.
    #[doc(hidden)]
    pub fn may_change(&self, tool: &str) -> bool {
        self.shared.rack.with_view(|view| view.find(tool)).is_ok_and(|entry| entry.declaration.may_change())
    }

    /// For a server: its client gives up on long calls, and may be able to ask a person.
    #[doc(hidden)]
    pub fn serve(&self, can_ask: bool) {
        self.shared.yields.store(true, Relaxed);
        self.shared.can_ask.fetch_or(can_ask, Relaxed);
    }

    /// Calls a tool. Dropping the future cancels the call. It needs a Tokio runtime with time and I/O enabled.
    pub async fn call(&self, tool: &str, args: Value) -> Result<Reply> {
        self.run(Call::new(tool, args)).await
    }

    /// Like [`call`](Self::call), with options.
    pub async fn run(&self, call: Call) -> Result<Reply> {
        gate::call(self.shared.clone(), call, &self.shared.ended, 0).await
    }

    /// What the gate would say to a call. Nothing runs.
    pub async fn explain(&self, tool: &str, args: Value) -> Explanation {
        gate::explain(self.shared.clone(), Call::new(tool, args)).await
    }

    /// The tools to offer a model now: the selected ones, less those of which every call would be denied.
    pub fn tools(&self) -> Vec<Definition> {
        self.shared.listed(&self.shared.rack.settings().0)
    }

    /// Starts the MCP servers that this session may use, so that their tools are known. Gives what went wrong.
    pub async fn discover(&self) -> Vec<String> {
        let notes = self.shared.discover(&self.shared.rack.settings().0, |_| true).await;
        notes.iter().map(|note| self.shared.rack.redacted(note)).collect()
    }

    /// Whether the listing is a chosen one, which can hold the tools that `discover` finds.
    #[doc(hidden)]
    pub fn is_selective(&self) -> bool {
        self.shared.selections().next().is_some()
    }

    #[doc(hidden)]
    pub fn rack(&self) -> &Arc<Rack> {
        &self.shared.rack
    }

    /// Every tool, with why it is off if it is.
    pub fn inventory(&self) -> Vec<ToolInfo> {
        self.shared.inventory(&self.shared.rack.settings().0)
    }

    /// Whether a tool has this name or alias, on or off.
    pub fn knows(&self, tool: &str) -> bool {
        self.shared.rack.tool_name(tool).is_ok()
    }

    /// Cancels the running calls and all later ones, and ends the programs that they started.
    pub fn end(&self) {
        self.shared.ended.cancel();
        self.shared.processes.end();
    }

    /// Like [`end`](Self::end), and waits until the calls that were running are over and in the audit log.
    pub async fn close(&self) {
        self.end();
        self.shared.running_calls.close();
        self.shared.running_calls.wait().await;
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.is_owner {
            self.end();
        }
    }
}
