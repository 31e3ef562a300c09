//! `toolrack approvals`: what answers "always" have saved.

use clap::Subcommand;
use toolrack::{Result, Toolrack, json};
use toolrack_api::bail;
use toolrack_engine::SavedApproval;

use crate::{say, say_table};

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

pub fn run(rack: &Toolrack, command: Option<Command>, as_json: bool) -> Result<bool> {
    let engine = crate::engine_of(rack)?;
    let saved = engine.saved_approvals()?;
    let Some(Command::Remove { which, all }) = command else {
        show(
            &saved,
            as_json,
            "Nothing is saved. Rules in security.allow, which hold in every workspace, are not listed.",
        );
        return Ok(true);
    };

    let workspace = engine.roots().base().to_string_lossy();
    let is_named = |approval: &SavedApproval, name: &str| {
        approval.id == name || (approval.workspace == workspace && approval.value == name)
    };
    for name in &which {
        if !saved.iter().any(|approval| is_named(approval, name)) {
            bail!(NotFound, "{name:?} is not saved for this workspace, and is no id; toolrack approvals lists them");
        }
    }
    let mut chosen = saved.clone();
    if all {
        chosen.retain(|approval| approval.workspace == workspace);
    } else {
        chosen.retain(|approval| which.iter().any(|name| is_named(approval, name)));
    }
    if !chosen.is_empty() {
        engine.remove_approvals(&chosen)?;
        if !as_json {
            say("Removed:");
        }
    }
    show(&chosen, as_json, "Nothing is saved for this workspace.");
    Ok(true)
}

fn show(approvals: &[SavedApproval], as_json: bool, if_empty: &str) {
    if as_json {
        say(json!(approvals));
    } else if approvals.is_empty() {
        say(if_empty);
    } else {
        let row = |saved: &SavedApproval| [&saved.id, &saved.workspace, &saved.list, &saved.value].map(String::clone);
        say_table(&approvals.iter().map(row).collect::<Vec<_>>());
    }
}
