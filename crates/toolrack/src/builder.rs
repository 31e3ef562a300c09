//! Choosing the tools, folders and rights of a [`Toolrack`].

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolrack_discovery::DiscoveryGroup;
use toolrack_engine::{Engine, Launch};

use crate::{Answers, Approver, Effect, Group, Question, Registry, Result, SandboxMode, Tool, Toolrack, absent};

/// Builds a [`Toolrack`].
#[derive(Default)]
#[must_use]
pub struct Builder {
    registry: Registry,
    launch: Launch,
    no_workspace: bool,
    pub(crate) has_extensions: bool,
}

impl Builder {
    /// The folder that relative paths are in. By default the current folder, unless that is `/` or home.
    pub fn workspace(mut self, folder: impl AsRef<Path>) -> Self {
        self.launch.workspace = Some(folder.as_ref().into());
        self.no_workspace = false;
        self
    }

    /// Puts relative paths in `file_cache_dir`, and makes no folder of the user's a root.
    pub fn no_workspace(mut self) -> Self {
        self.launch.workspace = None;
        self.no_workspace = true;
        self
    }

    /// Adds a folder that tools may work in.
    pub fn root(mut self, folder: impl AsRef<Path>) -> Self {
        self.launch.roots.push(folder.as_ref().into());
        self
    }

    /// Keeps the settings, the state and the cache under `folder`, as `TOOLRACK_HOME` does.
    pub fn home(mut self, folder: impl AsRef<Path>) -> Self {
        self.launch.home = Some(folder.as_ref().into());
        self
    }

    /// Follows this settings file, which must exist. A change to it binds the next call.
    pub fn settings_file(mut self, file: impl AsRef<Path>) -> Self {
        self.launch.settings_file = Some(file.as_ref().into());
        self
    }

    /// Follows the user's own `config.toml`, as the binary does. Otherwise it cannot open your program's gate.
    pub fn user_settings(mut self) -> Self {
        self.launch.default_settings = true;
        self
    }

    /// Lets calls with this effect run without approval.
    pub fn allow(mut self, effect: Effect) -> Self {
        self.launch.open.push(effect);
        self
    }

    /// Denies every call that writes, runs a program or reaches out, whatever else is allowed.
    pub fn read_only(mut self) -> Self {
        self.launch.read_only = true;
        self
    }

    /// Lists these tools, under these names, and lets no others run. Takes names, aliases, `group:NAME` and `all`.
    pub fn only(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.launch.only = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Has every search scan. Otherwise the first search of a large workspace starts a thread that indexes it.
    pub fn no_index(self) -> Self {
        self.option("no_index", "true")
    }

    /// The model for agents, as `PROVIDER/NAME`, whatever the settings name.
    pub fn model(self, name: impl Into<String>) -> Self {
        self.option("model", name)
    }

    /// Sets a value that groups read with [`View::option`](crate::View::option), as for a flag of your program.
    pub fn option(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.launch.options.insert(name, value.into());
        self
    }

    /// How commands are confined, whatever the settings say.
    pub fn sandbox(mut self, mode: SandboxMode) -> Self {
        self.launch.sandbox = Some(mode);
        self
    }

    /// For trying tools out, as `toolrack check` does. No hook runs, and nothing is downloaded or cached for later calls.
    pub fn for_trial(mut self) -> Self {
        self.launch.is_trial = true;
        self
    }

    /// The person to ask when the gate's verdict is "ask". Without one, such a call is denied.
    pub fn approver(mut self, approver: impl Approver) -> Self {
        self.launch.prompters.approver = Some(Arc::new(approver));
        self
    }

    /// The person who answers `ask_user`. Without one, that tool is `unavailable`.
    pub fn asker<R: Future<Output = Answers> + Send + 'static>(
        mut self,
        ask: impl Fn(Vec<Question>) -> R + Send + Sync + 'static,
    ) -> Self {
        self.launch.prompters.asker = Some(toolrack_api::asker(ask));
        self
    }

    /// Adds a group, with its tools, its settings and its middleware.
    pub fn group(mut self, group: impl Group) -> Self {
        self.registry.group(&group);
        self
    }

    /// Adds a tool of your own to `group`.
    pub fn register(mut self, group: &str, tool: impl Tool) -> Self {
        self.registry.tool_in(group, tool);
        self
    }

    #[cfg(all(test, feature = "cli"))]
    pub(crate) fn into_registry(mut self) -> Registry {
        self.registry.group(&toolrack_store::StoreGroup);
        self.registry
    }

    /// Fails on a duplicate or unknown tool name, a missing folder, or a fault in the settings.
    pub fn build(mut self) -> Result<Toolrack> {
        if self.launch.workspace.is_none() && !self.no_workspace {
            self.launch.workspace = usable_current_folder();
        }
        self.registry.group(&DiscoveryGroup);
        #[cfg(feature = "store")]
        self.registry.group(&toolrack_store::StoreGroup);
        self.launch.absent = absent::built_in_groups(self.has_extensions);
        Engine::new(self.registry, self.launch).map(Toolrack)
    }
}

/// Desktop clients start servers in `/` or at home, and nobody means to hand a model all of either.
fn usable_current_folder() -> Option<PathBuf> {
    let folder = env::current_dir().ok()?;
    let home = env::home_dir().and_then(|home| crate::fs::canonical(home).ok());
    if folder.parent().is_none() || Some(&folder) == home.as_ref() {
        return None;
    }
    Some(folder)
}
