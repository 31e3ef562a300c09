//! What each action does in a tab, and what its result says.

use serde_json::json;
use tokio::time::{Instant, timeout_at};
use toolrack_api::{Context, Error, Output, Result, bail, clip, error};

use crate::args::{Action, Args, PreparedAction};
use crate::cdp::page::HandleJavaScriptDialog;
use crate::deadlines::Deadlines;
use crate::element::{Attempt, FieldState};
use crate::output::{ActionData, BrowserOutput};
use crate::page::Page;
use crate::script::Handle;

const DONE: &str = "Done.";
const MAX_NEW_TEXT_BYTES: usize = 300;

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
                if let Some(address) = &call.address {
                    self.navigate(address).await?;
                }
                Ok(self.report_location().await)
            }
            Action::Back => {
                self.go_back().await?;
                Ok(self.report_location().await)
            }
            Action::Snapshot => self.snapshot(call, deadline).await,
            Action::Screenshot => self.screenshot(call.args.full_page == Some(true), cx).await,
            Action::Evaluate => {
                let Some(js) = &call.args.js else { bail!(InvalidArguments, "evaluate needs js") };
                let value = self.evaluate(js).await?;
                Ok(BrowserOutput::new(value.text(), ActionData::Evaluated { value }))
            }
            Action::Console => Ok(self.take_console()),
            Action::CloseTab => self.close().await,
            _ => self.interact_and_report(call, deadline).await,
        }
    }

    async fn report_location(&self) -> BrowserOutput {
        let page = self.info().await;
        BrowserOutput::new(page.heading(), ActionData::Page(page))
    }

    fn take_console(&self) -> BrowserOutput {
        let mut messages = Vec::new();
        self.update_tab(|tab| messages.extend(tab.console.drain(..)));

        let text = if messages.is_empty() { "Nothing new was logged.".to_owned() } else { messages.join("\n") };
        BrowserOutput::new(text, ActionData::Console { messages })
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
        let watcher = match self.call_helper_for_object(&self.session, "watchForNewText", json!([])).await {
            Ok(watcher) => watcher.object_id,
            // No script runs while a dialog is open.
            Err(_) if call.args.action == Action::Dialog => None,
            Err(error) => return Err(error),
        };
        self.update_tab(|tab| {
            tab.pending_requests.clear();
            tab.file_chooser = None;
        });

        let summary = self.interact(call, deadline).await?;
        self.settle().await;
        let new_text = self.new_text(watcher).await;
        let page = self.info().await;
        let location = self.location();

        let mut lines = vec![summary];
        if location != location_before {
            match location.document {
                Some(_) => lines.push(format!("Now at {}", page.heading())),
                None => lines.push("The tab has closed.".to_owned()),
            }
        }
        if !new_text.is_empty() {
            lines.push(format!("New on the page: {}", clip(&new_text, MAX_NEW_TEXT_BYTES)));
        }
        if self.read_tab(|tab| tab.file_chooser.is_some()) {
            lines.push("It asks for a file; use upload on the same element.".to_owned());
        }
        Ok(BrowserOutput::new(lines.join("\n"), ActionData::Page(page)))
    }

    fn location(&self) -> Location {
        Location { url: self.url(), document: self.document_number(&self.session) }
    }

    /// The text that has appeared since `watchForNewText` returned `watcher`. Empty if that document is gone.
    async fn new_text(&self, watcher: Option<String>) -> String {
        let Some(watcher) = watcher else { return String::new() };
        let answer = self.copy_object(watcher).await.unwrap_or_default();
        answer.as_str().unwrap_or_default().to_owned()
    }

    /// Returns a few words on what was done.
    async fn interact(&self, call: &PreparedAction, deadline: Instant) -> Result<String> {
        let target = call.target.as_ref();
        match call.args.action {
            Action::Click => self.click(call.required_target()?, deadline).await?,
            Action::Hover => self.hover(call.required_target()?, deadline).await?,
            Action::Type => self.type_text(target, call.required_text()?, deadline).await?,
            Action::Fill => self.fill(call.required_target()?, call.required_text()?, deadline).await?,
            Action::Press => self.press(target, call.required_text()?, deadline).await?,
            Action::Upload => self.upload(call.required_target()?, &call.uploads, deadline).await?,
            Action::Select => self.select(call, deadline).await?,
            Action::Dialog => self.answer_dialog(&call.args).await?,
            Action::Scroll => {
                if let Some(position) = self.scroll(target, call.args.direction.as_deref(), deadline).await? {
                    return Ok(position);
                }
            }
            // Only `wait` is left.
            _ => self.wait(call, deadline).await?,
        }
        Ok(DONE.to_owned())
    }

    async fn select(&self, call: &PreparedAction, deadline: Instant) -> Result<()> {
        let options = match &call.args.values {
            Some(values) => values.clone(),
            None => vec![call.required_text()?.to_owned()],
        };
        let attempt = |list| self.try_to_select(list, &options);
        self.retry_on_element(call.required_target()?, deadline, attempt).await?;
        Ok(())
    }

    async fn try_to_select(&self, list: Handle, options: &[String]) -> Result<Attempt<FieldState>> {
        let attempt = self.act(self.try_on_field(&list, "selectOptions", json!([options]))).await?;
        Ok(attempt.unwrap_or(Attempt::Done(FieldState::Ready)))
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
