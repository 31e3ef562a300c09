//! `toolrack serve --http`.

use std::io::IsTerminal;

use toolrack::{Result, Toolrack};
use toolrack_api::util::warn;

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

    let url = listening.url();
    match listening.own_token() {
        Some(token) if std::io::stderr().is_terminal() => warn(format_args!("the console is at {url}#token={token}")),
        // A file or a pipe may end up in a log, or with an agent.
        Some(_) => {
            let file = crate::engine_of(rack)?.folders().token_file();
            warn(format_args!("the console is at {url} and its token is in {}", file.display()));
        }
        None => warn(format_args!("the console is at {url}")),
    }
    if !listening.address().ip().is_loopback() {
        warn("this address is open to the network, and plain HTTP shows the token to it; put TLS in front");
    }
    Ok(listening.serve(stop).await.map_err(warn).is_ok())
}
