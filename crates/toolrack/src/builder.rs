//! Choosing the tools, folders and rights of a [`Toolrack`].

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolrack_api::{Launch, Rack, Registry};

use crate::{Answers, Approver, Effect, Question, Result, SandboxMode, Tool, Toolrack};

/// Builds a [`Toolrack`].
#[derive(Default)]
#[must_use]
pub struct Builder {
    registry: Registry,
    launch: Launch,
    no_workspace: bool,
}

impl Builder {
    /// The folder that relative paths are in. By default the current folder, unless that is `/` or home.
    pub fn workspace(mut self, folder: impl AsRef<Path>) -> Self {
        (self.launch.workspace, self.no_workspace) = (Some(folder.as_ref().into()), false);
        self
    }

    /// Puts relative paths in `file_cache_dir`, and makes no folder of the user's a root.
    pub fn no_workspace(mut self) -> Self {
        (self.launch.workspace, self.no_workspace) = (None, true);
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

    /// Adds the group `files`: reading, searching, editing, patching, moving and undo.
    #[cfg(feature = "files")]
    pub fn with_files(mut self) -> Self {
        toolrack_files::register(&mut self.registry);
        self
    }

    /// Has every search scan. Otherwise the first search of a large workspace starts a thread that indexes it.
    pub fn no_index(mut self) -> Self {
        self.launch.no_index = true;
        self
    }

    /// Adds the group `shell`: commands, jobs and a look at git.
    #[cfg(feature = "shell")]
    pub fn with_shell(mut self) -> Self {
        toolrack_shell::register(&mut self.registry);
        self
    }

    /// Adds the group `web`: fetching, searching, and YouTube's transcripts.
    #[cfg(feature = "web")]
    pub fn with_web(mut self) -> Self {
        toolrack_web::register(&mut self.registry);
        self
    }

    /// Adds the group `memory`: facts and transcripts that last, in a store under toolrack's state folder.
    #[cfg(feature = "memory")]
    pub fn with_memory(mut self) -> Self {
        toolrack_memory::register(&mut self.registry);
        self
    }

    /// Adds the group `script`: `execute`, which chains calls in JavaScript.
    #[cfg(feature = "script")]
    pub fn with_script(mut self) -> Self {
        toolrack_script::register(&mut self.registry);
        self
    }

    /// Adds the group `skills`: finding and loading skills, and the `AGENTS.md` files that apply to a path.
    #[cfg(feature = "skills")]
    pub fn with_skills(mut self) -> Self {
        toolrack_skills::register(&mut self.registry);
        self
    }

    /// Adds the drop-in tools beside the settings, the MCP servers that they name, and `plugin_install`.
    #[cfg(feature = "extend")]
    pub fn with_extensions(mut self) -> Self {
        toolrack_extend::register(&mut self.registry);
        toolrack_mcp::bridge::register(&mut self.registry);
        self
    }

    /// Adds the groups `agents` and `user`, and the settings that an [`Agent`](crate::Agent) needs.
    #[cfg(feature = "agents")]
    pub fn with_agents(mut self) -> Self {
        toolrack_agents::register(&mut self.registry);
        self
    }

    /// Adds `canvas_show`, which shows things in the console of an [`HttpServer`](crate::HttpServer), and `[http]`.
    #[cfg(feature = "http")]
    pub fn with_console(mut self) -> Self {
        toolrack_http::register(&mut self.registry);
        self
    }

    /// Adds the group `browser`, which drives Chromium.
    #[cfg(feature = "browser")]
    pub fn with_browser(mut self) -> Self {
        toolrack_browser::register(&mut self.registry);
        self
    }

    /// Adds the group `desktop`, which sees and uses the screen.
    #[cfg(feature = "desktop")]
    pub fn with_desktop(mut self) -> Self {
        toolrack_desktop::register(&mut self.registry);
        self
    }

    /// Adds the group `media`: `vision`, and making pictures, speech and PDFs.
    #[cfg(feature = "media")]
    pub fn with_media(mut self) -> Self {
        toolrack_media::register(&mut self.registry);
        self
    }

    /// Adds the group `chat`: sending to Telegram, Slack and LINE, and the todo list.
    #[cfg(feature = "chat")]
    pub fn with_chat(mut self) -> Self {
        toolrack_chat::register(&mut self.registry);
        self
    }

    /// The model for agents, as `PROVIDER/NAME`, whatever the settings name.
    pub fn model(mut self, name: impl Into<String>) -> Self {
        self.launch.model = Some(name.into());
        self
    }

    /// How commands are confined, whatever the settings say.
    pub fn sandbox(mut self, mode: SandboxMode) -> Self {
        self.launch.sandbox = Some(mode);
        self
    }

    /// Leaves out what a call would set off beside its own work.
    #[doc(hidden)]
    pub fn for_trial(mut self) -> Self {
        self.launch.is_trial = true;
        self
    }

    /// The person to ask when the gate's verdict is "ask". Without one, such a call is denied.
    pub fn approver(mut self, approver: impl Approver) -> Self {
        self.launch.people.approver = Some(Arc::new(approver));
        self
    }

    /// The person who answers `ask_user`. Without one, that tool is `unavailable`.
    pub fn asker<R: Future<Output = Answers> + Send + 'static>(
        mut self,
        ask: impl Fn(Vec<Question>) -> R + Send + Sync + 'static,
    ) -> Self {
        self.launch.people.asker = Some(toolrack_api::asker(ask));
        self
    }

    /// Adds a tool of your own to `group`.
    pub fn register(mut self, group: &str, tool: impl Tool) -> Self {
        self.registry.add(group, tool);
        self
    }

    /// Fails on a duplicate or unknown tool name, a missing folder, or a fault in the settings.
    pub fn build(mut self) -> Result<Toolrack> {
        if self.launch.workspace.is_none() && !self.no_workspace {
            self.launch.workspace = usable_current_folder();
        }
        Rack::new(self.registry, self.launch).map(Toolrack)
    }
}

/// Desktop clients start servers in `/` or at home, and nobody means to hand a model all of either.
fn usable_current_folder() -> Option<PathBuf> {
    let (folder, home) =
        (env::current_dir().ok()?, env::home_dir().and_then(|home| toolrack_api::fs::canonical(home).ok()));
    (folder.parent().is_some() && Some(&folder) != home.as_ref()).then_some(folder)
}
