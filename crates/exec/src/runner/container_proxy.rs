//! Giving a container that has no network a way to its proxy.
//!
//! The proxy listens on the container's own loopback, which exists only once the container runs. So its first process waits
//! until a file says that this has been done.

use std::ffi::OsString;
use std::io::{self, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use tempfile::NamedTempFile;
use toolrack_net::proxy::Proxy;

/// Few programs have a use for it.
pub(super) const PORT: u16 = 61_128;
/// Shell text that waits for the file in `$1`, and shows what went wrong.
pub(super) const WAIT: &str =
    r#"until [ -s "$1" ]; do sleep 0.02; done; read -r m <"$1"; [ "$m" = ok ] || echo "$m" >&2; shift; "#;
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Starts the thread that connects the two, and gives the file to wait for. `inspect` prints the container's process id.
pub(super) fn connect_later(proxy: &Arc<Proxy>, inspect: Vec<OsString>, scratch: &Path) -> io::Result<PathBuf> {
    let signal = tempfile::Builder::new().prefix(".proxy-").rand_bytes(16).tempfile_in(scratch)?;
    let path = signal.path().to_owned();
    let proxy = Arc::downgrade(proxy);
    thread::Builder::new().name("container-proxy".into()).spawn(move || connect(&proxy, &inspect, signal))?;
    Ok(path)
}

fn connect(proxy: &Weak<Proxy>, inspect: &[OsString], mut signal: NamedTempFile) {
    let mut is_connected = false;
    // The file goes when the command has ended.
    while let Some(proxy) = proxy.upgrade().filter(|proxy| !proxy.is_stopped()) {
        if !is_connected && let Some(process) = first_process(inspect) {
            let message = match listen(process, signal.path()).and_then(|port| proxy.listen(port, None)) {
                Ok(()) => "ok".into(),
                Err(cause) => format!(
                    "[the container has no network, since toolrack cannot put its proxy in there ({cause}); \
                     sandbox.container.network gives it one with no guard]"
                ),
            };
            let _ = writeln!(signal, "{message}");
            is_connected = true;
        }
        drop(proxy);
        thread::sleep(POLL_INTERVAL);
    }
}

/// `None` until the container runs.
fn first_process(inspect: &[OsString]) -> Option<i32> {
    let (program, args) = inspect.split_first()?;
    let output = Command::new(program).args(args).stdin(Stdio::null()).output().ok()?;
    String::from_utf8_lossy(&output.stdout).trim().parse().ok().filter(|id| *id > 0)
}

#[cfg(target_os = "linux")]
fn listen(process: i32, signal: &Path) -> io::Result<TcpListener> {
    // An engine in a virtual machine gives an id that means another process here.
    for _ in 0..20 {
        let words = std::fs::read(format!("/proc/{process}/cmdline"))?;
        if words.split(|&byte| byte == 0).any(|word| word == signal.as_os_str().as_encoded_bytes()) {
            return toolrack_sandbox::listen_in_network_of(process, PORT);
        }
        thread::sleep(POLL_INTERVAL);
    }
    Err(io::Error::other("it does not run on this machine"))
}

#[cfg(not(target_os = "linux"))]
fn listen(_process: i32, _signal: &Path) -> io::Result<TcpListener> {
    Err(io::Error::other("it runs in a virtual machine"))
}
