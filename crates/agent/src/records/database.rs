//! Records in PostgreSQL. A claim is an advisory lock, held by a connection of its own.

use std::time::Duration;

use toolrack_api::util::random_name;
use toolrack_api::{ErrorCode, Result, bail};
use toolrack_store::{Connection, Database, Schema, values};

use super::{Held, Records, StoredRecord};

const SCHEMA: Schema = Schema {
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
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

pub(crate) struct RecordTable(pub Database);

struct LockedRow {
    database: Database,
    connection: Connection,
    id: String,
    holder: String,
}

impl RecordTable {
    /// Adds a record from elsewhere, unless there is one with its id.
    pub fn adopt(&self, id: &str, owner: &str, record: &str) -> Result<()> {
        let sql = "INSERT INTO tasks (id, owner, record) VALUES ($1, $2, $3::json) ON CONFLICT (id) DO NOTHING";
        self.0.with(&SCHEMA, |connection| connection.query(sql, values![id, owner, record]).map(drop))
    }
}

impl Records for RecordTable {
    fn read(&self, id: &str) -> Result<Option<StoredRecord>> {
        self.0.with(&SCHEMA, |connection| {
            let is_locked = || connection.query(IS_LOCKED, values![id]).map(|rows| !rows.is_empty());
            // The claim is looked at first, since a task writes its last record before it lets go.
            let was_claimed = is_locked()?;
            let sql = "SELECT record::text FROM tasks WHERE id = $1 AND record IS NOT NULL";
            let Some(row) = connection.query(sql, values![id])?.pop() else { return Ok(None) };
            let place = format!("the task {id} in the database").into();
            Ok(Some(StoredRecord { bytes: row.text(0)?.into(), is_claimed: was_claimed || is_locked()?, place }))
        })
    }

    fn newest_first(&self, owner: &str) -> Result<Vec<String>> {
        let sql = "SELECT id FROM tasks WHERE owner = $1 ORDER BY updated DESC LIMIT 1000";
        let rows = self.0.with(&SCHEMA, |connection| connection.query(sql, values![owner]))?;
        rows.iter().map(|row| row.text(0)).collect()
    }

    fn claim(&self, id: &str, owner: &str) -> Result<Option<Box<dyn Held>>> {
        let connection = self.0.own_connection(&SCHEMA)?;
        connection
            .query("INSERT INTO tasks (id, owner) VALUES ($1, $2) ON CONFLICT (id) DO NOTHING", values![id, owner])?;
        if !try_lock(&connection, id)? {
            return Ok(None);
        }
        let holder = random_name('h');
        connection.query("UPDATE tasks SET holder = $2 WHERE id = $1", values![id, &holder])?;
        let row = LockedRow { database: self.0.clone(), connection, id: id.into(), holder };
        Ok(Some(Box::new(RowClaim { row: Some(row), undelivered: None })))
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
    row: Option<LockedRow>,
    undelivered: Option<Vec<u8>>,
}

impl Held for RowClaim {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let Some(row) = &mut self.row else { return Ok(()) };
        let written = row.write(bytes);
        self.undelivered = is_away(&written).then(|| bytes.into());
        written
    }
}

impl Drop for RowClaim {
    fn drop(&mut self) {
        let (Some(mut row), Some(bytes)) = (self.row.take(), self.undelivered.take()) else { return };
        std::thread::spawn(move || {
            while is_away(&row.write(&bytes)) {
                std::thread::sleep(RETRY_INTERVAL);
            }
        });
    }
}

fn is_away(written: &Result<()>) -> bool {
    written.as_ref().is_err_and(|error| error.code == ErrorCode::Unavailable)
}

impl LockedRow {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        // The lock has gone with the connection. If another toolrack has had it since, `holder` says so.
        let mut is_own = true;
        if !self.connection.is_reusable() {
            self.connection = self.database.own_connection(&SCHEMA)?;
            is_own = try_lock(&self.connection, &self.id)?;
        }
        let sql = "UPDATE tasks SET record = $3::json, updated = now() WHERE id = $1 AND holder = $2 RETURNING id";
        let record = String::from_utf8_lossy(bytes);
        if !is_own || self.connection.query(sql, values![&self.id, &self.holder, &*record])?.is_empty() {
            bail!(Conflict, "another toolrack has taken task {} over", self.id);
        }
        Ok(())
    }
}
