//! The audit log in the database.
//!
//! A line is first a file in a local outbox, and is removed once the database has it. So no call needs the database to be
//! logged, and no line is lost while that is away. A line's id is its file's name, which makes sending it twice harmless.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use tokio::sync::oneshot;
use toolrack_api::fs::{create_private_dir, private_options};
use toolrack_api::util::random_name;
use toolrack_api::{Error, Result};

use crate::{Database, Schema, values};

const SCHEMA: Schema = Schema {
    name: "audit",
    // The id starts with the time.
    migrations: &[r#"CREATE TABLE audit (id text COLLATE "C" PRIMARY KEY, entry json NOT NULL)"#],
};
const BATCH: usize = 500;
/// A search for rare entries gives up after as many as the local files hold.
const MAX_SEARCHED: usize = 100_000;
const RETRY_INTERVAL: Duration = Duration::from_secs(1);
/// How long a call waits for its line to arrive, while the database is there.
const ARRIVAL_TIMEOUT: Duration = Duration::from_secs(2);

/// One line of the log.
pub struct Line {
    /// It starts with the time, and no other line has it.
    pub id: String,
    /// JSON, with no line break.
    pub entry: String,
}

/// The thread that empties the outbox.
pub(crate) struct Shipper {
    /// Each sender is dropped once the outbox has been tried.
    requests: mpsc::Sender<oneshot::Sender<()>>,
    is_behind: Arc<AtomicBool>,
}

fn outbox(state: &Path) -> PathBuf {
    state.join("audit-outbox")
}

/// Puts a line into the outbox in the `state` folder.
pub fn keep(state: &Path, time: &str, entry: &str) -> io::Result<()> {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    create_private_dir(&outbox(state))?;
    let id = id_of(time, COUNT.fetch_add(1, Relaxed), &random_name('l'));
    let mut file = private_options().write(true).create_new(true).open(outbox(state).join(id))?;
    file.write_all(format!("{entry}\n").as_bytes())
}

/// Ids sort by `time`, and then by `number`. They can be the names of files.
pub fn id_of(time: &str, number: u64, unique: &str) -> String {
    let digits: String = time.chars().filter(char::is_ascii_digit).collect();
    format!("{digits}-{number:012}-{unique}")
}

/// Has the outbox sent. The future waits for that briefly, unless the database is known to be away.
pub fn send_soon(database: &Database, state: &Path) -> impl Future<Output = ()> + use<> {
    let shipper = database.shipper().get_or_init(|| Shipper::start(database.clone(), state.into()));
    let (request, tried) = oneshot::channel();
    let _ = shipper.requests.send(request);
    let is_behind = shipper.is_behind.clone();
    async move {
        if !is_behind.load(Relaxed) && tokio::time::timeout(ARRIVAL_TIMEOUT, tried).await.is_err() {
            is_behind.store(true, Relaxed);
        }
    }
}

impl Shipper {
    fn start(database: Database, state: PathBuf) -> Self {
        let (requests, received) = mpsc::channel();
        let shipper = Self { requests, is_behind: Arc::default() };
        let is_behind = shipper.is_behind.clone();
        std::thread::spawn(move || {
            while let Ok(first) = received.recv() {
                let mut waiting: Vec<_> = received.try_iter().chain([first]).collect();
                while send_outbox(&database, &state).is_err() {
                    is_behind.store(true, Relaxed);
                    waiting.clear();
                    received.try_iter().for_each(drop);
                    std::thread::sleep(RETRY_INTERVAL);
                }
                is_behind.store(false, Relaxed);
            }
        });
        shipper
    }
}

/// Sends all that waits, also what other processes have left.
fn send_outbox(database: &Database, state: &Path) -> Result<()> {
    let Ok(files) = outbox(state).read_dir() else { return Ok(()) };
    let mut lines = Vec::new();
    for file in files.flatten() {
        let text = fs::read_to_string(file.path()).unwrap_or_default();
        // Without its end, it is still being written.
        if let Some(entry) = text.strip_suffix('\n') {
            lines.push(Line { id: file.file_name().to_string_lossy().into(), entry: entry.into() });
        }
        if lines.len() == BATCH {
            send_and_remove(database, state, &std::mem::take(&mut lines))?;
        }
    }
    send_and_remove(database, state, &lines)
}

fn send_and_remove(database: &Database, state: &Path, lines: &[Line]) -> Result<()> {
    insert(database, lines)?;
    for line in lines {
        match fs::remove_file(outbox(state).join(&line.id)) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(Error::io("the outbox", &cause)),
            _ => {}
        }
    }
    Ok(())
}

/// Adds the lines whose ids the database lacks.
pub fn insert(database: &Database, lines: &[Line]) -> Result<()> {
    let sql = r"INSERT INTO audit SELECT id, entry::json
        FROM unnest(string_to_array($1, E'\n'), string_to_array($2, E'\n')) AS line (id, entry)
        ORDER BY id ON CONFLICT DO NOTHING";
    for batch in lines.chunks(BATCH) {
        let ids: Vec<&str> = batch.iter().map(|line| line.id.as_str()).collect();
        let entries: Vec<&str> = batch.iter().map(|line| line.entry.as_str()).collect();
        database.with(&SCHEMA, |connection| connection.query(sql, values![&ids.join("\n"), &entries.join("\n")]))?;
    }
    Ok(())
}

/// Gives `take` the entries, the latest first, for as long as it returns true.
pub fn read_back(database: &Database, state: &Path, mut take: impl FnMut(&str) -> bool) -> Result<()> {
    send_outbox(database, state)?;
    let sql = "SELECT id, entry::text FROM audit WHERE $1 IS NULL OR id < $1 ORDER BY id DESC LIMIT $2";
    let mut last_id: Option<String> = None;
    for _ in 0..MAX_SEARCHED / BATCH {
        let rows =
            database.with(&SCHEMA, |connection| connection.query(sql, values![last_id.as_deref(), BATCH as i64]))?;
        for row in &rows {
            if !take(&row.text(1)?) {
                return Ok(());
            }
        }
        let Some(last) = rows.last() else { break };
        last_id = Some(last.text(0)?);
    }
    Ok(())
}
