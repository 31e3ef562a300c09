//! Telling a model that its change has broken a file's syntax.

use std::path::Path;
use std::time::{Duration, Instant};

use tokio::task::JoinHandle;
use toolrack_api::fs::Files;
use toolrack_api::fs::journal::{Changes, Replaced, Version};
use toolrack_api::fs::text::Document;
use toolrack_api::{CallInfo, Context, Middleware, Note, Reply, Result, clip};
use toolrack_syntax::{is_checked, new_syntax_error};

use crate::wording::counted;

const MAX_NOTES: usize = 5;
const MAX_SHOWN_BYTES: usize = 120;
/// A change to thousands of files should not wait for them all.
const TIMEOUT: Duration = Duration::from_secs(3);

/// For every tool but `edit`, which has an [`EarlyCheck`].
pub(crate) struct SyntaxCheck;

impl Middleware for SyntaxCheck {
    fn wants_before(&self) -> bool {
        false
    }

    fn wants_after(&self, call: &CallInfo, _: &Context) -> bool {
        let may_be_checked = |path: &Path| is_checked(path) || path.is_dir();
        call.change_id.is_some()
            && call.tool != "edit"
            && call.planned_changes.iter().any(|place| may_be_checked(place.path()))
    }

    async fn after(&self, call: &CallInfo, _: &Result<Reply>, cx: &Context) -> Vec<Note> {
        let id = call.change_id.clone().unwrap_or_default();
        let notes = cx.with_files(move |files| check(&id, files)).await;
        notes.unwrap_or_else(|error| vec![Note::new(format!("the syntax was not checked: {}", error.message))])
    }
}

fn check(change_id: &str, files: &Files) -> Result<Vec<Note>> {
    let started = Instant::now();
    let change = files.past_change(change_id)?;
    let mut notes = Vec::new();
    for file in change.versions(files, is_checked)? {
        if started.elapsed() > TIMEOUT {
            notes.push(Note::new(format!(
                "files from {} on were not checked for syntax",
                files.scope().show(&file.path)
            )));
            break;
        }
        let before = if file.before == Version::Absent { Some(String::new()) } else { file.before.text() };
        let (Some(before), Some(after)) = (before, file.after.text()) else { continue };
        notes.extend(describe_new_error(&file.path, &files.scope().show(&file.path), &before, &after).map(Note::new));
    }

    if notes.len() > MAX_NOTES + 1 {
        let more = counted(notes.len() - MAX_NOTES, "more file");
        notes.truncate(MAX_NOTES);
        notes.push(Note::new(format!("and syntax errors in {more}")));
    }
    Ok(notes)
}

fn describe_new_error(path: &Path, shown: &str, before: &str, after: &str) -> Option<String> {
    let error = new_syntax_error(path, before, after)?;
    let mut text = format!("new syntax error at {shown}:{}: {}", error.line, error.message);
    let line = after.lines().nth(error.line - 1).unwrap_or_default().trim();
    if !line.is_empty() {
        text += &format!(": {}", clip(line, MAX_SHOWN_BYTES));
    }
    Some(text)
}

/// The check of one file, which runs while the change waits for the disk.
pub(crate) struct EarlyCheck(JoinHandle<Option<String>>);

impl EarlyCheck {
    /// `None` unless `changes` rewrite the file at `path`, and its kind is known.
    pub fn start(path: &Path, changes: &mut Changes) -> Option<Self> {
        let Replaced { shown, before, after } = changes.replaced_files(is_checked).pop()?;
        let path = path.to_owned();
        Some(Self(tokio::task::spawn_blocking(move || {
            let (before, after) = (Document::parse(&before, None).ok()?, Document::parse(&after, None).ok()?);
            describe_new_error(&path, &shown, before.text(), after.text())
        })))
    }

    pub async fn note(self) -> Option<String> {
        self.0.await.unwrap_or_else(|_| Some("the syntax was not checked".into()))
    }
}
