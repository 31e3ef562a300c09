//! Real mouse and keyboard events.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;
use toolrack_api::{Result, bail, error};

use crate::element::{Element, Target};
use crate::keys;
use crate::page::Page;

/// A longer text is inserted whole, as a paste would.
const MAX_TYPED_CHARS: usize = 300;
const CHOOSER_TIME: Duration = Duration::from_secs(2);

impl Page<'_> {
    async fn mouse(&self, kind: &str, [x, y]: [f64; 2], mut more: Value) -> Result<()> {
        (more["type"], more["x"], more["y"]) = (kind.into(), x.into(), y.into());
        self.send("Input.dispatchMouseEvent", more).await.map(drop)
    }

    pub async fn hover(&self, target: &Target, deadline: Instant) -> Result<()> {
        self.mouse(
            "mouseMoved",
            self.when_ready(target, deadline, |element| self.point_at(element, false)).await?,
            json!({}),
        )
        .await
    }

    pub async fn click(&self, target: &Target, deadline: Instant) -> Result<()> {
        let point = self.when_ready(target, deadline, |element| self.point_at(element, true)).await?;
        let button = |held: u32| json!({ "button": "left", "buttons": held, "clickCount": 1 });
        // Sent together, since a move alone is held back until the next frame.
        let events = [("mouseMoved", json!({})), ("mousePressed", button(1)), ("mouseReleased", button(0))];
        futures_util::future::try_join_all(events.map(|(kind, more)| self.mouse(kind, point, more))).await.map(drop)
    }

    pub async fn scroll(&self, target: Option<&Target>, direction: Option<&str>, deadline: Instant) -> Result<String> {
        let view = &self.send("Page.getLayoutMetrics", json!({})).await?["cssLayoutViewport"];
        let [width, height] = ["clientWidth", "clientHeight"].map(|side| view[side].as_f64().unwrap_or(600.0));
        let (across, down) = match direction.or(target.is_none().then_some("down")) {
            None => (0.0, 0.0),
            Some("down") => (0.0, height * 0.8),
            Some("up") => (0.0, -height * 0.8),
            Some("right") => (width * 0.8, 0.0),
            Some("left") => (-width * 0.8, 0.0),
            Some("bottom") => (0.0, 1e7),
            Some("top") => (0.0, -1e7),
            Some(_) => bail!(InvalidArguments, "direction is up, down, left, right, top or bottom"),
        };
        let point = match target {
            Some(target) => self.when_ready(target, deadline, |element| self.point_at(element, false)).await?,
            None => [width / 2.0, height / 2.0],
        };
        self.mouse("mouseWheel", point, json!({ "deltaX": across, "deltaY": down })).await?;
        Ok(self.helper(&self.session, None, "position", json!(point), true).await?["value"]
            .as_str()
            .unwrap_or_default()
            .into())
    }

    async fn stroke(&self, mut key: Value) -> Result<()> {
        key["type"] =
            if key["text"].as_str().is_some_and(|text| !text.is_empty()) { "keyDown" } else { "rawKeyDown" }.into();
        self.send("Input.dispatchKeyEvent", key.clone()).await?;
        (key["type"], key["text"]) = ("keyUp".into(), "".into());
        self.send("Input.dispatchKeyEvent", key).await.map(drop)
    }

    /// True if that has set the field's value already.
    async fn focus(&self, target: Option<&Target>, purpose: &str, text: &str, deadline: Instant) -> Result<bool> {
        let Some(target) = target else { return Ok(false) };
        self.when_ready(target, deadline, |element| self.try_on(element, "prepare", json!([purpose, text]))).await
    }

    pub async fn press(&self, target: Option<&Target>, combination: &str, deadline: Instant) -> Result<()> {
        let key = keys::of_combination(combination)?;
        self.focus(target, "keys", "", deadline).await?;
        self.stroke(key).await
    }

    pub async fn enter_text(
        &self,
        target: Option<&Target>,
        text: &str,
        replaces: bool,
        deadline: Instant,
    ) -> Result<()> {
        match self.focus(target, if replaces { "replace" } else { "append" }, text, deadline).await? {
            true => Ok(()),
            _ if replaces && text.is_empty() => self.stroke(keys::of_combination("Delete")?).await,
            _ if replaces || text.chars().count() > MAX_TYPED_CHARS => {
                self.send("Input.insertText", json!({ "text": text })).await.map(drop)
            }
            _ => {
                for c in text.chars().filter(|&c| c != '\r') {
                    match c {
                        '\n' | ' '.. => self.stroke(keys::of_char(c, 0)).await?,
                        _ => _ = self.send("Input.insertText", json!({ "text": c })).await?,
                    }
                }
                Ok(())
            }
        }
    }

    /// The target is a file input, or whatever opens the chooser for one.
    pub async fn upload(&self, target: &Target, files: &[String], deadline: Instant) -> Result<()> {
        let Element { session, object } = self.when_ready(target, deadline, async |element| Ok(Ok(element))).await?;
        if self.helper(&session, Some(&object), "takesFiles", json!([]), true).await?["value"] == true {
            return self
                .ask::<Value>(&session, "DOM.setFileInputFiles", json!({ "files": files, "objectId": object }))
                .await
                .map(drop);
        }
        self.click(target, deadline).await?;
        let _ = tokio::time::timeout(CHOOSER_TIME, self.until(|tab, _| tab.chooser.is_some())).await;
        let (session, chooser) = self
            .look(|tab| tab.chooser.clone())
            .ok_or_else(|| error!(InvalidArguments, "{target} was clicked, but asked for no file"))?;
        self.change(|tab| tab.chooser = None);
        if files.len() > 1 && chooser["mode"] == "selectSingle" {
            bail!(InvalidArguments, "{target} takes only one file");
        }
        self.ask::<Value>(
            &session,
            "DOM.setFileInputFiles",
            json!({ "files": files, "backendNodeId": chooser["backendNodeId"] }),
        )
        .await
        .map(drop)
    }
}
