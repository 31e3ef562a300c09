//! Finding installed applications by their `.desktop` files, and launching them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use toolrack_api::exec::{Command, Keep, desktop_variables};
use toolrack_api::fs::Scope;
use toolrack_api::util::split_words;
use toolrack_api::{Context, Result, bail};

const DEFAULT_XDG_DATA_DIRS: &str = "/usr/local/share:/usr/share";
/// An application that has not failed in this time counts as started.
const EARLY_FAILURE_TIMEOUT: Duration = Duration::from_millis(300);

pub(crate) struct CommandLine {
    pub program: String,
    args: Vec<String>,
}

/// Starts the installed application `app` or, if there is none, the program of that name.
pub(crate) async fn launch(app: &str, cx: &Context) -> Result<()> {
    let CommandLine { program, args } = match find(app, cx).await? {
        Some(installed) => installed,
        None => CommandLine { program: app.to_owned(), args: Vec::new() },
    };
    let home = cx.scope().roots().folders.user_home.clone().unwrap_or("/".into());
    let mut command = Command::new(&program, &args, &home);
    command.env = desktop_variables();
    command.keep = Keep::Recent;
    let job = cx.commands().start(command).await?.release();

    let _ = tokio::time::timeout(EARLY_FAILURE_TIMEOUT, job.until(|status| status.exited)).await;
    let status = job.status();
    if let Some(failure) = status.failure {
        return Err(failure);
    }
    if let Some(code) = status.exit_code
        && code > 0
    {
        bail!(Failed, "{app} exited with {code}: {}", job.recent().trim());
    }
    Ok(())
}

/// The command line of the installed application with this id, name or program.
pub(crate) async fn find(app: &str, cx: &Context) -> Result<Option<CommandLine>> {
    let app = app.to_owned();
    let folders = application_folders(cx.scope());
    cx.with_files(move |_| Ok(folders.iter().find_map(|folder| find_in_folder(folder, &app)))).await
}

/// The folders that hold `.desktop` files, with the user's own first.
fn application_folders(scope: &Scope) -> Vec<PathBuf> {
    let mut data_folders = Vec::new();
    if let Some(home) = &scope.roots().folders.user_home {
        data_folders.push(home.join(".local/share"));
    }
    let shared = std::env::var("XDG_DATA_DIRS").unwrap_or(DEFAULT_XDG_DATA_DIRS.into());
    data_folders.extend(shared.split(':').map(PathBuf::from));

    // A model could have written an entry that is in a root.
    data_folders.retain(|folder| scope.root_of(folder).is_none());
    data_folders.iter().map(|folder| folder.join("applications")).collect()
}

#[allow(clippy::disallowed_methods, reason = "these are the system's own files")]
fn find_in_folder(folder: &Path, app: &str) -> Option<CommandLine> {
    for file in folder.read_dir().ok()?.flatten() {
        if let Some(entry) = DesktopEntry::read(&file.path())
            && entry.is_called(app)
        {
            return Some(entry.command_line);
        }
    }
    None
}

/// A `.desktop` file.
struct DesktopEntry {
    /// The file's name, without its extension.
    id: String,
    name: String,
    command_line: CommandLine,
}

impl DesktopEntry {
    #[allow(clippy::disallowed_methods, reason = "these are the system's own files, and only a command line is taken")]
    fn read(path: &Path) -> Option<Self> {
        let text = std::fs::read_to_string(path).ok()?;
        Some(Self {
            id: path.file_stem()?.to_string_lossy().into_owned(),
            name: field(&text, "Name")?.to_owned(),
            command_line: parse_exec(field(&text, "Exec")?)?,
        })
    }

    fn is_called(&self, app: &str) -> bool {
        let program_name = self.command_line.program.rsplit('/').next().unwrap_or_default();
        [self.id.as_str(), self.name.as_str(), program_name].iter().any(|name| name.eq_ignore_ascii_case(app))
    }
}

/// The value of the first `KEY=value` line.
fn field<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='))
}

/// Splits the value of `Exec` into words. Quotes keep a word together.
fn parse_exec(exec: &str) -> Option<CommandLine> {
    let mut words = split_words(exec, &['"']);
    // `%f` and the like stand for files to open, and there are none.
    words.retain(|word| !word.starts_with('%'));

    let (&program, args) = words.split_first()?;
    Some(CommandLine { program: program.to_owned(), args: args.iter().map(|&arg| arg.to_owned()).collect() })
}
