//! The flags that every command takes: folders and rights.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use toolrack::{Builder, Effect, SandboxMode, Session, Toolrack};

#[derive(Clone, Copy, ValueEnum)]
enum Sandbox {
    Auto,
    Native,
    Container,
    Off,
}

impl From<Sandbox> for SandboxMode {
    fn from(sandbox: Sandbox) -> Self {
        match sandbox {
            Sandbox::Auto => Self::Auto,
            Sandbox::Native => Self::Native,
            Sandbox::Container => Self::Container,
            Sandbox::Off => Self::Off,
        }
    }
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Folders and rights")]
pub struct Flags {
    /// The folder that relative paths are in [default: the current one, unless that is / or home]
    #[arg(long, global = true, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// Put relative paths in file_cache_dir
    #[arg(long, global = true, conflicts_with = "workspace")]
    pub no_workspace: bool,
    /// Another folder that tools may work in; can be repeated
    #[arg(long, global = true, value_name = "DIR")]
    root: Vec<PathBuf>,
    /// The settings file [default: config.toml in toolrack's config folder]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Let tools change files
    #[arg(long, global = true)]
    allow_write: bool,
    /// Let tools run programs
    #[arg(long, global = true)]
    allow_process: bool,
    /// Let tools reach beyond this machine
    #[arg(long, global = true)]
    allow_external: bool,
    /// Let bridged MCP tools run
    #[arg(long, global = true)]
    allow_mcp: bool,
    /// Let other agent programs run
    #[arg(long, global = true)]
    allow_agents: bool,
    /// Deny all that writes, runs or reaches out, whatever else is allowed
    #[arg(long, global = true)]
    pub read_only: bool,
    /// Ask a person about calls that need it: through the MCP client under serve, otherwise on the terminal
    #[arg(long, global = true)]
    pub ask: bool,
    /// How commands are confined [default: auto]
    #[arg(long, global = true, value_name = "MODE")]
    sandbox: Option<Sandbox>,
    /// List these and run no others: tools, aliases, group:NAME or all, with commas between
    #[arg(long = "tools", id = "only", global = true, value_name = "LIST", value_delimiter = ',')]
    only: Option<Vec<String>>,
    /// Leave out the tools that [channels.ID] in the settings disables
    #[arg(long, global = true, value_name = "ID")]
    pub channel: Option<String>,
    /// The agent's model, such as openai/NAME or anthropic/NAME [default: [model] in the settings]
    #[arg(long, global = true, value_name = "PROVIDER/NAME")]
    model: Option<String>,
}

impl Flags {
    /// The effects that the `--allow-*` flags open.
    fn allowed_effects(&self) -> Vec<Effect> {
        let flags = [
            (self.allow_write, Effect::Write),
            (self.allow_process, Effect::Process),
            (self.allow_external, Effect::External),
            (self.allow_mcp, Effect::Mcp),
            (self.allow_agents, Effect::Agents),
        ];
        let mut effects = Vec::new();
        for (is_given, effect) in flags {
            if is_given {
                effects.push(effect);
            }
        }
        effects
    }

    /// A builder with every tool group and these flags.
    pub fn builder(&self) -> Builder {
        let mut builder = Toolrack::builder().with_all().user_settings();
        if let Some(model) = &self.model {
            builder = builder.model(model);
        }
        for effect in self.allowed_effects() {
            builder = builder.allow(effect);
        }
        for root in &self.root {
            builder = builder.root(root);
        }
        if let Some(workspace) = &self.workspace {
            builder = builder.workspace(workspace);
        }
        if let Some(file) = &self.config {
            builder = builder.settings_file(file);
        }
        if let Some(names) = &self.only {
            builder = builder.only(names);
        }
        if let Some(sandbox) = self.sandbox {
            builder = builder.sandbox(sandbox.into());
        }
        if self.no_workspace {
            builder = builder.no_workspace();
        }
        if self.read_only {
            builder = builder.read_only();
        }
        builder
    }

    /// A misspelt channel is an error, since it would lift the limits of the one that was meant.
    pub fn check_channel(&self, engine: &toolrack_engine::Engine) -> toolrack::Result<()> {
        if let Some(channel) = &self.channel
            && !engine.has_channel(channel)?
        {
            toolrack::util::warn(format_args!("the settings have no [channels.{channel}], so it disables nothing"));
        }
        Ok(())
    }

    /// A new session, in the channel that `--channel` names.
    pub fn session(&self, toolrack: &Toolrack) -> Session {
        match &self.channel {
            Some(channel) => toolrack.session_in(channel),
            None => toolrack.session(),
        }
    }

    /// Whether they say what may run unasked, be that nothing.
    pub fn chooses_rights(&self) -> bool {
        self.read_only || self.ask || self.opens_effects()
    }

    pub fn opens_effects(&self) -> bool {
        !self.allowed_effects().is_empty()
    }

    /// Whether they say what the workspace is, or that there is none.
    pub fn chooses_workspace(&self) -> bool {
        self.workspace.is_some() || self.no_workspace
    }

    /// The flags as a command line that means the same from any folder.
    pub fn to_arguments(&self) -> Vec<String> {
        let mut words = Vec::new();
        for (flag, value) in self.given_values() {
            words.push(flag.to_owned());
            words.push(value);
        }
        words.extend(self.given_switches().into_iter().map(String::from));
        words
    }

    /// The flags that were given with a value.
    fn given_values(&self) -> Vec<(&'static str, String)> {
        let mut values = Vec::new();
        if let Some(workspace) = &self.workspace {
            values.push(("--workspace", absolute(workspace)));
        }
        if let Some(file) = &self.config {
            values.push(("--config", absolute(file)));
        }
        if let Some(mode) = self.sandbox.and_then(|sandbox| sandbox.to_possible_value()) {
            values.push(("--sandbox", mode.get_name().to_owned()));
        }
        if let Some(names) = &self.only {
            values.push(("--tools", names.join(",")));
        }
        if let Some(channel) = &self.channel {
            values.push(("--channel", channel.clone()));
        }
        if let Some(model) = &self.model {
            values.push(("--model", model.clone()));
        }
        for root in &self.root {
            values.push(("--root", absolute(root)));
        }
        values
    }

    /// The flags that were given and take no value.
    fn given_switches(&self) -> Vec<&'static str> {
        let mut switches: Vec<_> = self.allowed_effects().into_iter().filter_map(|effect| effect.flag()).collect();
        if self.no_workspace {
            switches.push("--no-workspace");
        }
        if self.read_only {
            switches.push("--read-only");
        }
        if self.ask {
            switches.push("--ask");
        }
        switches
    }
}

/// `path` from the root, or as it is if the current folder is unknown.
pub fn absolute(path: &Path) -> String {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    absolute.display().to_string()
}
