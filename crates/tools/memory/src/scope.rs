//! Which project is using the memory.

use std::path::Path;
use std::sync::Arc;

use toolrack_api::fs::Roots;
use toolrack_api::net::Http;
use toolrack_api::{Context, Result, Session, View};
use toolrack_store::Database;

use crate::embed::Settings;

/// How the project name of a chat begins. That of a workspace is an absolute path.
const CHAT_PREFIX: &str = "chat:";
/// The personal entries of a shared server's callers are projects that nobody else is in.
const CALLER_PREFIX: &str = "caller:";

/// Where a use of the memory happens, and under which settings.
#[derive(Clone)]
pub struct MemoryScope {
    pub(crate) roots: Roots,
    /// The repository, workspace or chat whose entries it sees.
    pub(crate) project: String,
    /// The project under which the caller's personal entries are stored.
    pub(crate) personal: String,
    /// `None` for the local store.
    pub(crate) database: Result<Option<Database>>,
    pub(crate) embeddings: Arc<Settings>,
    pub(crate) network: Http,
}

impl MemoryScope {
    fn new(view: View, network: Http) -> Self {
        let roots = view.scope().roots();
        let project = match view.chat() {
            Some(chat) => format!("{CHAT_PREFIX}{}", chat.name),
            None if roots.workspace.is_none() => roots.base().display().to_string(),
            None => project_of(&roots.base().display().to_string(), roots),
        };
        // A trial must not send its made-up facts to the user's provider.
        let embeddings = if view.is_trial() { Arc::default() } else { view.section() };
        let personal = roots.folders.caller.as_ref().map(|name| format!("{CALLER_PREFIX}{name}")).unwrap_or_default();
        Self { roots: roots.clone(), project, personal, database: Database::of(view), embeddings, network }
    }

    /// For a tool call.
    pub(crate) fn of_call(cx: &Context) -> Self {
        Self::new(cx.view(), cx.http().clone())
    }

    /// For a command that a person typed.
    pub fn of_session(session: &Session) -> Self {
        session.with_view(|view| Self::new(view, session.services()))
    }
}

/// Whether `project` sees personal entries. A chat does not, since other people read it and write in it.
pub(crate) fn sees_personal(project: &str) -> bool {
    !project.starts_with(CHAT_PREFIX)
}

/// The project that the entries of `name` belong to. A folder in a repository, or a worktree of it, gives the repository.
pub(crate) fn project_of(name: &str, roots: &Roots) -> String {
    let folder = Path::new(name);
    let is_workspace = folder.is_absolute() && folder != roots.folders.file_cache();
    match is_workspace.then(|| roots.repository_of(folder)).flatten() {
        Some(repository) => repository.display().to_string(),
        None => name.to_owned(),
    }
}
