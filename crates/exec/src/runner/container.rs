//! A command as a run of Docker or Podman. The roots appear in the container under their own paths.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use toolrack_net::proxy::Proxy;
use toolrack_sandbox::{Connections, Enforcement, Layer, Network, Sandbox};

use super::{Prepared, Runner, RunnerInput, container_proxy};
use crate::rules::ContainerRules;
use crate::workarounds::shared_cache;
use crate::{SandboxRules, find_program};
use toolrack_types::{Error, Result, bail, error};

const DEFAULT_IMAGE: &str = "debian:stable-slim";
/// Runs the first of the programs in `$1` that the image has, with the other arguments.
const CHOOSE_PROGRAM: &str = r#"p=$1; shift; IFS='
'; for name in $p; do command -v "$name" >/dev/null && exec "$name" "$@"; done; echo "toolrack: the image lacks" $p >&2; exit 127"#;

pub(super) struct Container(Enforcement);

impl Container {
    pub fn new() -> Self {
        Self(Enforcement {
            by: "container".into(),
            gaps: Vec::new(),
            has_mounts: true,
            filters_files: false,
            connections: Connections::PrivateLoopback,
        })
    }
}

impl Runner for Container {
    fn enforcement(&self) -> Option<&Enforcement> {
        Some(&self.0)
    }

    fn has_direct_network(&self, rules: &SandboxRules) -> bool {
        rules.direct_network || rules.container.network.is_some()
    }

    fn open_proxy(&self, _: &Sandbox, _: &Arc<Proxy>, _: Option<String>) -> io::Result<String> {
        // `prepare` arranges for it to listen there.
        Ok(format!("http://127.0.0.1:{}", container_proxy::PORT))
    }

    fn prepare(&self, input: RunnerInput) -> Result<Prepared> {
        let engine = ContainerEngine::find(&input.conditions.sandbox.container)?;
        let name = new_container_name();
        Ok(Prepared {
            words: engine.run(&name, &input)?,
            env: std::env::vars_os().collect(),
            needs_sandbox: false,
            remote_stop: Some(engine.remove(&name)),
        })
    }
}

/// Docker or Podman.
struct ContainerEngine {
    /// The program, and the options that come before any of its commands.
    first_words: Vec<OsString>,
    is_podman: bool,
}

fn words_of(words: &[&str]) -> Vec<OsString> {
    words.iter().map(OsString::from).collect()
}

impl ContainerEngine {
    fn find(rules: &ContainerRules) -> Result<Self> {
        let found = match &rules.engine {
            Some(name) => find_program(name),
            None => find_program("podman").or_else(|| find_program("docker")),
        };
        let Some(program) = found else {
            let wanted = rules.engine.as_deref().unwrap_or("podman or docker");
            bail!(
                Unavailable,
                "{wanted} is not on PATH; install Podman or Docker, or start toolrack with --sandbox native"
            );
        };
        let is_podman = program.file_name().is_some_and(|name| name.to_string_lossy().contains("podman"));
        let mut first_words = vec![program.into(), "--log-level=error".into()];
        first_words.extend(rules.engine_args.iter().map(OsString::from));
        Ok(Self { first_words, is_podman })
    }

    /// The command that runs `input` in a new container.
    fn run(&self, name: &str, input: &RunnerInput) -> Result<Vec<OsString>> {
        let RunnerInput { command, confinement, conditions, scratch, .. } = input;
        let rules = &conditions.sandbox.container;
        let mut words = self.first_words.clone();
        words.extend(words_of(&["run", "--rm", "--name", name]));
        words.extend(words_of(&["--security-opt", "no-new-privileges", "--log-driver", "none"]));
        if command.terminal {
            words.push("-it".into());
        } else if command.stdin.is_some() {
            words.push("-i".into());
        }
        if !matches!(confinement.network, Network::Direct) {
            words.extend(words_of(&["--network", "none"]));
        } else if let Some(network) = &rules.network {
            words.extend(words_of(&["--network", network]));
        }
        if let Some(memory) = &rules.memory {
            words.extend(words_of(&["--memory", memory]));
        }
        // Rootless Podman maps its root to the user by itself.
        if !self.is_podman
            && let Some((user, group)) = toolrack_fs::sys::user()
        {
            words.extend(words_of(&["--user", &format!("{user}:{group}")]));
        }
        words.extend(mounts(input, self.is_podman)?);
        words.extend(["--workdir".into(), command.cwd.clone().into()]);
        words.extend(variables(input));
        words.extend(rules.run_args.iter().map(OsString::from));

        let image = rules.image.as_deref().unwrap_or(DEFAULT_IMAGE);
        words.extend(words_of(&["--entrypoint", "/bin/sh"]));
        if image.starts_with('/') {
            words.push("--rootfs".into());
        }
        words.extend(words_of(&[image, "-c"]));
        match input.proxy {
            Some(proxy) => {
                let mut inspect = self.first_words.clone();
                inspect.extend(words_of(&["container", "inspect", "--format", "{{.State.Pid}}", name]));
                let signal = container_proxy::connect_later(proxy, inspect, scratch);
                words.extend(words_of(&[&[container_proxy::WAIT, CHOOSE_PROGRAM].concat(), "sh"]));
                words.push(signal.map_err(|cause| Error::io("the container's proxy", &cause))?.into());
            }
            None => words.extend(words_of(&[CHOOSE_PROGRAM, "sh"])),
        }
        words.push(command.programs.join("\n").into());
        words.extend(command.args.iter().cloned());
        Ok(words)
    }

    /// The command that ends a container at once. Ending the engine's client would leave it running.
    fn remove(&self, name: &str) -> Vec<OsString> {
        let mut words = self.first_words.clone();
        words.extend(words_of(&["rm", "--force"]));
        if self.is_podman {
            words.extend(words_of(&["--time", "0"]));
        }
        words.push(name.into());
        words
    }
}

fn new_container_name() -> String {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    format!("toolrack-{now:x}-{}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed))
}

/// Values go as arguments, so that none can steer the engine.
fn variables(input: &RunnerInput) -> Vec<OsString> {
    let mut words = Vec::new();
    for (name, value) in input.env.iter() {
        let is_asked_for = input.command.env.iter().any(|(given, _)| name == &**given)
            || input.conditions.shell.env_allow.iter().any(|allowed| name == &**allowed);
        // The machine's own paths mean nothing in the image.
        let is_machines = name == "PATH" || std::env::var_os(name).as_ref() == Some(value);
        if is_asked_for || !is_machines {
            words.push("--env".into());
            words.push([name, OsStr::new("="), value].into_iter().collect());
        }
    }
    words
}

/// Only the roots and what the call needs are mounted: the container has a `/tmp` and caches of its own.
fn mounts(input: &RunnerInput, is_podman: bool) -> Result<Vec<OsString>> {
    let scope = &input.conditions.scope;
    let shared_cache = shared_cache(&scope.roots().folders);
    let needs = &input.command.needs;
    let folders = scope.writable_roots().iter().chain(&scope.roots().work_tree).chain(&needs.read).chain(&needs.write);
    let mut paths: Vec<&Path> = folders.map(AsRef::as_ref).chain([input.scratch, &shared_cache]).collect();

    let layers = input.confinement.layers();
    let inner = layers.iter().map(|(path, _)| *path).filter(|path| paths.iter().any(|folder| path.starts_with(folder)));
    paths.extend(inner.collect::<Vec<_>>());
    paths.sort_unstable();
    paths.dedup();
    let mut words = Vec::new();
    // An engine follows links, so one that a command had planted would bring its target into the container.
    for path in paths.into_iter().filter(|path| path.canonicalize().is_ok_and(|real| real == *path)) {
        let Some(text) = path.to_str().filter(|text| !text.contains([',', '"', '\n'])) else {
            bail!(
                Unsupported,
                "{} cannot be mounted in a container, since its name has a comma or quote",
                path.display()
            );
        };
        let mount = match toolrack_sandbox::layer_at(&layers, path) {
            Layer::Writable => format!("type=bind,source={text},target={text}"),
            Layer::ReadOnly => format!("type=bind,source={text},target={text},readonly"),
            // Podman would otherwise fill it with a copy of what it covers.
            Layer::Hidden if path.is_dir() => {
                format!("type=tmpfs,target={text}{}", if is_podman { ",notmpcopyup" } else { "" })
            }
            Layer::Hidden => format!("type=bind,source=/dev/null,target={text},readonly"),
        };
        words.extend(["--mount".into(), mount.into()]);
    }
    Ok(words)
}

/// The cause, if the status and stderr say that the engine or the image failed, and not the command.
pub fn engine_failure(exit_code: Option<i32>, stderr: &str) -> Option<Error> {
    /// Docker and Podman exit with this for a fault of their own.
    const ENGINE_FAILED: i32 = 125;
    const NO_SUCH_PROGRAM: i32 = 127;
    let code = exit_code?;
    let last_line = stderr.lines().last().unwrap_or_default();
    if code == NO_SUCH_PROGRAM
        && let Some(lack) = last_line.strip_prefix("toolrack: ")
    {
        return Some(error!(Unavailable, "{lack}; name an image that has it in sandbox.container.image"));
    }
    if code == ENGINE_FAILED || (code != 0 && last_line.contains("connect to the Docker daemon")) {
        let advice = "check the engine, its image, and sandbox.container in the settings";
        return Some(error!(Unavailable, "the container did not start; {advice}. It said: {:.600}", stderr.trim()));
    }
    None
}
