//! All that a tool gets from the gate for one call.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::Semaphore;
use tokio::task::JoinError;
use toolrack_exec::Commands;
use toolrack_fs::{Files, Scope, is_anchored};
use toolrack_net::{AuthProfile, Http};

use crate::backend::{Backend, Entry, Progress, Prompters, Snapshot, view_of};
use crate::session::{Holder, HoldingTool};
use crate::{
    Asker, Call, Caller, ChildLimits, Effect, Error, Limit, Place, Reply, Result, Session, SettingsFile, View, bail,
    error, nearest,
};

/// A tool's link to the gate during one call. Clones share it.
///
/// During [`Tool::plan`](crate::Tool::plan) its handles can read files inside the roots, and no more. During
/// [`Tool::run`](crate::Tool::run) its handles have the rights that the plan asked for:
///
/// ```
/// use toolrack_api::{Context, Place, Result};
///
/// async fn count_words(file: Place, cx: &Context) -> Result<usize> {
///     let text = cx.with_files(move |files| files.read_text(&file, 1 << 20)).await?;
///     Ok(text.split_whitespace().count())
/// }
/// ```
#[derive(Clone)]
pub struct Context(pub(crate) Arc<ContextParts>);

/// The insides of a [`Context`].
#[derive(Clone)]
#[allow(missing_docs, reason = "each is described at the method of `Context` that uses it")]
pub struct ContextParts {
    pub session: Arc<dyn Backend>,
    pub snapshot: Arc<Snapshot>,
    pub entry: Arc<Entry>,
    pub files: Files,
    pub commands: Commands,
    pub http: Http,
    pub settings_file: Option<SettingsFile>,
    pub progress: Option<Progress>,
    pub prompters: Prompters,
    pub limits: HashMap<&'static str, usize>,
    pub open_effects: Vec<Effect>,
    pub timeout: Duration,
    pub yield_after: Option<Duration>,
    /// The gate has let the call run.
    pub is_running: bool,
    pub is_scripted: bool,
    /// How many calls this one is nested in.
    pub depth: usize,
    /// What its own calls continue.
    pub trace_parent: Option<String>,
}

/// Changes take turns anyway. Beyond a few, they wait here and not on threads, which reads need too.
struct Writers(Arc<Semaphore>);

impl Default for Writers {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(4)))
    }
}

/// Puts a context together.
pub fn context_of(parts: ContextParts) -> Context {
    Context(Arc::new(parts))
}

/// Looks into a context.
pub fn context_parts(cx: &Context) -> &ContextParts {
    &cx.0
}

/// The [detail](Error::detail) of the error that a tool's panic becomes.
#[derive(Debug)]
#[non_exhaustive]
pub struct Crash;

impl std::fmt::Display for Crash {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the tool panicked")
    }
}

impl std::error::Error for Crash {}

impl ContextParts {
    /// The error for a task of the tool's that did not finish.
    pub fn crashed(&self, failure: JoinError) -> Error {
        let Ok(panic) = failure.try_into_panic() else { return error!(Cancelled, "toolrack is shutting down") };
        let message = match panic.downcast_ref::<String>() {
            Some(message) => message,
            None => panic.downcast_ref::<&str>().copied().unwrap_or("no message"),
        };
        error!(Failed, "{} crashed, which is a fault in the tool: {message}", self.entry.name()).with_source(Crash)
    }
}

/// The handles.
impl Context {
    /// It reads inside the roots and what [`Plan::reads`](crate::Plan::reads) named, and changes what
    /// [`Plan::writes`](crate::Plan::writes) named. Its methods block, so do all but the smallest work in [`with_files`](Self::with_files).
    pub fn files(&self) -> &Files {
        &self.0.files
    }

    /// Runs file work, or other work that blocks, off the async threads.
    pub async fn with_files<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Files) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let cx = self.clone();
        let may_write = toolrack_fs::may_change(self.files());
        let turn = if may_write { self.shared_state::<Writers>().0.clone().acquire_owned().await.ok() } else { None };
        let work = move || {
            let _turn = turn;
            work(cx.files())
        };
        let done = tokio::task::spawn_blocking(work).await;
        done.map_err(|failure| self.0.crashed(failure))?
    }

    /// The programs that [`Plan::runs`](crate::Plan::runs) and [`Plan::starts_helper`](crate::Plan::starts_helper) named.
    pub fn commands(&self) -> &Commands {
        &self.0.commands
    }

    /// The hosts that [`Plan::contacts`](crate::Plan::contacts) named, and the [services](crate::Registry::service).
    pub fn http(&self) -> &Http {
        &self.0.http
    }

    /// The settings file. Fails unless the plan has [`changes_settings`](crate::Plan::changes_settings).
    pub fn settings_file(&self) -> Result<&SettingsFile> {
        self.0.settings_file.as_ref().ok_or_else(|| error!(Denied, "this call was not allowed to change the settings"))
    }
}

/// Paths.
impl Context {
    /// The place that a path argument names. It accepts all the spellings that the built-in tools do.
    pub fn resolve(&self, path: &str) -> Result<Place> {
        self.scope().resolve(path)
    }

    /// Like [`resolve`](Self::resolve), for an argument that means the workspace if it is left out.
    pub fn resolve_or_workspace(&self, path: Option<&str>) -> Result<Place> {
        match path {
            None | Some("") => self.resolve("."),
            Some(path) => self.resolve(path),
        }
    }

    /// Like [`resolve`](Self::resolve), with a relative path in `file_cache_dir`.
    pub fn resolve_in_cache(&self, path: &str) -> Result<Place> {
        if is_anchored(path) { self.resolve(path) } else { self.resolve(&format!("file_cache_dir/{path}")) }
    }

    /// The roots and the path rules.
    pub fn scope(&self) -> &Scope {
        &self.0.snapshot.scope
    }
}

/// Other tools and sessions.
impl Context {
    /// Calls another tool through the gate, with the caller's rights.
    pub async fn call(&self, tool: &str, args: Value) -> Result<Reply> {
        self.run(Call::new(tool, args)).await
    }

    /// Like [`call`](Self::call), with options.
    pub async fn run(&self, mut call: Call) -> Result<Reply> {
        call.0.prompters = self.0.prompters.clone();
        call.0.is_scripted |= self.0.is_scripted;
        call.0.trace_parent = self.0.trace_parent.clone();
        self.0.session.clone().run(call, self.files().cancel().token(), self.0.depth + 1).await
    }

    /// Whom the call is made for.
    pub fn caller(&self) -> &Caller {
        self.0.session.caller()
    }

    /// The call's session. Dropping this does not end it.
    pub fn session(&self) -> Session {
        Session { backend: self.0.session.clone(), holder: Holder::Tool(self.holder()), is_owner: false }
    }

    /// A session below this call's, as for a sub-agent. It can do no more than its parent, and ends with it. Fails if
    /// `limits` names an unknown tool.
    pub fn child(&self, limits: ChildLimits) -> Result<Session> {
        let backend = self.0.session.clone().child(limits, self.0.prompters.approver.is_some())?;
        // Its calls are those of an agent of its own.
        let holder = HoldingTool { depth: 0, is_scripted: false, ..self.holder() };
        Ok(Session { backend, holder: Holder::Tool(holder), is_owner: true })
    }

    fn holder(&self) -> HoldingTool {
        HoldingTool {
            entry: self.0.entry.clone(),
            is_running: self.0.is_running,
            http: self.0.http.clone(),
            depth: self.0.depth + 1,
            is_scripted: self.0.is_scripted,
            trace_parent: self.0.trace_parent.clone(),
        }
    }
}

/// Settings and state.
impl Context {
    /// The settings as they stood when the call began.
    pub fn view(&self) -> View<'_> {
        view_of(&self.0.snapshot, self.0.session.registry(), self.0.session.chat())
    }

    /// The table that a group registered with this type, or else the type's default.
    pub fn settings<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.view().section()
    }

    /// The value of one of the tool's declared limits.
    pub fn limit(&self, limit: Limit) -> usize {
        self.0.limits.get(limit.key).copied().unwrap_or(limit.default)
    }

    /// The `[auth_profiles.NAME]` of the settings.
    pub fn auth_profile(&self, name: &str) -> Result<&AuthProfile> {
        let profiles = &self.0.snapshot.auth_profiles;
        if let Some(profile) = profiles.get(name) {
            return Ok(profile);
        }
        let names: Vec<&str> = profiles.keys().map(String::as_str).collect();
        bail!(InvalidArguments, "the settings have no auth_profile {name:.80}. {}", nearest::choices(name, &names))
    }

    /// Whether calls with this effect need no approval.
    pub fn is_open(&self, effect: Effect) -> bool {
        effect.flag().is_none() || self.0.open_effects.contains(&effect)
    }

    /// The session's value of this type, made on first use.
    pub fn state<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.0.session.session_states().get()
    }

    /// Like [`state`](Self::state), for a value that all sessions share.
    pub fn shared_state<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.0.session.shared_states().get()
    }

    /// How near each text is to `query` in meaning, from -1 to 1. `None` if no group has a model for that.
    pub async fn similarities(&self, query: &str, texts: Vec<String>) -> Option<Vec<f32>> {
        self.0.session.registry().similarity.as_ref()?.compare(query, texts, self).await
    }
}

/// Time, and talking to the caller.
impl Context {
    /// The tool's timeout.
    pub fn timeout(&self) -> Duration {
        self.0.timeout
    }

    /// How long the caller waits before it needs a handle such as a job's id instead, if it ever does.
    pub fn yield_after(&self) -> Option<Duration> {
        self.0.yield_after
    }

    /// Completes when the call is over, for work that a tool has moved to another task.
    pub async fn cancelled(&self) {
        self.files().cancel().token().cancelled().await;
    }

    /// Tells the caller how the work is going, if it listens.
    pub fn progress(&self, message: &str) {
        if let Some(listener) = &self.0.progress {
            listener(&self.redacted(message));
        }
    }

    /// Sends an event to those who watch, such as the console. It is an object whose `event` says what kind it is.
    pub fn announce(&self, mut event: Value) {
        self.0.snapshot.secrets.json(&mut event);
        self.0.session.announce(event);
    }

    /// Whoever can answer the model's questions.
    pub fn asker(&self) -> Option<&Asker> {
        self.0.prompters.asker.as_ref()
    }

    /// Whether a script made this call or one around it, so that nobody can be asked.
    pub fn is_scripted(&self) -> bool {
        self.0.is_scripted
    }
}

/// Secrets. The gate redacts a result by itself; these are for text that goes anywhere else.
impl Context {
    /// Has `value` replaced by `[redacted:NAME]` from now on. It is for a secret that is in no variable, such as a token.
    pub fn add_secret(&self, name: &str, value: &str) {
        self.0.snapshot.secrets.add([(name, value.to_owned())].into_iter());
    }

    /// Replaces the values of the configured secrets.
    pub fn redact(&self, text: &mut String) {
        self.0.snapshot.secrets.text(text);
    }

    /// Like [`redact`](Self::redact), for bytes that need not be text.
    pub fn redact_bytes(&self, bytes: &mut Vec<u8>) {
        self.0.snapshot.secrets.bytes(bytes);
    }

    /// `text` without the values of the configured secrets.
    pub fn redacted(&self, text: &str) -> String {
        self.view().redacted(text)
    }

    /// Fails if writing `new` over `old` would replace a real secret with the text `[redacted:NAME]`.
    pub fn spare_secrets(&self, old: &str, new: &str) -> Result<()> {
        if let Some(mark) = self.0.snapshot.secrets.mark_over_secret(old, new) {
            bail!(Conflict, "{mark} stands for a secret in the file, which this would destroy; edit around it");
        }
        Ok(())
    }
}
