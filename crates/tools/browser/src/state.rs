//! The tabs and frames of a browser, as its events tell them.

use std::collections::{HashMap, HashSet, VecDeque};

use serde_json::{Value, json};
use toolrack_api::{Output, clip};

use crate::devtools::DevTools;

const MAX_CONSOLE_LINES: usize = 200;
const MAX_NEWS: usize = 12;
const MAX_TABS: usize = 50;
const MAX_DOWNLOAD_BYTES: f64 = (512 << 20) as f64;

#[derive(Default)]
pub(crate) struct Tab {
    pub id: String,
    /// Also the id of its main frame.
    pub target: String,
    pub session: String,
    pub url: String,
    /// From a navigation's request until its document is parsed, or it is given up.
    pub is_navigating: bool,
    pub is_loading: bool,
    /// Of its document.
    pub status: Option<u64>,
    pub has_crashed: bool,
    pub dialog: Option<String>,
    /// What a prompt offers.
    pub usual_answer: String,
    /// The session and the details of the file chooser that a click has opened.
    pub chooser: Option<(String, Value)>,
    /// Its scripts' requests since the last action began.
    pub fetching: HashSet<String>,
    pub console: VecDeque<String>,
}

/// A tab's main frame, or a frame in another process.
pub(crate) struct Frame {
    pub target: String,
    /// The session of the frame around it.
    pub parent: Option<String>,
    /// Counts its documents. The browser's ids of nodes start anew with each process.
    pub document: u64,
}

#[derive(Default)]
pub(crate) struct State {
    /// In an attached browser, the context that holds toolrack's tabs.
    pub context: Option<String>,
    pub tabs: Vec<Tab>,
    pub current: Option<String>,
    /// By session.
    pub frames: HashMap<String, Frame>,
    /// What has happened that no result has told yet.
    pub news: Vec<String>,
    /// The names of the running downloads, by their ids.
    pub downloads: HashMap<String, String>,
    pub has_ended: bool,
    tabs_so_far: u64,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

impl State {
    pub fn tell(&mut self, news: String) {
        if self.news.len() < MAX_NEWS && !self.news.contains(&news) {
            self.news.push(news);
        }
    }

    /// `session` and those of the frames around it, from the inside.
    pub fn lineage(&self, session: &str) -> Vec<String> {
        std::iter::successors(Some(session.to_owned()), |inner| self.frames.get(inner)?.parent.clone()).collect()
    }

    fn attach(&mut self, devtools: &DevTools, parent: &str, params: &Value) {
        let (about, session) = (&params["targetInfo"], text(&params["sessionId"]));
        let is_ours = self.context.as_ref().is_none_or(|context| about["browserContextId"] == *context);
        let (is_tab, target) = (about["type"] == "page" && parent.is_empty(), text(&about["targetId"]));
        if !is_ours || !(is_tab || about["type"] == "iframe") {
            devtools.tell(&session, "Runtime.runIfWaitingForDebugger", json!({}));
            return devtools.tell(parent, "Target.detachFromTarget", json!({ "sessionId": session }));
        }
        if is_tab && self.tabs.len() >= MAX_TABS {
            self.tell(format!("a new tab was closed, since {MAX_TABS} are open"));
            return devtools.tell("", "Target.closeTarget", json!({ "targetId": target }));
        }
        for (method, params) in [
            ("Page.enable", json!({})),
            ("Runtime.enable", json!({})),
            ("Network.enable", json!({ "maxTotalBufferSize": 1, "maxPostDataSize": 1 })),
            ("Page.setInterceptFileChooserDialog", json!({ "enabled": true })),
            ("Emulation.setFocusEmulationEnabled", json!({ "enabled": true })),
            ("Target.setAutoAttach", json!({ "autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true })),
            ("Runtime.runIfWaitingForDebugger", json!({})),
        ] {
            devtools.tell(&session, method, params);
        }
        self.frames.insert(
            session.clone(),
            Frame { target: target.clone(), parent: (!is_tab).then(|| parent.into()), document: 0 },
        );
        if is_tab {
            self.tabs_so_far += 1;
            let id = format!("t{}", self.tabs_so_far);
            if about["openerId"].is_string() {
                self.tell(format!("the page opened the tab {id}; pass tab_id to use it"));
            }
            self.tabs.push(Tab { id, target, session, url: text(&about["url"]), ..Tab::default() });
        }
    }

    fn download(&mut self, devtools: &DevTools, params: &Value) {
        let id = text(&params["guid"]);
        match params["state"].as_str() {
            None => _ = self.downloads.insert(id, text(&params["suggestedFilename"])),
            Some("inProgress")
                if ["receivedBytes", "totalBytes"]
                    .iter()
                    .any(|size| params[size].as_f64() > Some(MAX_DOWNLOAD_BYTES)) =>
            {
                devtools.tell("", "Browser.cancelDownload", json!({ "guid": id, "browserContextId": self.context }));
            }
            Some("inProgress") => {}
            Some(state) => match self.downloads.remove(&id) {
                Some(name) if state == "completed" => {
                    self.tell(format!("downloaded {}", params["filePath"].as_str().unwrap_or(&name)))
                }
                Some(name) => self.tell(format!("the download of {name:.200} failed, or is over 512 MiB")),
                None => {}
            },
        }
    }

    /// Takes in an event, and gives whether anyone could be waiting for it.
    pub fn note(&mut self, devtools: &DevTools, session: &str, method: &str, params: &Value) -> bool {
        match method {
            "Target.attachedToTarget" => self.attach(devtools, session, params),
            "Target.detachedFromTarget" => {
                self.frames.remove(&text(&params["sessionId"]));
                self.tabs.retain(|tab| params["sessionId"] != tab.session);
            }
            "Browser.downloadWillBegin" | "Browser.downloadProgress" => self.download(devtools, params),
            _ => return self.note_in_tab(devtools, session, method, params),
        }
        true
    }

    fn note_in_tab(&mut self, devtools: &DevTools, session: &str, method: &str, params: &Value) -> bool {
        let (top, frame_id) = (self.lineage(session).pop(), params.get("frameId").unwrap_or(&params["frame"]["id"]));
        let (Some(tab), Some(frame)) =
            (self.tabs.iter_mut().find(|tab| Some(&tab.session) == top.as_ref()), self.frames.get_mut(session))
        else {
            return false;
        };
        let (is_main, mut logged) = (*frame_id == tab.target, None);
        frame.document += u64::from(method == "Page.frameNavigated" && *frame_id == frame.target);
        match method {
            "Page.frameRequestedNavigation" if is_main && params["disposition"] == "currentTab" => {
                tab.is_navigating = true
            }
            "Page.frameStartedLoading" if is_main => (tab.is_navigating, tab.is_loading) = (true, true),
            "Page.domContentEventFired" if session == tab.session => tab.is_navigating = false,
            "Page.frameStoppedLoading" if is_main => (tab.is_navigating, tab.is_loading) = (false, false),
            "Page.navigatedWithinDocument" if is_main => (tab.url, tab.is_navigating) = (text(&params["url"]), false),
            "Page.frameNavigated" if is_main => {
                let frame = &params["frame"];
                tab.url = frame["unreachableUrl"]
                    .as_str()
                    .map_or_else(|| text(&frame["url"]) + &text(&frame["urlFragment"]), Into::into);
                (tab.has_crashed, tab.dialog) = (false, None);
                tab.fetching.clear();
            }
            "Network.requestWillBeSent"
                if matches!(params["type"].as_str(), Some("XHR" | "Fetch")) && tab.fetching.len() < 100 =>
            {
                tab.fetching.insert(text(&params["requestId"]));
            }
            "Network.responseReceived" => {
                let status = params["response"]["status"].as_u64();
                tab.status = if is_main && params["type"] == "Document" { status } else { tab.status };
                logged = status
                    .filter(|&status| status >= 400)
                    .map(|status| format!("HTTP {status}: {}", text(&params["response"]["url"])));
            }
            "Network.loadingFinished" | "Network.loadingFailed" => _ = tab.fetching.remove(&text(&params["requestId"])),
            "Inspector.targetCrashed" if session == tab.session => (tab.has_crashed, tab.is_navigating) = (true, false),
            "Page.fileChooserOpened" => tab.chooser = Some((session.into(), params.clone())),
            "Page.javascriptDialogClosed" => tab.dialog = None,
            "Page.javascriptDialogOpening" => {
                let shown = format!("{} {:?}", text(&params["type"]), clip(&text(&params["message"]), 500));
                if matches!(params["type"].as_str(), Some("alert" | "beforeunload")) {
                    devtools.tell(session, "Page.handleJavaScriptDialog", json!({ "accept": true }));
                    self.tell(format!("accepted the {shown}"));
                    return true;
                }
                (tab.dialog, tab.usual_answer) = (Some(shown), text(&params["defaultPrompt"]));
            }
            "Runtime.consoleAPICalled" => {
                let shown = |argument: &Value| {
                    argument.get("value").or(argument.get("description")).unwrap_or(&argument["type"]).text()
                };
                let words: Vec<_> = params["args"].as_array().into_iter().flatten().map(shown).collect();
                logged = Some(format!("{}: {}", text(&params["type"]), words.join(" ")));
            }
            "Runtime.exceptionThrown" => logged = Some(format!("uncaught {}", thrown(&params["exceptionDetails"]))),
            _ => return false,
        }
        tab.console.extend(logged.map(|line| clip(&line, 1000).into()));
        tab.console.drain(..tab.console.len().saturating_sub(MAX_CONSOLE_LINES));
        true
    }
}

/// What a script threw.
pub(crate) fn thrown(details: &Value) -> String {
    let exception = &details["exception"];
    clip(&exception.get("description").or(exception.get("value")).unwrap_or(&details["text"]).text(), 1000).into()
}
