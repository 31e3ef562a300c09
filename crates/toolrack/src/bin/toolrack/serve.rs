//! `toolrack serve --http`.

use std::path::Path;

use toolrack::{Result, Toolrack};
use toolrack_host::warn;

use crate::args::Flags;
use crate::signals::stop_signal;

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
    // Only Linux says which file the log goes to.
    let is_log_in_reach = (!cfg!(target_os = "linux") && !std::io::IsTerminal::is_terminal(&std::io::stderr()))
        || rack.inner().with_view(|view| view.scope().root_of(&log).is_some());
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
