//! One tab: commands that a dialog or a crash cannot hang, navigation, and waiting for things to settle.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::timeout;
use toolrack_api::net::Destination;
use toolrack_api::{Error, Result, bail, clip, error};

use crate::browser::Browser;
use crate::state::{State, Tab, thrown};

const HELPERS: &str = include_str!("helpers.js");
/// The page's objects that a call holds, which are let go together.
pub(crate) const OBJECT_GROUP: &str = "toolrack";
/// Once a document is parsed, how long its pictures and its scripts' requests are waited for.
const STRAGGLER_TIME: Duration = Duration::from_secs(2);
/// A page that does not answer in this time is held by a script.
const ANSWER_TIME: Duration = Duration::from_secs(1);

pub(crate) struct Page<'a> {
    pub browser: &'a Browser,
    pub id: String,
    pub session: String,
}

fn outcome(mut answer: Value) -> Result<Value> {
    match answer.get("exceptionDetails") {
        Some(details) => bail!(Failed, "{}", thrown(details)),
        None => Ok(answer["result"].take()),
    }
}

impl Page<'_> {
    fn find<'s>(&self, state: &'s State) -> Option<&'s Tab> {
        state.tabs.iter().find(|tab| tab.id == self.id)
    }

    /// Something of its tab, or the default once that is closed.
    pub fn look<T: Default>(&self, at: impl FnOnce(&Tab) -> T) -> T {
        self.find(&self.browser.devtools.state.borrow()).map(at).unwrap_or_default()
    }

    pub fn change(&self, change: impl FnOnce(&mut Tab)) {
        self.browser
            .devtools
            .state
            .send_modify(|state| _ = state.tabs.iter_mut().find(|tab| tab.id == self.id).map(change));
    }

    /// Why the page can answer nothing now.
    fn obstacle(&self, state: &State) -> Option<Error> {
        match self.find(state) {
            None => Some(error!(Conflict, "the tab {} has closed", self.id)),
            Some(Tab { dialog: Some(dialog), .. }) => {
                Some(error!(Conflict, "the page shows the {dialog}; answer it with the action dialog"))
            }
            Some(Tab { has_crashed: true, .. }) => {
                Some(error!(Unavailable, "the tab has crashed; navigate loads it again"))
            }
            Some(_) => None,
        }
    }

    /// A command in the tab's own session or in that of one of its frames.
    pub async fn ask<T: DeserializeOwned>(&self, session: &str, method: &str, params: Value) -> Result<T> {
        let devtools = &self.browser.devtools;
        let is_gone = |state: &State| {
            (!state.frames.contains_key(session)).then(|| error!(NotFound, "that frame is gone; take a new snapshot"))
        };
        tokio::select! {
            biased;
            obstacle = devtools.until(|state| self.obstacle(state).or_else(|| is_gone(state))) => Err(obstacle?),
            answer = devtools.ask(session, method, params) => answer,
        }
    }

    pub async fn send(&self, method: &str, params: Value) -> Result<Value> {
        self.ask(&self.session, method, params).await
    }

    /// Runs a function of helpers.js on an object of the page, or on the document. Gives the remote object.
    pub async fn helper(
        &self,
        session: &str,
        object: Option<&str>,
        name: &str,
        arguments: Value,
        by_value: bool,
    ) -> Result<Value> {
        let call = format!("(() => {{ {HELPERS}\nreturn {name}; }})()");
        let mut params = json!({ "awaitPromise": true, "returnByValue": by_value, "objectGroup": OBJECT_GROUP });
        match object {
            Some(object) => {
                (params["objectId"], params["functionDeclaration"]) =
                    (object.into(), format!("function () {{ return {call}(this, ...{arguments}); }}").into())
            }
            None => params["expression"] = format!("{call}(...{arguments})").into(),
        }
        outcome(
            self.ask(session, if object.is_some() { "Runtime.callFunctionOn" } else { "Runtime.evaluate" }, params)
                .await?,
        )
    }

    /// An expression, statements, a function, or the body of one.
    pub async fn evaluate(&self, js: &str) -> Result<Value> {
        let run = async |expression: &str| {
            let params = json!({ "expression": expression, "replMode": true, "awaitPromise": true, "userGesture": true, "objectGroup": OBJECT_GROUP });
            outcome(self.send("Runtime.evaluate", params).await?)
        };
        let result = match run(js).await {
            Err(error) if error.message.starts_with("SyntaxError: Illegal return") => {
                run(&format!("(async () => {{{js}\n}})()")).await?
            }
            result => result?,
        };
        match result["objectId"].as_str() {
            Some(object) => {
                Ok(self.helper(&self.session, Some(object), "plain", json!([]), true).await?["value"].take())
            }
            None => Ok(result.get("value").or(result.get("unserializableValue")).cloned().unwrap_or_default()),
        }
    }

    /// Stops a script that holds the page, and gives whether one did.
    pub async fn free(&self) -> bool {
        let is_held = timeout(ANSWER_TIME, self.send("Runtime.evaluate", json!({ "expression": "1" }))).await.is_err();
        if is_held {
            let method =
                if self.look(|tab| tab.is_navigating) { "Page.stopLoading" } else { "Runtime.terminateExecution" };
            let _ = timeout(ANSWER_TIME, self.send(method, json!({}))).await;
        }
        is_held
    }

    /// Completes when `holds`, or when the page can do no more.
    pub async fn until(&self, holds: impl Fn(&Tab, &State) -> bool) {
        let is_over =
            |state: &State| self.obstacle(state).is_some() || self.find(state).is_some_and(|tab| holds(tab, state));
        let _ = self.browser.devtools.until(|state| is_over(state).then_some(())).await;
    }

    /// Waits for what an action has set off: a navigation, requests, a download, and the drawing that follows them.
    pub async fn settle(&self) {
        for _ in 0..2 {
            let is_busy = |tab: &Tab, state: &State| {
                tab.is_navigating || tab.is_loading || !tab.fetching.is_empty() || !state.downloads.is_empty()
            };
            self.until(|tab, _| !tab.is_navigating).await;
            let _ = timeout(STRAGGLER_TIME, self.until(|tab, state| !is_busy(tab, state))).await;
            self.change(|tab| (tab.is_loading, tab.fetching) = Default::default());
            let _ = self.helper(&self.session, None, "nextTask", json!([]), true).await;
            if self.look(|tab| !tab.is_navigating && tab.fetching.is_empty())
                && self.browser.devtools.state.borrow().downloads.is_empty()
            {
                break;
            }
        }
    }

    pub async fn navigate(&self, url: &str, to: Option<&Destination>) -> Result<()> {
        let devtools = &self.browser.devtools;
        if self.look(|tab| tab.dialog.is_some()) {
            let _ =
                devtools.ask::<Value>(&self.session, "Page.handleJavaScriptDialog", json!({ "accept": false })).await;
        }
        if self.look(|tab| tab.url.contains("://")) {
            self.free().await;
        }
        self.browser.proxy.take_failures();
        self.change(|tab| (tab.status, tab.has_crashed) = (None, false));
        let begun: Value = devtools.ask(&self.session, "Page.navigate", json!({ "url": url })).await?;
        if let Some(fault) =
            begun["errorText"].as_str().filter(|_| begun["isDownload"] != true && self.look(|tab| tab.status.is_none()))
        {
            let mut failures = self.browser.proxy.take_failures();
            // The page's own, or else that of a place which it redirects to.
            failures.sort_by_key(|(failed, error)| (Some(failed) != to, error.code != toolrack_api::ErrorCode::Denied));
            let cause = failures.into_iter().next().filter(|_| fault.contains("SOCKS")).map(|(_, error)| error);
            return Err(cause.unwrap_or_else(|| error!(Unavailable, "{} did not load: {fault}", clip(url, 200))));
        }
        self.settle().await;
        Ok(())
    }

    pub async fn back(&self) -> Result<()> {
        let history = self.send("Page.getNavigationHistory", json!({})).await?;
        let earlier = history["currentIndex"]
            .as_u64()
            .and_then(|at| history["entries"].get(usize::try_from(at).ok()?.checked_sub(1)?));
        let entry = earlier
            .filter(|entry| entry["url"] != "about:blank")
            .ok_or_else(|| error!(NotFound, "this tab has no earlier page"))?;
        self.change(|tab| tab.is_navigating = true);
        self.send("Page.navigateToHistoryEntry", json!({ "entryId": entry["id"] })).await?;
        self.settle().await;
        Ok(())
    }

    /// Its id, title and address, on a line and for programs.
    pub async fn whereabouts(&self) -> (String, Value) {
        let about = self
            .browser
            .devtools
            .ask::<Value>("", "Target.getTargetInfo", json!({ "targetId": self.look(|tab| tab.target.clone()) }))
            .await;
        let (url, status) = self.look(|tab| (clip(&tab.url, 500).into_owned(), tab.status));
        let title =
            clip(about.unwrap_or_default()["targetInfo"]["title"].as_str().unwrap_or_default(), 200).into_owned();
        let failure =
            status.filter(|&status| status >= 400).map(|status| format!(" (HTTP {status})")).unwrap_or_default();
        (
            format!("{} {title:?} {url}{failure}", self.id),
            json!({ "tab_id": self.id, "title": title, "url": url, "status": status }),
        )
    }
}
