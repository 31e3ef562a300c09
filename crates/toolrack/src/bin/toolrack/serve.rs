//! `toolrack serve`, `console`, `gateway` and `bot`, which run until they are told to stop.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use toolrack::util::warn;
use toolrack::{HttpServer, Listening, McpServer, Result, Session, bail};
use toolrack_engine::SessionState;
use toolrack_http::{Purpose, link_to_console, server_of};

use crate::app::App;
use crate::signals::stop_signal;

fn warn_if_no_workspace(app: &App) {
    if app.engine.roots().workspace.is_none() && !app.flags.no_workspace {
        warn("started in / or at home, so there is no workspace; pass --workspace DIR");
    }
}

pub async fn run_bot(app: &App) -> Result<ExitCode> {
    if app.flags.channel.is_some() {
        bail!(InvalidArguments, "the bot's channels are telegram and slack; leave out --channel");
    }
    toolrack_bot::run(app.engine.clone(), stop_signal()?).await?;
    Ok(ExitCode::SUCCESS)
}

pub async fn over_stdio(app: &App, session: Session, structured: bool) -> Result<ExitCode> {
    warn_if_no_workspace(app);
    let asking = if app.flags.ask { Some(SessionState::of(&session)?) } else { None };
    let _link = link_to_console(app.engine.clone(), "stdio", asking).await;
    let server = McpServer::new(session).structured(structured).ask(app.flags.ask);
    let served = server.serve_stdio_until(stop_signal()?).await;
    Ok(exit_status_of_server(served))
}

pub async fn over_http(app: &App, purpose: Purpose, address: &str, structured: bool) -> Result<ExitCode> {
    warn_if_no_workspace(app);
    let set_up = |server: HttpServer| match &app.flags.channel {
        Some(channel) => server.structured(structured).channel(channel),
        None => server.structured(structured),
    };
    listen(app, purpose, address, set_up).await
}

pub async fn listen(
    app: &App,
    purpose: Purpose,
    address: &str,
    set_up: impl FnOnce(HttpServer) -> HttpServer,
) -> Result<ExitCode> {
    let server = set_up(server_of(app.engine.clone(), purpose).ask(app.flags.ask));
    let stop = stop_signal()?;
    let address = full_address(address);
    let listening = server.bind(&address).await.map_err(|error| error.within(&address))?;
    announce(app, &listening);

    let served = listening.serve(stop).await;
    Ok(exit_status_of_server(served))
}

/// A port alone, as in `8080` or `:8080`, is one on the loopback address.
fn full_address(address: &str) -> String {
    match address.trim_start_matches(':').parse::<u16>() {
        Ok(port) => format!("127.0.0.1:{port}"),
        Err(_) => address.to_owned(),
    }
}

/// Tells the person how to reach the console.
fn announce(app: &App, listening: &Listening) {
    let url = listening.url();
    match listening.own_token() {
        Some(token) if io::stderr().is_terminal() => warn(format_args!("the console is at {url}#token={token}")),
        // A file or a pipe may end up in a log, or with an agent.
        Some(_) => {
            let file = app.engine.folders().token_file();
            warn(format_args!("the console is at {url} and its token is in {}", file.display()));
        }
        None => warn(format_args!("the console is at {url}")),
    }

    if !listening.address().ip().is_loopback() {
        warn("this address is open to the network, and plain HTTP shows the token to it; put TLS in front");
    }
}

/// A server that fails once it has started is no fault of usage. Its error is printed with its code.
fn exit_status_of_server(served: Result<()>) -> ExitCode {
    match served {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            warn(error);
            ExitCode::FAILURE
        }
    }
}
