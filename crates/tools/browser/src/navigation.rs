//! Going to another page, and waiting for things to settle.

use std::time::Duration;

use serde_json::json;
use tokio::time::timeout;
use toolrack_api::{Error, ErrorCode, Result, bail, clip, error};

use crate::args::Address;
use crate::cdp;
use crate::page::Page;
use crate::state::State;
use crate::tab::Tab;

/// Once a document is parsed, how long its pictures and its scripts' requests are waited for.
const SUBRESOURCE_TIMEOUT: Duration = Duration::from_secs(2);
/// The browser can give a navigation up before it says that a download has begun in its place.
const DOWNLOAD_START_TIMEOUT: Duration = Duration::from_secs(1);
/// What has settled may set off more, as when the answer to a request makes a script navigate.
const MAX_SETTLE_ROUNDS: usize = 2;

impl Page<'_> {
    pub async fn navigate(&self, address: &Address) -> Result<()> {
        self.prepare_to_leave().await;

        // Failures from before this navigation must not be taken for its own.
        self.browser.proxy.take_failures();
        self.update_tab(|tab| {
            tab.status = None;
            tab.has_crashed = false;
        });

        let navigation = self.devtools().call(&self.session, cdp::page::Navigate { url: &address.url }).await?;
        // A download and an HTTP error with no body are reported as errors too.
        let has_response = navigation.is_download || self.read_tab(|tab| tab.status.is_some());
        if let Some(error_text) = &navigation.error_text
            && !has_response
        {
            return Err(self.load_failure(address, error_text));
        }

        self.settle().await;
        Ok(())
    }

    /// Gets rid of a dialog or a script that would hold up a navigation.
    async fn prepare_to_leave(&self) {
        if self.read_tab(|tab| tab.dialog.is_some()) {
            let dismiss = cdp::page::HandleJavaScriptDialog { accept: false, prompt_text: None };
            let _ = self.devtools().call(&self.session, dismiss).await;
        }
        if self.url().contains("://") {
            self.interrupt_if_stuck().await;
        }
    }

    /// If the proxy refused a connection, the browser only knows that much. The proxy knows why.
    fn load_failure(&self, address: &Address, error_text: &str) -> Error {
        // Prefer the failure of the page's own host, or else a denial, as of a place that the page redirects to.
        let most_relevant = self.browser.proxy.take_failures().into_iter().min_by_key(|failure| {
            let is_own_host = Some(&failure.destination) == address.destination.as_ref();
            let is_denial = failure.error.code == ErrorCode::Denied;
            (!is_own_host, !is_denial)
        });

        match most_relevant {
            Some(failure) if error_text.contains("SOCKS") => failure.error,
            _ => error!(Unavailable, "{} did not load: {error_text}", clip(&address.url, 200)),
        }
    }

    pub async fn reload(&self) -> Result<()> {
        self.prepare_to_leave().await;
        self.update_tab(|tab| {
            tab.is_navigating = true;
            tab.has_crashed = false;
        });
        // A developer reloads to see the files that have just changed.
        self.devtools().call(&self.session, cdp::page::Reload { ignore_cache: true }).await?;
        self.settle().await;
        Ok(())
    }

    /// Goes back for -1, and forward for 1.
    pub async fn go_in_history(&self, steps: i64) -> Result<()> {
        let history = self.call(cdp::page::GetNavigationHistory {}).await?;
        let entry_id = match history.entry(steps) {
            Some(entry) if entry.url != "about:blank" => entry.id,
            _ => bail!(NotFound, "this tab has no {} page", if steps < 0 { "earlier" } else { "later" }),
        };

        self.update_tab(|tab| tab.is_navigating = true);
        self.call(cdp::page::NavigateToHistoryEntry { entry_id }).await?;
        self.settle().await;
        Ok(())
    }

    /// Waits for what an action has set off: a navigation, requests, a download, and the drawing that follows them.
    pub async fn settle(&self) {
        for _ in 0..MAX_SETTLE_ROUNDS {
            self.wait_until(|tab, _| !tab.is_navigating).await;
            let _ = timeout(DOWNLOAD_START_TIMEOUT, self.wait_until(|tab, _| !tab.awaits_outcome)).await;
            let _ = timeout(SUBRESOURCE_TIMEOUT, self.wait_until(is_idle)).await;

            // What has not finished by now is not waited for again.
            self.update_tab(|tab| {
                tab.is_loading = false;
                tab.awaits_outcome = false;
                tab.pending_requests.clear();
            });
            let _ = self.call_helper(&self.session, "nextTask", json!([])).await;

            let is_tab_quiet = self.read_tab(|tab| !tab.is_navigating && tab.pending_requests.is_empty());
            if is_tab_quiet && self.devtools().state().downloads.is_empty() {
                break;
            }
        }
    }
}

fn is_idle(tab: &Tab, state: &State) -> bool {
    !tab.is_navigating && !tab.is_loading && tab.pending_requests.is_empty() && state.downloads.is_empty()
}
