//! `toolrack connect`: the configuration that makes a client start this toolrack, with the flags that were given.

mod clients;
mod files;
mod variables;

use std::process::ExitCode;

use toolrack::util::warn;
use toolrack::{Result, bail, error};

pub use self::clients::Client;
use self::clients::Launch;
use crate::app::App;
use crate::output::say;

pub fn run(app: &App, client: Client, write: bool) -> Result<ExitCode> {
    let launch = launch_for(app, client)?;
    let changes = client.changes(&launch, app.engine.roots())?;

    if write {
        // All are checked before any is written.
        let merged: Vec<_> = changes.iter().map(files::Change::merged).collect::<Result<_>>()?;
        for file in merged {
            say(format_args!("Wrote {}", file.save()?.display()));
        }
    } else if let Some((first, others)) = changes.split_first() {
        warn(format_args!("add this to {}, or run this again with --write", first.file.display()));
        say(first.alone()?.trim_end());
        for other in others {
            warn(format_args!("and add {} to {}", other.patch, other.file.display()));
        }
    }

    for note in client.notes(&launch) {
        warn(note);
    }
    Ok(ExitCode::SUCCESS)
}

fn launch_for(app: &App, client: Client) -> Result<Launch> {
    let flags = &app.flags;
    let mut args = vec!["serve".to_owned()];
    if let Some(workspace) = workspace_to_add(app, client)? {
        args.extend(["--workspace".into(), workspace]);
    }
    args.extend(flags.to_arguments());

    // toolrack could ask nobody, and so could change nothing. The client's own question comes in its place.
    let leaves_asking_to_client = !client.shows_questions() && !flags.chooses_rights();
    if leaves_asking_to_client {
        args.extend(["--allow-write".into(), "--allow-process".into()]);
    }
    // Some calls need a person whatever is allowed.
    if !flags.ask && !flags.read_only {
        args.push("--ask".into());
    }

    Ok(Launch {
        command: own_path()?,
        args,
        folders: variables::of_folders(),
        keys: variables::of_keys(app.engine.roots()),
        leaves_asking_to_client,
        opens_effects: flags.opens_effects(),
    })
}

/// A desktop client does not have the shell's PATH, so the program is named in full.
fn own_path() -> Result<String> {
    let path = std::env::current_exe()
        .map_err(|cause| error!(Failed, "cannot find toolrack's own path: {cause}").with_source(cause))?;

    let is_in_uv_cache = path.iter().any(|part| part.to_string_lossy().starts_with("archive-v"));
    if is_in_uv_cache {
        warn("this copy lies in uv's cache, which does not last; install it with uv tool install, and run this again");
    }
    Ok(path.display().to_string())
}

/// The value for `--workspace`, if the client needs one and the flags give none.
fn workspace_to_add(app: &App, client: Client) -> Result<Option<String>> {
    if app.flags.chooses_workspace() {
        return Ok(None);
    }
    match client {
        Client::ClaudeDesktop | Client::Zed => {
            let Some(folder) = &app.engine.roots().workspace else {
                bail!(InvalidArguments, "run this in a project, or pass --workspace DIR");
            };
            Ok(Some(folder.display().to_string()))
        }
        Client::Cursor | Client::Vscode => Ok(Some("${workspaceFolder}".into())),
        // These start a server in the project.
        Client::ClaudeCode | Client::Codex | Client::Gemini | Client::Opencode => Ok(None),
    }
}
