//! `toolrack token`.

use std::process::ExitCode;

use clap::Subcommand;
use toolrack::{Result, bail, error, json};
use toolrack_http::{NamedToken, Tokens};

use crate::app::App;
use crate::output::{report, say, say_table};

#[derive(Subcommand)]
pub enum Command {
    /// Print a new token, which cannot be shown again. With --channel, it works only in that
    Add {
        name: String,
        /// A user calls tools. An approver also answers approvals. An admin also changes settings
        #[arg(long, default_value = "user", value_parser = ["user", "approver", "admin"])]
        role: String,
    },
    /// List the names and roles
    List {
        /// Print [{name, role, channels, created}]
        #[arg(long)]
        json: bool,
    },
    /// Refuse a token from now on, and end its jobs
    Remove { name: String },
}

pub fn run(app: &App, command: Command) -> ExitCode {
    report(Tokens::of(&app.engine).and_then(|tokens| match command {
        Command::Add { name, role } => add(app, &tokens, &name, &role),
        Command::List { json } => tokens.list().map(|listed| show(listed, json)),
        Command::Remove { name } => tokens.remove(&name).map(|()| say(format_args!("Removed the token of {name}."))),
    }))
}

fn add(app: &App, tokens: &Tokens, name: &str, role: &str) -> Result<()> {
    let role = role.parse().map_err(|_| error!(InvalidArguments, "the role is user, approver or admin"))?;
    if let Some(channel) = &app.flags.channel
        && !app.engine.has_channel(channel)?
    {
        bail!(NotFound, "add [channels.{channel}] to the settings first");
    }
    say(tokens.add(name, role, Vec::from_iter(app.flags.channel.clone()))?);
    Ok(())
}

fn show(tokens: Vec<NamedToken>, as_json: bool) {
    let (mut objects, mut rows) = (Vec::new(), Vec::new());
    for NamedToken { name, role, channels, created, .. } in tokens {
        objects.push(json!({ "name": name, "role": role, "channels": channels, "created": created }));
        rows.push([name, role.to_string(), created, channels.join(", ")]);
    }
    if as_json {
        say(json!(objects));
    } else if rows.is_empty() {
        say("There are no named tokens. toolrack token add NAME makes one.");
    } else {
        say_table(&rows);
    }
}
