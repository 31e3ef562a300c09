//! Mentioning a folder's `AGENTS.md` when a session first touches that folder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use toolrack_api::util::lock;
use toolrack_api::{CallInfo, Context, Middleware, Note, Reply, Result};

use crate::context_explain::{FILE_NAMES, folders_down_to};

/// Of a call that names thousands of paths, only the first are looked at.
const MAX_PATHS: usize = 200;
const MAX_MENTIONED: usize = 8;

/// The folders about which a session needs no more reminding.
#[derive(Default)]
struct KnownFolders(Mutex<HashSet<PathBuf>>);

pub(crate) struct Reminder;

/// The folders of the call that are new to the session.
fn new_folders<'a>(call: &'a CallInfo, cx: &Context) -> Vec<&'a Path> {
    let known = cx.state::<KnownFolders>();
    let known = lock(&known.0);
    let mut folders = Vec::new();
    for place in call.planned_reads.iter().chain(&call.planned_changes).take(MAX_PATHS) {
        for folder in folders_down_to(cx.files(), place) {
            if !known.contains(folder) && !folders.contains(&folder) {
                folders.push(folder);
            }
        }
    }
    folders
}

impl Middleware for Reminder {
    fn wants_before(&self) -> bool {
        false
    }

    /// No model reads the results inside a script.
    fn wants_after(&self, call: &CallInfo, cx: &Context) -> bool {
        !cx.is_scripted() && !new_folders(call, cx).is_empty()
    }

    async fn after(&self, call: &CallInfo, _: &Result<Reply>, cx: &Context) -> Vec<Note> {
        let folders = new_folders(call, cx);
        lock(&cx.state::<KnownFolders>().0).extend(folders.iter().map(|folder| folder.to_path_buf()));
        if call.tool == "context_explain" {
            return Vec::new();
        }

        let mut names = Vec::new();
        for folder in folders {
            let has_text = |file: &PathBuf| file.metadata().is_ok_and(|meta| meta.is_file() && meta.len() > 0);
            let Some(file) = FILE_NAMES.iter().map(|name| folder.join(name)).find(has_text) else { continue };
            let Ok(place) = crate::resolve(cx.files(), &file) else { continue };
            let is_at_hand =
                call.planned_reads.iter().chain(&call.planned_changes).any(|own| own.path() == place.path());
            if !is_at_hand && cx.files().can_read(&place) {
                names.push(cx.scope().show(&file));
            }
        }
        names.truncate(MAX_MENTIONED);
        if names.is_empty() {
            return Vec::new();
        }
        vec![Note::new(format!("instructions for work here: read {}", names.join(", ")))]
    }
}
