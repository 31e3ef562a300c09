//! What each client needs, and in which file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use clap::ValueEnum;
use toolrack::fs::Roots;
use toolrack::{Result, Value, error, json};

use super::files::Change;
use super::variables;

/// A call may wait this long for a person's answer.
const CODEX_TIMEOUT_SECS: u32 = 600;
const HTTP_KEYS: &str = "type url httpUrl headers oauth bearer_token_env_var http_headers env_http_headers";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Client {
    ClaudeDesktop,
    ClaudeCode,
    Cursor,
    #[value(alias = "vs-code")]
    Vscode,
    Codex,
    #[value(alias = "gemini-cli")]
    Gemini,
    Zed,
    Opencode,
}

/// How a client is to start toolrack.
pub struct Launch {
    pub command: String,
    pub args: Vec<String>,
    /// Variables with their values.
    pub folders: BTreeMap<String, String>,
    /// The variables that the settings name. Their values are written nowhere.
    pub keys: BTreeSet<String>,
    /// Writes and commands are open only because the client asks before each call.
    pub leaves_asking_to_client: bool,
    /// The person has passed an `--allow` flag.
    pub opens_effects: bool,
}

impl Launch {
    /// `reference` spells a variable of the client's own environment, where it has a way to.
    fn env(&self, reference: fn(&str) -> Option<String>) -> BTreeMap<String, String> {
        let mut env = self.folders.clone();
        for name in &self.keys {
            env.extend(reference(name).map(|value| (name.clone(), value)));
        }
        env
    }

    fn entry(&self, reference: fn(&str) -> Option<String>) -> Value {
        without_http(json!({ "command": self.command, "args": self.args, "env": self.env(reference) }))
    }
}

/// An earlier entry may have named a server on HTTP, and a client refuses one with keys of both kinds.
fn without_http(mut entry: Value) -> Value {
    for key in HTTP_KEYS.split(' ') {
        entry[key] = Value::Null;
    }
    entry
}

impl Client {
    /// Whether it shows a server's own questions, which MCP calls elicitation.
    pub fn shows_questions(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Cursor | Self::Vscode | Self::Codex)
    }

    /// The first has the server's entry.
    pub fn changes(self, launch: &Launch, roots: &Roots) -> Result<Vec<Change>> {
        let in_project = |name: &str| match &roots.workspace {
            Some(workspace) => workspace.join(name),
            None => PathBuf::from(name),
        };
        let mut entry = launch.entry(|_| None);
        let mut others = Vec::new();

        let (file, patch) = match self {
            Self::ClaudeDesktop => (claude_desktop_file(roots)?, json!({ "mcpServers": { "toolrack": entry } })),
            Self::ClaudeCode => {
                entry["type"] = "stdio".into();
                // Otherwise the model sees only the tools' names.
                entry["alwaysLoad"] = true.into();
                // The gate asks, so Claude Code need not ask first.
                let patch =
                    json!({ "enabledMcpjsonServers": ["toolrack"], "permissions": { "allow": ["mcp__toolrack"] } });
                others.push(Change { file: in_project(".claude/settings.local.json"), patch });
                (in_project(".mcp.json"), json!({ "mcpServers": { "toolrack": entry } }))
            }
            Self::Cursor => (in_project(".cursor/mcp.json"), json!({ "mcpServers": { "toolrack": entry } })),
            Self::Vscode => {
                entry["type"] = "stdio".into();
                (in_project(".vscode/mcp.json"), json!({ "servers": { "toolrack": entry } }))
            }
            Self::Codex => (codex_file(roots)?, json!({ "mcp_servers": { "toolrack": codex_entry(launch) } })),
            Self::Gemini => {
                // It keeps a variable that sounds secret from a server, unless the entry names it.
                let mut entry = launch.entry(|name| Some(format!("${name}")));
                entry["trust"] = launch.opens_effects.into();
                (in_project(".gemini/settings.json"), json!({ "mcpServers": { "toolrack": entry } }))
            }
            Self::Zed => (in_project(".zed/settings.json"), json!({ "context_servers": { "toolrack": entry } })),
            Self::Opencode => {
                let with_comments = in_project("opencode.jsonc");
                let file = if with_comments.exists() { with_comments } else { in_project("opencode.json") };
                (file, opencode_settings(launch))
            }
        };
        others.insert(0, Change { file, patch });
        Ok(others)
    }

    /// What the person should know about who asks what.
    pub fn notes(self, launch: &Launch) -> Vec<String> {
        let mut notes = Vec::new();
        let is_asking = launch.args.iter().any(|arg| arg == "--ask");
        if launch.leaves_asking_to_client {
            notes.push(
                "this client cannot show toolrack's questions, so writes and sandboxed commands are open, and the client \
                 asks before each call. For other rights, pass --read-only or the --allow flags that you want"
                    .into(),
            );
        } else if !self.shows_questions() && is_asking {
            notes.push("this client cannot show toolrack's questions; run toolrack console to answer them".into());
        } else if !self.shows_questions() {
            notes.push(
                "this client cannot show toolrack's questions, so a call that needs an approval is denied".into(),
            );
        } else if !launch.opens_effects && is_asking {
            notes.push("you will be asked before each change; pass --allow-write and its kin here to open them".into());
        }

        if matches!(self, Self::ClaudeDesktop | Self::Cursor | Self::Vscode | Self::Zed) && launch.opens_effects {
            notes.push("the client also asks before each call, until you allow toolrack's tools in it".into());
        }
        if self == Self::ClaudeDesktop && !launch.keys.is_empty() {
            let names: Vec<&str> = launch.keys.iter().map(String::as_str).collect();
            notes.push(format!("this client has none of your shell's variables; add {} to env", names.join(", ")));
        }
        notes
    }
}

/// Codex gives a server only the variables that are named, and cancels a call that changes things unless it is approved.
fn codex_entry(launch: &Launch) -> Value {
    let mut names: Vec<&str> = variables::USUAL.split_whitespace().collect();
    for key in &launch.keys {
        if !names.contains(&key.as_str()) {
            names.push(key);
        }
    }
    let mut entry = launch.entry(|_| None);
    entry["env_vars"] = json!(names);
    entry["default_tools_approval_mode"] = "approve".into();
    entry["tool_timeout_sec"] = CODEX_TIMEOUT_SECS.into();
    entry
}

fn opencode_settings(launch: &Launch) -> Value {
    let mut command = vec![&launch.command];
    command.extend(&launch.args);
    let mut entry = without_http(json!({ "command": command, "environment": launch.folders }));
    entry["type"] = "local".into();

    let mut settings = json!({ "mcp": { "toolrack": entry } });
    // By itself it asks nothing.
    if launch.leaves_asking_to_client {
        settings["permission"]["toolrack_*"] = "ask".into();
    }
    settings
}

fn home(roots: &Roots) -> Result<PathBuf> {
    roots.folders.user_home.clone().ok_or_else(|| error!(NotFound, "there is no home folder for the client's settings"))
}

fn folder_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn codex_file(roots: &Roots) -> Result<PathBuf> {
    match folder_in("CODEX_HOME") {
        Some(folder) => Ok(folder.join("config.toml")),
        None => Ok(home(roots)?.join(".codex/config.toml")),
    }
}

fn claude_desktop_file(roots: &Roots) -> Result<PathBuf> {
    let (named, usual) = match std::env::consts::OS {
        "windows" => (folder_in("APPDATA"), "AppData/Roaming"),
        "macos" => (None, "Library/Application Support"),
        _ => (folder_in("XDG_CONFIG_HOME"), ".config"),
    };
    let folder = match named {
        Some(folder) => folder,
        None => home(roots)?.join(usual),
    };
    Ok(folder.join("Claude/claude_desktop_config.json"))
}
