//! The tool: what a call is judged by, and the browser's life.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tokio::time::{Instant, timeout, timeout_at};
use toolrack_api::net::{Destination, parse_url};
use toolrack_api::util::lock;
use toolrack_api::{
    Context, Declaration, Effect, Expectation, Illustrated, Output, Place, Plan, Result, SelfTest, Subject, Tier, Tool,
    bail, error,
};

use crate::actions::says;
use crate::browser::Browser;
use crate::element::Target;
use crate::page::OBJECT_GROUP;

const USUAL_WAIT: Duration = Duration::from_secs(5);
const USUAL_WORK: Duration = Duration::from_secs(20);
/// What an action gets beyond the wait for its target.
const ACTING_TIME: Duration = Duration::from_secs(10);

pub(crate) struct BrowserTool;

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Action {
    Start,
    Stop,
    OpenTab,
    CloseTab,
    ListTabs,
    Navigate,
    Back,
    Snapshot,
    Screenshot,
    Click,
    Hover,
    Type,
    Fill,
    Press,
    Select,
    Upload,
    Scroll,
    Wait,
    Dialog,
    Evaluate,
    Console,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    pub action: Action,
    /// Default: the current tab
    tab_id: Option<String>,
    url: Option<String>,
    /// From snapshot, such as e12
    ref_id: Option<String>,
    /// CSS, in place of ref_id
    pub selector: Option<String>,
    /// To type, fill in, select, wait for, search a snapshot for, or answer a prompt with; for press a key such as Enter or Control+a
    pub text: Option<String>,
    /// select: several options
    pub values: Option<Vec<String>>,
    /// upload
    paths: Option<Vec<String>>,
    pub js: Option<String>,
    /// scroll: up, down, left, right, top or bottom
    pub direction: Option<String>,
    /// dialog: false dismisses it
    pub accept: Option<bool>,
    pub full_page: Option<bool>,
    /// snapshot: the line to go on from
    pub offset: Option<usize>,
    /// start; default true
    headless: Option<bool>,
    /// Seconds to wait for an element (default 5), a page or a script (20)
    pub timeout: Option<f64>,
}

pub(crate) struct Job {
    pub args: Args,
    pub target: Option<Target>,
    pub url: Option<String>,
    pub to: Option<Destination>,
    uploads: Vec<Place>,
    pub files: Vec<String>,
}

/// A session's browser. Its calls take turns, as a person's hands would.
#[derive(Default)]
struct Slot {
    browser: Mutex<Option<Arc<Browser>>>,
    turn: tokio::sync::Mutex<()>,
}

impl Slot {
    fn running(&self) -> Option<Arc<Browser>> {
        lock(&self.browser).clone().filter(|browser| !browser.has_ended())
    }
}

/// A local file could show every other one in a frame, whatever the roots and deny lists say.
fn address(url: &str) -> Result<(String, Option<Destination>)> {
    match url.trim() {
        own if own == "about:blank" || own.starts_with("data:") => Ok((own.into(), None)),
        file if file.starts_with("file:") => {
            bail!(Denied, "the browser opens no files; serve the folder with a background command, and open that")
        }
        web => parse_url(web).map(|url| (url.to_string(), Some((&url).into()))),
    }
}

async fn perform(browser: &Browser, job: &Job, cx: &Context) -> Result<Illustrated> {
    let Args { action, tab_id, .. } = &job.args;
    let needs_tab =
        *action == Action::OpenTab || (*action == Action::Navigate && tab_id.is_none() && browser.tab(None).is_err());
    let page = if needs_tab { browser.new_page().await? } else { browser.page(tab_id.as_deref())? };
    let is_work = matches!(
        action,
        Action::OpenTab | Action::Navigate | Action::Back | Action::Evaluate | Action::Screenshot | Action::Snapshot
    );
    let asked = job.args.timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    // The gate's own timeout must not come first, since a script that holds the page would then go on.
    let most = cx.timeout().saturating_sub(ACTING_TIME + Duration::from_secs(3)).max(Duration::from_secs(1));
    let wait = asked.unwrap_or(if is_work { USUAL_WORK } else { USUAL_WAIT }).min(most);
    let (deadline, end) = (
        Instant::now() + wait.min(asked.unwrap_or(USUAL_WAIT)),
        Instant::now() + wait + if is_work { Duration::ZERO } else { ACTING_TIME },
    );
    let outcome = match timeout_at(end, page.perform(job, deadline, cx)).await {
        Ok(outcome) => outcome,
        Err(_) if page.free().await => {
            Err(error!(Timeout, "the page did not answer in time, so its script or its loading was stopped"))
        }
        Err(_) => {
            Err(error!(Timeout, "that did not finish in {wait:?}; raise timeout, or take a snapshot of what is there"))
        }
    };
    page.sessions().iter().for_each(|session| {
        browser.devtools.tell(session, "Runtime.releaseObjectGroup", json!({ "objectGroup": OBJECT_GROUP }))
    });
    match outcome {
        Ok(mut done) => {
            let dialog = page
                .look(|tab| tab.dialog.clone())
                .map(|dialog| format!("\nThe page shows the {dialog}; answer it with the action dialog."));
            done.0.text.extend(dialog.into_iter().chain(
                page.look(|tab| tab.has_crashed).then(|| "\nThe tab has crashed; navigate loads it again.".into()),
            ));
            Ok(done)
        }
        Err(error) if needs_tab && error.code != toolrack_api::ErrorCode::Timeout => {
            let closing = browser.devtools.ask::<serde_json::Value>(
                "",
                "Target.closeTarget",
                json!({ "targetId": page.look(|tab| tab.target.clone()) }),
            );
            let _ = (closing.await, timeout(ACTING_TIME, page.until(|_, _| false)).await);
            Err(error)
        }
        failed => failed,
    }
}

impl Tool for BrowserTool {
    type Args = Args;
    type Prepared = Job;
    type Output = Illustrated;

    fn declaration(&self) -> Declaration {
        let description = "Use a real browser, for pages that need scripts, a sign-in or clicks. open_tab, then snapshot, which \
            gives each control a ref_id to act on. Actions wait for their target, and say what changed.";
        Declaration::new("browser", description)
            .effect(Effect::External, Tier::T2)
            .subject(Subject::Host)
            .timeout(Duration::from_secs(55))
            .keywords("chrome chromium website form login screenshot automate")
            .unlisted()
            .self_test(|| {
                SelfTest::new(json!({ "action": "snapshot" }), Expectation::Says("button \"Brew\" [e"))
                    .after("browser", json!({ "action": "open_tab", "url": "data:text/html,<button>Brew</button>" }))
            })
    }

    async fn plan(&self, mut args: Args, cx: &Context) -> Result<Plan<Job>> {
        for text in [&mut args.tab_id, &mut args.url, &mut args.ref_id, &mut args.selector] {
            text.take_if(|text| text.trim().is_empty());
        }
        let (url, to) = args.url.as_deref().map(address).transpose()?.unzip();
        let (to, uploads) =
            (to.flatten(), args.paths.iter().flatten().map(|path| cx.resolve(path)).collect::<Result<Vec<_>>>()?);
        match args.action {
            Action::Navigate if url.is_none() => bail!(InvalidArguments, "navigate needs url"),
            Action::Upload if uploads.is_empty() => bail!(InvalidArguments, "upload needs paths"),
            Action::OpenTab | Action::Navigate => {}
            _ if url.is_some() => bail!(InvalidArguments, "url goes with open_tab and navigate"),
            _ => {}
        }
        // An action in a tab is judged by the site that it is on, which got there under the guard.
        let site = || {
            Some(Destination::from(
                &parse_url(&cx.state::<Slot>().running()?.tab(args.tab_id.as_deref()).ok()?.1).ok()?,
            ))
        };
        let host = to.clone().map(|to| (to, false)).or_else(|| Some((site().filter(|_| url.is_none())?, true)));
        let target = args.ref_id.clone().map(Target::Ref).or(args.selector.clone().map(Target::Selector));
        let files = uploads.iter().map(|place| place.path().to_string_lossy().into()).collect();
        let plan = Plan::new(Job { args, target, url, to, uploads: uploads.clone(), files }).reads(uploads);
        Ok(host.into_iter().fold(plan, |plan, (to, is_reached)| plan.contacts_service(to, is_reached)))
    }

    async fn run(&self, job: Job, cx: &Context) -> Result<Illustrated> {
        let (slot, action) = (cx.state::<Slot>(), job.args.action);
        let _turn = slot.turn.lock().await;
        job.uploads.iter().try_for_each(|place| cx.files().open(place).map(drop))?;
        let browser = match (slot.running(), action) {
            (Some(browser), _) => browser,
            (None, Action::Start | Action::OpenTab | Action::Navigate) => {
                let started = Arc::new(Browser::start(job.args.headless, cx).await?);
                lock(&slot.browser).insert(started).clone()
            }
            (None, Action::Stop | Action::ListTabs) => {
                return Ok(says("The browser is not running.", json!({ "tabs": [] })));
            }
            (None, _) => bail!(NotFound, "no tab is open; use open_tab with a url"),
        };
        browser.proxy.follow(cx.network(), job.to.clone());
        let mut done = match action {
            Action::Start => says("The browser is running; open_tab opens a page.", json!({ "started": true })),
            Action::Stop => {
                lock(&slot.browser).take();
                browser.stop().await;
                says("The browser has stopped.", json!({ "stopped": true }))
            }
            Action::ListTabs => {
                let tabs = browser.list_tabs().await?;
                let line = |tab: &serde_json::Value| {
                    format!(
                        "{}{} {} {}\n",
                        tab["tab_id"].text(),
                        if tab["current"] == true { " (current)" } else { "" },
                        tab["title"],
                        tab["url"].text()
                    )
                };
                says(
                    if tabs.is_empty() {
                        "No tab is open.".into()
                    } else {
                        tabs.iter().map(line).collect::<String>().trim_end().to_owned()
                    },
                    json!({ "tabs": tabs }),
                )
            }
            _ => perform(&browser, &job, cx).await?,
        };
        let news = browser.take_news();
        done.0.text.extend(news.iter().map(|news| format!("\n[{news}]")));
        done.0.data["events"] = news.into();
        Ok(done)
    }
}
