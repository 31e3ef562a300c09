//! Adding to an edit's result the problems that the edit caused.
//!
//! The check runs as a task of its own. An edit waits a moment for it, and what it finds later goes with the next result.

mod affected;
mod check;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout_at};
use toolrack_api::fs::journal::Version;
use toolrack_api::util::lock;
use toolrack_api::{CallInfo, Context, Effect, Middleware, Note, Reply, Result};

use crate::servers::{Permit, Permits};
use check::Findings;

/// With the edit itself, this stays under half a second.
const WAITING_TIME: Duration = Duration::from_millis(450);
/// A server that has owed an answer for this long is not waited for.
const SLOW_TIME: Duration = Duration::from_secs(2);
/// Of one change's files, only this many are checked.
const MAX_FILES: usize = 40;

/// The edits in one project whose problems a session has not been told yet.
#[derive(Default)]
pub(crate) struct Unreported {
    /// The text that each file had before the first of them. That of a new file is empty.
    before: BTreeMap<PathBuf, String>,
    left_out: usize,
    /// Counts the edits, so that a check can tell that it is out of date.
    edits: u64,
    check: Option<JoinHandle<Result<Findings>>>,
}

pub(crate) struct AfterEdit;

/// A command's changes reach the server too, but it reports its own problems.
fn is_edit(call: &CallInfo) -> bool {
    call.change_id.is_some() && call.effects.contains(&Effect::Write) && !call.planned_changes.is_empty()
}

impl Middleware for AfterEdit {
    fn wants_before(&self) -> bool {
        false
    }

    fn wants_after(&self, call: &CallInfo, cx: &Context) -> bool {
        let has_news = |permit: &Permit| lock(&permit.unreported).check.as_ref().is_some_and(JoinHandle::is_finished);
        Permits::of(cx).iter().any(|permit| has_news(permit) || (is_edit(call) && permit.has_server()))
    }

    async fn after(&self, call: &CallInfo, _: &Result<Reply>, cx: &Context) -> Vec<Note> {
        let deadline = Instant::now() + WAITING_TIME;
        let mut notes = Vec::new();
        for permit in Permits::of(cx) {
            let is_new = is_edit(call) && permit.has_server() && note_edit(call, &permit, cx).await;
            if is_new {
                start_check(&permit, None, cx);
            }
            // No model reads the results inside a script, so the findings wait for that of the script.
            if !cx.is_scripted() {
                notes.extend(report(&permit, is_new, deadline, cx).await);
            }
        }
        notes
    }
}

/// Gives whether the call has changed a file of the project.
async fn note_edit(call: &CallInfo, permit: &Arc<Permit>, cx: &Context) -> bool {
    let (id, permit) = (call.change_id.clone().unwrap_or_default(), permit.clone());
    let noted = cx.with_files(move |files| {
        let project = &permit.project;
        let is_served = |path: &Path| path.starts_with(&project.root) && project.serves(path);
        let change = files.past_change(&id)?;
        let mut is_any = false;
        for file in change.versions(files, is_served)? {
            permit.note_change(&file.path);
            let before = if file.before == Version::Absent { Some(String::new()) } else { file.before.text() };
            let mut unreported = lock(&permit.unreported);
            match before {
                Some(text) if unreported.before.len() < MAX_FILES => {
                    unreported.before.entry(file.path).or_insert(text);
                }
                _ => unreported.left_out += 1,
            }
            unreported.edits += 1;
            is_any = true;
        }
        Ok(is_any)
    });
    noted.await.unwrap_or(false)
}

/// `earlier` stands if nothing has changed since.
fn start_check(permit: &Arc<Permit>, earlier: Option<Findings>, cx: &Context) {
    let mut unreported = lock(&permit.unreported);
    let check = check::run(permit.clone(), unreported.before.clone(), earlier, cx.clone());
    if let Some(outdated) = unreported.check.replace(tokio::spawn(check)) {
        outdated.abort();
    }
}

async fn report(permit: &Arc<Permit>, is_new: bool, deadline: Instant, cx: &Context) -> Option<Note> {
    if !is_new {
        let finished = lock(&permit.unreported).check.take_if(|check| check.is_finished())?;
        // A command or a person may have changed files since.
        match finished.await.ok()? {
            Ok(findings) => start_check(permit, Some(findings), cx),
            Err(error) => return close(permit, Err(error), false),
        }
    }

    let (mut check, edits) = {
        let mut unreported = lock(&permit.unreported);
        (unreported.check.take()?, unreported.edits)
    };
    let deadline = if permit.stalled_for() > SLOW_TIME { Instant::now() } else { deadline };
    let outcome = timeout_at(deadline, &mut check).await;

    if lock(&permit.unreported).edits != edits {
        // The check of a later edit covers this one.
        check.abort();
        return None;
    }
    match outcome {
        Ok(finished) => close(permit, finished.ok()?, is_new),
        Err(_) => {
            lock(&permit.unreported).check = Some(check);
            is_new.then(|| Note::new("the language server is still checking; new problems come with a later result"))
        }
    }
}

fn close(permit: &Permit, outcome: Result<Findings>, is_new: bool) -> Option<Note> {
    let mut unreported = lock(&permit.unreported);
    unreported.before.clear();
    let left_out = std::mem::take(&mut unreported.left_out);
    match outcome {
        Ok(findings) => findings.describe(is_new, left_out).map(Note::new),
        Err(error) => Some(Note::new(format!("the edit was not checked for problems, since {}", error.message))),
    }
}
