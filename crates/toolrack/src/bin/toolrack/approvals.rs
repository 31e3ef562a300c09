//! `toolrack approvals`: what the answer "always" has saved.

use std::process::ExitCode;

use clap::Subcommand;
use toolrack::{Result, bail, json};
use toolrack_engine::{Engine, SavedApproval};

use crate::app::App;
use crate::output::{say, say_table};

const NOTHING_SAVED: &str = "Nothing is saved. Rules in security.allow, which hold in every workspace, are not listed.";

#[derive(Subcommand)]
pub enum Command {
    /// List what was saved, for every workspace (the default)
    List,
    /// Take approvals back. Running servers follow at their next call
    Remove {
        /// Ids from the list, or rules of this workspace such as 'edit(./**)'
        #[arg(required_unless_present = "all")]
        which: Vec<String>,
        /// All that was saved for this workspace
        #[arg(long, conflicts_with = "which")]
        all: bool,
    },
}

pub fn run(app: &App, command: Option<Command>, as_json: bool) -> Result<ExitCode> {
    let mut approvals = app.engine.saved_approvals()?;
    match command {
        None | Some(Command::List) => show(&approvals, as_json, NOTHING_SAVED),
        Some(Command::Remove { which, all }) => {
            let workspace = app.engine.roots().base().to_string_lossy();
            if all {
                approvals.retain(|approval| approval.workspace == workspace);
            } else {
                approvals = only_named(approvals, &which, &workspace)?;
            }
            remove(&app.engine, &approvals, as_json)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The approvals that `names` stand for. Each name must be an id, or a rule that is saved for `workspace`.
fn only_named(mut approvals: Vec<SavedApproval>, names: &[String], workspace: &str) -> Result<Vec<SavedApproval>> {
    for name in names {
        if !approvals.iter().any(|approval| has_name(approval, name, workspace)) {
            bail!(NotFound, "{name:?} is not saved for this workspace, and is no id; toolrack approvals lists them");
        }
    }
    approvals.retain(|approval| names.iter().any(|name| has_name(approval, name, workspace)));
    Ok(approvals)
}

fn has_name(approval: &SavedApproval, name: &str, workspace: &str) -> bool {
    approval.id == name || (approval.workspace == workspace && approval.value == name)
}

fn remove(engine: &Engine, approvals: &[SavedApproval], as_json: bool) -> Result<()> {
    if !approvals.is_empty() {
        engine.remove_approvals(approvals)?;
        if !as_json {
            say("Removed:");
        }
    }
    show(approvals, as_json, "Nothing is saved for this workspace.");
    Ok(())
}

fn show(approvals: &[SavedApproval], as_json: bool, if_empty: &str) {
    if as_json {
        say(json!(approvals));
    } else if approvals.is_empty() {
        say(if_empty);
    } else {
        let rows: Vec<_> = approvals.iter().map(row).collect();
        say_table(&rows);
    }
}

fn row(approval: &SavedApproval) -> [String; 4] {
    [approval.id.clone(), approval.workspace.clone(), approval.list.clone(), approval.value.clone()]
}
