//! The tools, flags and settings that sessions share.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use serde_json::Value;
use tokio::sync::broadcast;
use toolrack_fs::{Folders, Roots, journal};
use toolrack_net::Http;

use crate::gate::Allowed;
use crate::selection::Selection;
use crate::session::States;
use crate::settings::{self, LiveSettings, SavedApproval, Settings};
use crate::{Effect, Prompters, Registry, Result, SandboxMode, View, bail, meta, nearest};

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
    /// Overrules `[model]` in the settings: `PROVIDER/NAME`.
    pub model: Option<String>,
    /// Searches always scan.
    pub no_index: bool,
    /// For `toolrack check`: no hook runs, no package cache is made, no image is pulled, and nothing is embedded.
    pub is_trial: bool,
    /// Who can be asked.
    pub people: Prompters,
}

/// The tools behind the gate.
pub struct Rack {
    pub(crate) registry: Registry,
    pub(crate) launch: Launch,
    pub(crate) roots: Arc<Roots>,
    /// The only tools that may run.
    pub(crate) selection: Option<Selection>,
    settings: LiveSettings,
    /// What tool groups keep for the rack, by type.
    states: States,
    events: OnceLock<broadcast::Sender<Arc<Value>>>,
}

impl Rack {
    /// Checks the names, folders and settings, and settles a change that a killed process left half done.
    pub fn new(mut registry: Registry, launch: Launch) -> Result<Arc<Self>> {
        meta::register(&mut registry);
        registry.check()?;
        let folders = Folders::locate(launch.home.as_deref())?;
        let file = launch.settings_file.as_ref().map(|file| (std::path::absolute(file).unwrap_or(file.clone()), true));
        let file = file.or_else(|| launch.default_settings.then(|| (folders.settings_file(), false)));
        let roots =
            Arc::new(Roots::new(launch.workspace.as_deref(), &launch.roots, folders, launch.settings_file.as_deref())?);
        let settings = LiveSettings::load(file, roots.clone(), &registry, &launch)?;
        let view = View { settings: &settings.current(&registry, &launch).0, registry: &registry, venue: None };
        let selection = launch.only.as_deref().map(|names| Selection::only(names, view)).transpose()?;
        // Reading still works, and the next change reports the fault again.
        if let Err(error) = journal::recover(&roots.folders) {
            toolrack_types::warn(error.message);
        }
        Ok(Arc::new(Self {
            registry,
            launch,
            roots,
            selection,
            settings,
            states: States::default(),
            events: OnceLock::new(),
        }))
    }

    /// toolrack's own folders.
    pub fn folders(&self) -> &Folders {
        &self.roots.folders
    }

    /// The workspace and the other roots.
    pub fn roots(&self) -> &Roots {
        &self.roots
    }

    /// The way onto the network for a command that a person typed: any public host that the settings do not bar.
    pub fn network(&self) -> Http {
        let rules = self.settings().0.network.clone();
        let (objection, is_service) = (Arc::new(|_: &_| None), Arc::new(|_: &_| true));
        let (named, supervisors, connections) = (Vec::new(), Vec::new(), self.state());
        toolrack_net::Permit { rules, named, any_host: true, objection, is_service, supervisors, connections }
            .into_http()
    }

    /// Whether relative paths are in a workspace rather than in `file_cache_dir`.
    pub fn has_workspace(&self) -> bool {
        self.roots.workspace.is_some()
    }

    /// Whether it may live long enough for an index to pay.
    pub fn may_index(&self) -> bool {
        !self.launch.no_index
    }

    /// The own name of the tool that `name` means.
    pub fn tool_name(&self, name: &str) -> Result<String> {
        self.with_view(|view| view.find(name).map(|entry| entry.name().into()))
    }

    /// What a tool group keeps for the rack.
    pub fn state<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.states.get()
    }

    /// Each call's start, progress and end from now on, and whatever else is announced.
    pub fn watch(&self) -> broadcast::Receiver<Arc<Value>> {
        self.events.get_or_init(|| broadcast::Sender::new(1024)).subscribe()
    }

    /// Sends an event to those who watch, and gives whether there are any.
    pub fn announce(&self, event: impl FnOnce() -> Value) -> bool {
        self.events.get().is_some_and(|events| events.receiver_count() > 0 && events.send(event().into()).is_ok())
    }

    /// The settings file as it stands, as JSON.
    pub fn written_settings(&self) -> Result<Value> {
        self.settings.written()
    }

    /// Has the next request take the settings as new, and with them the token that is kept beside them.
    pub fn reload_settings(&self) {
        self.settings.forget();
    }

    /// `text` without the values of the configured secrets.
    pub fn redacted(&self, text: &str) -> String {
        let mut text = text.into();
        self.settings().0.secrets.text(&mut text);
        text
    }

    /// Looks at the settings as they are now.
    pub fn with_view<T>(&self, look: impl FnOnce(View) -> T) -> T {
        look(self.view(&self.settings().0))
    }

    pub(crate) fn view<'a>(&'a self, settings: &'a Settings) -> View<'a> {
        View { settings, registry: &self.registry, venue: None }
    }

    /// Changes the settings file atomically, keeping its comments. Nothing is written unless the result is valid.
    pub fn change_settings(&self, change: impl FnOnce(&mut toml_edit::DocumentMut) -> Result<()>) -> Result<()> {
        self.settings.change(&self.registry, &self.launch, change)
    }

    /// What answers "always" have saved, for every workspace.
    pub fn saved_approvals(&self) -> Result<Vec<SavedApproval>> {
        settings::list_approvals(self.written_settings()?)
    }

    /// Takes saved approvals back.
    pub fn remove_approvals(&self, approvals: &[SavedApproval]) -> Result<()> {
        self.change_settings(|document| {
            approvals.iter().try_for_each(|approval| settings::remove_approval(document, approval))
        })
    }

    pub(crate) fn save_approval(&self, allowed: &Allowed) -> Result<()> {
        let Some(workspace) = self.roots.base().to_str() else {
            bail!(Unsupported, "the workspace's path is not UTF-8");
        };
        self.change_settings(|document| settings::save_approval(document, workspace, allowed))
    }

    /// Whether the settings have this channel. A near miss is an error, since it would lift the channel's limits.
    pub fn has_channel(&self, id: &str) -> Result<bool> {
        let (settings, _) = self.settings();
        let known = settings.channels.contains_key(id);
        if let Some(meant) = nearest::nearest(id, settings.channels.keys().map(String::as_str)).filter(|_| !known) {
            bail!(
                InvalidArguments,
                "the settings have no channel {id:?}. Did you mean {meant}? If not, add [channels.{id}]"
            );
        }
        Ok(known)
    }

    pub(crate) fn settings(&self) -> (Arc<Settings>, Option<String>) {
        self.settings.current(&self.registry, &self.launch)
    }
}
