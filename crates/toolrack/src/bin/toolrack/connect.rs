//! `toolrack connect`: the configuration that makes a client start this toolrack, with the flags that were given.

use std::path::PathBuf;

use clap::ValueEnum;
use toolrack::{Result, Toolrack, json};
use toolrack_api::util::warn;
use toolrack_api::{bail, error};

use crate::args::Flags;
use crate::say;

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
    fn file(self) -> &'static str {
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

/// A desktop client does not have the shell's PATH, so the program is named in full.
fn program() -> Result<String> {
    let own = std::env::current_exe().map_err(|cause| error!(Failed, "cannot find toolrack's own path: {cause}"))?;
    if own.iter().any(|part| part.to_string_lossy().starts_with("archive-v")) {
        warn("this copy lies in uv's cache, which does not last; install it with uv tool install, and run this again");
    }
    Ok(own.display().to_string())
}

/// The variables that say where the settings and stores are, which a client may not pass on.
fn folder_variables() -> Vec<(&'static str, String)> {
    let path = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if let Some(home) = path("TOOLRACK_HOME") {
        return vec![("TOOLRACK_HOME", std::path::absolute(home).unwrap_or_default().display().to_string())];
    }
    let pair = |name| Some((name, path(name)?.display().to_string()));
    ["XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"].into_iter().filter_map(pair).collect()
}

pub fn show(client: Client, rack: &Toolrack, flags: &Flags) -> Result<bool> {
    let (command, mut args, variables) = (program()?, vec!["serve".to_owned()], folder_variables());
    // The others start a server in the project.
    let engine = crate::engine_of(rack)?;
    let workspace = match (client, &engine.roots().workspace) {
        _ if flags.has_folder() => None,
        (Client::ClaudeDesktop, Some(folder)) => Some(folder.display().to_string()),
        (Client::ClaudeDesktop, None) => bail!(InvalidArguments, "run this in a project, or pass --workspace DIR"),
        (Client::Cursor | Client::Vscode, _) => Some("${workspaceFolder}".into()),
        _ => None,
    };
    args.extend(workspace.into_iter().flat_map(|folder| ["--workspace".into(), folder]));
    args.extend(flags.spelt());
    warn(format_args!("add this to {}", client.file()));
    if !args.iter().any(|word| word.starts_with("--allow-") || word == "--read-only" || word == "--ask") {
        args.push("--ask".into());
        warn("the client will ask you before each change, if it can; pass --allow-write and its kin here to open them");
    }
    let mut server = json!({ "command": command, "args": args });
    variables.iter().for_each(|(name, value)| server["env"][name] = json!(value));
    match client {
        // These strings and lists are spelt alike in JSON and TOML.
        Client::Codex => {
            say(format_args!("[mcp_servers.toolrack]\ncommand = {}\nargs = {}", server["command"], server["args"]));
            variables.iter().for_each(|(name, value)| say(format_args!("env.{name} = {}", json!(value))));
        }
        Client::Vscode => {
            server["type"] = "stdio".into();
            say(format_args!("{:#}", json!({ "servers": { "toolrack": server } })));
        }
        _ => say(format_args!("{:#}", json!({ "mcpServers": { "toolrack": server } }))),
    }
    Ok(true)
}
