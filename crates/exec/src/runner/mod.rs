//! The ways to run a program: in the system's own sandbox, in a container, or unconfined.

pub(crate) mod container;
mod container_proxy;

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::sync::Arc;

use toolrack_net::proxy::Proxy;
use toolrack_sandbox::{Confinement, Enforcement, Sandbox};
use toolrack_types::{Result, bail};

use crate::environment::Environment;
use crate::{Command, Conditions, SandboxMode, SandboxRules, Trust};

/// What a runner is asked to run.
pub(crate) struct RunnerInput<'a> {
    pub command: &'a Command,
    pub env: Environment,
    pub confinement: &'a Confinement,
    pub conditions: &'a Conditions,
    pub proxy: Option<&'a Arc<Proxy>>,
    /// The command's `TMPDIR`.
    pub scratch: &'a Path,
}

/// The process to start on this machine.
pub(crate) struct Prepared {
    /// The executable's path, and then its arguments.
    pub words: Vec<OsString>,
    pub env: Vec<(OsString, OsString)>,
    /// The system's sandbox must apply the confinement to this process.
    pub needs_sandbox: bool,
    /// If the work goes on elsewhere, the command that ends it.
    pub remote_stop: Option<Vec<OsString>>,
}

/// One way to run a program. To add another, implement this and name it in `choose`.
pub(crate) trait Runner {
    /// What it enforces, or `None` if it confines nothing.
    fn enforcement(&self) -> Option<&Enforcement>;

    /// Whether a read-only path stays so even if it does not exist yet.
    fn guards_missing_paths(&self) -> bool {
        false
    }

    /// Whether a program that may use the network does so with no proxy.
    fn has_direct_network(&self, rules: &SandboxRules) -> bool {
        rules.direct_network
    }

    /// Has `proxy` listen where the program can reach it, and gives its URL.
    fn open_proxy(&self, sandbox: &Sandbox, proxy: &Arc<Proxy>, password: Option<String>) -> io::Result<String> {
        let port = sandbox.listen()?;
        let login = password.as_ref().map(|password| format!("toolrack:{password}@")).unwrap_or_default();
        let url = format!("http://{login}{}", port.local_addr()?);
        proxy.listen(port, password)?;
        Ok(url)
    }

    fn prepare(&self, input: RunnerInput) -> Result<Prepared>;
}

/// The runner for a program with this trust.
pub(crate) fn choose(sandbox: &Sandbox, rules: &SandboxRules, trust: Trust) -> Result<Box<dyn Runner>> {
    match trust {
        _ if rules.mode == SandboxMode::Off => return Ok(Box::new(Unconfined)),
        Trust::Full => return Ok(Box::new(Unconfined)),
        Trust::Inspecting | Trust::Service => {
            return Ok(match sandbox.enforcement() {
                Some(enforcement) => Box::new(Native(enforcement)),
                None => Box::new(Unconfined),
            });
        }
        Trust::Confined { .. } => {}
    }
    if cfg!(windows) {
        bail!(
            Unavailable,
            "Windows has no sandbox for commands; start toolrack with --sandbox off to run them unconfined"
        );
    }
    if rules.mode == SandboxMode::Container {
        return Ok(Box::new(container::Container::new()));
    }
    if let Some(enforcement) = sandbox.enforcement() {
        return Ok(Box::new(Native(enforcement)));
    }
    if rules.mode == SandboxMode::Auto && rules.container.image.is_some() {
        return Ok(Box::new(container::Container::new()));
    }
    bail!(
        Unavailable,
        "this system has no sandbox to confine commands; start toolrack with --sandbox container, \
         or with --sandbox off to run them unconfined"
    )
}

fn run_directly(input: RunnerInput, needs_sandbox: bool) -> Result<Prepared> {
    let mut words = vec![crate::programs::resolve(input.command, &input.env)?.into()];
    words.extend_from_slice(&input.command.args);
    Ok(Prepared { words, env: input.env.into_iter().collect(), needs_sandbox, remote_stop: None })
}

struct Unconfined;

impl Runner for Unconfined {
    fn enforcement(&self) -> Option<&Enforcement> {
        None
    }

    fn prepare(&self, input: RunnerInput) -> Result<Prepared> {
        run_directly(input, false)
    }
}

/// Namespaces, Landlock and seccomp on Linux, and Seatbelt on macOS.
struct Native(Enforcement);

impl Runner for Native {
    fn enforcement(&self) -> Option<&Enforcement> {
        Some(&self.0)
    }

    fn guards_missing_paths(&self) -> bool {
        cfg!(target_os = "macos")
    }

    fn prepare(&self, input: RunnerInput) -> Result<Prepared> {
        run_directly(input, true)
    }
}
