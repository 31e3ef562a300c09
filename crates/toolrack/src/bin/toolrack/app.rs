//! Builds the engine that a command needs, and runs the command.

use std::process::ExitCode;
use std::sync::Arc;

use clap::CommandFactory;
use toolrack::{Effect, Result, Session, Toolrack, json};
use toolrack_engine::{Engine, SessionState};
use toolrack_http::{Purpose, link_to_console};

use crate::args::{Cli, Command};
use crate::flags::Flags;
use crate::output::say;
use crate::terminal::{Terminal, Typeahead};
use crate::{
    agent, approvals, call, check, connect, interactive, log, memory, plugin, sdk, serve, store, token, tools, traces,
};

/// What the commands work with.
pub struct App {
    pub toolrack: Toolrack,
    /// The binary is a front end, and so works on the engine itself where the library offers no way.
    pub engine: Arc<Engine>,
    pub flags: Flags,
}

impl App {
    fn build(flags: Flags, command: Option<&Command>, terminal: Option<Terminal>) -> Result<Self> {
        let mut builder = flags.builder();
        if let Some(terminal) = terminal {
            builder = terminal.attach(builder);
        }

        let is_long_lived = matches!(command, None | Some(Command::Serve { .. } | Command::Run { .. } | Command::Bot));
        if !is_long_lived {
            builder = builder.no_index();
        }
        // The person who types `toolrack undo` has thereby allowed it.
        if matches!(command, Some(Command::Undo { .. })) {
            builder = builder.allow(Effect::Write);
        }

        let toolrack = builder.build()?;
        let engine = SessionState::of(&toolrack.session())?.engine().clone();
        traces::start(&engine);
        flags.check_channel(&engine)?;
        Ok(Self { toolrack, engine, flags })
    }

    /// A new session, in the channel that `--channel` names.
    pub fn session(&self) -> Session {
        self.flags.session(&self.toolrack)
    }
}

/// Does what the command line says. An error is one of usage or settings.
pub async fn run(cli: Cli) -> Result<ExitCode> {
    // A shell's start-up runs this, and must not trip over the settings.
    if let Some(Command::Completions { shell }) = cli.command {
        return Ok(print_completions(shell));
    }

    // Its engine is built only once the program has named its own tools.
    if let Some(Command::Serve { sdk: true, .. }) = cli.command {
        return sdk::run(&cli.flags).await;
    }

    let terminal = terminal_for(cli.command.as_ref(), &cli.flags);
    let app = App::build(cli.flags, cli.command.as_ref(), terminal.clone())?;
    let _link = match cli.command {
        None | Some(Command::Run { .. }) => Some(link_to_console(app.engine.clone(), "terminal", None).await),
        Some(Command::Bot) => Some(link_to_console(app.engine.clone(), "bot", None).await),
        _ => None,
    };
    match cli.command {
        Some(command) => run_command(&app, command, cli.agent).await,
        None => interactive::run(&app, &cli.agent, terminal).await,
    }
}

/// The terminal, for the commands that ask their questions there.
fn terminal_for(command: Option<&Command>, flags: &Flags) -> Option<Terminal> {
    match command {
        Some(Command::Call { .. } | Command::Undo { .. }) => Terminal::open(flags.ask, Typeahead::Keep),
        Some(Command::Run { .. }) | None => Terminal::open(flags.ask, Typeahead::Discard),
        _ => None,
    }
}

/// `earlier_options` are the agent's options that stood before the command.
async fn run_command(app: &App, command: Command, earlier_options: agent::Options) -> Result<ExitCode> {
    let session = app.session();
    match command {
        Command::Run { task, json, options } => agent::run(session, &options.or(earlier_options), &task, json).await,
        Command::Serve { http: None, structured, .. } => serve::over_stdio(app, session, structured).await,
        Command::Serve { http: Some(address), structured, behind_gateway, .. } => {
            let purpose = if behind_gateway { Purpose::ToolsBehindGateway } else { Purpose::Tools };
            serve::over_http(app, purpose, &address, structured).await
        }
        Command::Console { address } => serve::listen(app, Purpose::Console, &address, |server| server).await,
        Command::Gateway { address } => serve::listen(app, Purpose::Gateway, &address, |server| server).await,
        Command::Token(command) => Ok(token::run(app, command)),
        Command::Store(store::Command::Move) => store::run(app, &session).await,
        Command::Bot => serve::run_bot(app).await,
        Command::Call { tool, arguments, json } => {
            let arguments = call::parse_arguments(&arguments)?;
            Ok(call::run(&session, &tool, arguments, json).await)
        }
        Command::Changes { change_id, count, paths, json } => {
            let arguments = json!({ "change_id": change_id, "limit": count, "paths": paths });
            Ok(call::run(&session, "changes", arguments, json).await)
        }
        Command::Undo { change_id, to, paths, dry_run, json } => {
            SessionState::of(&session)?.give_to_person();
            let arguments = json!({ "change_id": change_id, "to": to, "paths": paths, "dry_run": dry_run });
            Ok(call::run(&session, "undo", arguments, json).await)
        }
        Command::Explain { tool, arguments, json } => {
            let arguments = call::parse_arguments(&arguments)?;
            Ok(call::explain(&session, &tool, arguments, json).await)
        }
        Command::Tools { json, format } => tools::run(app, &session, json, format).await,
        Command::Check { tools, json } => check::run(app, &tools, json).await,
        Command::Connect { client, write } => connect::run(app, client, write),
        Command::Completions { shell } => Ok(print_completions(shell)),
        Command::Memory(command) => Ok(memory::run(app, command).await),
        Command::Plugin(command) => Ok(plugin::run(app, &session, command).await),
        Command::Approvals { command, json } => approvals::run(app, command, json),
        Command::Log { count, tool, denied, json } => {
            let filter = log::Filter { count, tool, only_denied: denied };
            log::run(app, filter, json)
        }
    }
}

fn print_completions(shell: clap_complete::Shell) -> ExitCode {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "toolrack", &mut script);
    say(String::from_utf8_lossy(&script).trim_end());
    ExitCode::SUCCESS
}
