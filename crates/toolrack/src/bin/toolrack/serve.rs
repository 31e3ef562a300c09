//! `toolrack serve --http`.

use std::path::Path;

use toolrack::{Result, Toolrack};
use toolrack_core::error;
use toolrack_host::warn;

use crate::args::Flags;

/// Completes when the process is told to end.
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (interrupt, terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt()), signal(SignalKind::terminate()))
    };
    #[cfg(windows)]
    let (interrupt, terminate) = (tokio::signal::windows::ctrl_c(), tokio::signal::windows::ctrl_close());
    let deaf = |cause| error!(Failed, "cannot wait for signals: {cause}");
    let (mut interrupt, mut terminate) = (interrupt.map_err(deaf)?, terminate.map_err(deaf)?);
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
    })
}

pub async fn over_http(rack: &Toolrack, flags: &Flags, address: &str, structured: bool) -> Result<bool> {
    let stop = stop_signal()?;
    let port = address.trim_start_matches(':').parse::<u16>();
    let address = port.map_or(address.into(), |port| format!("127.0.0.1:{port}"));
    let server = flags
        .channel
        .iter()
        .fold(rack.http_server().ask(flags.ask).structured(structured), |server, id| server.channel(id));
    let listening = server.bind(&address).await.map_err(|error| error.within(&address))?;

    let log = Path::new("/dev/stderr").canonicalize().unwrap_or_default();
    let is_log_in_reach = rack.inner().with_view(|view| view.scope().root_of(&log).is_some());
    match listening.own_token() {
        Some(_) if is_log_in_reach => {
            warn(format_args!(
                "tools can read this log, so the token is only in {}",
                rack.inner().folders().token_file().display()
            ));
            warn(format_args!("the console is at {}", listening.url()));
        }
        Some(token) => warn(format_args!("the console is at {}#token={token}", listening.url())),
        None => warn(format_args!("the console is at {}", listening.url())),
    }
    if !listening.address().ip().is_loopback() {
        warn("this address is open to the network, and plain HTTP shows the token to it; put TLS in front");
    }
    Ok(listening.serve(stop).await.map_err(warn).is_ok())
}
