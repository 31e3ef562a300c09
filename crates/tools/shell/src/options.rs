//! The arguments that all command tools share.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use toolrack_api::{Declaration, Result, bail, clip};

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
    /// Ask for the network
    pub network: Option<bool>,
    /// Needs a person's approval
    pub unsandboxed: Option<bool>,
    /// Wrap the result as a task's
    pub run_in_subtask: Option<bool>,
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
}

impl Options {
    pub fn is_background(&self) -> bool {
        self.background == Some(true)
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
