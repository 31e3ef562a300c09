//! The sockets to hide by their paths, where connections are not judged one by one.

use std::env;
use std::path::{Path, PathBuf};

use toolrack_fs::sys;

/// Whoever can talk to one of these can run programs outside the sandbox.
const SYSTEM_SOCKETS: &[&str] = &[
    "/run/docker.sock",
    "/run/docker",
    "/run/podman",
    "/run/containerd",
    "/run/dbus",
    "/run/systemd/private",
    "/tmp/.X11-unix",
];
const RUNTIME_SOCKETS: &[&str] = &["bus", "docker.sock", "podman", "systemd", "at-spi"];
const SOCKET_VARIABLES: &[&str] = &["DOCKER_HOST", "CONTAINER_HOST", "SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS"];
const HOME_SOCKETS: &[&str] = &[".docker/run", ".docker/desktop"];

/// The socket in an address such as `unix:///run/docker.sock` or `unix:path=/run/bus,guid=1`.
fn socket_in(variable: &str) -> Option<PathBuf> {
    let address = env::var(variable).ok()?;
    let rest = address.strip_prefix("unix://").or(address.strip_prefix("unix:path=")).unwrap_or(&address);
    rest.split(',').next().map(PathBuf::from).filter(|path| path.is_absolute())
}

/// The real paths of those that exist.
pub(crate) fn well_known(home: Option<&Path>) -> Vec<PathBuf> {
    let Some((user, _)) = sys::user() else { return Vec::new() };
    let runtime = PathBuf::from(env::var_os("XDG_RUNTIME_DIR").unwrap_or_else(|| format!("/run/user/{user}").into()));
    let mut all: Vec<PathBuf> = SYSTEM_SOCKETS.iter().map(PathBuf::from).collect();
    all.push(format!("/tmp/tmux-{user}").into());
    all.extend(SOCKET_VARIABLES.iter().filter_map(|variable| socket_in(variable)));
    all.extend(RUNTIME_SOCKETS.iter().map(|name| runtime.join(name)));
    if let Some(home) = home {
        all.extend(HOME_SOCKETS.iter().map(|name| home.join(name)));
    }
    all.iter().filter(|path| path.exists()).filter_map(|path| path.canonicalize().ok()).collect()
}
