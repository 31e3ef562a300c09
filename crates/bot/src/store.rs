//! `bot.json` in the state folder: what has been heard and not yet answered, and how far each service has been read.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolrack_api::fs::{create_private_dir, stored};
use toolrack_api::util::{lock, random_name};
use toolrack_api::{Error, ReplyTarget, Result, bail};

const FORMAT: u64 = 1;

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct State {
    format: u64,
    pub telegram: Option<Offset>,
    /// The new id of each Telegram group that has become a supergroup.
    pub moved: BTreeMap<String, String>,
    /// In seconds since 1970.
    pub last_heartbeat: i64,
    pub chats: BTreeMap<String, Room>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub(crate) struct Offset {
    pub bot: i64,
    pub next: i64,
    pub time: i64,
}

/// All that is kept of one chat.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Room {
    /// The ids of its task records.
    pub conversation: Option<String>,
    pub heartbeat: Option<String>,
    pub queue: VecDeque<Job>,
    pub last_answer: String,
    /// The answers that may not have arrived, until they are asked for.
    pub in_doubt: Vec<String>,
    /// What the heartbeat last said there, and how many of those the conversation has yet to learn of.
    pub told: Vec<String>,
    pub untold: usize,
    /// Slack: the history has been read up to here.
    pub read_to: Option<String>,
    /// Slack: the messages that were taken lately, which may come again.
    pub seen: BTreeSet<String>,
    /// Slack: the threads that the bot is in, the latest last.
    pub threads: Vec<String>,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Job {
    pub id: String,
    pub work: Work,
    pub spot: ReplyTarget,
    pub text: String,
    pub attachments: Vec<Attachment>,
    /// Telegram sends an album as a message for each picture.
    pub album: Option<String>,
    /// How often the agent has been started on it.
    pub starts: u32,
    /// The answer's messages that are still to go out.
    pub parts: VecDeque<Value>,
    /// The first of those has gone out, and no word of it has come back.
    pub is_in_flight: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Work {
    #[default]
    Message,
    Heartbeat,
    NewConversation,
    Repeat,
    Delivery,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub(crate) struct Attachment {
    pub name: String,
    /// Telegram's file id, or Slack's address.
    pub source: String,
}

impl Job {
    pub fn new(work: Work, spot: ReplyTarget, text: String) -> Self {
        Self { id: random_name('j'), work, spot, text, ..Self::default() }
    }
}

impl State {
    pub fn room(&mut self, name: &str) -> &mut Room {
        self.chats.entry(name.into()).or_default()
    }

    /// A chat's first id and its latest.
    pub fn ids_of(&self, id: &str) -> (String, String) {
        let pair = self.moved.iter().find(|(old, new)| *old == id || *new == id);
        pair.map_or((id.into(), id.into()), |(old, new)| (old.clone(), new.clone()))
    }
}

pub(crate) struct Store {
    file: PathBuf,
    state: Mutex<State>,
    /// Two bots would answer everything twice.
    _lock: File,
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        let file = folder.join("bot.json");
        let held = create_private_dir(folder).and_then(|()| File::create(file.with_extension("lock")));
        let held = held.map_err(|cause| Error::io(folder.display(), &cause))?;
        if matches!(held.try_lock(), Err(TryLockError::WouldBlock)) {
            bail!(Conflict, "another toolrack bot is running on {}", folder.display());
        }
        let state = match fs::read(&file) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => State::default(),
            read => stored::parse(&file, &read.map_err(|cause| Error::io(file.display(), &cause))?, FORMAT)?,
        };
        let state = State { format: FORMAT, ..state };
        Ok(Self { file, state: state.into(), _lock: held })
    }

    pub fn read<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        look(&lock(&self.state))
    }

    pub fn room(&self, name: &str) -> Room {
        self.read(|state| state.chats.get(name).cloned().unwrap_or_default())
    }

    /// The change counts only once it is on the disk.
    pub fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> Result<T> {
        let mut state = lock(&self.state);
        let mut changed = state.clone();
        let outcome = change(&mut changed);
        if changed != *state {
            stored::save(&self.file, &changed)?;
            *state = changed;
        }
        Ok(outcome)
    }
}
