//! Finding the problems that some edits caused: those that a server sees with the new texts, and not with the old ones.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use toolrack_api::fs::{Files, Kind};
use toolrack_api::{Context, Result, bail};
use toolrack_syntax::{Language, Outline, SymbolKind};

use crate::answer::counted;
use crate::problem::{Problem, new_among};
use crate::search::Finder;
use crate::servers::{Permit, Project, Server};
use crate::source::Source;

/// A server may have to start, and load the project.
const TIMEOUT: Duration = Duration::from_secs(45);
/// How many files that use a changed definition are checked.
const MAX_USERS: usize = 20;
/// How many of the files that were last worked on are checked too.
const MAX_RECENT: usize = 6;
const MAX_NAMES: usize = 20;
const MAX_SHOWN: usize = 10;

pub(super) struct Findings {
    server: String,
    /// The server's, when it was asked.
    revision: u64,
    problems: Vec<Problem>,
    /// How many more files use what has changed.
    unchecked: usize,
}

/// The files to check, as they are now.
struct Affected {
    sources: Vec<Source>,
    unchecked: usize,
}

pub(super) async fn run(
    permit: Arc<Permit>,
    before: BTreeMap<PathBuf, String>,
    earlier: Option<Findings>,
    cx: Context,
) -> Result<Findings> {
    let check = async {
        let mut server = permit.connect(&cx).await?;
        if let Some(earlier) = earlier.filter(|earlier| earlier.revision == server.revision) {
            return Ok(earlier);
        }
        let (project, finder, recent, old) =
            (permit.project.clone(), Finder::of(&cx), server.recent_files(), before.clone());
        let affected = cx.with_files(move |files| affected(&old, recent, &project, &finder, files)).await?;
        let problems = compare(&mut server, &before, &affected.sources).await?;
        Ok(Findings {
            server: server.name().into(),
            revision: server.revision,
            problems,
            unchecked: affected.unchecked,
        })
    };
    match tokio::time::timeout(TIMEOUT, check).await {
        Ok(findings) => findings,
        Err(_) => bail!(Timeout, "the language server did not answer"),
    }
}

async fn compare(server: &mut Server, before: &BTreeMap<PathBuf, String>, sources: &[Source]) -> Result<Vec<Problem>> {
    let now = server.problems(&sources.iter().collect::<Vec<_>>()).await?;
    // Mostly there are none, and the old texts need no checking.
    let (faulty, now): (Vec<&Source>, Vec<_>) = sources.iter().zip(now).filter(|(_, found)| !found.is_empty()).unzip();
    if faulty.is_empty() {
        return Ok(Vec::new());
    }

    let mut old_sources = Vec::new();
    for source in faulty {
        let text = before.get(&source.path).unwrap_or(&source.text);
        old_sources.push(Source::of_text(&source.path, source.shown.clone(), text.clone()));
    }
    for (path, text) in before {
        server.turn_back(path, text);
    }
    let old = server.problems(&old_sources.iter().collect::<Vec<_>>()).await?;
    for source in sources.iter().filter(|source| before.contains_key(&source.path)) {
        server.turn_forward(source);
    }
    Ok(now.into_iter().zip(old).flat_map(|(now, old)| new_among(now, old)).collect())
}

/// The edited files, those that use a definition which has changed, and those that were last worked on.
fn affected(
    before: &BTreeMap<PathBuf, String>,
    recent: Vec<PathBuf>,
    project: &Project,
    finder: &Finder,
    files: &Files,
) -> Result<Affected> {
    let mut sources = Vec::new();
    let mut names = Vec::new();
    for (path, old_text) in before {
        let now = Source::read_if_there(files, path);
        names.extend(changed_names(path, old_text, now.as_ref().map_or("", |source| &source.text)));
        sources.extend(now);
    }

    let mut unchecked = 0;
    if !names.is_empty() {
        let names: Vec<&str> = names.iter().take(MAX_NAMES).map(String::as_str).collect();
        let root = files.scope().place(project.root.clone(), Some(Kind::Directory));
        let mut users = finder.mentions(files, &root, &|path: &Path| project.serves(path), &names)?.sources;
        users.retain(|user| !before.contains_key(&user.path));
        // A file that names the module too is far more likely to mean the same thing.
        let stems: Vec<_> = before.keys().filter_map(|path| path.file_stem()?.to_str()).collect();
        users.sort_by_cached_key(|user| !stems.iter().any(|stem| user.text.contains(stem)));
        unchecked = users.len().saturating_sub(MAX_USERS);
        sources.extend(users.into_iter().take(MAX_USERS));
    }

    let is_new = |path: &PathBuf| sources.iter().all(|source| source.path != *path);
    let others: Vec<PathBuf> = recent.into_iter().filter(is_new).take(MAX_RECENT).collect();
    sources.extend(others.iter().filter_map(|path| Source::read_if_there(files, path)));
    Ok(Affected { sources, unchecked })
}

/// The names by which other files use the definitions that are gone, or have another signature.
fn changed_names(path: &Path, before: &str, after: &str) -> Vec<String> {
    let outline_of = |text| Some(Outline::of(Language::of(path)?, text).ok()?.symbols);
    let (Some(old), Some(new)) = (outline_of(before), outline_of(after)) else { return Vec::new() };
    let kept: HashSet<(String, &str)> =
        new.iter().map(|symbol| (symbol.full_name(), symbol.signature.as_str())).collect();
    let had: HashSet<String> = old.iter().map(|symbol| symbol.full_name()).collect();

    let mut names = Vec::new();
    for symbol in old.iter().filter(|symbol| !symbol.is_local) {
        if !kept.contains(&(symbol.full_name(), symbol.signature.as_str())) {
            let is_constructor = ["__init__", "constructor"].contains(&symbol.name.as_str());
            names.push(symbol.containers.last().filter(|_| is_constructor).unwrap_or(&symbol.name).clone());
        }
    }
    // A new field, variant or required method can break those who build, match or implement its type.
    for symbol in new.iter().filter(|symbol| !symbol.is_local && !had.contains(&symbol.full_name())) {
        if matches!(symbol.kind, SymbolKind::Variable | SymbolKind::Declaration) {
            names.extend(symbol.containers.last().cloned());
        }
    }
    names.dedup();
    names
}

impl Findings {
    /// `None` if there is nothing to say. `is_new` says that the edit is the call's own.
    pub fn describe(&self, is_new: bool, left_out: usize) -> Option<String> {
        let unchecked = self.unchecked + left_out;
        let partial = format!("{} that it may affect not checked", counted(unchecked, "more file"));
        if self.problems.is_empty() {
            return (unchecked > 0).then(|| format!("{} finds no new problem; {partial}", self.server));
        }

        let cause = if is_new { "this edit" } else { "an earlier edit" };
        let mut lines =
            vec![format!("{} finds {} from {cause}:", self.server, counted(self.problems.len(), "new problem"))];
        for problem in self.problems.iter().take(MAX_SHOWN) {
            lines.push(format!("{}:{}: {}: {}", problem.path, problem.line, problem.severity, problem.message));
        }
        if self.problems.len() > MAX_SHOWN {
            lines.push("code with action diagnostics lists the rest".into());
        }
        if unchecked > 0 {
            lines.push(partial);
        }
        Some(lines.join("\n"))
    }
}
