//! All that a tool gets from the gate for one call.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde_json::Value;
use toolrack_exec::{Command, Conditions, Processes, StopOnDrop};
use toolrack_fs::{Files, Scope};
use toolrack_net::{AuthProfile, Http};
use toolrack_policy::Intent;

use crate::registry::Entry;
use crate::session::{Progress, SessionState};
use crate::settings::Settings;
use crate::{Asker, Call, Effect, Limit, Place, Prompters, Rack, Reply, Result, Session, View, error, gate};

/// A tool's link to the gate during one call.
#[derive(Clone)]
pub struct Context {
    pub(crate) session: Arc<SessionState>,
    pub(crate) settings: Arc<Settings>,
    pub(crate) entry: Arc<Entry>,
    pub(crate) files: Files,
    pub(crate) progress: Option<Progress>,
    pub(crate) people: Prompters,
    /// A rule or a person allowed this very call.
    pub(crate) endorsed: bool,
    /// What the gate let through, if that reaches out.
    pub(crate) allowed: Option<Arc<Intent>>,
    /// A script made this call or one around it, so nobody is asked.
    pub(crate) scripted: bool,
    /// How many calls this one is nested in.
    pub(crate) depth: usize,
}

impl Context {
    /// The place that a path argument names. It accepts all the spellings that the built-in tools do.
    pub fn resolve(&self, path: &str) -> Result<Place> {
        self.scope().resolve(path)
    }

    /// Like `resolve`, for an argument that means the workspace if it is left out.
    #[doc(hidden)]
    pub fn resolve_or_workspace(&self, path: Option<&str>) -> Result<Place> {
        self.resolve(path.filter(|path| !path.is_empty()).unwrap_or("."))
    }

    /// Like `resolve`, with a relative path in `file_cache_dir`.
    #[doc(hidden)]
    pub fn resolve_in_cache(&self, path: &str) -> Result<Place> {
        if toolrack_fs::is_anchored(path) {
            self.resolve(path)
        } else {
            self.resolve(&format!("file_cache_dir/{path}"))
        }
    }

    /// Calls another tool through the gate, with the caller's rights.
    pub async fn call(&self, tool: &str, args: Value) -> Result<Reply> {
        self.run(Call::new(tool, args)).await
    }

    /// Like `call`, with options.
    #[doc(hidden)]
    pub async fn run(&self, call: Call) -> Result<Reply> {
        let call = Call { people: self.people.clone(), scripted: call.scripted || self.scripted, ..call };
        gate::call(self.session.clone(), call, self.files.cancel().token(), self.depth + 1).await
    }

    /// The call's session. Dropping this does not end it.
    #[doc(hidden)]
    pub fn session(&self) -> Session {
        Session { shared: self.session.clone(), is_owner: false }
    }

    #[doc(hidden)]
    pub fn asker(&self) -> Option<&Asker> {
        self.people.asker.as_ref()
    }

    #[doc(hidden)]
    pub fn is_scripted(&self) -> bool {
        self.scripted
    }

    #[doc(hidden)]
    pub fn rack(&self) -> &Arc<Rack> {
        &self.session.rack
    }

    #[doc(hidden)]
    pub fn view(&self) -> View<'_> {
        self.session.view(&self.settings)
    }

    /// Tells the caller how the work is going, if it listens.
    pub fn progress(&self, message: &str) {
        if let Some(listener) = &self.progress {
            let mut message = message.to_owned();
            self.settings.secrets.text(&mut message);
            listener(&message);
        }
    }

    /// Completes when the call is over, for work that a tool has moved to another task.
    pub async fn cancelled(&self) {
        self.files.cancel().token().cancelled().await;
    }

    #[doc(hidden)]
    pub fn scope(&self) -> &Scope {
        &self.settings.scope
    }

    /// For file work that is over in microseconds.
    #[doc(hidden)]
    pub fn files(&self) -> &Files {
        &self.files
    }

    /// Runs file work off the async threads.
    #[doc(hidden)]
    pub async fn with_files<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Files) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let files = self.files.clone();
        tokio::task::spawn_blocking(move || work(&files)).await.map_err(|failure| self.crashed(failure))?
    }

    pub(crate) fn crashed(&self, failure: tokio::task::JoinError) -> crate::Error {
        let Ok(panic) = failure.try_into_panic() else { return error!(Cancelled, "toolrack is shutting down") };
        let message = panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
        error!(
            Failed,
            "{} crashed, which is a fault in the tool: {}",
            self.entry.name(),
            message.unwrap_or("no message")
        )
    }

    /// The value of one of the tool's declared limits.
    #[doc(hidden)]
    pub fn limit(&self, limit: Limit) -> usize {
        let set = self.settings.tools.get(self.entry.name()).and_then(|tool| tool.limits.get(limit.key));
        set.copied().unwrap_or(limit.default)
    }

    /// A table that the tool's group registered, as it stood when the call began.
    #[doc(hidden)]
    pub fn settings<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.settings.section()
    }

    /// What the tool's group keeps for the session.
    #[doc(hidden)]
    pub fn state<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.session.states.get()
    }

    /// The session's programs.
    #[doc(hidden)]
    pub fn processes(&self) -> &Processes {
        &self.session.processes
    }

    /// Runs a program of toolrack's own choosing to its end. Gives its status, and each output with whether it is cut.
    #[doc(hidden)]
    pub async fn run_helper(&self, command: Command) -> Result<(Option<i32>, [(Vec<u8>, bool); 2])> {
        let cx = self.clone();
        let guard =
            self.with_files(move |_| cx.processes().start(command, &cx.conditions()).map(StopOnDrop::new)).await?;
        guard.job().until(|status| status.exited).await;
        let status = guard.job().status();
        status.failure.map_or_else(|| Ok((status.exit_code, guard.job().take_exact())), Err)
    }

    /// The way onto the network, with the rights of this call.
    #[doc(hidden)]
    pub fn network(&self) -> Http {
        gate::guard(&self.session, &self.settings, self.allowed.clone()).into_http()
    }

    #[doc(hidden)]
    pub fn auth_profile(&self, name: &str) -> Result<&AuthProfile> {
        let profiles = &self.settings.auth_profiles;
        profiles.get(name).ok_or_else(|| {
            let names: Vec<_> = profiles.keys().map(String::as_str).collect();
            error!(
                InvalidArguments,
                "the settings have no auth_profile {name:.80}. {}",
                crate::nearest::choices(name, &names)
            )
        })
    }

    /// For text that goes anywhere but into the result, which the gate redacts by itself.
    #[doc(hidden)]
    pub fn redact(&self, text: &mut String) {
        self.settings.secrets.text(text);
    }

    /// The settings that a program starts under.
    #[doc(hidden)]
    pub fn conditions(&self) -> Conditions {
        self.settings.conditions()
    }

    #[doc(hidden)]
    pub fn is_open(&self, effect: Effect) -> bool {
        self.session.policy(&self.settings).is_open(effect)
    }

    /// Whether a rule or a person allowed this very call.
    #[doc(hidden)]
    pub fn is_endorsed(&self) -> bool {
        self.endorsed
    }

    /// The tool's timeout.
    #[doc(hidden)]
    pub fn timeout(&self) -> Duration {
        self.settings.timeout(&self.entry)
    }

    /// How long the caller waits before it needs a handle instead, if it ever does.
    #[doc(hidden)]
    pub fn yield_after(&self) -> Option<Duration> {
        self.session.yields.load(Relaxed).then(|| self.settings.shell.yield_after())
    }

    /// Refuses new text in which a redaction mark would take the place of the secret that it stands for.
    #[doc(hidden)]
    pub fn spare_secrets(&self, old: &str, new: &str) -> Result<()> {
        self.settings.secrets.mark_over_secret(old, new).map_or(Ok(()), |mark| {
            Err(error!(Conflict, "{mark} stands for a secret in the file, which this would destroy; edit around it"))
        })
    }
}
