//! `toolrack store`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Subcommand;
use toolrack::fs::create_private_dir;
use toolrack::util::random_name;
use toolrack::{Error, Result, Session, bail};
use toolrack_agent::copy_tasks_to;
use toolrack_http::Tokens;
use toolrack_memory::{Memory, MemoryScope};
use toolrack_store::Database;

use crate::app::App;
use crate::output::{report, say};

#[derive(Subcommand)]
pub enum Command {
    /// Move the memory, tasks, tokens and audit log into the database that [store] names
    Move,
}

pub async fn run(app: &App, session: &Session) -> Result<ExitCode> {
    let Some(database) = app.engine.with_view(Database::of)? else {
        bail!(InvalidArguments, "the settings name no database; add [store] with url_env = \"DATABASE_URL\"");
    };
    Ok(report(move_all(database, app, session).await))
}

/// Copying adds only what the database lacks, so a move that has failed can be made again.
async fn move_all(database: Database, app: &App, session: &Session) -> Result<()> {
    let (tokens, token_file) = Tokens::copy_to(&database, &app.engine)?;
    let (tasks, task_folder) = copy_tasks_to(&database, session)?;
    let (memories, memory_files) = Memory::default().copy_to_database(&MemoryScope::of_session(session)).await?;
    let (lines, log_files) = app.engine.copy_audit_log_to(&database)?;
    say(format_args!("Moved {memories} memories, {tasks} tasks, {tokens} tokens and {lines} lines of the audit log."));

    let mut local = [vec![token_file, task_folder], memory_files, log_files].concat();
    local.retain(|path| path.exists());
    if !local.is_empty() {
        let folder = app.engine.folders().state.join(format!("moved-{}", random_name('m')));
        set_aside(&local, &folder).map_err(|cause| Error::io(folder.display(), &cause))?;
        say(format_args!("The local files are now in {}, which you can delete.", folder.display()));
    }
    Ok(())
}

/// Otherwise a later move would bring back the tokens and memories that have been removed since.
fn set_aside(paths: &[PathBuf], folder: &Path) -> std::io::Result<()> {
    create_private_dir(folder)?;
    for path in paths {
        std::fs::rename(path, folder.join(path.file_name().unwrap_or_default()))?;
    }
    Ok(())
}
