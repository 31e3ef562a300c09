//! The index's life: started by a search, kept up by a thread, and dropped when its events cannot be trusted.
//!
//! A [`Tree`] holds the `list` of entries and their signatures. It learns of changes from its `watches`, and of those
//! that send no event from `external_rules` and `writers`. `search` answers from it, and the `worker` thread reads the files that
//! have no signature yet.

mod external_rules;
mod list;
mod mounts;
mod reader;
mod search;
mod tree;
mod watches;
mod worker;
mod writers;

use std::ffi::OsStr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use toolrack_fs::Files;
use toolrack_types::warn;

use crate::{Candidates, Search, Settings};
use tree::Tree;
use worker::Worker;

/// How long a workspace that cannot be watched is left alone.
const RETRY_TIME: Duration = Duration::from_secs(600);

/// Entries that change what is ignored in their folder: ignore files, and the marks of a repository.
const RULE_ENTRIES: [&str; 5] = [".gitignore", ".ignore", ".rgignore", ".git", ".jj"];

fn is_rule_entry(name: &OsStr) -> bool {
    RULE_ENTRIES.iter().any(|rule| name == *rule)
}

/// Why events cannot be trusted. The text completes a warning about the workspace.
pub(crate) enum StaleReason {
    /// Building the index anew mends it.
    Temporary(&'static str),
    /// It would happen again, so the index stays off for [`RETRY_TIME`].
    Persistent(String),
}

#[derive(Default)]
enum Stage {
    #[default]
    Absent,
    /// The worker is making the list.
    Listing,
    Live(Box<Tree>),
    /// For a persistent reason.
    Disabled {
        since: Instant,
    },
}

#[derive(Default)]
struct State {
    stage: Stage,
    /// Counts the starts, so that the thread of an earlier one knows to end.
    generation: u64,
}

impl State {
    fn drop_tree(&mut self, reason: StaleReason) {
        match reason {
            StaleReason::Temporary(reason) => {
                warn(format_args!("searches scan the workspace until its index is rebuilt: {reason}"));
                self.stage = Stage::Absent;
            }
            StaleReason::Persistent(reason) => {
                warn(format_args!("searches scan the workspace: {reason}"));
                self.stage = Stage::Disabled { since: Instant::now() };
            }
        }
    }

    /// `None` if there is no tree, or `work` finds reason to drop it.
    fn with_tree<T>(&mut self, work: impl FnOnce(&mut Tree) -> Result<T, StaleReason>) -> Option<T> {
        let Stage::Live(tree) = &mut self.stage else { return None };
        match work(tree) {
            Ok(value) => Some(value),
            Err(reason) => {
                self.drop_tree(reason);
                None
            }
        }
    }

    fn may_start(&self) -> bool {
        match self.stage {
            Stage::Absent => true,
            Stage::Disabled { since } => since.elapsed() > RETRY_TIME,
            Stage::Listing | Stage::Live(_) => false,
        }
    }
}

/// What the searches and the worker share.
#[derive(Default)]
pub(crate) struct LiveIndex {
    state: Mutex<State>,
}

impl LiveIndex {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(|poisoned| {
            // A panic may have left the tree half updated.
            self.state.clear_poison();
            let mut state = poisoned.into_inner();
            state.drop_tree(StaleReason::Persistent("the index has crashed".into()));
            state
        })
    }

    /// `None` if the caller must walk the folder itself.
    pub fn find(&self, files: &Files, search: &Search) -> Option<Candidates> {
        let found = self.lock().with_tree(|tree| {
            // Only a search of contents can be misled by a write.
            if !search.need.is_nothing() {
                tree.note_silent_writes();
            }
            tree.catch_up(files.shared_scope())?;
            Ok(tree.find(files, search))
        });
        found.flatten()
    }

    /// Starts to build the index in the background, unless it is there or is disabled.
    pub fn start(self: &Arc<Self>, files: &Files, settings: Settings) {
        let mut state = self.lock();
        if !state.may_start() {
            return;
        }
        state.stage = Stage::Listing;
        state.generation += 1;

        let worker = Worker { index: Arc::downgrade(self), generation: state.generation, settings };
        let scope = files.shared_scope().clone();
        let spawned = std::thread::Builder::new().name("index".into()).spawn(move || worker.run(scope));
        if let Err(cause) = spawned {
            state.drop_tree(StaleReason::Persistent(format!("no thread can be started: {cause}")));
        }
    }

    pub fn stop(&self) {
        self.lock().stage = Stage::Absent;
    }

    pub fn is_complete(&self) -> bool {
        let is_all_read = self.lock().with_tree(|tree| {
            tree.take_events()?;
            Ok(tree.list.unread().is_empty())
        });
        is_all_read.unwrap_or(false)
    }
}
