//! The commands and their arguments.
//!
//! A doc comment on a type that clap derives is help text, here and in the other modules. Use `//` for anything else.

use clap::{Parser, Subcommand, ValueEnum};

use crate::flags::Flags;
use crate::{agent, approvals, connect, memory, plugin, store, token};

/// Every tool an AI agent needs, behind one permission gate. With no command, talk to the agent.
#[derive(Parser)]
#[command(name = "toolrack", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub agent: agent::Options,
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
        /// Speak the protocol of the Python and TypeScript packages, in place of MCP
        #[arg(long, conflicts_with_all = ["http", "structured"])]
        sdk: bool,
        /// Let whoever has the token call for others, as toolrack gateway does
        #[arg(long, requires = "http")]
        behind_gateway: bool,
    },
    /// Pass each caller's requests to a toolrack of their own, which Kubernetes runs
    Gateway {
        /// An address or a port
        #[arg(value_name = "ADDR", default_value = "127.0.0.1:7432")]
        address: String,
    },
    /// Add, list or remove the tokens of an HTTP server's callers
    #[command(subcommand)]
    Token(token::Command),
    /// Move the local stores into PostgreSQL
    #[command(subcommand)]
    Store(store::Command),
    /// Watch and steer every running toolrack in a browser
    Console {
        /// An address or a port
        #[arg(value_name = "ADDR", default_value = "127.0.0.1:7431")]
        address: String,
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
        options: agent::Options,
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
        /// Print [{tool, effect, status, detail, call, fault}]
        #[arg(long)]
        json: bool,
    },
    /// Print the configuration for an MCP client, with the flags given here
    Connect {
        client: connect::Client,
        /// Put it into the client's own file, and keep the rest of that
        #[arg(long)]
        write: bool,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// List what tools and commands have changed, or show one change as a diff
    Changes {
        change_id: Option<String>,
        /// How many to list
        #[arg(short = 'n', long)]
        count: Option<usize>,
        /// Only what touched this file or folder; repeat it for more
        #[arg(long = "path", value_name = "PATH")]
        paths: Vec<String>,
        /// Print the whole envelope
        #[arg(long)]
        json: bool,
    },
    /// Take back a change made by a tool or a command
    Undo {
        /// Default: the workspace's latest; `toolrack changes` shows the ids
        change_id: Option<String>,
        /// Take back this change and all after it
        #[arg(long, value_name = "CHANGE_ID", conflicts_with = "change_id")]
        to: Option<String>,
        /// Put back only this file or folder; repeat it for more
        #[arg(long = "path", alias = "paths", value_name = "PATH")]
        paths: Vec<String>,
        /// Only say what it would do
        #[arg(long)]
        dry_run: bool,
        /// Print the whole envelope
        #[arg(long)]
        json: bool,
    },
    /// Set up, export or import the memory
    #[command(subcommand)]
    Memory(memory::Command),
    /// Install, list, remove or import MCP servers, drop-in tools and skills
    #[command(subcommand)]
    Plugin(plugin::Command),
    /// List or remove what the answer "always" has saved
    Approvals {
        #[command(subcommand)]
        command: Option<approvals::Command>,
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
