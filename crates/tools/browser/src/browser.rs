//! One session's browser, and its tabs.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use toolrack_api::util::random_name;
use toolrack_api::{Context, Error, ErrorCode, Result, bail, clip, error};

use crate::attach::attach;
use crate::cookies::CookieFile;
use crate::devtools::{BROWSER_SESSION, DevTools};
use crate::launch::{Process, launch};
use crate::output::{ListedTab, MAX_TITLE_BYTES, MAX_URL_BYTES};
use crate::page::Page;
use crate::proxy::Proxy;
use crate::refs::Refs;
use crate::{Settings, cdp, snap};

const MAX_REPORTED_DOWNLOADS: usize = 3;
/// How long a browser gets to write its named profile and end.
const CLOSING_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_REPORTED_BLOCKS: usize = 3;
/// How long a browser that failed to start gets to exit, so that all it printed can be shown.
const FAILED_START_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) struct Browser {
    pub devtools: Arc<DevTools>,
    pub proxy: Proxy,
    pub refs: Mutex<Refs>,
    /// `None` for a browser that was attached to.
    process: Option<Process>,
    /// Only a named profile has one.
    cookies: Option<CookieFile>,
    download_folder: PathBuf,
}

impl Browser {
    /// Starts a browser, or attaches to the one that the settings name.
    pub async fn start(headless: Option<bool>, profile: Option<&str>, cx: &Context) -> Result<Self> {
        let proxy = Proxy::start(cx.http().clone()).await?;
        let settings = cx.settings::<Settings>();
        let (devtools, process) = match &settings.connect {
            Some(_) if profile.is_some() => bail!(Unsupported, "a browser that browser.connect names has no profiles"),
            Some(address) => (attach(address, &proxy.address, cx).await?, None),
            None => {
                let headless = headless.or(settings.headless).unwrap_or(true);
                let (devtools, process) = launch(&settings, headless, profile, &proxy.address, cx).await?;
                (devtools, Some(process))
            }
        };

        proxy.follow(&devtools);

        let download_folder = cx.scope().roots().folders.file_cache().join("downloads").join(random_name('d'));
        let mut browser = Self { devtools, proxy, refs: Mutex::default(), process, cookies: None, download_folder };
        browser.allow_downloads();
        browser.watch_for_tabs().await?;
        if let Some(process) = &browser.process
            && profile.is_some()
        {
            browser.cookies = Some(CookieFile::restore(&process.profile.path, &browser.devtools, cx).await?);
        }
        Ok(browser)
    }

    pub fn profile_name(&self) -> Option<&str> {
        self.process.as_ref()?.profile.name.as_deref()
    }

    /// Does nothing unless the profile has a name.
    pub async fn save_cookies(&self, cx: &Context) {
        if let Some(cookies) = &self.cookies
            && let Err(error) = cookies.save(&self.devtools, cx).await
        {
            let notice = format!("the profile's cookies were not saved: {}", error.message);
            self.devtools.update_state(|state| state.notices.push(notice));
        }
    }

    fn own_downloads(&self) -> Option<&Path> {
        self.process.as_ref()?.own_downloads.as_deref()
    }

    fn allow_downloads(&self) {
        let folder = self.own_downloads().unwrap_or(&self.download_folder);
        let behavior = cdp::browser::SetDownloadBehavior {
            behavior: "allow",
            download_path: &folder.to_string_lossy(),
            events_enabled: true,
            browser_context_id: self.context_id(),
        };
        self.devtools.notify(BROWSER_SESSION, behavior);
    }

    /// This is the first command that a new process must answer, so a failed start shows here.
    async fn watch_for_tabs(&self) -> Result<()> {
        let answer = self.devtools.call(BROWSER_SESSION, cdp::target::SetAutoAttach::to_tabs()).await;
        let Some(process) = &self.process else { return answer.map(|_| ()) };
        process.profile.note_socket();
        let Err(error) = answer else { return Ok(()) };

        let _ = tokio::time::timeout(FAILED_START_TIMEOUT, process.wait_for_exit()).await;
        Err(process.start_failure().with_source(error))
    }

    /// A browser that was attached to keeps running.
    pub async fn stop(&self) {
        let Some(process) = &self.process else { return };
        if self.profile_name().is_some() {
            self.devtools.notify(BROWSER_SESSION, cdp::browser::Close {});
            let _ = tokio::time::timeout(CLOSING_TIMEOUT, process.wait_for_exit()).await;
        }
        process.stop().await;
    }

    pub fn has_ended(&self) -> bool {
        self.devtools.state().has_ended
    }

    pub fn has_tabs(&self) -> bool {
        !self.devtools.state().tabs.is_empty()
    }

    fn context_id(&self) -> Option<String> {
        self.devtools.state().context_id.clone()
    }

    /// The tab with this id, or else the current one.
    pub fn page(&self, tab_id: Option<&str>) -> Result<Page<'_>> {
        let state = self.devtools.state();
        let tab = match tab_id {
            Some(id) => state.tab(id).ok_or_else(|| no_such_tab(id))?,
            None => state.current_tab().ok_or_else(no_open_tab)?,
        };
        Ok(Page { browser: self, tab_id: tab.id.clone(), session: tab.session.clone() })
    }

    /// Like `page`, and makes that tab the current one.
    pub fn activate_page(&self, tab_id: Option<&str>) -> Result<Page<'_>> {
        let page = self.page(tab_id)?;
        self.devtools.update_state(|state| state.current_tab_id = Some(page.tab_id.clone()));
        self.devtools.notify(&page.session, cdp::page::BringToFront {});
        Ok(page)
    }

    /// Opens a blank tab, and makes it the current one.
    pub async fn new_page(&self) -> Result<Page<'_>> {
        let create = cdp::target::CreateTarget { url: "about:blank", browser_context_id: self.context_id() };
        let created = self.devtools.call(BROWSER_SESSION, create).await?;
        // The event that adds the tab comes before that answer, unless the tab was one too many.
        let Some(tab_id) = self.tab_id_of_target(&created.target_id) else {
            bail!(TooLarge, "too many tabs are open; close some");
        };

        let page = self.activate_page(Some(&tab_id))?;
        // Chromium's renderer can crash if a navigation overtakes its start, so wait for it to answer something.
        page.call(cdp::page::GetFrameTree {}).await?;
        Ok(page)
    }

    fn tab_id_of_target(&self, target_id: &str) -> Option<String> {
        let state = self.devtools.state();
        let tab = state.tabs.iter().find(|tab| tab.target_id == target_id)?;
        Some(tab.id.clone())
    }

    pub async fn list_tabs(&self) -> Result<Vec<ListedTab>> {
        let targets = self.devtools.call(BROWSER_SESSION, cdp::target::GetTargets {}).await?.target_infos;
        let state = self.devtools.state();
        let current_id = state.current_tab().map(|tab| &tab.id);

        let mut listed = Vec::new();
        for tab in &state.tabs {
            let target = targets.iter().find(|target| target.target_id == tab.target_id);
            let title = target.and_then(|target| target.title.as_deref());
            listed.push(ListedTab {
                tab_id: tab.id.clone(),
                title: title.map(|title| clip(&state.typed_passwords.in_address(title), MAX_TITLE_BYTES).into_owned()),
                url: clip(&state.typed_passwords.in_address(&tab.url), MAX_URL_BYTES).into_owned(),
                current: Some(&tab.id) == current_id,
            });
        }
        Ok(listed)
    }

    /// What has happened since the last result.
    pub async fn take_notices(&self, cx: &Context) -> Vec<String> {
        let mut notices = Vec::new();
        let mut downloaded = Vec::new();
        self.devtools.update_state(|state| {
            let current_id = state.current_tab().map(|tab| tab.id.clone());
            for tab in &mut state.tabs {
                let place =
                    if Some(&tab.id) == current_id.as_ref() { String::new() } else { format!("in {}: ", tab.id) };
                notices.extend(tab.take_problems().iter().map(|problem| format!("{place}{problem}")));
            }
            downloaded.append(&mut state.downloaded);
            state.typed_passwords.hide_in(&mut notices);
            notices.append(&mut state.notices);
            for name in state.downloads.values().take(MAX_REPORTED_DOWNLOADS) {
                notices.push(format!("still downloading {name:.200}"));
            }
        });

        for file in downloaded {
            notices.push(match self.hand_over(file.into(), cx).await {
                Ok(file) => format!("downloaded {}", file.display()),
                Err(error) => error.message,
            });
        }

        let failures = self.proxy.take_failures();
        let blocked = failures.iter().filter(|failure| failure.error.code == ErrorCode::Denied);
        for failure in blocked.take(MAX_REPORTED_BLOCKS) {
            notices.push(format!("blocked: {}", failure.error.message));
        }
        notices
    }

    /// Where tools can read a finished download.
    async fn hand_over(&self, file: PathBuf, cx: &Context) -> Result<PathBuf> {
        if !self.own_downloads().is_some_and(|folder| file.starts_with(folder)) {
            return Ok(file);
        }
        let folder = self.download_folder.clone();
        cx.with_files(move |_| snap::move_download(&file, &folder).map_err(|cause| Error::io("the download", &cause)))
            .await
    }
}

fn no_such_tab(id: &str) -> Error {
    error!(NotFound, "there is no tab {:?}; list_tabs shows them", clip(id, 40))
}

pub(crate) fn no_open_tab() -> Error {
    error!(NotFound, "no tab is open; use open_tab with a url")
}
