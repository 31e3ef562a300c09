//! Which project is using the memory.

use std::sync::Arc;

use toolrack_api::fs::{Folders, Roots};
use toolrack_api::net::Http;
use toolrack_api::{Context, Rack};

use crate::embed::Settings;

/// How the project name of a chat begins. That of a workspace is an absolute path.
const CHAT_PREFIX: &str = "chat:";

/// Where a use of the memory happens, and under which settings.
#[derive(Clone)]
pub struct MemoryScope {
    pub(crate) folders: Folders,
    /// The workspace or chat whose entries it sees.
    pub(crate) project: String,
    pub(crate) embeddings: Arc<Settings>,
    pub(crate) network: Http,
}

impl MemoryScope {
    fn of_workspace(roots: &Roots, embeddings: Arc<Settings>, network: Http) -> Self {
        let project = roots.base().display().to_string();
        Self { folders: roots.folders.clone(), project, embeddings, network }
    }

    /// For a tool call.
    pub(crate) fn of_call(cx: &Context) -> Self {
        let mut scope = Self::of_workspace(cx.scope().roots(), cx.settings(), cx.network());
        if let Some(chat) = cx.view().venue {
            scope.project = format!("{CHAT_PREFIX}{}", chat.name);
        }
        scope
    }

    /// For a command that a person typed.
    pub fn of_rack(rack: &Rack) -> Self {
        let embeddings = rack.with_view(|view| view.section());
        Self::of_workspace(rack.roots(), embeddings, rack.network())
    }
}

/// Whether `project` sees personal entries. A chat does not, since other people read it and write in it.
pub(crate) fn sees_personal(project: &str) -> bool {
    !project.starts_with(CHAT_PREFIX)
}
