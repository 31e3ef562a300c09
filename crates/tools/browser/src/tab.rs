//! What is known of one tab, and how its events change that.

use std::collections::{HashSet, VecDeque};

use toolrack_api::clip;

use crate::cdp::TabEvent;
use crate::cdp::network::ResponseReceived;
use crate::cdp::runtime::RemoteObject;
use crate::state::describe_dialog;

const MAX_CONSOLE_LINES: usize = 200;
const MAX_CONSOLE_LINE_BYTES: usize = 1000;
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
    pub console: VecDeque<String>,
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
            }
            TabEvent::Crashed if session == self.session => {
                self.has_crashed = true;
                self.is_navigating = false;
            }

            TabEvent::RequestStarted(request)
                if request.is_from_script() && self.pending_requests.len() < MAX_PENDING_REQUESTS =>
            {
                self.pending_requests.insert(request.request_id);
            }
            TabEvent::ResponseReceived(received) => self.on_response(&received),
            TabEvent::RequestEnded(request) => {
                self.pending_requests.remove(&request.request_id);
            }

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

            TabEvent::ConsoleCalled(call) => {
                let arguments: Vec<String> = call.args.iter().map(RemoteObject::console_text).collect();
                self.log(&format!("{}: {}", call.level, arguments.join(" ")));
            }
            TabEvent::ExceptionThrown(thrown) => self.log(&format!("uncaught {}", thrown.exception_details.message())),

            _ => return false,
        }
        true
    }

    fn is_main_frame(&self, frame_id: &str) -> bool {
        frame_id == self.target_id
    }

    fn on_response(&mut self, received: &ResponseReceived) {
        let status = received.response.status();
        if self.is_main_frame(&received.frame_id) && received.resource_type == "Document" {
            self.status = status;
        }
        if let Some(status) = status
            && is_http_error(status)
        {
            self.log(&format!("HTTP {status}: {}", received.response.url));
        }
    }

    fn log(&mut self, line: &str) {
        if self.console.len() >= MAX_CONSOLE_LINES {
            self.console.pop_front();
        }
        self.console.push_back(clip(line, MAX_CONSOLE_LINE_BYTES).into_owned());
    }
}
