//! `toolrack memory`.

use std::fs::File;
use std::io::{self, BufWriter, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::Subcommand;
use indicatif::{ProgressBar, ProgressStyle};
use tempfile::NamedTempFile;
use toolrack::{Error, Result, bail};
use toolrack_memory::{Imported, MAX_IMPORT_BYTES, Memory, MemoryScope, Step};

use crate::app::App;
use crate::input::read_at_most;
use crate::output::{report, say};

/// How every export begins.
const EXPORT_START: &[u8] = br#"{"format":"#;

#[derive(Subcommand)]
pub enum Command {
    /// Fetch the model for searching by meaning (91 MB), and embed all entries
    Setup,
    /// Write the entries as JSON Lines
    Export {
        /// Default: stdout
        file: Option<PathBuf>,
        /// Only this workspace's entries and the personal ones
        #[arg(long)]
        here: bool,
        /// Also the hidden ones
        #[arg(long)]
        forgotten: bool,
    },
    /// Add the entries of an export, or of the official MCP memory server's file
    Import {
        /// Default: stdin
        file: Option<PathBuf>,
        /// Put the entries of any project into this workspace
        #[arg(long)]
        here: bool,
    },
}

/// Which entries an export holds.
#[derive(Clone, Copy)]
struct Selection {
    only_here: bool,
    with_forgotten: bool,
}

pub async fn run(app: &App, command: Command) -> ExitCode {
    let memory = Arc::new(Memory::default());
    let scope = MemoryScope::of_session(&app.toolrack.session());

    let result = match command {
        Command::Setup => set_up(&memory, &scope).await,
        Command::Export { file, here, forgotten } => {
            let selection = Selection { only_here: here, with_forgotten: forgotten };
            match unless_dash(file) {
                Some(file) => export_to_file(&memory, &scope, selection, &file).await,
                None => export_to_stdout(&memory, &scope, selection).await,
            }
        }
        Command::Import { file, here } => {
            let imported = import(&memory, &scope, unless_dash(file), here).await;
            imported.map_err(|error| error.within("nothing was imported"))
        }
    };
    report(result)
}

/// `-` means stdin or stdout, as no file does.
fn unless_dash(file: Option<PathBuf>) -> Option<PathBuf> {
    file.filter(|file| file != Path::new("-"))
}

async fn set_up(memory: &Arc<Memory>, scope: &MemoryScope) -> Result<()> {
    let bar = ProgressBar::no_length();
    let result = memory.set_up(scope, &|step| show_progress(&bar, step)).await;
    bar.finish_and_clear();

    let model = result?;
    say(format_args!("memory_search now also goes by meaning, with {model}."));
    Ok(())
}

fn show_progress(bar: &ProgressBar, step: Step) {
    let (done, total) = match step {
        Step::Fetching { done, total } => {
            enter_phase(bar, "Fetching the model", "{decimal_bytes}/{decimal_total_bytes}");
            (done, total)
        }
        Step::Embedding { done, total } => {
            enter_phase(bar, "Embedding entries", "{pos}/{len}");
            (done, total)
        }
    };
    bar.set_length(total as u64);
    bar.set_position(done as u64);
}

/// Starts the bar afresh, unless it has this `label` already. `counter` is the template for its numbers.
fn enter_phase(bar: &ProgressBar, label: &'static str, counter: &str) {
    if bar.message() == label {
        return;
    }
    let template = format!("{{msg}} {{wide_bar}} {counter}, {{eta}} left");
    let style = ProgressStyle::with_template(&template).unwrap_or_else(|_| ProgressStyle::default_bar());
    bar.set_style(style);
    bar.set_message(label);
    bar.reset();
}

async fn export_to_stdout(memory: &Memory, scope: &MemoryScope, selection: Selection) -> Result<()> {
    let writer = BufWriter::new(io::stdout());
    memory.export(scope, selection.only_here, selection.with_forgotten, writer).await?;
    Ok(())
}

async fn export_to_file(memory: &Memory, scope: &MemoryScope, selection: Selection, file: &Path) -> Result<()> {
    let target = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    if target.exists() && !is_export(&target) {
        bail!(Conflict, "{} exists and is not an export; name another file, or none for stdout", file.display());
    }

    // An export that fails must not destroy the one before it, so it is written to another file first.
    let cannot_write = |cause| Error::io(file.display(), &cause);
    let folder = target.parent().unwrap_or(Path::new("."));
    let staged = NamedTempFile::new_in(folder).map_err(cannot_write)?;
    let writer = BufWriter::new(staged.reopen().map_err(cannot_write)?);
    let count = memory.export(scope, selection.only_here, selection.with_forgotten, writer).await?;

    staged.as_file().sync_data().map_err(cannot_write)?;
    staged.persist(&target).map_err(|failure| cannot_write(failure.error))?;
    say(format_args!("Exported {count} entries to {}.", file.display()));
    Ok(())
}

/// Whether `path` is a file that begins as an export does. An empty one counts.
fn is_export(path: &Path) -> bool {
    if !path.is_file() {
        return false;
    }
    let Ok(file) = File::open(path) else {
        return false;
    };
    let mut start = Vec::new();
    let read = file.take(EXPORT_START.len() as u64).read_to_end(&mut start);
    read.is_ok() && EXPORT_START.starts_with(&start)
}

async fn import(memory: &Memory, scope: &MemoryScope, file: Option<PathBuf>, here: bool) -> Result<()> {
    let name = match &file {
        Some(file) => file.display().to_string(),
        None => "stdin".to_owned(),
    };
    let bytes = read_import(file.as_deref()).map_err(|cause| Error::io(&name, &cause))?;
    let Some(bytes) = bytes else {
        bail!(TooLarge, "{name} is over {} GiB; split it between lines", MAX_IMPORT_BYTES >> 30);
    };

    let Imported { created, updated, unchanged } =
        memory.import(scope, &bytes, here).await.map_err(|error| error.within(name))?;
    say(format_args!("Imported {created} new entries and updated {updated}; {unchanged} were known."));
    Ok(())
}

/// The contents of the file, or else of stdin. `None` if they are too large.
fn read_import(path: Option<&Path>) -> io::Result<Option<Vec<u8>>> {
    let Some(path) = path else {
        return read_at_most(io::stdin(), MAX_IMPORT_BYTES);
    };
    let file = File::open(path)?;
    if file.metadata().is_ok_and(|metadata| metadata.len() > MAX_IMPORT_BYTES as u64) {
        return Ok(None);
    }
    read_at_most(file, MAX_IMPORT_BYTES)
}
