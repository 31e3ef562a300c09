//! `toolrack plugin`.

use std::io::Read;
use std::path::{Path, PathBuf};

use clap::Subcommand;
use toolrack::{Answer, Call, Error, Result, Session, SettingsFile, json};
use toolrack_api::{REQUEST_BYTES, bail};
use toolrack_extend::plugins;

use crate::{say, say_table};

#[derive(Subcommand)]
pub enum Command {
    /// Install an MCP server, or a folder of drop-in tools or skills. Installing it again upgrades it
    Install {
        /// npm:PACKAGE[@VERSION], a server's URL, or a folder
        spec: String,
        /// Default: from SPEC
        #[arg(long)]
        name: Option<String>,
        /// For an npm server's command line
        #[arg(last = true)]
        args: Vec<String>,
    },
    /// Show what is installed
    List,
    /// Remove a plugin or MCP server, and the rules about its tools
    Remove { name: String },
    /// Add the MCP servers in another client's JSON settings
    Import { file: PathBuf },
}

pub async fn run(session: &Session, settings: &SettingsFile, command: Command) -> bool {
    let done = match command {
        Command::Install { spec, name, args } => install(session, spec, name, args).await,
        Command::List => {
            let rows = plugins::list(session)
                .into_iter()
                .map(|(name, plugin)| [name, plugin.source, plugin.folders.join(", ")]);
            say_table(&[["PLUGIN", "SOURCE", "FOLDERS"].map(String::from)].into_iter().chain(rows).collect::<Vec<_>>());
            Ok(())
        }
        Command::Remove { name } => {
            plugins::remove(session, settings, &name).map(|()| say(format_args!("Removed {name}.")))
        }
        Command::Import { file } => import(settings, &file).map_err(|error| error.within(file.display())),
    };
    done.map_err(|error| toolrack_api::util::warn(error.message)).is_ok()
}

async fn install(session: &Session, spec: String, name: Option<String>, args: Vec<String>) -> Result<()> {
    // A person means a folder from where they stand, which need not be the workspace.
    let spec = toolrack_api::fs::canonical(&spec).map_or(spec, |folder| folder.display().to_string());
    let call = Call::new(
        "plugin_install",
        json!({ "spec": spec, "name": name, "args": Some(args).filter(|args| !args.is_empty()) }),
    );
    // The person who types the command has thereby approved it.
    session.run(call.approver(|_| async { Answer::Once })).await.map(|reply| say(reply.text))
}

fn import(settings: &SettingsFile, file: &Path) -> Result<()> {
    let mut bytes = Vec::new();
    let read =
        std::fs::File::open(file).and_then(|opened| opened.take(REQUEST_BYTES as u64 + 1).read_to_end(&mut bytes));
    if read.map_err(|cause| Error::io("the file", &cause))? > REQUEST_BYTES {
        bail!(TooLarge, "it is over 32 MiB");
    }
    let source = std::path::absolute(file).unwrap_or(file.into());
    plugins::import(settings, &bytes, &source.display().to_string()).map(|report| report.iter().for_each(say))
}
