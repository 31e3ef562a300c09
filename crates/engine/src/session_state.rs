//! What the calls of one session share. It is what a [`Session`] and a `Context` reach the engine through.

use std::any::Any;
use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use toolrack_api::backend::{
    Backend, Boxed, Entry, Prompters, RegistryParts, Snapshot, States, backend_of, call_parts, entry_of, view_of,
};
use toolrack_api::{
    ActiveChat, Answer, Approval, Call, ChildLimits, Definition, Explanation, Pending, Reply, Session, ToolInfo, View,
};
use toolrack_exec::Processes;
use toolrack_fs::SessionMark;
use toolrack_net::{Destination, Http};
use toolrack_types::{Caller, Result, error, lock};

use crate::child::ParentLink;
use crate::gate::{self, Remembered};
use crate::settings::Settings;
use crate::{Engine, discovery};

/// One session, as the engine keeps it. Front ends use it to say how their clients behave.
pub struct SessionState {
    pub(crate) engine: Arc<Engine>,
    pub(crate) caller: Caller,
    /// Its name in the undo journal.
    pub(crate) mark: Arc<SessionMark>,
    pub(crate) chat: Option<Arc<ActiveChat>>,
    pub(crate) parent: Option<ParentLink>,
    pub(crate) ended: CancellationToken,
    /// The last fault of toolrack's own that a result has told the caller of.
    pub(crate) reported_fault: Mutex<Option<String>>,
    /// Calls come with a person to ask, so tools that need an approval are listed.
    pub(crate) can_ask: AtomicBool,
    /// The caller gives up on a long call, so a wait must end in a handle instead.
    pub(crate) yields: AtomicBool,
    /// A person makes its calls, and not a model.
    pub(crate) is_persons: AtomicBool,
    /// The approvals for the session, which a child shares with its parent.
    pub(crate) remembered: Arc<Mutex<Vec<Remembered>>>,
    /// Each tool that may stay connected, with a host that it was allowed to contact.
    pub(crate) allowed_hosts: Mutex<HashSet<(String, Destination)>>,
    /// Who is asked about its calls, the latest last.
    pub(crate) prompters: Mutex<Vec<Arc<Prompters>>>,
    pub(crate) processes: Arc<Processes>,
    /// Its calls and its children's.
    pub(crate) running_calls: TaskTracker,
    /// What groups keep for the session.
    states: States,
}

impl SessionState {
    pub(crate) fn new(engine: Arc<Engine>, caller: Caller) -> Self {
        Self {
            can_ask: engine.launch.prompters.approver.is_some().into(),
            engine,
            caller,
            mark: Arc::default(),
            chat: None,
            parent: None,
            ended: CancellationToken::new(),
            reported_fault: Mutex::default(),
            yields: false.into(),
            is_persons: false.into(),
            remembered: Arc::default(),
            allowed_hosts: Mutex::default(),
            prompters: Mutex::default(),
            processes: Arc::default(),
            running_calls: TaskTracker::new(),
            states: States::default(),
        }
    }

    /// The state behind `session`. Fails for a session that a tool got from its context.
    pub fn of(session: &Session) -> Result<Arc<Self>> {
        let refused = || error!(Denied, "a tool cannot serve its session");
        let backend: Arc<dyn Any + Send + Sync> = backend_of(session).ok_or_else(refused)?;
        backend.downcast().map_err(|_| refused())
    }

    /// The engine that it belongs to.
    pub fn engine(&self) -> &Arc<Engine> {
        &self.engine
    }

    /// For a server: its client gives up on long calls, and may be able to ask a person.
    pub fn serve(&self, can_ask: bool) {
        self.yields.store(true, Relaxed);
        self.can_ask.fetch_or(can_ask, Relaxed);
    }

    /// A person makes its calls. Their `undo` takes the latest change of any session, and the switches that take tools
    /// away from a model do not bind them.
    pub fn give_to_person(&self) {
        self.is_persons.store(true, Relaxed);
        self.mark.give_to_person();
    }

    /// Names who is asked about this session's calls and its children's, in place of the engine's.
    pub fn set_prompters(&self, prompters: Prompters) {
        self.can_ask.fetch_or(prompters.approver.is_some(), Relaxed);
        self.add_prompters(prompters.into());
    }

    /// Like [`set_prompters`](Self::set_prompters), until [`take_prompters`](Self::take_prompters) is called.
    pub fn lend_prompters(&self, prompters: &Arc<Prompters>) {
        self.add_prompters(prompters.clone());
    }

    /// Takes back what was lent.
    pub fn take_prompters(&self, prompters: &Arc<Prompters>) {
        self.remove_prompters(prompters);
    }

    pub(crate) fn view<'a>(&'a self, settings: &'a Settings) -> View<'a> {
        view_of(&settings.snapshot, &self.engine.registry, self.chat.as_deref())
    }
}

impl Backend for SessionState {
    fn run(self: Arc<Self>, call: Call, parent: &CancellationToken, depth: usize) -> Pending<Reply> {
        gate::call(self, call_parts(call), parent, depth)
    }

    fn explain(self: Arc<Self>, call: Call) -> Boxed<'static, Explanation> {
        Box::pin(gate::explain(self, call_parts(call)))
    }

    fn discover(self: Arc<Self>, wanted: &(dyn Fn(&Definition) -> bool + Sync)) -> Boxed<'_, Vec<String>> {
        Box::pin(discovery::discover(self, wanted))
    }

    fn child(self: Arc<Self>, limits: ChildLimits, can_ask: bool) -> Result<Arc<dyn Backend>> {
        Ok(Arc::new(self.new_child(limits, can_ask)?))
    }

    fn tools(&self) -> Vec<Definition> {
        self.listed(&self.engine.settings())
    }

    fn inventory(&self) -> Vec<ToolInfo> {
        self.inventory_under(&self.engine.settings())
    }

    fn why_unusable(&self, tool: &Definition) -> Option<String> {
        self.unusable(&self.engine.settings(), entry_of(tool))
    }

    fn usable_built_in_tools(&self) -> Vec<Definition> {
        let settings = self.engine.settings();
        let mut tools = self.view(&settings).built_in_tools();
        tools.retain(|tool| self.unusable(&settings, entry_of(tool)).is_none());
        tools
    }

    fn is_selective(&self) -> bool {
        self.selections().next().is_some()
    }

    fn registry(&self) -> &RegistryParts {
        &self.engine.registry
    }

    fn snapshot(&self) -> Arc<Snapshot> {
        self.engine.settings().snapshot.clone()
    }

    fn services(&self, tool: Option<&Arc<Entry>>) -> Http {
        self.services_permit(&self.engine.settings(), tool).into_http()
    }

    fn session_states(&self) -> &States {
        &self.states
    }

    fn shared_states(&self) -> &States {
        &self.engine.states
    }

    fn announce(&self, event: Value) {
        self.engine.announce(|| event);
    }

    fn caller(&self) -> &Caller {
        &self.caller
    }

    fn chat(&self) -> Option<&ActiveChat> {
        self.chat.as_deref()
    }

    fn parent(&self) -> Option<Arc<dyn Backend>> {
        Some(self.parent.as_ref()?.session.clone())
    }

    /// Whoever waits for this session, or else those of its parent or of the engine.
    fn prompters(&self) -> Prompters {
        let own = lock(&self.prompters).last().map(|prompters| Prompters::clone(prompters)).unwrap_or_default();
        match &self.parent {
            Some(parent) => own.or(&parent.session.prompters()),
            None => own.or(&self.engine.launch.prompters),
        }
    }

    fn add_prompters(&self, prompters: Arc<Prompters>) {
        lock(&self.prompters).push(prompters);
    }

    fn remove_prompters(&self, prompters: &Arc<Prompters>) {
        lock(&self.prompters).retain(|known| !Arc::ptr_eq(known, prompters));
    }

    fn approves(&self, approval: Approval) -> Boxed<'_, bool> {
        Box::pin(async {
            let Some(approver) = self.prompters().approver else { return false };
            let timeout = self.engine.settings().approval_timeout;
            tokio::time::timeout(timeout, approver.ask(approval)).await.is_ok_and(Answer::is_yes)
        })
    }

    fn ended(&self) -> &CancellationToken {
        &self.ended
    }

    fn end(&self) {
        self.ended.cancel();
        self.processes.end();
        self.mark.end();
    }

    fn calls_finished(&self) -> Boxed<'_, ()> {
        self.running_calls.close();
        Box::pin(self.running_calls.wait())
    }
}
