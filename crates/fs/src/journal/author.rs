//! Who makes a change, and whether their session still lives.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use super::layout::top_folder;
use super::lock::{Sharing, try_lock};
use crate::{Folders, create_private_dir};
use toolrack_types::{lock, random_name};

/// Joins the id of a session to that of its parent.
const SEPARATOR: char = '.';

/// The call that makes a change.
#[derive(Debug, Clone)]
pub struct Author {
    /// Its session.
    pub session: Arc<SessionMark>,
    /// The name of whoever the session works for.
    pub caller: String,
    /// Its tool.
    pub tool: String,
    /// What it runs, without secrets.
    pub command: Option<String>,
}

/// An [`Author`] as a record holds it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Signature {
    pub session: String,
    pub caller: String,
    pub tool: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
}

impl Author {
    /// From now on other processes can tell that the session lives.
    pub(crate) fn sign(&self, folders: &Folders) -> io::Result<Signature> {
        self.session.publish(folders)?;
        Ok(Signature {
            session: self.session.id.clone(),
            caller: self.caller.clone(),
            tool: self.tool.clone(),
            command: self.command.clone(),
        })
    }
}

/// One session's name in the journal. From its first change to its end it holds a lock, which the kernel frees if the
/// process dies.
#[derive(Debug)]
pub struct SessionMark {
    id: String,
    parent: Option<Arc<SessionMark>>,
    is_person: AtomicBool,
    presence: Mutex<Presence>,
}

#[derive(Debug)]
enum Presence {
    Unpublished,
    Published { path: PathBuf, _locked: File },
    Ended,
}

impl Default for SessionMark {
    fn default() -> Self {
        Self::new(random_name('s'), None)
    }
}

impl SessionMark {
    fn new(id: String, parent: Option<Arc<Self>>) -> Self {
        Self { id, parent, is_person: AtomicBool::new(false), presence: Mutex::new(Presence::Unpublished) }
    }

    /// The mark of a session that works for this one.
    pub fn child(self: &Arc<Self>) -> Self {
        Self::new(format!("{}{SEPARATOR}{}", self.id, random_name('s')), Some(self.clone()))
    }

    /// Says that a person makes this session's calls, whose `undo` may take any session's change.
    pub fn give_to_person(&self) {
        self.is_person.store(true, Relaxed);
    }

    /// Leaves its changes to whoever comes after it.
    pub fn end(&self) {
        let before = std::mem::replace(&mut *lock(&self.presence), Presence::Ended);
        if let Presence::Published { path, .. } = before {
            let _ = fs::remove_file(path);
        }
    }

    pub(crate) fn is_person(&self) -> bool {
        self.is_person.load(Relaxed)
    }

    pub(crate) fn is_child(&self) -> bool {
        self.parent.is_some()
    }

    /// Whether `other` is this session, or one that has worked for it and has ended.
    pub(crate) fn owns(&self, other: &str, folders: &Folders) -> bool {
        match other.strip_prefix(&self.id) {
            Some("") => true,
            Some(rest) => rest.starts_with(SEPARATOR) && !is_live(other, folders),
            None => false,
        }
    }

    fn publish(&self, folders: &Folders) -> io::Result<()> {
        if let Some(parent) = &self.parent {
            parent.publish(folders)?;
        }
        let mut presence = lock(&self.presence);
        if !matches!(*presence, Presence::Unpublished) {
            return Ok(());
        }
        let folder = sessions_folder(folders);
        create_private_dir(&folder)?;

        // It gets its name only once it is locked, or it could be taken for that of a dead session.
        let staged = tempfile::NamedTempFile::new_in(&folder)?;
        staged.as_file().lock()?;
        let path = folder.join(&self.id);
        let locked = staged.persist(&path)?;
        *presence = Presence::Published { path, _locked: locked };
        Ok(())
    }
}

impl Drop for SessionMark {
    fn drop(&mut self) {
        self.end();
    }
}

fn sessions_folder(folders: &Folders) -> PathBuf {
    top_folder(folders).join("sessions")
}

/// Whether the session is live, or has worked for one that is.
pub(crate) fn is_in_live_family(session: &str, folders: &Folders) -> bool {
    let mut ancestors = session.match_indices(SEPARATOR).map(|(end, _)| &session[..end]);
    is_live(session, folders) || ancestors.any(|ancestor| is_live(ancestor, folders))
}

fn is_live(session: &str, folders: &Folders) -> bool {
    let path = sessions_folder(folders).join(session);
    let Ok(file) = File::open(&path) else { return false };
    let is_free = try_lock(&file, Sharing::Shared).unwrap_or(false);
    if is_free {
        // Its process was killed.
        let _ = fs::remove_file(path);
    }
    !is_free
}
