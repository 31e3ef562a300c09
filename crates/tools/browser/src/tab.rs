//! What is known of one tab, and how its events change that.

use std::collections::HashSet;

use serde_json::Value;
use toolrack_api::clip;

use crate::auth::Credential;
use crate::cdp::TabEvent;
use crate::cdp::network::ResponseReceived;
use crate::changes::Seen;
use crate::console::Console;
use crate::network::RequestLog;
use crate::redact;
use crate::state::describe_dialog;

const MAX_PROBLEMS: usize = 5;
const MAX_PROBLEM_BYTES: usize = 400;
const MAX_PENDING_REQUESTS: usize = 100;

#[derive(Default)]
pub(crate) struct Tab {
    /// What calls name it by, such as `t1`.
    pub id: String,
    /// Also the id of its main frame.
    pub target_id: String,
    pub session: String,
    pub url: String,
    /// `url` did not load.
    pub is_error_page: bool,
    /// From a navigation's request until its document is parsed, or it is given up.
    pub is_navigating: bool,
    pub is_loading: bool,
    /// Its last navigation has brought neither a page nor a download yet.
    pub awaits_outcome: bool,
    /// The HTTP status of its document.
    pub status: Option<u64>,
    pub has_crashed: bool,
    /// Describes the dialog that is waiting for an answer.
    pub dialog: Option<String>,
    /// The answer that the latest prompt offered.
    pub default_prompt_text: String,
    /// The one that a click has opened.
    pub file_chooser: Option<FileChooser>,
    /// The ids of the unfinished requests that its scripts have made since the last action began.
    pub pending_requests: HashSet<String>,
    pub console: Console,
    pub requests: RequestLog,
    /// The exceptions and failed requests that no result has mentioned yet.
    problems: Vec<String>,
    unlisted_problems: usize,
    /// What the page has started to drag.
    pub dragged: Option<Value>,
    /// The width and height that `resize` has set.
    pub size: Option<(u32, u32)>,
    pub credential: Option<Credential>,
    pub seen: Option<Seen>,
}

#[derive(Clone)]
pub(crate) struct FileChooser {
    pub session: String,
    /// The file input.
    pub backend_node_id: Option<i64>,
    pub takes_only_one: bool,
}

pub(crate) fn is_http_error(status: u64) -> bool {
    status >= 400
}

impl Tab {
    pub fn new(id: String, target_id: String, session: String, url: String) -> Self {
        Self { id, target_id, session, url, ..Self::default() }
    }

    /// Applies an event of the tab's own session or of a frame's. Returns whether anyone could be waiting for it.
    pub fn apply(&mut self, session: &str, event: TabEvent) -> bool {
        match event {
            TabEvent::NavigationRequested(request)
                if self.is_main_frame(&request.frame_id) && request.disposition == "currentTab" =>
            {
                self.is_navigating = true;
            }
            TabEvent::StartedLoading(loading) if self.is_main_frame(&loading.frame_id) => {
                self.is_navigating = true;
                self.is_loading = true;
                self.awaits_outcome = true;
            }
            TabEvent::DocumentParsed if session == self.session => self.is_navigating = false,
            TabEvent::StoppedLoading(loading) if self.is_main_frame(&loading.frame_id) => {
                self.is_navigating = false;
                self.is_loading = false;
            }
            TabEvent::NavigatedWithinDocument(navigated) if self.is_main_frame(&navigated.frame_id) => {
                self.url = navigated.url;
                self.awaits_outcome = false;
                self.is_navigating = false;
            }
            TabEvent::Navigated(navigated) if self.is_main_frame(&navigated.frame.id) => {
                self.url = navigated.frame.shown_url();
                self.is_error_page = navigated.frame.is_error_page();
                self.has_crashed = false;
                self.awaits_outcome = false;
                self.dialog = None;
                self.pending_requests.clear();
                if let Some(credential) = &mut self.credential {
                    credential.is_arriving = false;
                }
            }
            TabEvent::Crashed if session == self.session => {
                self.has_crashed = true;
                self.is_navigating = false;
            }

            TabEvent::RequestStarted(request) => {
                if request.is_from_script() && self.pending_requests.len() < MAX_PENDING_REQUESTS {
                    self.pending_requests.insert(request.request_id.clone());
                }
                self.requests.start(session, request);
            }
            TabEvent::ResponseReceived(received) => self.on_response(&received),
            TabEvent::RequestEnded(request) => {
                self.pending_requests.remove(&request.request_id);
                if let Some(line) = self.requests.end(request) {
                    self.add_problem(format!("failed: {line}"));
                }
            }
            TabEvent::WireHeaders(extra) => self.requests.add_wire_headers(extra),
            TabEvent::DragStarted(drag) => self.dragged = Some(drag.data),

            TabEvent::FileChooserOpened(chooser) => {
                self.file_chooser = Some(FileChooser {
                    session: session.to_owned(),
                    backend_node_id: chooser.backend_node_id,
                    takes_only_one: chooser.mode == "selectSingle",
                });
            }
            TabEvent::DialogOpening(dialog) => {
                self.dialog = Some(describe_dialog(&dialog));
                self.default_prompt_text = dialog.default_prompt;
            }
            TabEvent::DialogClosed => self.dialog = None,

            TabEvent::ConsoleCalled(call) => self.console.add_call(session, call),
            TabEvent::ExceptionThrown(thrown) => {
                let message = redact::in_text(&thrown.exception_details.message());
                self.console.add_text(&format!("uncaught {message}"));
                // The message, and the place where it was thrown.
                let start: Vec<&str> = message.lines().take(2).map(str::trim).collect();
                self.add_problem(format!("uncaught {}", start.join(" ")));
            }

            _ => return false,
        }
        true
    }

    fn is_main_frame(&self, frame_id: &str) -> bool {
        frame_id == self.target_id
    }

    fn on_response(&mut self, received: &ResponseReceived) {
        let is_own_document = self.is_main_frame(&received.frame_id) && received.resource_type == "Document";
        if is_own_document {
            self.status = received.response.status();
        }
        if let Some(line) = self.requests.answer(&received.request_id, &received.response) {
            self.console.add_text(&format!("failed: {line}"));
            // The tab's heading has its document's status.
            if !is_own_document {
                self.add_problem(format!("failed: {line}"));
            }
        }
    }

    fn add_problem(&mut self, problem: String) {
        let problem = clip(&problem, MAX_PROBLEM_BYTES).into_owned();
        if self.problems.contains(&problem) {
            return;
        }
        if self.problems.len() < MAX_PROBLEMS {
            self.problems.push(problem);
        } else {
            self.unlisted_problems += 1;
        }
    }

    pub fn take_problems(&mut self) -> Vec<String> {
        let mut problems = std::mem::take(&mut self.problems);
        match std::mem::take(&mut self.unlisted_problems) {
            0 => {}
            count => problems.push(format!("{count} more; console and network list them")),
        }
        problems
    }
}
