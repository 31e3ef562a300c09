//! `[acp]`: the agent programs that can be started.

use std::collections::BTreeMap;

use serde::Deserialize;
use toolrack_api::exec::Command;
use toolrack_api::util::variables::expand;
use toolrack_api::{Context, Place, Result, bail, clip, nearest};

/// How much of an unknown name an error quotes.
const MAX_NAME_BYTES: usize = 80;

/// `[acp]`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub agents: BTreeMap<String, Profile>,
}

impl Settings {
    pub fn profile(&self, name: &str) -> Result<&Profile> {
        if let Some(profile) = self.agents.get(name) {
            return Ok(profile);
        }
        let names: Vec<&str> = self.agents.keys().map(String::as_str).collect();
        bail!(NotFound, "there is no agent {:?}. {}", clip(name, MAX_NAME_BYTES), nearest::choices(name, &names))
    }
}

/// `[acp.agents.NAME]`.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Profile {
    command: String,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    pub cwd: Option<String>,
    /// If given, its file callbacks read only in these, of all that the gate allows.
    pub read_roots: Option<Vec<String>>,
    /// The same for writing.
    pub write_roots: Option<Vec<String>>,
}

impl Profile {
    /// The command that starts the agent, with its variables filled in.
    pub fn command(&self, cwd: &Place, cx: &Context) -> Result<Command> {
        let workspace = cx.scope().roots().base().display().to_string();

        let mut args = Vec::new();
        for arg in &self.args {
            args.push(expand(arg, &workspace)?);
        }
        let program = expand(&self.command, &workspace)?;

        let mut command = Command::new(program, args, cwd.path());
        for (name, value) in &self.env {
            command.env.push((name.clone(), expand(value, &workspace)?));
        }
        Ok(command)
    }
}
