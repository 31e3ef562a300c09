//! The tabs, frames and downloads of a browser, as its events report them.

use std::collections::HashMap;

use toolrack_api::clip;

use crate::cdp::browser::{CancelDownload, DownloadProgress};
use crate::cdp::page::{HandleJavaScriptDialog, JavascriptDialogOpening};
use crate::cdp::target::{AttachedToTarget, TargetInfo};
use crate::cdp::{self, Event, TabEvent};
use crate::devtools::{BROWSER_SESSION, DevTools};
use crate::own_calls::AskedHosts;
use crate::redact::TypedPasswords;
use crate::tab::Tab;

const MAX_NOTICES: usize = 12;
const MAX_TABS: usize = 50;
const MAX_DOWNLOAD_BYTES: f64 = (512 << 20) as f64;
const MAX_DIALOG_MESSAGE_BYTES: usize = 500;

/// A frame with a session of its own: a tab's main frame, or a frame in another process.
pub(crate) struct Frame {
    pub target_id: String,
    /// The session of the frame around it.
    pub parent_session: Option<String>,
    /// Counts its documents. The browser's ids of nodes start anew with each process.
    pub document: u64,
}

#[derive(Default)]
pub(crate) struct State {
    /// In an attached browser, the context that holds toolrack's tabs.
    pub context_id: Option<String>,
    pub tabs: Vec<Tab>,
    pub current_tab_id: Option<String>,
    /// By session.
    pub frames: HashMap<String, Frame>,
    /// What has happened that no result has reported yet.
    pub notices: Vec<String>,
    /// The names of the running downloads, by their ids.
    pub downloads: HashMap<String, String>,
    /// The files of the downloads that have ended since the last result.
    pub downloaded: Vec<String>,
    pub asked_hosts: AskedHosts,
    pub typed_passwords: TypedPasswords,
    /// The session of each worker, with that of the frame or worker that started it.
    workers: HashMap<String, String>,
    pub has_ended: bool,
    tabs_opened: u64,
}

impl State {
    pub fn tab(&self, id: &str) -> Option<&Tab> {
        self.tabs.iter().find(|tab| tab.id == id)
    }

    /// The tab that was last used or, if that has closed, the newest.
    pub fn current_tab(&self) -> Option<&Tab> {
        let last_used = self.current_tab_id.as_deref().and_then(|id| self.tab(id));
        last_used.or(self.tabs.last())
    }

    /// The sessions of the frames around the frame of `session`, from the inside out.
    pub fn ancestor_sessions(&self, session: &str) -> Vec<String> {
        let mut ancestors = Vec::new();
        let mut inner = session;
        while let Some(parent) = self.parent_session(inner) {
            ancestors.push(parent.to_owned());
            inner = parent;
        }
        ancestors
    }

    fn parent_session(&self, session: &str) -> Option<&str> {
        self.frames.get(session)?.parent_session.as_deref()
    }

    /// The tab that the frame of `session` is in.
    fn tab_around(&mut self, session: &str) -> Option<&mut Tab> {
        let ancestors = self.ancestor_sessions(session);
        let outermost = ancestors.last().map_or(session, String::as_str);
        self.tabs.iter_mut().find(|tab| tab.session == outermost)
    }

    fn add_notice(&mut self, notice: String) {
        if self.notices.len() < MAX_NOTICES && !self.notices.contains(&notice) {
            self.notices.push(notice);
        }
    }

    /// Applies an event of `session`. Returns whether anyone could be waiting for it.
    pub fn apply(&mut self, devtools: &DevTools, session: &str, event: Event) -> bool {
        match event {
            Event::Attached(attached) => self.on_attached(devtools, session, attached),
            Event::Detached(detached) => {
                self.frames.remove(&detached.session_id);
                self.workers.remove(&detached.session_id);
                self.tabs.retain(|tab| tab.session != detached.session_id);
            }
            Event::DownloadWillBegin(download) => {
                self.downloads.insert(download.guid, download.suggested_filename);
                for tab in &mut self.tabs {
                    tab.awaits_outcome = false;
                }
            }
            Event::DownloadProgress(progress) => self.on_download_progress(devtools, progress),
            Event::WebSocketCreated(socket) => self.asked_hosts.add(&socket.url),
            Event::RequestPaused(held) => {
                let tab = self.tabs.iter().find(|tab| tab.session == session);
                devtools.notify(session, crate::auth::release(tab, held));
            }
            Event::InTab(event) => {
                if let TabEvent::RequestStarted(sent) = &event {
                    self.asked_hosts.add(&sent.request.url);
                    self.on_tab_event(devtools, session, event);
                } else {
                    return self.on_tab_event(devtools, session, event);
                }
            }
        }
        true
    }

    fn on_attached(&mut self, devtools: &DevTools, parent_session: &str, attached: AttachedToTarget) {
        let AttachedToTarget { session_id: session, target_info: target } = attached;
        let is_ours = self.context_id.is_none() || target.browser_context_id == self.context_id;
        let is_tab = target.kind == "page" && parent_session == BROWSER_SESSION;
        let is_frame = target.kind == "iframe";

        if is_ours && target.kind.ends_with("worker") {
            set_up_scripts(devtools, &session);
            self.workers.insert(session, parent_session.to_owned());
            return;
        }
        if !is_ours || !(is_tab || is_frame) {
            devtools.notify(&session, cdp::runtime::RunIfWaitingForDebugger {});
            devtools.notify(parent_session, cdp::target::DetachFromTarget { session_id: &session });
            return;
        }
        if is_tab && self.tabs.len() >= MAX_TABS {
            self.add_notice(format!("a new tab was closed, since {MAX_TABS} are open"));
            devtools.notify(BROWSER_SESSION, cdp::target::CloseTarget { target_id: target.target_id });
            return;
        }

        set_up_session(devtools, &session);
        let parent_session = if is_tab { None } else { Some(parent_session.to_owned()) };
        let frame = Frame { target_id: target.target_id.clone(), parent_session, document: 0 };
        self.frames.insert(session.clone(), frame);
        if is_tab {
            self.add_tab(session, target);
        }
    }

    fn add_tab(&mut self, session: String, target: TargetInfo) {
        self.tabs_opened += 1;
        let id = format!("t{}", self.tabs_opened);
        if target.opener_id.is_some() {
            self.add_notice(format!("the page opened the tab {id}; pass tab_id to use it"));
        }
        self.tabs.push(Tab::new(id, target.target_id, session, target.url));
    }

    fn on_download_progress(&mut self, devtools: &DevTools, progress: DownloadProgress) {
        if progress.state == "inProgress" {
            if progress.received_bytes > MAX_DOWNLOAD_BYTES || progress.total_bytes > MAX_DOWNLOAD_BYTES {
                let cancel = CancelDownload { guid: &progress.guid, browser_context_id: self.context_id.as_deref() };
                devtools.notify(BROWSER_SESSION, cancel);
            }
            return;
        }

        let Some(name) = self.downloads.remove(&progress.guid) else { return };
        if progress.state == "completed" {
            if self.downloaded.len() < MAX_NOTICES {
                self.downloaded.push(progress.file_path.unwrap_or(name));
            }
        } else {
            self.add_notice(format!("the download of {name:.200} failed, or is over 512 MiB"));
        }
    }

    fn on_tab_event(&mut self, devtools: &DevTools, session: &str, event: TabEvent) -> bool {
        // What a worker does counts for the frame that it works for.
        let mut session = session.to_owned();
        while let Some(starter) = self.workers.get(&session) {
            session = starter.clone();
        }
        let session = session.as_str();

        let Some(frame) = self.frames.get_mut(session) else { return false };
        if let TabEvent::Navigated(navigated) = &event
            && navigated.frame.id == frame.target_id
        {
            frame.document += 1;
        }

        let Some(tab) = self.tab_around(session) else { return false };
        if let TabEvent::DialogOpening(dialog) = &event
            && matches!(dialog.kind.as_str(), "alert" | "beforeunload")
        {
            devtools.notify(session, HandleJavaScriptDialog { accept: true, prompt_text: None });
            self.add_notice(format!("accepted the {}", describe_dialog(dialog)));
            return true;
        }
        tab.apply(session, event)
    }
}

/// Such as `confirm "Delete it?"`.
pub(crate) fn describe_dialog(dialog: &JavascriptDialogOpening) -> String {
    format!("{} {:?}", dialog.kind, clip(&dialog.message, MAX_DIALOG_MESSAGE_BYTES))
}

/// Subscribes to the events of a new tab or frame, and then lets it run.
fn set_up_session(devtools: &DevTools, session: &str) {
    devtools.notify(session, cdp::page::Enable {});
    devtools.notify(session, cdp::page::SetInterceptFileChooserDialog { enabled: true });
    devtools.notify(session, cdp::emulation::SetFocusEmulationEnabled { enabled: true });
    set_up_scripts(devtools, session);
}

/// The part of that which a worker needs too.
fn set_up_scripts(devtools: &DevTools, session: &str) {
    devtools.notify(session, cdp::runtime::Enable {});
    let keep_bodies = cdp::network::Enable {
        max_total_buffer_size: 32 << 20,
        max_resource_buffer_size: 4 << 20,
        max_post_data_size: 64 << 10,
    };
    devtools.notify(session, keep_bodies);
    devtools.notify(session, cdp::target::SetAutoAttach::to_children());
    devtools.notify(session, cdp::runtime::RunIfWaitingForDebugger {});
}
