//! What a server sends of its own accord: progress, and word that its tools have changed.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use rmcp::model::{ClientConfig, Implementation, ProgressNotificationParam, ProgressToken, ProtocolVersion};
use rmcp::service::NotificationContext;
use rmcp::{ClientHandler, RoleClient};
use toolrack_api::util::lock;
use toolrack_api::{Context, clip};

const MAX_PROGRESS_BYTES: usize = 1000;

/// The client's side of one connection.
#[derive(Default)]
pub(crate) struct NotificationHandler {
    /// The calls that wait, by their progress tokens.
    callers: Mutex<HashMap<ProgressToken, Context>>,
    tools_changed: AtomicBool,
}

impl NotificationHandler {
    /// Passes the progress reports with this token on to `caller`.
    pub fn add_caller(&self, token: ProgressToken, caller: Context) {
        lock(&self.callers).insert(token, caller);
    }

    pub fn remove_caller(&self, token: &ProgressToken) {
        lock(&self.callers).remove(token);
    }

    /// Whether the server has said that its tools changed, since this was last asked.
    pub fn take_tools_changed(&self) -> bool {
        self.tools_changed.swap(false, Ordering::SeqCst)
    }
}

impl ClientHandler for NotificationHandler {
    async fn on_progress(&self, report: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        if let Some(caller) = lock(&self.callers).get(&report.progress_token) {
            caller.progress(&clip(&progress_text(&report), MAX_PROGRESS_BYTES));
        }
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.store(true, Ordering::SeqCst);
    }

    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.client_info = Implementation::new("toolrack", env!("CARGO_PKG_VERSION"));
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        info
    }
}

fn progress_text(report: &ProgressNotificationParam) -> String {
    if let Some(message) = &report.message {
        return message.clone();
    }
    match report.total {
        Some(total) => format!("{} of {total}", report.progress),
        None => report.progress.to_string(),
    }
}
