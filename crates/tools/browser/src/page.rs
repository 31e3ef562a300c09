//! A handle on one tab, with commands that a dialog or a crash cannot hang.

use std::time::Duration;

use tokio::time::timeout;
use toolrack_api::{Error, ErrorCode, Result, clip, error};

use crate::browser::Browser;
use crate::cdp::{self, Command};
use crate::devtools::{BROWSER_SESSION, DevTools};
use crate::output::{MAX_TITLE_BYTES, MAX_URL_BYTES, PageInfo};
use crate::state::State;
use crate::tab::Tab;

/// A page that does not answer in this time is held by a script.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) struct Page<'a> {
    pub browser: &'a Browser,
    pub tab_id: String,
    /// The tab's own session.
    pub session: String,
}

impl Page<'_> {
    pub fn devtools(&self) -> &DevTools {
        &self.browser.devtools
    }

    /// Reads something from the tab's state. Once the tab has closed, that is the default.
    pub fn read_tab<T: Default>(&self, read: impl FnOnce(&Tab) -> T) -> T {
        match self.devtools().state().tab(&self.tab_id) {
            Some(tab) => read(tab),
            None => T::default(),
        }
    }

    /// Does nothing once the tab has closed.
    pub fn update_tab(&self, update: impl FnOnce(&mut Tab)) {
        self.devtools().update_state(|state| {
            if let Some(tab) = state.tabs.iter_mut().find(|tab| tab.id == self.tab_id) {
                update(tab);
            }
        });
    }

    pub fn url(&self) -> String {
        self.read_tab(|tab| tab.url.clone())
    }

    pub fn is_error_page(&self) -> bool {
        self.read_tab(|tab| tab.is_error_page)
    }

    fn target_id(&self) -> String {
        self.read_tab(|tab| tab.target_id.clone())
    }

    /// Which of its documents the frame of `session` shows. `None` if the frame is gone.
    pub fn document_number(&self, session: &str) -> Option<u64> {
        self.devtools().state().frames.get(session).map(|frame| frame.document)
    }

    /// The tab's own session, and then those of its frames in other processes.
    pub fn sessions(&self) -> Vec<String> {
        let state = self.devtools().state();
        let mut sessions = vec![self.session.clone()];
        for session in state.frames.keys() {
            if state.ancestor_sessions(session).contains(&self.session) {
                sessions.push(session.clone());
            }
        }
        sessions
    }

    /// Sends a command in the tab's own session.
    pub async fn call<C: Command>(&self, command: C) -> Result<C::Response> {
        self.call_in(&self.session, command).await
    }

    /// Sends a command in one of the tab's sessions. It fails as soon as it is clear that no answer will come.
    pub async fn call_in<C: Command>(&self, session: &str, command: C) -> Result<C::Response> {
        tokio::select! {
            biased;
            reason = self.devtools().wait_for(|state| self.why_session_is_unusable(state, session)) => Err(reason?),
            answer = self.devtools().call(session, command) => answer,
        }
    }

    /// Runs the step that makes an action take effect, such as the click itself.
    ///
    /// If the step opens a dialog or closes the tab, it gets no answer. That is a success, with `None`.
    /// If either has happened before the step, nothing is done, and that is an error.
    pub async fn act<T>(&self, step: impl Future<Output = Result<T>>) -> Result<Option<T>> {
        self.ensure_usable()?;
        match step.await {
            Ok(answer) => Ok(Some(answer)),
            Err(error) if error.code == ErrorCode::Conflict => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Fails if the tab has closed or crashed, or shows a dialog.
    pub fn ensure_usable(&self) -> Result<()> {
        match self.why_unusable(&self.devtools().state()) {
            Some(reason) => Err(reason),
            None => Ok(()),
        }
    }

    /// Why the page can answer nothing now.
    fn why_unusable(&self, state: &State) -> Option<Error> {
        let Some(tab) = state.tab(&self.tab_id) else {
            return Some(error!(Conflict, "the tab {} has closed", self.tab_id));
        };
        if let Some(dialog) = &tab.dialog {
            return Some(error!(Conflict, "the page shows the {dialog}; answer it with the action dialog"));
        }
        if tab.has_crashed {
            return Some(error!(Unavailable, "the tab has crashed; navigate loads it again"));
        }
        None
    }

    fn why_session_is_unusable(&self, state: &State, session: &str) -> Option<Error> {
        if let Some(reason) = self.why_unusable(state) {
            return Some(reason);
        }
        if !state.frames.contains_key(session) {
            return Some(error!(NotFound, "that frame is gone; take a new snapshot"));
        }
        None
    }

    /// Waits until `condition` is true, or the page can do no more.
    pub async fn wait_until(&self, condition: impl Fn(&Tab, &State) -> bool) {
        let is_over = |state: &State| match state.tab(&self.tab_id) {
            Some(tab) => self.why_unusable(state).is_some() || condition(tab, state),
            None => true,
        };
        let _ = self.devtools().wait_until(is_over).await;
    }

    /// Waits until the tab has closed or crashed, or shows a dialog.
    pub async fn wait_until_unusable(&self) {
        self.wait_until(|_, _| false).await;
    }

    /// Succeeds once the page has answered a trivial command.
    pub async fn ping(&self) -> Result<()> {
        self.call(cdp::runtime::Evaluate { expression: "1", ..Default::default() }).await?;
        Ok(())
    }

    /// If the page does not answer, stops its loading or its script. Returns whether it had to.
    pub async fn interrupt_if_stuck(&self) -> bool {
        if timeout(ANSWER_TIMEOUT, self.ping()).await.is_ok() {
            return false;
        }

        if self.read_tab(|tab| tab.is_navigating) {
            let _ = timeout(ANSWER_TIMEOUT, self.call(cdp::page::StopLoading {})).await;
        } else {
            let _ = timeout(ANSWER_TIMEOUT, self.call(cdp::runtime::TerminateExecution {})).await;
        }
        true
    }

    /// The tab closes a moment later.
    pub async fn request_close(&self) -> Result<()> {
        let close = cdp::target::CloseTarget { target_id: self.target_id() };
        self.devtools().call(BROWSER_SESSION, close).await?;
        Ok(())
    }

    /// This asks the browser and not the page, so it works while the page is stuck.
    pub async fn info(&self) -> PageInfo {
        let describe = cdp::target::GetTargetInfo { target_id: self.target_id() };
        let described = self.devtools().call(BROWSER_SESSION, describe).await.unwrap_or_default();
        let title = described.target_info.title.unwrap_or_default();

        let [title, url] = [title, self.url()].map(|text| self.devtools().state().typed_passwords.in_address(&text));

        PageInfo {
            tab_id: self.tab_id.clone(),
            title: clip(&title, MAX_TITLE_BYTES).into_owned(),
            url: clip(&url, MAX_URL_BYTES).into_owned(),
            status: self.read_tab(|tab| tab.status),
        }
    }
}
