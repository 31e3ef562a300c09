//! The arguments that all command tools share.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use toolrack_api::{Result, bail, clip};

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

impl Options {
    pub fn env(&self) -> Result<Vec<(String, String)>> {
        let env: Vec<(String, String)> =
            self.env.iter().flatten().map(|(name, value)| (name.clone(), value.clone())).collect();
        if let Some((name, _)) =
            env.iter().find(|(name, value)| name.is_empty() || name.contains(['=', '\0']) || value.contains('\0'))
        {
            bail!(
                InvalidArguments,
                "env has {:?}; a name cannot be empty or hold =, and nothing can hold a NUL",
                clip(name, 80)
            );
        }
        Ok(env)
    }
}

/// A `timeout` argument.
pub(crate) fn seconds(timeout: Option<f64>) -> Result<Option<Duration>> {
    const YEAR: f64 = 365.0 * 24.0 * 3600.0;
    match timeout {
        Some(seconds) if seconds < 0.0 => bail!(InvalidArguments, "timeout is in seconds and cannot be negative"),
        timeout => Ok(timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds.min(YEAR)).ok())),
    }
}
