//! The `toolrack` command.
//!
//! A run has three steps, and this is the order in which to read them:
//!
//! 1. [`args`] parses the command line. [`flags`] has the flags that all commands share, and makes a builder of them.
//! 2. [`app`] builds the engine, and passes it to the command's module.
//! 3. That module does the work and gives the exit status.
//!
//! | Command | Module |
//! |---|---|
//! | `run`, and no command at all | [`agent`], [`interactive`] |
//! | `serve`, `console`, `gateway`, `bot` | [`serve`] |
//! | `serve --sdk` | [`sdk`] |
//! | `call`, `undo`, `changes`, `explain` | [`call`] |
//! | `tools` | [`tools`], with [`mod@reference`] for `docs/tools.md` |
//! | `check` | [`check`], with [`self_test`] for each tool |
//! | The others | [`approvals`], [`connect`], [`log`], [`memory`], [`plugin`], [`store`], [`token`] |
//!
//! The commands share the rest. [`input`] and [`output`] read stdin and print. [`terminal`] asks the person, through
//! [`keyboard`]. [`screen`] shows an agent's work, and [`style`] has the colours. [`logging`] and [`traces`] report, and
//! [`signals`] tells toolrack when to stop.
//!
//! The exit status is 0 for success, 1 for a tool's error, and 2 for bad usage or settings. A command returns
//! `Ok(ExitCode)` for the first two, having printed any error itself, and `Err` for the last.

mod agent;
mod app;
mod approvals;
mod args;
mod call;
mod check;
mod connect;
mod flags;
mod input;
mod interactive;
mod keyboard;
mod log;
mod logging;
mod memory;
mod output;
mod plugin;
mod reference;
mod screen;
mod sdk;
mod self_test;
mod serve;
mod signals;
mod store;
mod style;
mod terminal;
mod token;
mod tools;
mod traces;

use std::io;
use std::process::ExitCode;

use clap::Parser;
use tokio::runtime::{self, Runtime};
use toolrack::util::{release_free_memory, warn};
use toolrack::{Result, error};

use crate::args::{Cli, Command};

/// More file work at once is no faster, and each thread keeps memory.
const MAX_BLOCKING_THREADS: usize = 32;
/// The exit status for bad usage or settings.
const BAD_USAGE: u8 = 2;

fn main() -> ExitCode {
    toolrack::init_parsers();
    let cli = Cli::parse();
    logging::start();

    match run(cli) {
        Ok(status) => status,
        Err(error) => {
            warn(error.message);
            ExitCode::from(BAD_USAGE)
        }
    }
}

fn run(cli: Cli) -> Result<ExitCode> {
    match cli.command {
        Some(Command::Call { .. } | Command::Undo { .. }) => signals::exit_between_changes(true)?,
        // For the agent, Ctrl-C ends only the task.
        Some(Command::Run { .. }) | None => signals::exit_between_changes(false)?,
        _ => {}
    }
    let runtime = runtime_for(cli.command.as_ref())
        .map_err(|cause| error!(Failed, "cannot start: {cause}").with_source(cause))?;
    let status = runtime.block_on(app::run(cli));
    traces::finish();
    status
}

fn runtime_for(command: Option<&Command>) -> io::Result<Runtime> {
    // All heavy work runs on blocking threads, and for one client one async thread starts and answers fastest.
    let has_many_clients =
        matches!(command, Some(Command::Serve { http: Some(_), .. } | Command::Gateway { .. } | Command::Bot));
    let mut builder =
        if has_many_clients { runtime::Builder::new_multi_thread() } else { runtime::Builder::new_current_thread() };

    // A blocking thread ends when it has had no work for ten seconds.
    builder.on_thread_stop(release_free_memory);
    builder.max_blocking_threads(MAX_BLOCKING_THREADS).enable_all().build()
}
