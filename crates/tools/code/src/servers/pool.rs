//! The life of servers: one for each project, shared by the sessions that the gate has let use it.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use tokio::sync::{Mutex as AsyncMutex, OwnedMappedMutexGuard, OwnedMutexGuard};
use toolrack_api::exec::{Commands, ProcessGroup};
use toolrack_api::fs::Scope;
use toolrack_api::util::lock;
use toolrack_api::{Context, Effect, Result, error};

use super::catalog::Project;
use super::connection::Connection;
use super::reach::is_followed;
use super::server::Server;
use crate::after_edit::Unreported;
use crate::settings::Settings;

/// A further project ends the server that has been idle the longest.
const MAX_SERVERS: usize = 6;
/// A server that has left a request unanswered for this long is hung.
const HUNG_TIME: Duration = Duration::from_secs(40);

/// The sole use of a server that is up to date.
pub(crate) type ServerGuard = OwnedMappedMutexGuard<Option<Server>, Server>;

/// All servers of this toolrack.
#[derive(Default)]
struct Pool {
    slots: Mutex<Vec<Arc<Slot>>>,
    processes: ProcessGroup,
}

/// The place of one project's server, which may be empty.
struct Slot {
    project: Project,
    /// The path rules that its servers are confined by.
    scope: Arc<Scope>,
    server: Arc<AsyncMutex<Option<Server>>>,
    /// The server's, to look at while someone else has that.
    connection: Mutex<Weak<Connection>>,
    last_use: Mutex<Instant>,
    /// Something has changed that the server cannot be told of.
    needs_restart: AtomicBool,
}

/// A session's right to use a project's server, and to start it again.
pub(crate) struct Permit {
    pub project: Project,
    slot: Weak<Slot>,
    commands: Commands,
    /// A flag or setting gave the right, and not a person. It then ends when that does.
    is_by_settings: bool,
    pub unreported: Mutex<Unreported>,
}

/// The permits of one session.
#[derive(Default)]
pub(crate) struct Permits(Mutex<Vec<Arc<Permit>>>);

impl Permits {
    /// Those that still hold.
    pub fn of(cx: &Context) -> Vec<Arc<Permit>> {
        let permits = cx.state::<Self>();
        let mut permits = lock(&permits.0);
        permits.retain(|permit| {
            let has_same_rules = permit.slot.upgrade().is_some_and(|slot| slot.scope.has_rules_of(cx.scope()));
            has_same_rules && (!permit.is_by_settings || cx.is_open(Effect::Process))
        });
        permits.clone()
    }

    /// For a running call whose plan has named the project's programs.
    pub(super) fn grant(project: &Project, cx: &Context) -> Arc<Permit> {
        let pool = cx.shared_state::<Pool>();
        let permit = Arc::new(Permit {
            project: project.clone(),
            slot: Arc::downgrade(&pool.slot_for(project, cx)),
            commands: cx.commands().in_group(&pool.processes),
            is_by_settings: cx.is_open(Effect::Process),
            unreported: Mutex::default(),
        });
        let permits = cx.state::<Self>();
        let mut permits = lock(&permits.0);
        permits.retain(|known| known.project != *project);
        permits.push(permit.clone());
        permit
    }
}

impl Pool {
    fn slot_for(&self, project: &Project, cx: &Context) -> Arc<Slot> {
        let mut slots = lock(&self.slots);
        let is_outdated = |slot: &Slot| {
            let is_its_place = slot.project.root == project.root && slot.project.extensions == project.extensions;
            !slot.scope.has_rules_of(cx.scope()) || (is_its_place && slot.project != *project)
        };
        slots.retain(|slot| !is_outdated(slot));
        if let Some(slot) = slots.iter().find(|slot| slot.project == *project) {
            return slot.clone();
        }

        slots.sort_by_key(|slot| std::cmp::Reverse(*lock(&slot.last_use)));
        slots.truncate(MAX_SERVERS - 1);
        let slot = Arc::new(Slot {
            project: project.clone(),
            scope: cx.files().shared_scope().clone(),
            server: Arc::default(),
            connection: Mutex::default(),
            last_use: Mutex::new(Instant::now()),
            needs_restart: AtomicBool::new(false),
        });
        let idle_time = Duration::from_secs(cx.settings::<Settings>().idle_secs.max(1));
        tokio::spawn(end_when_idle(Arc::downgrade(&slot), idle_time));
        slots.push(slot.clone());
        slot
    }
}

async fn end_when_idle(slot: Weak<Slot>, idle_time: Duration) {
    let mut pause = idle_time;
    loop {
        tokio::time::sleep(pause).await;
        let Some(slot) = slot.upgrade() else { return };
        pause = idle_time.saturating_sub(lock(&slot.last_use).elapsed());
        if pause.is_zero() {
            if let Ok(mut server) = slot.server.try_lock() {
                *server = None;
                *lock(&slot.connection) = Weak::new();
            }
            pause = idle_time;
        }
    }
}

impl Permit {
    fn connection(&self) -> Option<Arc<Connection>> {
        lock(&self.slot.upgrade()?.connection).upgrade()
    }

    /// Whether a server has been started and not been ended. It may have crashed.
    pub fn has_server(&self) -> bool {
        self.connection().is_some()
    }

    /// How long the server has left a request unanswered.
    pub fn stalled_for(&self) -> Duration {
        self.connection().map(|connection| connection.stalled_for()).unwrap_or_default()
    }

    /// For a file that a tool has changed. If that is one which nothing follows, such as a library's, the server starts anew.
    pub fn note_change(&self, path: &Path) {
        if !is_followed(path, &self.project) {
            self.restart();
        }
    }

    /// Has the next question start a new server.
    pub(super) fn restart(&self) {
        if let Some(slot) = self.slot.upgrade() {
            slot.needs_restart.store(true, Relaxed);
        }
    }

    /// Waits for its turn, starts the server if need be, and tells it of every change so far.
    pub async fn connect(&self, cx: &Context) -> Result<ServerGuard> {
        let gone = || error!(Unavailable, "its language server was ended; call again");
        let slot = self.slot.upgrade().ok_or_else(gone)?;
        let mut place = slot.server.clone().lock_owned().await;
        *lock(&slot.last_use) = Instant::now();

        if let Some(server) = &mut *place {
            let is_broken = server.connection.news.borrow().has_ended || server.connection.stalled_for() > HUNG_TIME;
            if slot.needs_restart.swap(false, Relaxed) || is_broken || !server.catch_up(cx).await? {
                *place = None;
            }
        }
        if place.is_none() {
            *lock(&slot.connection) = Weak::new();
            let server = Server::start(&self.project, &self.commands, cx).await?;
            *lock(&slot.connection) = Arc::downgrade(&server.connection);
            *place = Some(server);
        }

        let mut server = OwnedMutexGuard::try_map(place, Option::as_mut).map_err(|_| gone())?;
        if server.until_ready().await? {
            // A change that the server cannot take is left for the next question.
            server.catch_up(cx).await?;
        }
        Ok(server)
    }
}
