//! `toolrack plugin`.

use std::fs::File;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};

use clap::Subcommand;
use toolrack::{Answer, Call, Error, REQUEST_BYTES, Result, Session, SettingsFile, bail, json};
use toolrack_bridge::{SignIn, SignInOptions, sign_out};
use toolrack_extend::plugins;

use crate::app::App;
use crate::flags::absolute;
use crate::input::read_at_most;
use crate::output::{report, say, say_table};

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
    /// Sign in to an MCP server that uses OAuth, in your browser
    Login {
        name: String,
        /// For a provider that does not register clients by itself
        #[arg(long, value_name = "ID")]
        client_id: Option<String>,
        /// The variable that holds that client's secret
        #[arg(long, value_name = "VARIABLE", requires = "client_id")]
        client_secret_env: Option<String>,
        /// With spaces between [default: those that the server asks for]
        #[arg(long, value_name = "SCOPES")]
        scope: Option<String>,
        /// Of the redirect address, `http://127.0.0.1:PORT/callback` [default: any free one]
        #[arg(long)]
        port: Option<u16>,
    },
    /// Forget the sign-in to an MCP server
    Logout { name: String },
}

pub async fn run(app: &App, session: &Session, command: Command) -> ExitCode {
    let settings = app.engine.settings_file();
    let result = match command {
        Command::Install { spec, name, args } => install(session, spec, name, args).await,
        Command::List => {
            list(session);
            Ok(())
        }
        Command::Remove { name } => remove(session, &settings, &name),
        Command::Import { file } => import(&settings, &file).map_err(|error| error.within(file.display())),
        Command::Login { name, client_id, client_secret_env, scope, port } => {
            login(session, &name, SignInOptions { client_id, client_secret_env, scope, port }).await
        }
        Command::Logout { name } => logout(session, &name),
    };
    report(result)
}

async fn install(session: &Session, mut spec: String, name: Option<String>, args: Vec<String>) -> Result<()> {
    // A person means a path from the current folder, which need not be the workspace.
    if let Ok(folder) = toolrack::fs::canonical(&spec) {
        spec = folder.display().to_string();
    }
    let args = if args.is_empty() { None } else { Some(args) };
    let call = Call::new("plugin_install", json!({ "spec": spec, "name": name, "args": args }));

    // The person who types the command has thereby approved it.
    let reply = session.run(call.approver(|_| async { Answer::Once })).await?;
    say(reply.text);
    Ok(())
}

async fn login(session: &Session, name: &str, options: SignInOptions) -> Result<()> {
    let sign_in = SignIn::begin(session, name, options).await?;
    say(format_args!("Sign in to {name} at this address:\n{}", sign_in.url));
    open_browser(sign_in.url.as_str());
    sign_in.finish().await?;
    say(format_args!("Signed in to {name}."));
    Ok(())
}

/// A failure does no harm, since the address has been printed.
fn open_browser(url: &str) {
    let usual: &[&str] = match std::env::consts::OS {
        "macos" => &["open"],
        "windows" => &["rundll32", "url.dll,FileProtocolHandler"],
        _ => &["xdg-open"],
    };
    let mut command = match std::env::var_os("BROWSER") {
        Some(browser) => std::process::Command::new(browser),
        None if std::io::stdout().is_terminal() => {
            let mut command = std::process::Command::new(usual[0]);
            command.args(&usual[1..]);
            command
        }
        None => return,
    };
    let _ = command.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
}

fn logout(session: &Session, name: &str) -> Result<()> {
    if !sign_out(session, name)? {
        bail!(NotFound, "toolrack is not signed in to {name}");
    }
    say(format_args!("Signed out of {name}."));
    Ok(())
}

fn list(session: &Session) {
    let mut table = vec![["PLUGIN", "SOURCE", "FOLDERS"].map(String::from)];
    for (name, plugin) in plugins::list(session) {
        table.push([name, plugin.source, plugin.folders.join(", ")]);
    }
    say_table(&table);
}

fn remove(session: &Session, settings: &SettingsFile, name: &str) -> Result<()> {
    plugins::remove(session, settings, name)?;
    sign_out(session, name)?;
    say(format_args!("Removed {name}."));
    Ok(())
}

fn import(settings: &SettingsFile, path: &Path) -> Result<()> {
    let cannot_read = |cause| Error::io("the file", &cause);
    let file = File::open(path).map_err(cannot_read)?;
    let Some(bytes) = read_at_most(file, REQUEST_BYTES).map_err(cannot_read)? else {
        bail!(TooLarge, "it is over 32 MiB");
    };

    for line in plugins::import(settings, &bytes, &absolute(path))? {
        say(line);
    }
    Ok(())
}
