//! The `toolrack` command. Exit status: 0 for success, 1 for a tool's error, 2 for bad usage or settings.

mod agent;
mod approvals;
mod args;
mod call;
mod check;
mod connect;
mod keyboard;
mod log;
mod logging;
mod memory;
mod plugin;
mod reference;
mod screen;
mod serve;
mod signals;
mod terminal;
mod tools;

use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;

use args::{Cli, Command};
use clap::{CommandFactory, Parser};
use toolrack::{Effect, McpServer, Result, Toolrack, json};
use toolrack_api::util::warn;
use toolrack_engine::{Engine, SessionState};

/// More file work at once is no faster, and each thread keeps memory.
const MAX_BLOCKING_THREADS: usize = 32;

fn main() -> ExitCode {
    toolrack::init_parsers();
    let cli = Cli::parse();
    logging::start();
    // All heavy work runs on blocking threads, and for one client one async thread starts and answers fastest.
    let mut threads = match cli.command {
        Some(Command::Serve { http: Some(_), .. } | Command::Bot) => tokio::runtime::Builder::new_multi_thread(),
        _ => tokio::runtime::Builder::new_current_thread(),
    };
    // A blocking thread ends when it has had no work for ten seconds.
    threads.on_thread_stop(toolrack_api::util::release_free_memory);
    let outcome = match threads.max_blocking_threads(MAX_BLOCKING_THREADS).enable_all().build() {
        Ok(runtime) => runtime.block_on(run(cli)).map_err(|error| error.message),
        Err(error) => Err(format!("cannot start: {error}")),
    };
    match outcome {
        Ok(succeeded) => ExitCode::from(u8::from(!succeeded)),
        Err(message) => {
            warn(message);
            ExitCode::from(2)
        }
    }
}

/// Gives whether the command succeeded. An error is one of usage or settings.
async fn run(Cli { command, agent, flags }: Cli) -> Result<bool> {
    let person = match command {
        // A shell's start-up runs this, and must not trip over the settings.
        Some(Command::Completions { shell }) => return Ok(completions(shell)),
        Some(Command::Call { .. } | Command::Undo { .. }) => terminal::Terminal::open(flags.ask, false),
        Some(Command::Run { .. }) | None => terminal::Terminal::open(flags.ask, true),
        _ => None,
    };
    let builder = person.clone().into_iter().fold(flags.builder(), |builder, person| person.attach(builder));
    let lasts = matches!(command, None | Some(Command::Serve { .. } | Command::Run { .. } | Command::Bot));
    let builder = if lasts { builder } else { builder.no_index() };
    // The person who types `toolrack undo` has thereby allowed it.
    let rack =
        if matches!(command, Some(Command::Undo { .. })) { builder.allow(Effect::Write) } else { builder }.build()?;
    let engine = engine_of(&rack)?;
    if let Some(channel) = &flags.channel
        && !engine.has_channel(channel)?
    {
        warn(format_args!("the settings have no [channels.{channel}], so it disables nothing"));
    }
    let Some(command) = command else { return agent::interact(&rack, &flags, &agent, person).await };
    let session = flags.session(&rack);
    match command {
        Command::Run { task, json, options } => agent::run(session, &options.or(agent), &task, json).await,
        Command::Serve { http, structured } => {
            if engine.roots().workspace.is_none() && !flags.no_workspace {
                warn("started in / or at home, so there is no workspace; pass --workspace DIR");
            }
            if let Some(address) = http {
                return serve::over_http(&rack, &flags, &address, structured).await;
            }
            let server = McpServer::new(session).structured(structured).ask(flags.ask);
            Ok(server.serve_stdio_until(signals::stop_signal()?).await.map_err(warn).is_ok())
        }
        Command::Bot if flags.channel.is_some() => Err(toolrack_api::error!(
            InvalidArguments,
            "the bot's channels are telegram and slack; leave out --channel"
        )),
        Command::Bot => toolrack_bot::run(engine, signals::stop_signal()?).await.map(|()| true),
        Command::Call { tool, arguments, json } => {
            Ok(call::call(&session, &tool, call::arguments(&arguments)?, json).await)
        }
        Command::Undo { change_id, json } => {
            Ok(call::call(&session, "undo", json!({ "change_id": change_id }), json).await)
        }
        Command::Explain { tool, arguments, json } => {
            call::explain(&session, &tool, call::arguments(&arguments)?, json).await
        }
        Command::Tools { json, format } => {
            SessionState::of(&session)?.serve(flags.ask);
            if format.is_none() || session.is_selective() {
                session.discover().await.into_iter().for_each(warn);
            }
            tools::show(&session, json, format)
        }
        Command::Check { tools, json } => check::check(&rack, &flags, &tools, json).await,
        Command::Connect { client } => connect::show(client, &rack, &flags),
        Command::Completions { shell } => Ok(completions(shell)),
        Command::Memory(command) => Ok(memory::run(&rack, command).await),
        Command::Plugin(command) => Ok(plugin::run(&session, &engine.settings_file(), command).await),
        Command::Approvals { command, json } => approvals::run(&rack, command, json),
        Command::Log { count, tool, denied, json } => log::show(&rack, count, tool.as_deref(), denied, json),
    }
}

/// The binary is a front end, and so works on the engine itself where the library offers no way.
fn engine_of(rack: &Toolrack) -> Result<Arc<Engine>> {
    Ok(SessionState::of(&rack.session())?.engine().clone())
}

fn completions(shell: clap_complete::Shell) -> bool {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "toolrack", &mut script);
    say(String::from_utf8_lossy(&script).trim_end());
    true
}

/// Prints a line. A reader that has left, such as `head`, is no fault.
fn say(line: impl std::fmt::Display) {
    let _ = writeln!(std::io::stdout(), "{line}");
}

/// Prints rows in columns; the last column takes what room it needs.
fn say_table<const N: usize>(rows: &[[String; N]]) {
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    for row in rows {
        let cells = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{:width$}  ", cell.replace(char::is_control, " "), width = width.min(200)));
        say(cells.collect::<String>().trim_end());
    }
}
