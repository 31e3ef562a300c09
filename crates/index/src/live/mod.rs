//! The index's life: started by a search, kept by a thread, and dropped when its events cannot be trusted.

mod events;
mod external_rules;
mod list;
mod reading;
mod tree;

use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::{Duration, Instant};

use toolrack_fs::{Files, Scope};
use toolrack_types::warn;

use crate::{Candidates, Search, Settings};
use tree::Tree;

/// How long a workspace that cannot be watched is left alone.
const RETRY_TIME: Duration = Duration::from_secs(600);
/// Events come in bursts, and each burst is taken in as one.
const SETTLE_TIME: Duration = Duration::from_millis(20);
/// Files that have changed are read again with at most one part in this many of a core's time.
const REST_FACTOR: u32 = 10;
const NICENESS: i32 = 10;

/// Why events cannot be trusted.
pub(crate) enum StaleReason {
    /// A new start mends it.
    Passing(&'static str),
    Lasting(String),
}

#[derive(Default)]
enum Stage {
    #[default]
    Absent,
    Listing,
    Live(Box<Tree>),
    Barred(Instant),
}

#[derive(Default)]
struct State {
    stage: Stage,
    /// Counts the starts, so that the thread of an earlier one knows to end.
    generation: u64,
}

#[derive(Default)]
pub(crate) struct Shared(Mutex<State>);

impl State {
    fn distrust(&mut self, doubt: StaleReason) {
        let (reason, until, stage) = match &doubt {
            StaleReason::Passing(reason) => (*reason, " until its index is rebuilt", Stage::Absent),
            StaleReason::Lasting(reason) => (&**reason, "", Stage::Barred(Instant::now())),
        };
        warn(format_args!("searches scan the workspace{until}: {reason}"));
        self.stage = stage;
    }

    /// `None` if there is no tree, or `work` finds reason to drop it.
    fn with_tree<T>(&mut self, work: impl FnOnce(&mut Tree) -> Result<T, StaleReason>) -> Option<T> {
        let Stage::Live(tree) = &mut self.stage else { return None };
        work(tree).map_err(|doubt| self.distrust(doubt)).ok()
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(|poisoned| {
            self.0.clear_poison();
            let mut state = poisoned.into_inner();
            state.distrust(StaleReason::Lasting("the index has crashed".into()));
            state
        })
    }

    pub fn find(&self, files: &Files, search: &Search) -> Option<Candidates> {
        self.state().with_tree(|tree| tree.catch_up(files.shared_scope()).map(|()| tree.find(files, search)))?
    }

    pub fn start(self: &Arc<Self>, files: &Files, settings: Settings) {
        let mut state = self.state();
        match state.stage {
            Stage::Absent => {}
            Stage::Barred(since) if since.elapsed() > RETRY_TIME => {}
            _ => return,
        }
        (state.stage, state.generation) = (Stage::Listing, state.generation + 1);
        let keeper = Keeper { shared: Arc::downgrade(self), generation: state.generation, settings };
        let scope = files.shared_scope().clone();
        if let Err(cause) = std::thread::Builder::new().name("index".into()).spawn(move || keeper.run(scope)) {
            state.distrust(StaleReason::Lasting(format!("no thread can be started: {cause}")));
        }
    }

    pub fn give_up(&self) {
        self.state().stage = Stage::Absent;
    }

    pub fn is_complete(&self) -> bool {
        self.state().with_tree(|tree| tree.take_events().map(|()| tree.list.unread().is_empty())) == Some(true)
    }
}

/// The background thread. It ends with the index.
struct Keeper {
    shared: Weak<Shared>,
    generation: u64,
    settings: Settings,
}

impl Keeper {
    fn with_state<T>(&self, work: impl FnOnce(&mut State) -> Option<T>) -> Option<T> {
        let shared = self.shared.upgrade()?;
        let mut state = shared.state();
        (state.generation == self.generation).then(|| work(&mut state))?
    }

    fn with_tree<T>(&self, work: impl FnOnce(&mut Tree) -> Result<T, StaleReason>) -> Option<T> {
        self.with_state(|state| state.with_tree(work))
    }

    fn run(self, scope: Arc<Scope>) -> Option<()> {
        // On Linux this is of the thread alone.
        let _ = rustix::process::nice(NICENESS);
        let (started, listed) = (Instant::now(), Tree::new(scope));
        self.with_state(|state| {
            matches!(state.stage, Stage::Listing).then(|| match listed {
                Ok(tree) => state.stage = Stage::Live(tree.into()),
                Err(doubt) => state.distrust(doubt),
            })
        })?;
        let count = self.read_all()?;
        let (waiter, mib) = self.with_tree(|tree| Ok((tree.watches.waiter(), tree.shelves.bytes >> 20)))?;
        warn(format_args!("indexed {count} files in {:.1?}, in {mib} MiB", started.elapsed()));
        let mut next_reading = Instant::now();
        loop {
            let is_behind = self.with_tree(|tree| tree.take_events().map(|()| tree.list.has_unread))?;
            let now = Instant::now();
            if is_behind && now >= next_reading {
                self.read_all()?;
                next_reading = Instant::now() + now.elapsed() * REST_FACTOR;
            } else {
                waiter.wait(if is_behind { next_reading - now } else { Duration::from_secs(1) });
                std::thread::sleep(SETTLE_TIME);
            }
        }
    }
}
