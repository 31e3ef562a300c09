//! `toolrack memory`.

use std::fs::File;
use std::io::{self, BufWriter, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Subcommand;
use indicatif::{ProgressBar, ProgressStyle};
use toolrack::{Error, Result, Toolrack};
use toolrack_api::bail;
use toolrack_api::util::warn;
use toolrack_memory::{Imported, MAX_IMPORT_BYTES, Memory, MemoryScope, Step};

use crate::say;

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

pub async fn run(rack: &Toolrack, command: Command) -> bool {
    let (memory, scope) = (Arc::new(Memory::default()), MemoryScope::of_session(&rack.session()));
    let named = |file: Option<PathBuf>| file.filter(|file| file != Path::new("-"));
    let done = match command {
        Command::Setup => set_up(&memory, &scope).await,
        Command::Export { file, here, forgotten } => export(&memory, &scope, named(file), here, forgotten).await,
        Command::Import { file, here } => {
            import(&memory, &scope, named(file), here).await.map_err(|error| error.within("nothing was imported"))
        }
    };
    done.map_err(|error| warn(error.message)).is_ok()
}

async fn set_up(memory: &Arc<Memory>, scope: &MemoryScope) -> Result<()> {
    let bar = ProgressBar::no_length();
    let report = |step| {
        let (what, figures, done, total) = match step {
            Step::Fetching { done, total } => {
                ("Fetching the model", "{decimal_bytes}/{decimal_total_bytes}", done, total)
            }
            Step::Embedding { done, total } => ("Embedding entries", "{pos}/{len}", done, total),
        };
        if bar.message() != what {
            let style = ProgressStyle::with_template(&format!("{{msg}} {{wide_bar}} {figures}, {{eta}} left"));
            bar.set_style(style.unwrap_or(ProgressStyle::default_bar()));
            bar.set_message(what);
            bar.reset();
        }
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    };
    let model = memory.set_up(scope, &report).await;
    bar.finish_and_clear();
    say(format_args!("memory_search now also goes by meaning, with {}.", model?));
    Ok(())
}

async fn export(
    memory: &Memory,
    scope: &MemoryScope,
    file: Option<PathBuf>,
    here: bool,
    forgotten: bool,
) -> Result<()> {
    let Some(file) = file else {
        return memory.export(scope, here, forgotten, BufWriter::new(io::stdout())).await.map(drop);
    };
    let unwritable = |cause| Error::io(file.display(), &cause);
    let target = file.canonicalize().unwrap_or(file.clone());
    let is_export = || {
        let mut start = Vec::new();
        File::open(&target).and_then(|old| old.take(10).read_to_end(&mut start)).is_ok()
            && b"{\"format\":".starts_with(&start)
    };
    if target.exists() && !(target.is_file() && is_export()) {
        bail!(Conflict, "{} exists and is not an export; name another file, or none for stdout", file.display());
    }
    // An export that fails must not destroy the one before it.
    let staged = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(Path::new("."))).map_err(unwritable)?;
    let count = memory.export(scope, here, forgotten, BufWriter::new(staged.reopen().map_err(unwritable)?)).await?;
    staged.as_file().sync_data().and_then(|()| Ok(staged.persist(&target)?)).map_err(unwritable)?;
    say(format_args!("Exported {count} entries to {}.", file.display()));
    Ok(())
}

async fn import(memory: &Memory, scope: &MemoryScope, file: Option<PathBuf>, here: bool) -> Result<()> {
    let (mut bytes, most) = (Vec::new(), MAX_IMPORT_BYTES as u64);
    let name = file.as_ref().map_or("stdin".into(), |file| file.display().to_string());
    let size = match file.map(File::open) {
        Some(Ok(file)) if file.metadata().is_ok_and(|metadata| metadata.len() > most) => Ok(usize::MAX),
        Some(file) => file.and_then(|file| file.take(most + 1).read_to_end(&mut bytes)),
        None => io::stdin().take(most + 1).read_to_end(&mut bytes),
    };
    if size.map_err(|cause| Error::io(&name, &cause))? > MAX_IMPORT_BYTES {
        bail!(TooLarge, "{name} is over {} GiB; split it between lines", MAX_IMPORT_BYTES >> 30);
    }
    let Imported { created, updated, unchanged } =
        memory.import(scope, &bytes, here).await.map_err(|error| error.within(name))?;
    say(format_args!("Imported {created} new entries and updated {updated}; {unchanged} were known."));
    Ok(())
}
