//! Finding the problems that some edits caused: those that a server sees with the new texts, and not with the old ones.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use toolrack_api::{Context, Result, bail};

use super::affected::affected;
use crate::answer::counted;
use crate::problem::{Problem, new_among};
use crate::search::Finder;
use crate::servers::{Permit, Server};
use crate::source::Source;

/// A server may have to start, and load the project.
const TIMEOUT: Duration = Duration::from_secs(45);
const MAX_SHOWN: usize = 10;

pub(super) struct Findings {
    server: String,
    /// The server's, when it was asked.
    revision: u64,
    problems: Vec<Problem>,
    /// How many more files use what has changed.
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
