//! The tools, flags and settings that sessions share.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use serde_json::Value;
use tokio::sync::broadcast;
use toml_edit::DocumentMut;
use toolrack_api::backend::{Prompters, RegistryParts, States, registry_parts, session_of, settings_file_of, view_of};
use toolrack_api::{ActiveChat, Registry, SandboxMode, Session, SettingsFile, View, nearest};
use toolrack_fs::{Files, Folders, Grant, Roots, recording};
use toolrack_net::Connections;
use toolrack_types::{Caller, Cancel, Effect, Result, bail, warn};

use crate::gate::Remembered;
use crate::observing::Observers;
use crate::selection::Selection;
use crate::session_approvals::ApprovingSessions;
use crate::settings::{self, LiveSettings, SavedApproval, Settings, SettingsSource};
use crate::{AbsentGroups, Activity, SessionState};

/// How many events wait for a slow watcher before it misses some.
const EVENT_BACKLOG: usize = 1024;

/// What is fixed at start: the command line's flags, or the builder's calls.
#[derive(Clone, Default)]
pub struct Launch {
    /// The folder that relative paths are in.
    pub workspace: Option<PathBuf>,
    /// More writable roots.
    pub roots: Vec<PathBuf>,
    /// Holds toolrack's settings, state and cache, in place of the usual folders.
    pub home: Option<PathBuf>,
    /// A settings file that must exist.
    pub settings_file: Option<PathBuf>,
    /// Otherwise read the home's `config.toml`, if there is one.
    pub default_settings: bool,
    /// Effects that need no approval.
    pub open: Vec<Effect>,
    /// Deny all that writes, runs or reaches out.
    pub read_only: bool,
    /// Tools, aliases, `group:NAME` or `all`. `None` lists the everyday tools and lets all run.
    pub only: Option<Vec<String>>,
    /// Overrules `sandbox.mode` in the settings.
    pub sandbox: Option<SandboxMode>,
    /// What groups get from [`View::option`].
    pub options: BTreeMap<&'static str, String>,
    /// For `toolrack check`: no hook runs, no package cache is made, and no image is pulled.
    pub is_trial: bool,
    /// Who can be asked.
    pub prompters: Prompters,
    /// What the settings may name although it is not registered.
    pub absent: AbsentGroups,
}

/// The tools behind the gate.
pub struct Engine {
    pub(crate) registry: Arc<RegistryParts>,
    pub(crate) launch: Launch,
    pub(crate) roots: Arc<Roots>,
    /// The only tools that may run.
    pub(crate) selection: Option<Selection>,
    /// What groups keep for all sessions.
    pub(crate) states: States,
    pub(crate) connections: Arc<Connections>,
    settings: LiveSettings,
    events: OnceLock<broadcast::Sender<Arc<Value>>>,
    activity: Activity,
    pub(crate) approving_sessions: ApprovingSessions,
    /// What its first MCP client calls itself.
    client: OnceLock<String>,
    /// The engines of all callers share them.
    pub(crate) observers: Arc<Observers>,
}

/// Starting.
impl Engine {
    /// Checks the names, folders and settings, and settles a change that a killed process left half done.
    pub fn new(registry: Registry, launch: Launch) -> Result<Arc<Self>> {
        let registry = registry_parts(registry);
        registry.check()?;

        let folders = Folders::locate(launch.home.as_deref())?;
        let engine = Self::assemble(Arc::new(registry), launch, folders, Arc::default())?;
        // Reading still works, and the next change reports the fault again.
        if let Err(error) = recording::recover(&engine.settings().snapshot.scope) {
            warn(error.message);
        }
        Ok(engine)
    }

    /// The same tools, flags and workspace for another caller, whose calls, files and personal memory are kept apart.
    pub fn for_caller(&self, name: &str) -> Result<Arc<Self>> {
        let folders = Folders { caller: Some(name.into()), ..self.folders().clone() };
        let engine = Self::assemble(self.registry.clone(), self.launch.clone(), folders, self.observers.clone())?;
        engine.set_client(|| name.into());
        Ok(engine)
    }

    fn assemble(
        registry: Arc<RegistryParts>,
        launch: Launch,
        folders: Folders,
        observers: Arc<Observers>,
    ) -> Result<Arc<Self>> {
        let source = match &launch.settings_file {
            Some(file) => SettingsSource::Required(std::path::absolute(file).unwrap_or(file.clone())),
            None if launch.default_settings => SettingsSource::Optional(folders.settings_file()),
            None => SettingsSource::None,
        };
        let roots = Roots::new(launch.workspace.as_deref(), &launch.roots, folders, launch.settings_file.as_deref())?;
        let roots = Arc::new(roots);
        let (settings, first) = LiveSettings::load(source, roots.clone(), &registry, &launch)?;

        let view = view_of(&first.snapshot, &registry, None);
        let selection = launch.only.as_deref().map(|names| Selection::only(names, view)).transpose()?;
        Ok(Arc::new(Self {
            registry,
            launch,
            roots,
            selection,
            states: States::default(),
            connections: Arc::default(),
            settings,
            events: OnceLock::new(),
            activity: Activity::default(),
            approving_sessions: ApprovingSessions::default(),
            client: OnceLock::new(),
            observers,
        }))
    }

    /// A new session for `caller`.
    pub fn session(self: &Arc<Self>, caller: Caller) -> Session {
        session_of(Arc::new(SessionState::new(self.clone(), caller)))
    }

    /// A new session that answers a chat.
    pub fn session_in_chat(self: &Arc<Self>, caller: Caller, chat: Arc<ActiveChat>) -> Session {
        let mut state = SessionState::new(self.clone(), caller);
        state.chat = Some(chat);
        session_of(Arc::new(state))
    }
}

/// Looking.
impl Engine {
    /// toolrack's own folders.
    pub fn folders(&self) -> &Folders {
        &self.roots.folders
    }

    /// The workspace and the other roots.
    pub fn roots(&self) -> &Roots {
        &self.roots
    }

    /// A handle that reads inside the roots, for a front end that shows a person what is there.
    pub fn files_for_reading(&self) -> Files {
        Grant::default().into_files(self.settings().snapshot.scope.clone(), Cancel::default())
    }

    /// `value` with no secret in it.
    pub fn redacted(&self, mut value: Value) -> Value {
        self.settings().snapshot.secrets.json(&mut value);
        value
    }

    /// The own name of the tool that `name` means.
    pub fn tool_name(&self, name: &str) -> Result<String> {
        self.with_view(|view| Ok(view.tool(name)?.name().into()))
    }

    /// What a group keeps for all sessions.
    pub fn state<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.states.get()
    }

    /// What its sessions do.
    pub fn activity(&self) -> &Activity {
        &self.activity
    }

    /// What its first MCP client calls itself.
    pub fn client(&self) -> Option<&str> {
        self.client.get().map(String::as_str)
    }

    /// Only the first name counts.
    pub fn set_client(&self, name: impl FnOnce() -> String) {
        self.client.get_or_init(|| toolrack_api::backend::visible(&toolrack_api::clip(&name(), 80)));
    }

    /// Each call's start, progress and end from now on, and whatever else is announced.
    pub fn watch(&self) -> broadcast::Receiver<Arc<Value>> {
        self.events.get_or_init(|| broadcast::Sender::new(EVENT_BACKLOG)).subscribe()
    }

    /// Sends an event to those who watch, and gives whether there are any.
    pub fn announce(&self, event: impl FnOnce() -> Value) -> bool {
        match self.events.get() {
            Some(events) if events.receiver_count() > 0 => events.send(event().into()).is_ok(),
            _ => false,
        }
    }
}

/// Settings.
impl Engine {
    /// The last good settings.
    pub(crate) fn settings(&self) -> Arc<Settings> {
        self.settings.current(&self.registry, &self.launch).settings
    }

    /// The settings that a call goes by, and what is wrong with the file if it has been broken since.
    pub(crate) async fn settings_for_call(&self) -> (Arc<Settings>, Option<String>) {
        let mut current = self.settings.current(&self.registry, &self.launch);
        if let Some(wait) = current.unsettled_for {
            tokio::time::sleep(wait).await;
            current = self.settings.current(&self.registry, &self.launch);
        }
        (current.settings, current.fault)
    }

    /// Looks at the settings as they are now.
    pub fn with_view<T>(&self, look: impl FnOnce(View) -> T) -> T {
        look(view_of(&self.settings().snapshot, &self.registry, None))
    }

    /// The settings file as it stands, as JSON.
    pub fn written_settings(&self) -> Result<Value> {
        self.settings.written()
    }

    /// Has the next request take the settings as new, and with them the token that is kept beside them.
    pub fn reload_settings(&self) {
        self.settings.forget();
    }

    /// Changes the settings file in one step, keeping its comments. Nothing is written unless the result is valid.
    pub fn change_settings(&self, change: impl FnOnce(&mut DocumentMut) -> Result<()>) -> Result<()> {
        self.settings.change(&self.registry, &self.launch, change)
    }

    /// The same, as a handle.
    pub fn settings_file(self: &Arc<Self>) -> SettingsFile {
        let engine = self.clone();
        settings_file_of(move |change| engine.change_settings(change))
    }

    /// Whether the settings have this channel. A near miss is an error, since it would lift the channel's limits.
    pub fn has_channel(&self, id: &str) -> Result<bool> {
        let settings = self.settings();
        if settings.channels.contains_key(id) {
            return Ok(true);
        }
        if let Some(meant) = nearest::nearest(id, settings.channels.keys().map(String::as_str)) {
            bail!(
                InvalidArguments,
                "the settings have no channel {id:?}. Did you mean {meant}? If not, add [channels.{id}]"
            );
        }
        Ok(false)
    }

    /// What answers "always" have saved, for every workspace.
    pub fn saved_approvals(&self) -> Result<Vec<SavedApproval>> {
        settings::list_approvals(self.written_settings()?)
    }

    /// Takes saved approvals back.
    pub fn remove_approvals(&self, approvals: &[SavedApproval]) -> Result<()> {
        self.change_settings(|document| {
            for approval in approvals {
                settings::remove_approval(document, approval)?;
            }
            Ok(())
        })
    }

    pub(crate) fn save_approval(&self, remembered: &Remembered) -> Result<()> {
        let Some(workspace) = self.roots.base().to_str() else {
            bail!(Unsupported, "the workspace's path is not UTF-8");
        };
        self.change_settings(|document| settings::save_approval(document, workspace, remembered))
    }

    pub(crate) fn end_approval_of(&self, tool: &str) -> Result<()> {
        let workspace = self.roots.base().to_string_lossy();
        self.change_settings(|document| settings::end_approval_of(document, &workspace, tool))
    }
}
