//! `toolrack connect`: the configuration that makes a client start this toolrack, with the flags that were given.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueEnum;
use toolrack::util::warn;
use toolrack::{Result, Value, bail, error, json};

use crate::app::App;
use crate::output::{say, say_pretty};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Client {
    ClaudeDesktop,
    ClaudeCode,
    Cursor,
    #[value(alias = "vs-code")]
    Vscode,
    Codex,
}

impl Client {
    /// Where the person should put the configuration.
    fn settings_file(self) -> &'static str {
        match self {
            Self::ClaudeDesktop if cfg!(windows) => r"%APPDATA%\Claude\claude_desktop_config.json",
            Self::ClaudeDesktop if cfg!(target_os = "macos") => {
                "~/Library/Application Support/Claude/claude_desktop_config.json"
            }
            Self::ClaudeDesktop => "~/.config/Claude/claude_desktop_config.json",
            Self::ClaudeCode => "the project's .mcp.json",
            Self::Cursor => "the project's .cursor/mcp.json, or ~/.cursor/mcp.json",
            Self::Vscode => "the project's .vscode/mcp.json",
            Self::Codex => "~/.codex/config.toml",
        }
    }
}

/// How a client starts toolrack.
struct ServerEntry {
    command: String,
    args: Vec<String>,
    env: Vec<(&'static str, String)>,
}

impl ServerEntry {
    fn to_json(&self) -> Value {
        let mut entry = json!({ "command": self.command, "args": self.args });
        for (name, value) in &self.env {
            entry["env"][name] = json!(value);
        }
        entry
    }

    fn print_toml(&self) {
        // These strings and lists are spelt alike in JSON and TOML.
        say("[mcp_servers.toolrack]");
        say(format_args!("command = {}", json!(self.command)));
        say(format_args!("args = {}", json!(self.args)));
        for (name, value) in &self.env {
            say(format_args!("env.{name} = {}", json!(value)));
        }
    }

    fn print_for(&self, client: Client) {
        match client {
            Client::Codex => self.print_toml(),
            Client::Vscode => {
                let mut entry = self.to_json();
                entry["type"] = "stdio".into();
                say_pretty(&json!({ "servers": { "toolrack": entry } }));
            }
            Client::ClaudeDesktop | Client::ClaudeCode | Client::Cursor => {
                say_pretty(&json!({ "mcpServers": { "toolrack": self.to_json() } }));
            }
        }
    }
}

pub fn run(app: &App, client: Client) -> Result<ExitCode> {
    let command = own_path()?;

    let mut args = vec!["serve".to_owned()];
    if let Some(workspace) = workspace_to_add(app, client)? {
        args.push("--workspace".into());
        args.push(workspace);
    }
    args.extend(app.flags.to_arguments());

    warn(format_args!("add this to {}", client.settings_file()));
    if !args.iter().any(|word| sets_rights(word)) {
        args.push("--ask".into());
        warn("the client will ask you before each change, if it can; pass --allow-write and its kin here to open them");
    }

    let entry = ServerEntry { command, args, env: folder_variables() };
    entry.print_for(client);
    Ok(ExitCode::SUCCESS)
}

fn sets_rights(flag: &str) -> bool {
    flag.starts_with("--allow-") || flag == "--read-only" || flag == "--ask"
}

/// A desktop client does not have the shell's PATH, so the program is named in full.
fn own_path() -> Result<String> {
    let path = std::env::current_exe()
        .map_err(|cause| error!(Failed, "cannot find toolrack's own path: {cause}").with_source(cause))?;

    let is_in_uv_cache = path.iter().any(|part| part.to_string_lossy().starts_with("archive-v"));
    if is_in_uv_cache {
        warn("this copy lies in uv's cache, which does not last; install it with uv tool install, and run this again");
    }
    Ok(path.display().to_string())
}

/// The value for `--workspace`, if the client needs one and the flags give none.
fn workspace_to_add(app: &App, client: Client) -> Result<Option<String>> {
    if app.flags.chooses_workspace() {
        return Ok(None);
    }
    match client {
        Client::ClaudeDesktop => {
            let Some(folder) = &app.engine.roots().workspace else {
                bail!(InvalidArguments, "run this in a project, or pass --workspace DIR");
            };
            Ok(Some(folder.display().to_string()))
        }
        Client::Cursor | Client::Vscode => Ok(Some("${workspaceFolder}".into())),
        // These start a server in the project.
        Client::ClaudeCode | Client::Codex => Ok(None),
    }
}

/// The variables that say where the settings and stores are, which a client may not pass on.
fn folder_variables() -> Vec<(&'static str, String)> {
    if let Some(home) = path_in_variable("TOOLRACK_HOME") {
        let home = std::path::absolute(home).unwrap_or_default();
        return vec![("TOOLRACK_HOME", home.display().to_string())];
    }

    let mut variables = Vec::new();
    for name in ["XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"] {
        if let Some(folder) = path_in_variable(name) {
            variables.push((name, folder.display().to_string()));
        }
    }
    variables
}

fn path_in_variable(name: &str) -> Option<PathBuf> {
    let value = std::env::var_os(name)?;
    if value.is_empty() { None } else { Some(value.into()) }
}
