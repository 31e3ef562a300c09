//! What each action does in a tab, and what its result says.

use serde_json::json;
use tokio::time::{Instant, timeout_at};
use toolrack_api::{Context, Error, Output, Result, bail, error};

use crate::args::{Action, Args, PreparedAction};
use crate::cdp::page::HandleJavaScriptDialog;
use crate::click::Click;
use crate::deadlines::Deadlines;
use crate::mouse::Aim;
use crate::output::{ActionData, BrowserOutput};
use crate::page::Page;

const DONE: &str = "Done.";

/// Where a tab is. If this changes, the action has navigated.
#[derive(PartialEq)]
struct Location {
    url: String,
    /// `None` once the tab has closed.
    document: Option<u64>,
}

impl Page<'_> {
    /// Runs the call's action within its time, and cleans up after it.
    pub async fn run(&self, call: &PreparedAction, cx: &Context) -> Result<BrowserOutput> {
        let deadlines = Deadlines::starting_now(&call.args, cx.timeout());
        let result = match timeout_at(deadlines.action, self.dispatch(call, deadlines.element, cx)).await {
            Ok(result) => result,
            Err(_) => Err(self.recover_from_timeout(&deadlines).await),
        };
        self.release_objects();
        if result.is_ok() {
            self.print_logged_objects().await;
        }

        let mut output = result?;
        if let Some(dialog) = self.read_tab(|tab| tab.dialog.clone()) {
            output.add_line(&format!("The page shows the {dialog}; answer it with the action dialog."));
        }
        if self.read_tab(|tab| tab.has_crashed) {
            output.add_line("The tab has crashed; navigate loads it again.");
        }
        Ok(output)
    }

    /// Leaves the page usable, and returns the error to report.
    async fn recover_from_timeout(&self, deadlines: &Deadlines) -> Error {
        if self.interrupt_if_stuck().await {
            return error!(Timeout, "the page did not answer in time, so its script or its loading was stopped");
        }
        let timeout = deadlines.timeout;
        error!(Timeout, "that did not finish in {timeout:?}; raise timeout, or take a snapshot of what is there")
    }

    /// `deadline` ends the wait for the action's target.
    async fn dispatch(&self, call: &PreparedAction, deadline: Instant, cx: &Context) -> Result<BrowserOutput> {
        match call.args.action {
            Action::OpenTab | Action::Navigate => {
                if let Some(credential) = &call.credential {
                    self.use_credential(credential).await?;
                }
                if let Some(address) = &call.address {
                    self.navigate(address).await?;
                }
                Ok(self.report_location().await)
            }
            Action::Back | Action::Forward => {
                self.go_in_history(if call.args.action == Action::Back { -1 } else { 1 }).await?;
                Ok(self.report_location().await)
            }
            Action::Reload => {
                self.reload().await?;
                Ok(self.report_location().await)
            }
            Action::Snapshot => self.snapshot(call, deadline).await,
            Action::Screenshot => self.screenshot(call, deadline, cx).await,
            Action::Evaluate => {
                let Some(js) = &call.args.js else { bail!(InvalidArguments, "evaluate needs js") };
                let value = match &call.target {
                    Some(target) => self.evaluate_on(&self.wait_for_element(target, deadline).await?, js).await?,
                    None => self.evaluate(js).await?,
                };
                Ok(BrowserOutput::new(value.text(), ActionData::Evaluated { value }))
            }
            Action::Console => Ok(self.take_console().await),
            Action::Network => Ok(self.network(call.args.text.as_deref()).await),
            Action::CloseTab => self.close().await,
            _ => self.interact_and_report(call, deadline).await,
        }
    }

    async fn report_location(&self) -> BrowserOutput {
        let page = self.info().await;
        BrowserOutput::new(page.heading(), ActionData::Page(page))
    }

    async fn close(&self) -> Result<BrowserOutput> {
        self.request_close().await?;
        self.devtools().wait_until(|state| state.tab(&self.tab_id).is_none()).await?;

        let tab_id = self.tab_id.clone();
        Ok(BrowserOutput::new(format!("Closed {tab_id}."), ActionData::Closed { tab_id }))
    }

    /// Acts, waits for what that sets off, and says what has changed.
    async fn interact_and_report(&self, call: &PreparedAction, deadline: Instant) -> Result<BrowserOutput> {
        let location_before = self.location();
        self.look_unless_seen().await;
        let watcher = match self.call_helper_for_object(&self.session, "watchActivity", json!([])).await {
            Ok(watcher) => watcher.object_id,
            // No script runs while a dialog is open.
            Err(_) if call.args.action == Action::Dialog => None,
            Err(error) => return Err(error),
        };
        self.update_tab(|tab| {
            tab.pending_requests.clear();
            tab.file_chooser = None;
        });

        let remark = self.interact(call, deadline).await;
        if remark.is_ok() {
            self.settle().await;
        }
        // This also ends the watching, so it is done after a failure too.
        let has_waited = match watcher {
            Some(watcher) => self.copy_object(watcher).await.is_ok_and(|answer| answer.is_true()),
            None => false,
        };
        let remark = match remark {
            Ok(remark) => remark,
            Err(error) => return Err(self.with_changes(error, call).await),
        };
        if has_waited {
            self.settle().await;
        }

        let changes = self.take_changes(&call.entered_texts()).await;
        let page = self.info().await;
        let location = self.location();

        let mut lines = vec![remark.unwrap_or_else(|| DONE.into())];
        if location != location_before {
            match location.document {
                Some(_) => lines.push(format!("Now at {}", page.heading())),
                None => lines.push("The tab has closed.".to_owned()),
            }
        } else if self.read_tab(|tab| tab.file_chooser.is_some()) {
            lines.push("It asks for a file; use upload on the same element.".to_owned());
        } else if changes.as_ref().is_some_and(Vec::is_empty) && is_meant_to_change_the_page(call.args.action) {
            lines.push("The snapshot is as before.".to_owned());
        }
        let changes = changes.unwrap_or_default();
        lines.extend_from_slice(&changes);
        Ok(BrowserOutput::new(lines.join("\n"), ActionData::Acted { page, changes }))
    }

    /// What has appeared meanwhile is often why an action has failed.
    async fn with_changes(&self, mut error: Error, call: &PreparedAction) -> Error {
        for line in self.take_changes(&call.entered_texts()).await.unwrap_or_default() {
            error.message += &format!("\n{line}");
        }
        error
    }

    fn location(&self) -> Location {
        Location { url: self.url(), document: self.document_number(&self.session) }
    }

    /// Returns a few words on what was done, if there is more to say than that it was.
    async fn interact(&self, call: &PreparedAction, deadline: Instant) -> Result<Option<String>> {
        let target = call.target.as_ref();
        match call.args.action {
            Action::Click => return self.click(call.aim()?, Click::of(&call.args)?, deadline).await,
            Action::Hover => self.hover(call.aim()?, deadline).await?,
            Action::Drag => self.drag(call, deadline).await?,
            Action::Type => return self.type_text(target, call.required_text()?, deadline).await,
            Action::Fill => return self.fill(call, deadline).await,
            Action::Press => self.press(target, call.required_text()?, call.args.count.unwrap_or(1), deadline).await?,
            Action::Upload => self.upload(call.required_target()?, &call.uploads, deadline).await?,
            Action::Select => return self.select(call, deadline).await,
            Action::SelectText => self.select_text(call, deadline).await?,
            Action::Dialog => self.answer_dialog(&call.args).await?,
            Action::Resize => self.resize(&call.args).await?,
            Action::Scroll => {
                return self.scroll(Aim::of(target, call.point), call.args.direction.as_deref(), deadline).await;
            }
            // Only `wait` is left.
            _ => self.wait(call, deadline).await?,
        }
        Ok(None)
    }

    async fn answer_dialog(&self, args: &Args) -> Result<()> {
        if self.read_tab(|tab| tab.dialog.is_none()) {
            bail!(NotFound, "the page shows no dialog");
        }
        let prompt_text = match &args.text {
            Some(text) => text.clone(),
            None => self.read_tab(|tab| tab.default_prompt_text.clone()),
        };

        self.update_tab(|tab| tab.dialog = None);
        let answer = HandleJavaScriptDialog { accept: args.accept.unwrap_or(true), prompt_text: Some(prompt_text) };
        self.devtools().call(&self.session, answer).await?;
        Ok(())
    }
}

fn is_meant_to_change_the_page(action: Action) -> bool {
    matches!(action, Action::Click | Action::Hover)
}
