//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use toolrack::{Builder, Effect, SandboxMode, Session, Toolrack};

/// Every tool an AI agent needs, behind one permission gate. With no command, talk to the agent.
#[derive(Parser)]
#[command(name = "toolrack", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub agent: crate::agent::Options,
    #[command(flatten)]
    pub flags: Flags,
}

#[derive(Subcommand)]
pub enum Command {
    /// Serve MCP on stdin and stdout, or over HTTP
    Serve {
        /// Serve MCP, the JSON API and the console at this address or port
        #[arg(long, value_name = "ADDR", num_args = 0..=1, default_missing_value = "127.0.0.1:7432")]
        http: Option<String>,
        /// Add each result's whole envelope as structuredContent
        #[arg(long)]
        structured: bool,
    },
    /// Have the agent carry out one task
    Run {
        /// Or - to read it from stdin
        #[arg(required = true)]
        task: Vec<String>,
        /// Print the task envelope in place of the answer
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        options: crate::agent::Options,
    },
    /// Run the agent on Telegram and Slack, with the heartbeat
    Bot,
    /// Make one call
    Call {
        tool: String,
        /// A JSON object, - to read one from stdin, or key=value pairs
        arguments: Vec<String>,
        /// Print the whole envelope
        #[arg(long)]
        json: bool,
    },
    /// List the tools, with why any is off
    Tools {
        /// Print the inventory as JSON
        #[arg(long)]
        json: bool,
        /// Print the listed tools' definitions for a provider
        #[arg(long)]
        format: Option<Format>,
    },
    /// Show the gate's answer to a call, without running it
    Explain {
        tool: String,
        /// As for call
        arguments: Vec<String>,
        /// Print {verdict, tier, effects, reason}
        #[arg(long)]
        json: bool,
    },
    /// Prove each tool by one live call in a scratch workspace
    Check {
        /// Default: all
        tools: Vec<String>,
        /// Print [{tool, status, detail}]
        #[arg(long)]
        json: bool,
    },
    /// Print the configuration for an MCP client, with the flags given here
    Connect { client: crate::connect::Client },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Take back a change made by a file tool
    Undo {
        /// Default: the workspace's latest; `toolrack log` shows the ids
        change_id: Option<String>,
        /// Print the whole envelope
        #[arg(long)]
        json: bool,
    },
    /// Set up, export or import the memory
    #[command(subcommand)]
    Memory(crate::memory::Command),
    /// Install, list, remove or import MCP servers, drop-in tools and skills
    #[command(subcommand)]
    Plugin(crate::plugin::Command),
    /// List or remove what the answer "always" has saved
    Approvals {
        #[command(subcommand)]
        command: Option<crate::approvals::Command>,
        /// Print [{id, workspace, list, value}]
        #[arg(long, global = true)]
        json: bool,
    },
    /// Show the latest entries of the audit log
    Log {
        /// How many
        #[arg(short = 'n', long, default_value_t = 50)]
        count: usize,
        /// Only calls of this tool
        #[arg(long)]
        tool: Option<String>,
        /// Only calls that were denied
        #[arg(long)]
        denied: bool,
        /// Print the entries as JSON Lines
        #[arg(long)]
        json: bool,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Mcp,
    Openai,
    OpenaiStrict,
    Anthropic,
    Gemini,
    /// The reference of all tools, as in docs/tools.md
    Markdown,
}

#[derive(Clone, Copy, ValueEnum)]
enum Sandbox {
    Auto,
    Native,
    Container,
    Off,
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
    read_only: bool,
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
    fn effects(&self) -> Vec<Effect> {
        let opened = [
            (self.allow_write, Effect::Write),
            (self.allow_process, Effect::Process),
            (self.allow_external, Effect::External),
            (self.allow_mcp, Effect::Mcp),
            (self.allow_agents, Effect::Agents),
        ];
        opened.into_iter().filter_map(|(given, effect)| given.then_some(effect)).collect()
    }

    /// A builder with every tool group and these flags.
    pub fn builder(&self) -> Builder {
        let mut builder = Toolrack::builder().with_all().user_settings();
        builder = self.model.iter().fold(builder, Builder::model);
        builder = self.effects().into_iter().fold(builder, Builder::allow);
        builder = self.root.iter().fold(builder, Builder::root);
        builder = self.workspace.iter().fold(builder, Builder::workspace);
        builder = self.config.iter().fold(builder, Builder::settings_file);
        builder = self.only.iter().fold(builder, Builder::only);
        builder = self.sandbox.iter().fold(builder, |builder, mode| {
            builder.sandbox(match mode {
                Sandbox::Auto => SandboxMode::Auto,
                Sandbox::Native => SandboxMode::Native,
                Sandbox::Container => SandboxMode::Container,
                Sandbox::Off => SandboxMode::Off,
            })
        });
        builder = if self.no_workspace { builder.no_workspace() } else { builder };
        if self.read_only { builder.read_only() } else { builder }
    }

    pub fn has_folder(&self) -> bool {
        self.workspace.is_some() || self.no_workspace
    }

    /// As words that mean the same from any folder.
    pub fn spelt(&self) -> Vec<String> {
        let whole = |path: &PathBuf| std::path::absolute(path).unwrap_or(path.clone()).display().to_string();
        let switches = self.effects().into_iter().filter_map(|effect| effect.flag());
        let others = [(self.no_workspace, "--no-workspace"), (self.read_only, "--read-only"), (self.ask, "--ask")];
        let switches = switches.chain(others.into_iter().filter_map(|(given, flag)| given.then_some(flag)));
        let valued = [
            ("--workspace", self.workspace.as_ref().map(whole)),
            ("--config", self.config.as_ref().map(whole)),
            ("--sandbox", self.sandbox.and_then(|mode| Some(mode.to_possible_value()?.get_name().into()))),
            ("--tools", self.only.as_ref().map(|names| names.join(","))),
            ("--channel", self.channel.clone()),
            ("--model", self.model.clone()),
        ];
        let valued = valued.into_iter().chain(self.root.iter().map(|root| ("--root", Some(whole(root)))));
        valued
            .filter_map(|(flag, value)| Some([flag.into(), value?]))
            .flatten()
            .chain(switches.map(Into::into))
            .collect()
    }

    pub fn session(&self, rack: &Toolrack) -> Session {
        self.channel.as_ref().map_or_else(|| rack.session(), |channel| rack.session_in(channel))
    }
}
