//! Records in PostgreSQL. A claim is an advisory lock, held by a connection of its own.

use std::path::Path;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use toolrack_api::util::{lock, random_name};
use toolrack_api::{ErrorCode, Result, bail};
use toolrack_store::{Connection, Database, Schema, values};

use super::outbox::Outbox;
use super::{Held, Records, StoredRecord};

pub(super) const SCHEMA: Schema = Schema {
    name: "tasks",
    migrations: &["
        CREATE TABLE tasks (
            number serial UNIQUE,         -- the key of its lock
            id text PRIMARY KEY,
            owner text NOT NULL,
            holder text,                  -- a random name of the latest claim
            updated timestamptz NOT NULL DEFAULT now(),
            record json                   -- as in a record's file
        );
        CREATE INDEX tasks_by_owner ON tasks (owner, updated)"],
};
/// The first key, "task" in ASCII, tells these locks from those of other programs.
const LOCK: &str = "SELECT pg_advisory_lock(1952543595, number) FROM tasks WHERE id = $1";
const IS_LOCKED: &str = "SELECT 1 FROM tasks, pg_locks WHERE id = $1 AND locktype = 'advisory' AND granted
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND classid = 1952543595 AND objid = number";
/// A restart frees all locks, and their holders need a moment to take them again.
const HAS_JUST_RESTARTED: &str = "SELECT 1 FROM tasks WHERE id = $1 AND updated < pg_postmaster_start_time()
    AND now() < pg_postmaster_start_time() + interval '5 seconds'";
const WATCHING_INTERVAL: Duration = Duration::from_millis(500);

pub(crate) struct RecordTable {
    database: Database,
    outbox: Outbox,
}

struct LockedRow {
    database: Database,
    connection: Connection,
    id: String,
    holder: String,
}

impl RecordTable {
    /// `state` is the state folder.
    pub fn new(database: Database, state: &Path) -> Self {
        Self { outbox: Outbox { database: database.clone(), folder: state.join("task-outbox") }, database }
    }

    /// Adds a record from elsewhere, unless there is one with its id.
    pub fn adopt(&self, id: &str, owner: &str, record: &str) -> Result<()> {
        let sql = "INSERT INTO tasks (id, owner, record) VALUES ($1, $2, $3::json) ON CONFLICT (id) DO NOTHING";
        self.database.with(&SCHEMA, |connection| connection.query(sql, values![id, owner, record]).map(drop))
    }
}

impl Records for RecordTable {
    fn read(&self, id: &str) -> Result<Option<StoredRecord>> {
        self.outbox.deliver()?;
        self.database.with(&SCHEMA, |connection| {
            let holds = |sql| connection.query(sql, values![id]).map(|rows| !rows.is_empty());
            // The claim is looked at first, since a task writes its last record before it lets go.
            let was_claimed = holds(IS_LOCKED)?;
            let sql = "SELECT record::text FROM tasks WHERE id = $1 AND record IS NOT NULL";
            let Some(row) = connection.query(sql, values![id])?.pop() else { return Ok(None) };
            let place = format!("the task {id} in the database").into();
            let is_claimed = was_claimed || holds(HAS_JUST_RESTARTED)? || holds(IS_LOCKED)?;
            Ok(Some(StoredRecord { bytes: row.text(0)?.into(), is_claimed, place }))
        })
    }

    fn newest_first(&self, owner: &str) -> Result<Vec<String>> {
        let sql = "SELECT id FROM tasks WHERE owner = $1 ORDER BY updated DESC LIMIT 1000";
        let rows = self.database.with(&SCHEMA, |connection| connection.query(sql, values![owner]))?;
        rows.iter().map(|row| row.text(0)).collect()
    }

    fn claim(&self, id: &str, owner: &str) -> Result<Option<Box<dyn Held>>> {
        let connection = self.database.own_connection(&SCHEMA)?;
        connection
            .query("INSERT INTO tasks (id, owner) VALUES ($1, $2) ON CONFLICT (id) DO NOTHING", values![id, owner])?;
        if !try_lock(&connection, id)? {
            return Ok(None);
        }
        let holder = random_name('h');
        connection.query("UPDATE tasks SET holder = $2 WHERE id = $1", values![id, &holder])?;
        let row = LockedRow { database: self.database.clone(), connection, id: id.into(), holder };
        let row = Arc::new(Mutex::new(row));
        let watched = Arc::downgrade(&row);
        std::thread::spawn(move || keep_locked(&watched));
        Ok(Some(Box::new(RowClaim { row, outbox: self.outbox.clone(), undelivered: None })))
    }
}

/// It waits a moment, since the database frees the last holder's lock only once it has seen that connection close.
fn try_lock(connection: &Connection, id: &str) -> Result<bool> {
    connection.run("SET lock_timeout = '500ms'")?;
    match connection.query(LOCK, values![id]) {
        Ok(_) => connection.run("RESET lock_timeout").map(|()| true),
        Err(error) if connection.query(IS_LOCKED, values![id])?.is_empty() => Err(error),
        Err(_) => Ok(false),
    }
}

/// A claim on a row. If it ends while the database is away, its last record is delivered later.
struct RowClaim {
    row: Arc<Mutex<LockedRow>>,
    outbox: Outbox,
    undelivered: Option<Vec<u8>>,
}

impl Held for RowClaim {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let written = lock(&self.row).write(bytes);
        let is_away = written.as_ref().is_err_and(|error| error.code == ErrorCode::Unavailable);
        self.undelivered = is_away.then(|| bytes.into());
        written
    }
}

impl Drop for RowClaim {
    fn drop(&mut self) {
        if let Some(bytes) = self.undelivered.take() {
            let row = lock(&self.row);
            self.outbox.clone().add(&row.id, &row.holder, &bytes);
        }
    }
}

/// Without its lock, a task that waits long for a model would pass for dead.
fn keep_locked(row: &Weak<Mutex<LockedRow>>) {
    loop {
        std::thread::sleep(WATCHING_INTERVAL);
        let Some(row) = row.upgrade() else { return };
        let _ = lock(&row).lock_again_if_lost();
    }
}

impl LockedRow {
    /// The lock goes with the connection. Gives false if another toolrack has it now.
    fn lock_again_if_lost(&mut self) -> Result<bool> {
        if self.connection.is_reusable() {
            return Ok(true);
        }
        self.connection = self.database.own_connection(&SCHEMA)?;
        try_lock(&self.connection, &self.id)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        if !self.lock_again_if_lost()? || !update_if_held(&self.connection, &self.id, &self.holder, bytes)? {
            bail!(Conflict, "another toolrack has taken task {} over", self.id);
        }
        Ok(())
    }
}

/// Gives false if another toolrack has claimed the task since `holder` did.
pub(super) fn update_if_held(connection: &Connection, id: &str, holder: &str, record: &[u8]) -> Result<bool> {
    let sql = "UPDATE tasks SET record = $3::json, updated = now() WHERE id = $1 AND holder = $2 RETURNING id";
    Ok(!connection.query(sql, values![id, holder, &*String::from_utf8_lossy(record)])?.is_empty())
}
