//! The tool: what a call is judged by, and when the browser starts and stops.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use tokio::time::timeout;
use toolrack_api::exec::Isolation;
use toolrack_api::net::{Destination, parse_url};
use toolrack_api::util::lock;
use toolrack_api::{
    Context, Declaration, Effect, ErrorCode, Expectation, Plan, Result, SelfTest, Subject, Tier, Tool, bail,
};

use crate::args::{Action, Args, PreparedAction};
use crate::browser::{Browser, no_open_tab};
use crate::output::{ActionData, BrowserOutput};

const CALL_TIMEOUT: Duration = Duration::from_secs(55);
/// How long to wait for a tab to close after its first page failed to load.
const DISCARD_TAB_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) struct BrowserTool;

impl Tool for BrowserTool {
    type Args = Args;
    type Prepared = PreparedAction;
    type Output = BrowserOutput;

    fn declaration(&self) -> Declaration {
        let description = "Use a real browser, for pages that need scripts, a sign-in or clicks. open_tab, then \
            snapshot, which gives each control a ref_id to act on. Actions wait for their target, and show what changed, with new refs.";
        Declaration::new("browser", description)
            .effect(Effect::External, Tier::T2)
            .subject(Subject::Host)
            .timeout(CALL_TIMEOUT)
            .keywords("chrome chromium website form login screenshot automate drag debug network console")
            .unlisted()
            .argument_alias("ref", "ref_id")
            .argument_alias("key", "text")
            .argument_alias("value", "text")
            .argument_alias("query", "text")
            .argument_alias("path", "paths")
            .argument_alias("files", "paths")
            .argument_alias("expression", "js")
            .argument_alias("function", "js")
            .argument_alias("to_ref", "to_ref_id")
            .argument_alias("to_text", "to_label")
            .argument_alias("click_count", "count")
            .translate_arguments(crate::args::translate_clicks)
            .argument_alias("timeout_ms", "timeout")
            .returns::<BrowserOutput>()
            .self_test(|| {
                SelfTest::new(json!({ "action": "snapshot" }), Expectation::Says("button \"Brew\" [e"))
                    .after("browser", json!({ "action": "open_tab", "url": "data:text/html,<button>Brew</button>" }))
            })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<PreparedAction>> {
        let call = PreparedAction::new(args, cx)?;
        let uploads = call.uploads.clone();
        let site = match &call.address {
            Some(address) => address.destination.clone(),
            None => site_of_tab(call.args.tab_id.as_deref(), cx),
        };
        // An action in a tab is judged by the site that it is on, which got there under the guard.
        let is_already_reached = call.address.is_none();

        let profile_to_allow = profile_to_allow(&call.args, cx);

        // A page loads from whichever hosts it likes.
        let mut plan = Plan::new(call).reads(uploads).contacts_any_host();
        if let Some(name) = profile_to_allow {
            plan = plan.destructive(format!(
                "it uses and keeps the sign-ins of the browser profile {name}, which browser.profiles does not list"
            ));
        }
        let plan = plan.starts_helper(crate::launch::first_program(&cx.settings()), Isolation::Unconfined);
        match site {
            Some(site) if is_already_reached => Ok(plan.contacts_again(site)),
            Some(site) => Ok(plan.contacts(site)),
            None => Ok(plan),
        }
    }

    async fn run(&self, call: PreparedAction, cx: &Context) -> Result<BrowserOutput> {
        let slot = cx.state::<BrowserSlot>();
        let _turn = slot.turn.lock().await;

        // The browser reads the uploads itself, so check here that they may be read.
        for upload in &call.uploads {
            cx.files().open(upload)?;
        }

        let browser = match (slot.running(), call.args.action) {
            (Some(browser), _) => browser,
            (None, Action::Start | Action::OpenTab | Action::Navigate) => slot.start(&call.args, cx).await?,
            (None, Action::Stop | Action::ListTabs) => {
                return Ok(BrowserOutput::new("The browser is not running.", ActionData::Tabs { tabs: Vec::new() }));
            }
            (None, _) => return Err(no_open_tab()),
        };
        if let Some(name) = &call.args.profile
            && browser.profile_name() != Some(name)
        {
            bail!(Conflict, "the browser runs without the profile {name}; stop it, and start it with that");
        }
        browser.proxy.update_guard(cx.http().clone(), call.destination());

        let output = match call.args.action {
            Action::Start => {
                let text = "The browser is running; open_tab opens a page.";
                BrowserOutput::new(text, ActionData::Started { started: true })
            }
            Action::Stop => {
                slot.clear();
                browser.save_cookies(cx).await;
                browser.stop().await;
                BrowserOutput::new("The browser has stopped.", ActionData::Stopped { stopped: true })
            }
            Action::ListTabs => BrowserOutput::of_tabs(browser.list_tabs().await?),
            _ => {
                let result = run_in_tab(&browser, &call, cx).await;
                browser.save_cookies(cx).await;
                result?
            }
        };
        Ok(output.with_events(browser.take_notices(cx).await))
    }
}

/// Holds the browser of one toolrack session.
#[derive(Default)]
struct BrowserSlot {
    browser: Mutex<Option<Arc<Browser>>>,
    /// Calls take turns, since they share one mouse and one keyboard.
    turn: tokio::sync::Mutex<()>,
}

impl BrowserSlot {
    fn running(&self) -> Option<Arc<Browser>> {
        let browser = lock(&self.browser).clone()?;
        if browser.has_ended() { None } else { Some(browser) }
    }

    async fn start(&self, args: &Args, cx: &Context) -> Result<Arc<Browser>> {
        let browser = Arc::new(Browser::start(args.headless, args.profile.as_deref(), cx).await?);
        *lock(&self.browser) = Some(browser.clone());
        Ok(browser)
    }

    fn clear(&self) {
        *lock(&self.browser) = None;
    }
}

/// The profile that the call would open, unless the settings allow it or it is open already.
fn profile_to_allow(args: &Args, cx: &Context) -> Option<String> {
    let name = args.profile.as_ref()?;
    let is_open = cx.state::<BrowserSlot>().running().is_some_and(|browser| browser.profile_name() == Some(name));
    if is_open || cx.settings::<crate::Settings>().profiles.contains(name) {
        return None;
    }
    Some(name.clone())
}

/// The host that this tab, or else the current one, is on.
fn site_of_tab(tab_id: Option<&str>, cx: &Context) -> Option<Destination> {
    let browser = cx.state::<BrowserSlot>().running()?;
    let page = browser.page(tab_id).ok()?;
    // It never got to its address, which may be one that no call can be about.
    if page.is_error_page() {
        return None;
    }
    let url = parse_url(&page.url()).ok()?;
    Some(Destination::from(&url))
}

/// Finds or opens the tab that the call is for, and runs the action there.
async fn run_in_tab(browser: &Browser, call: &PreparedAction, cx: &Context) -> Result<BrowserOutput> {
    let tab_id = call.args.tab_id.as_deref();
    let needs_new_tab = match call.args.action {
        Action::OpenTab => true,
        Action::Navigate => tab_id.is_none() && !browser.has_tabs(),
        _ => false,
    };
    if !needs_new_tab {
        return browser.activate_page(tab_id)?.run(call, cx).await;
    }

    let page = browser.new_page().await?;
    let result = page.run(call, cx).await;
    // After a timeout the tab stays, since it may show something of use.
    if let Err(error) = &result
        && error.code != ErrorCode::Timeout
    {
        let _ = page.request_close().await;
        let _ = timeout(DISCARD_TAB_TIMEOUT, page.wait_until_unusable()).await;
    }
    result
}
