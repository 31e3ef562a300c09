//! What each action does in a tab, and what its result says.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tokio::time::Instant;
use toolrack_api::fs::OutputFile;
use toolrack_api::{Context, Error, ErrorCode, Illustrated, Image, Output, Rendered, Result, bail, clip, error};

use crate::element::Target;
use crate::page::Page;
use crate::tool::{Action, Job};

const SNAPSHOT_BYTES: usize = 20_000;
/// Models refuse a picture with a side of over 8,000 pixels, and cannot read one that is scaled down from more.
const MAX_PICTURE_SIDE: f64 = 6000.0;
const LOOK_UP: Duration = Duration::from_millis(50);

pub(crate) fn says(text: impl Into<String>, data: Value) -> Illustrated {
    Illustrated(Rendered { data, text: text.into() }, Vec::new())
}

impl Page<'_> {
    async fn snapshot(&self, job: &Job, deadline: Instant) -> Result<Illustrated> {
        let mut root = None;
        if let Some(target) = &job.target {
            let element = self.when_ready(target, deadline, async |element| Ok(Ok(element))).await?;
            let about: Value =
                self.ask(&element.session, "DOM.describeNode", json!({ "objectId": element.object })).await?;
            root = about["node"]["backendNodeId"].as_i64().map(|id| (element.session, id));
        }
        let (mut lines, offset) = (self.outline(root).await?, job.args.offset.unwrap_or(0));
        if let Some(wanted) = job.args.text.as_deref().map(str::to_lowercase).filter(|text| !text.is_empty()) {
            // With the two lines after each, which often hold a row's buttons.
            let mut since = usize::MAX;
            lines.retain(|line| {
                since = if line.mentions(&wanted) { 0 } else { since.saturating_add(1) };
                since <= 2
            });
        }
        let mut room = SNAPSHOT_BYTES;
        let fits = |line: &String| room.checked_sub(line.len() + 1).inspect(|&left| room = left).is_some();
        let shown: Vec<String> = lines.iter().skip(offset).map(|line| self.spell(line)).take_while(fits).collect();
        let next = Some(offset.saturating_add(shown.len())).filter(|&next| next < lines.len());
        let ending = match next {
            Some(next) => format!(
                "\n[{} more lines; pass offset={next}, text to search, or a ref_id to scope]",
                lines.len() - next
            ),
            None if shown.is_empty() && (offset > 0 || job.args.text.is_some()) => {
                "[no line has that text or offset]".into()
            }
            None if shown.is_empty() && self.look(|tab| tab.status) == Some(401) => {
                "[it wants HTTP authentication, which only web_fetch can give, by auth_profile]".into()
            }
            None if shown.is_empty() => "[nothing is there; if the page is still rendering, use wait]".into(),
            None => String::new(),
        };
        let ((heading, mut data), snapshot) = (self.whereabouts().await, shown.join("\n"));
        let text = format!("{heading}\n{snapshot}{ending}");
        (data["snapshot"], data["truncated"], data["next_offset"]) =
            (snapshot.into(), next.is_some().into(), next.into());
        Ok(says(text, data))
    }

    async fn screenshot(&self, full_page: bool, cx: &Context) -> Result<Illustrated> {
        let (mut params, mut cut) = (json!({ "optimizeForSpeed": true }), "");
        if full_page {
            let size = &self.send("Page.getLayoutMetrics", json!({})).await?["cssContentSize"];
            let [width, height] = ["width", "height"].map(|side| size[side].as_f64().unwrap_or(1.0));
            cut =
                if width.max(height) > MAX_PICTURE_SIDE { "; it ends at 6,000 px, so scroll for the rest" } else { "" };
            let area = json!({ "x": 0, "y": 0, "width": width.min(MAX_PICTURE_SIDE), "height": height.min(MAX_PICTURE_SIDE), "scale": 1 });
            (params["clip"], params["captureBeyondViewport"]) = (area, true.into());
        }
        for format in ["png", "jpeg"] {
            params["format"] = format.into();
            let taken = self.send("Page.captureScreenshot", params.clone()).await?;
            let bytes = BASE64_STANDARD.decode(taken["data"].as_str().unwrap_or_default()).unwrap_or_default();
            let Some(image) = Image::of(&bytes) else { continue };
            let file = OutputFile::save(cx.scope().roots(), format, &bytes)
                .map_err(|cause| Error::io("the screenshot", &cause))?;
            let (heading, mut data) = self.whereabouts().await;
            data["path"] = file.describe().into();
            return Ok(Illustrated(
                Rendered { data, text: format!("{heading}\n[saved as {}{cut}]", file.describe()) },
                vec![image],
            ));
        }
        bail!(TooLarge, "the picture is too large; leave out full_page")
    }

    async fn wait(&self, job: &Job, deadline: Instant) -> Result<()> {
        let (text, selector) =
            (job.args.text.as_deref().unwrap_or_default(), job.args.selector.as_deref().unwrap_or_default());
        if let Some(target @ Target::Ref(_)) = &job.target {
            return self.when_ready(target, deadline, |element| self.point_at(element, true)).await.map(drop);
        }
        if text.is_empty() && selector.is_empty() {
            tokio::time::sleep_until(if job.args.timeout.is_some() {
                deadline
            } else {
                Instant::now() + Duration::from_secs(1)
            })
            .await;
            return Ok(());
        }
        loop {
            for session in self.sessions() {
                match self.helper(&session, None, "shows", json!([text, selector]), true).await {
                    Ok(shown) if shown["value"] == true => return Ok(()),
                    Err(error) if error.code == ErrorCode::Conflict => return Err(error),
                    Err(error) if error.message.contains("valid selector") => {
                        bail!(InvalidArguments, "selector is not valid CSS")
                    }
                    _ => {}
                }
            }
            if Instant::now() >= deadline {
                bail!(
                    Timeout,
                    "the page does not show {}; snapshot says what it does",
                    clip(format!("{selector} {text}").trim(), 200)
                );
            }
            tokio::time::sleep(LOOK_UP).await;
        }
    }

    /// Gives a few words on what was done.
    async fn act(&self, job: &Job, deadline: Instant) -> Result<String> {
        let (args, target) = (&job.args, job.target.as_ref());
        let needed =
            || target.ok_or_else(|| error!(InvalidArguments, "this action needs ref_id, from snapshot, or selector"));
        let text = || args.text.as_deref().ok_or_else(|| error!(InvalidArguments, "this action needs text"));
        match args.action {
            Action::Click => self.click(needed()?, deadline).await?,
            Action::Hover => self.hover(needed()?, deadline).await?,
            Action::Type => self.enter_text(target, text()?, false, deadline).await?,
            Action::Fill => self.enter_text(Some(needed()?), text()?, true, deadline).await?,
            Action::Press => self.press(target, text()?, deadline).await?,
            Action::Upload => self.upload(needed()?, &job.files, deadline).await?,
            Action::Scroll => return self.scroll(target, args.direction.as_deref(), deadline).await,
            Action::Select => {
                let wanted = args.values.clone().map_or_else(|| text().map(|text| vec![text.into()]), Ok)?;
                self.when_ready(needed()?, deadline, |element| self.try_on(element, "choose", json!([wanted]))).await?;
            }
            Action::Dialog if self.look(|tab| tab.dialog.is_none()) => bail!(NotFound, "the page shows no dialog"),
            Action::Dialog => {
                let answer = json!({ "accept": args.accept.unwrap_or(true), "promptText": args.text.clone().unwrap_or_else(|| self.look(|tab| tab.usual_answer.clone())) });
                self.change(|tab| tab.dialog = None);
                self.browser.devtools.ask::<Value>(&self.session, "Page.handleJavaScriptDialog", answer).await?;
            }
            _ => self.wait(job, deadline).await?,
        }
        Ok("Done.".into())
    }

    /// Acts, waits for what that sets off, and says what has changed.
    async fn act_and_report(&self, job: &Job, deadline: Instant) -> Result<Illustrated> {
        let place = || {
            (
                self.look(|tab| tab.url.clone()),
                self.browser.devtools.state.borrow().frames.get(&self.session).map(|frame| frame.document),
            )
        };
        let (before, watcher) = (place(), self.helper(&self.session, None, "watch", json!([]), false).await);
        let watcher = if job.args.action == Action::Dialog { watcher.unwrap_or_default() } else { watcher? };
        self.change(|tab| (tab.fetching, tab.chooser) = Default::default());
        let mut lines = match self.act(job, deadline).await {
            // The action itself has opened a dialog, or closed the tab.
            Err(error) if error.code == ErrorCode::Conflict => vec!["Done.".into()],
            done => vec![done?],
        };
        self.settle().await;
        let appeared = match watcher["objectId"].as_str() {
            Some(watcher) => {
                self.helper(&self.session, Some(watcher), "plain", json!([]), true).await.unwrap_or_default()
            }
            None => Value::Null,
        };
        let ((heading, data), after) = (self.whereabouts().await, place());
        lines.extend(
            (after != before)
                .then(|| if after.1.is_some() { format!("Now at {heading}") } else { "The tab has closed.".into() }),
        );
        lines.extend(
            appeared["value"]
                .as_str()
                .filter(|text| !text.is_empty())
                .map(|text| format!("New on the page: {}", clip(text, 300))),
        );
        lines.extend(
            self.look(|tab| tab.chooser.is_some())
                .then(|| "It asks for a file; use upload on the same element.".into()),
        );
        Ok(says(lines.join("\n"), data))
    }

    pub async fn perform(&self, job: &Job, deadline: Instant, cx: &Context) -> Result<Illustrated> {
        let arrived = async || {
            let (heading, data) = self.whereabouts().await;
            Ok(says(heading, data))
        };
        match (job.args.action, &job.url) {
            (Action::OpenTab | Action::Navigate, Some(url)) => {
                self.navigate(url, job.to.as_ref()).await.and(arrived().await)
            }
            (Action::OpenTab, None) => arrived().await,
            (Action::Back, _) => self.back().await.and(arrived().await),
            (Action::Snapshot, _) => self.snapshot(job, deadline).await,
            (Action::Screenshot, _) => self.screenshot(job.args.full_page == Some(true), cx).await,
            (Action::Evaluate, _) => {
                let value = self
                    .evaluate(job.args.js.as_deref().ok_or_else(|| error!(InvalidArguments, "evaluate needs js"))?)
                    .await?;
                Ok(says(value.text(), json!({ "value": value })))
            }
            (Action::Console, _) => {
                let mut lines = Vec::new();
                self.change(|tab| lines.extend(tab.console.drain(..)));
                Ok(says(
                    if lines.is_empty() { "Nothing new was logged.".into() } else { lines.join("\n") },
                    json!({ "messages": lines }),
                ))
            }
            (Action::CloseTab, _) => {
                let devtools = &self.browser.devtools;
                devtools
                    .ask::<Value>("", "Target.closeTarget", json!({ "targetId": self.look(|tab| tab.target.clone()) }))
                    .await?;
                devtools.until(|state| state.tabs.iter().all(|tab| tab.id != self.id).then_some(())).await?;
                Ok(says(format!("Closed {}.", self.id), json!({ "tab_id": self.id })))
            }
            _ => self.act_and_report(job, deadline).await,
        }
    }
}
