//! What a server sends of its own accord: progress, questions, and word that its tools have changed.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use rmcp::model::{
    ClientConfig, ElicitRequestParams, ElicitResult, ElicitationCapability, ErrorData, FormElicitationCapability,
    Implementation, ProgressNotificationParam, ProgressToken, ProtocolVersion, UrlElicitationCapability,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ClientHandler, RoleClient};
use serde_json::{Value, json};
use toolrack_api::util::lock;
use toolrack_api::{Context, clip};

use crate::questions;

const MAX_PROGRESS_BYTES: usize = 1000;

/// The client's side of one connection.
#[derive(Default)]
pub(crate) struct NotificationHandler {
    server: String,
    has_unasked_question: AtomicBool,
    /// The calls that wait, by their progress tokens.
    callers: Mutex<HashMap<ProgressToken, Context>>,
    tools_changed: AtomicBool,
}

/// Each session has one, so that two calls can be told to be of the same.
#[derive(Default)]
struct SessionMark;

impl NotificationHandler {
    pub fn new(server: &str) -> Self {
        Self { server: server.into(), ..Self::default() }
    }

    /// The result of a question that the server has asked during `caller`.
    pub async fn answer(&self, params: &Value, caller: Option<&Context>) -> Value {
        if let Some(caller) = caller
            && let Some(result) = questions::answer(&self.server, params, caller).await
        {
            return result;
        }
        self.has_unasked_question.store(true, Ordering::SeqCst);
        questions::unanswered()
    }

    /// Whether a question could be put to nobody, since this was last asked.
    pub fn take_unasked_question(&self) -> bool {
        self.has_unasked_question.swap(false, Ordering::SeqCst)
    }

    /// A question does not say which call it is about. If several sessions wait, it could reach the wrong person.
    fn caller_to_ask(&self) -> Option<Context> {
        let callers = lock(&self.callers);
        let first = callers.values().next()?;
        let mark = first.state::<SessionMark>();
        callers.values().all(|other| Arc::ptr_eq(&other.state(), &mark)).then(|| first.clone())
    }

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

    async fn create_elicitation(
        &self,
        params: ElicitRequestParams,
        request: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let (params, caller) = (json!(params), self.caller_to_ask());
        let result = request.ct.run_until_cancelled(self.answer(&params, caller.as_ref())).await;
        serde_json::from_value(result.unwrap_or_else(questions::unanswered))
            .map_err(|cause| ErrorData::internal_error(cause.to_string(), None))
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.store(true, Ordering::SeqCst);
    }

    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.client_info = Implementation::new("toolrack", env!("CARGO_PKG_VERSION"));
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        let questions = ElicitationCapability::new().with_form(FormElicitationCapability::new());
        info.capabilities.elicitation = Some(questions.with_url(UrlElicitationCapability::new()));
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
