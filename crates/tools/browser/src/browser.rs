//! One session's browser, and its tabs.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use toolrack_api::{Context, ErrorCode, Result, bail, clip};

use crate::devtools::DevTools;
use crate::element::Refs;
use crate::launch::{self, Process};
use crate::page::Page;
use crate::proxy::Proxy;

const MAX_BLOCKS_TOLD: usize = 3;

pub(crate) struct Browser {
    pub devtools: Arc<DevTools>,
    pub proxy: Proxy,
    pub refs: Mutex<Refs>,
    process: Option<Process>,
}

impl Browser {
    pub async fn start(headless: Option<bool>, cx: &Context) -> Result<Self> {
        let proxy = Proxy::start(cx.network()).await?;
        let (devtools, process) = launch::connect(headless, &proxy.address, cx).await?;
        Ok(Self { devtools, proxy, refs: Mutex::default(), process })
    }

    pub async fn stop(&self) {
        if let Some(Process { job, .. }) = &self.process {
            job.stop();
            job.until(|_| false).await;
        }
    }

    pub fn has_ended(&self) -> bool {
        self.devtools.state.borrow().has_ended
    }

    /// The id and the address of the tab that `wanted` names, or else of the current one.
    pub fn tab(&self, wanted: Option<&str>) -> Result<(String, String)> {
        let state = self.devtools.state.borrow();
        let named = |id: &str| state.tabs.iter().find(|tab| tab.id == id);
        match (wanted, wanted.map_or_else(|| state.current.as_deref().and_then(named).or(state.tabs.last()), named)) {
            (_, Some(tab)) => Ok((tab.id.clone(), tab.url.clone())),
            (Some(id), None) => bail!(NotFound, "there is no tab {:?}; list_tabs shows them", clip(id, 40)),
            (None, None) => bail!(NotFound, "no tab is open; use open_tab with a url"),
        }
    }

    /// Makes the tab the current one.
    pub fn page(&self, wanted: Option<&str>) -> Result<Page<'_>> {
        let (id, mut session) = (self.tab(wanted)?.0, String::new());
        self.devtools.state.send_modify(|state| {
            session.extend(state.tabs.iter().filter(|tab| tab.id == id).map(|tab| &*tab.session));
            state.current = Some(id.clone());
        });
        self.devtools.tell(&session, "Page.bringToFront", json!({}));
        Ok(Page { browser: self, id, session })
    }

    pub async fn new_page(&self) -> Result<Page<'_>> {
        let mut blank = json!({ "url": "about:blank" });
        self.devtools.state.borrow().context.iter().for_each(|context| blank["browserContextId"] = json!(context));
        let made: Value = self.devtools.ask("", "Target.createTarget", blank).await?;
        let id = self
            .devtools
            .state
            .borrow()
            .tabs
            .iter()
            .find(|tab| made["targetId"] == tab.target)
            .map(|tab| tab.id.clone());
        let Some(id) = id else { bail!(TooLarge, "too many tabs are open; close some") };
        let page = self.page(Some(&id))?;
        // Chromium's renderer can crash if a navigation overtakes its start.
        page.send("Page.getFrameTree", json!({})).await?;
        Ok(page)
    }

    pub async fn list_tabs(&self) -> Result<Vec<Value>> {
        let (targets, current): (Value, _) =
            (self.devtools.ask("", "Target.getTargets", json!({})).await?, self.tab(None).unwrap_or_default().0);
        let title = |target: &str| {
            Some(clip(
                targets["targetInfos"].as_array()?.iter().find(|about| about["targetId"] == target)?["title"]
                    .as_str()?,
                200,
            ))
        };
        let state = self.devtools.state.borrow();
        Ok(state.tabs.iter().map(|tab| json!({ "tab_id": tab.id, "title": title(&tab.target), "url": clip(&tab.url, 500), "current": tab.id == current })).collect())
    }

    /// What has happened since the last result.
    pub fn take_news(&self) -> Vec<String> {
        let mut news = Vec::new();
        self.devtools.state.send_modify(|state| {
            news = std::mem::take(&mut state.news);
            news.extend(state.downloads.values().take(3).map(|name| format!("still downloading {name:.200}")));
        });
        let blocked = self.proxy.take_failures().into_iter().filter(|(_, error)| error.code == ErrorCode::Denied);
        news.extend(blocked.take(MAX_BLOCKS_TOLD).map(|(_, error)| format!("blocked: {}", error.message)));
        news
    }
}
