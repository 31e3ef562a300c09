//! The arguments that all command tools share.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use toolrack_api::exec::Needs;
use toolrack_api::net::Destination;
use toolrack_api::{Context, Declaration, Result, bail, clip};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Options {
    /// Default: the workspace
    pub cwd: Option<String>,
    pub env: Option<BTreeMap<String, String>>,
    /// Otherwise it is closed
    pub stdin: Option<String>,
    /// Seconds; default 120
    pub timeout: Option<f64>,
    /// Return a job_id at once
    pub background: Option<bool>,
    /// Give it a terminal, to type into with job
    pub tty: Option<bool>,
    /// Ask for all public hosts
    pub network: Option<bool>,
    /// Ask for more than the sandbox gives
    pub needs: Option<NeedsArgument>,
    /// Needs a person's approval
    pub unsandboxed: Option<bool>,
    /// Wrap the result as a task's
    pub run_in_subtask: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NeedsArgument {
    read: Option<Vec<String>>,
    write: Option<Vec<String>>,
    hosts: Option<Vec<String>>,
}

/// Adds the names that other agents give these arguments.
pub(crate) fn with_option_aliases(declaration: Declaration) -> Declaration {
    declaration
        .argument_alias("workdir", "cwd")
        .argument_alias("cmd", "command")
        .argument_alias("working_dir", "cwd")
        .argument_alias("timeout_seconds", "timeout")
        .argument_alias("timeout_ms", "timeout")
        .argument_alias("run_in_background", "background")
        .argument_alias("is_background", "background")
        .argument_alias("dir_path", "cwd")
        .argument_alias("directory", "cwd")
        .argument_alias("dangerously_disable_sandbox", "unsandboxed")
        .argument_alias("with_escalated_permissions", "unsandboxed")
        .ignored_arguments(&crate::spellings::IGNORED)
}

impl Options {
    pub fn is_background(&self) -> bool {
        self.background == Some(true)
    }

    pub fn needs(&self, cx: &Context) -> Result<Needs> {
        let mut needs = Needs::default();
        let Some(asked) = &self.needs else { return Ok(needs) };
        for path in asked.read.iter().flatten() {
            let place = cx.resolve(path)?;
            if place.kind().is_none() && cx.scope().root_of(place.path()).is_some() {
                bail!(NotFound, "needs.read names {place}, which does not exist");
            }
            needs.read.push(place.path().into());
        }
        for path in asked.write.iter().flatten() {
            let place = cx.resolve(path)?;
            let is_new_file = place.kind().is_none() && place.path().extension().is_some();
            // Only a folder can be opened for a file that does not exist yet.
            let is_in_root = cx.scope().root_of(place.path()).is_some();
            let folder = place.path().parent().filter(|_| is_new_file && !is_in_root);
            needs.write.push(folder.unwrap_or(place.path()).into());
        }
        for host in asked.hosts.iter().flatten() {
            needs.hosts.push(Destination::parse(host).map_err(|error| error.within("needs.hosts"))?);
        }
        Ok(needs)
    }

    pub fn env(&self) -> Result<Vec<(String, String)>> {
        let mut env = Vec::new();
        for (name, value) in self.env.iter().flatten() {
            if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
                let name = clip(name, 80);
                bail!(
                    InvalidArguments,
                    "env has {name:?}; a name cannot be empty or hold =, and nothing can hold a NUL"
                );
            }
            env.push((name.clone(), value.clone()));
        }
        Ok(env)
    }
}

/// A `timeout` argument.
pub(crate) fn seconds(timeout: Option<f64>) -> Result<Option<Duration>> {
    const YEAR: f64 = 365.0 * 24.0 * 3600.0;
    let Some(seconds) = timeout else { return Ok(None) };
    if seconds < 0.0 {
        bail!(InvalidArguments, "timeout is in seconds and cannot be negative");
    }
    Ok(Duration::try_from_secs_f64(seconds.min(YEAR)).ok())
}
