//! A command as a run of Docker or Podman. The roots appear in the container under their own paths.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use toolrack_sandbox::{Confinement, Layer};

use super::environment::Environment;
use super::{Command, Conditions, find_program};
use toolrack_types::{Error, Result, bail, error};

const DEFAULT_IMAGE: &str = "debian:stable-slim";
/// Runs the first of the programs in `$1` that the image has, with the other arguments.
const CHOOSE_PROGRAM: &str = r#"p=$1; shift; IFS='
'; for name in $p; do command -v "$name" >/dev/null && exec "$name" "$@"; done; echo "toolrack: the image lacks" $p >&2; exit 127"#;

pub(super) struct Run {
    pub words: Vec<OsString>,
    /// Ending the engine's client would leave the container running.
    pub stop: Vec<OsString>,
}

pub(super) fn run(
    command: &Command,
    env: &Environment,
    confinement: &Confinement,
    conditions: &Conditions,
    scratch: &Path,
) -> Result<Run> {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let rules = &conditions.sandbox.container;
    let engine =
        rules.engine.as_deref().map_or_else(|| find_program("podman").or_else(|| find_program("docker")), find_program);
    let engine = engine.ok_or_else(|| {
        let wanted = rules.engine.as_deref().unwrap_or("podman or docker");
        error!(
            Unavailable,
            "{wanted} is not on PATH; install Podman or Docker, or start toolrack with --sandbox native"
        )
    })?;
    let is_podman = engine.file_name().is_some_and(|name| name.to_string_lossy().contains("podman"));
    let started = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs());
    let name = format!("toolrack-{started:x}-{}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
    let lead: Vec<OsString> = [engine.into(), "--log-level=error".into()]
        .into_iter()
        .chain(rules.engine_args.iter().map(Into::into))
        .collect();

    let mut words = lead.clone();
    let mut add = |more: &[&str]| words.extend(more.iter().map(OsString::from));
    add(&["run", "--rm", "--name", &name, "--security-opt", "no-new-privileges", "--log-driver", "none"]);
    add(if command.terminal {
        &["-it"]
    } else if command.stdin.is_some() {
        &["-i"]
    } else {
        &[]
    });
    match &rules.network {
        _ if !confinement.network => add(&["--network", "none"]),
        Some(network) => add(&["--network", network]),
        None => {}
    }
    rules.memory.iter().for_each(|memory| add(&["--memory", memory]));
    // Rootless Podman maps its root to the user by itself.
    if let Some((user, group)) = toolrack_fs::sys::user().filter(|_| !is_podman) {
        add(&["--user", &format!("{user}:{group}")]);
    }
    words.extend(mounts(confinement, conditions, scratch, is_podman)?);
    words.extend(["--workdir".into(), command.cwd.clone().into()]);
    // The machine's own paths mean nothing in the image. Values go as arguments, so that none can steer the engine.
    let is_sent = |name: &OsStr| {
        command.env.iter().any(|(sent, _)| name == &**sent)
            || conditions.shell.env_allow.iter().any(|allowed| name == &**allowed)
    };
    let is_inherited =
        |name: &OsStr, value: &OsString| name == "PATH" || std::env::var_os(name).as_ref() == Some(value);
    for (name, value) in env.iter().filter(|(name, value)| is_sent(name) || !is_inherited(name, value)) {
        words.extend(["--env".into(), [name, OsStr::new("="), value].into_iter().collect()]);
    }
    words.extend(rules.run_args.iter().map(Into::into));
    let image = rules.image.as_deref().unwrap_or(DEFAULT_IMAGE);
    words.extend(
        ["--entrypoint", "/bin/sh"].into_iter().chain(image.starts_with('/').then_some("--rootfs")).map(Into::into),
    );
    words.extend([image, "-c", CHOOSE_PROGRAM, "sh", &command.programs.join("\n")].map(Into::into));
    words.extend(command.args.iter().cloned());

    let at_once: &[&str] = if is_podman { &["--time", "0"] } else { &[] };
    let stop =
        lead.into_iter().chain([&["rm", "--force"], at_once, &[&name]].concat().into_iter().map(Into::into)).collect();
    Ok(Run { words, stop })
}

/// Only the roots are mounted: the container has a `/tmp` and caches of its own.
fn mounts(
    confinement: &Confinement,
    conditions: &Conditions,
    scratch: &Path,
    is_podman: bool,
) -> Result<Vec<OsString>> {
    let (scope, layers) = (&conditions.scope, confinement.layers());
    let layer_of = |path: &Path| toolrack_sandbox::layer_at(&layers, path);
    let mut paths: Vec<&Path> =
        layers.iter().map(|(path, _)| *path).filter(|path| scope.root_of(path).is_some()).collect();
    paths.extend(scope.writable_roots().iter().map(AsRef::as_ref).chain([scratch]));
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
        let mount = match layer_of(path) {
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
    let last = stderr.lines().last().unwrap_or_default();
    let said = stderr.trim().chars().take(600).collect::<String>();
    match (exit_code?, last.strip_prefix("toolrack: ")) {
        (127, Some(lack)) => Some(error!(Unavailable, "{lack}; name an image that has it in sandbox.container.image")),
        (code, _) if code == 125 || (code != 0 && last.contains("connect to the Docker daemon")) => Some(error!(
            Unavailable,
            "the container did not start; check the engine, its image, and sandbox.container in the settings. It said: {said}"
        )),
        _ => None,
    }
}
