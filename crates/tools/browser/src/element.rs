//! Finding the element that a call names, and waiting until it can be acted on.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;
use toolrack_api::util::lock;
use toolrack_api::{ErrorCode, Result, bail, clip, error};

use crate::page::{OBJECT_GROUP, Page};

const LOOK_UP: Duration = Duration::from_millis(40);
const MAX_REFS: usize = 200_000;

/// A node of one document of one frame's session.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub session: String,
    pub document: u64,
    pub id: i64,
}

/// A number is never given twice, so a stale ref cannot come to mean another element.
#[derive(Default)]
pub(crate) struct Refs {
    numbers: HashMap<Node, usize>,
    nodes: HashMap<usize, Node>,
    given: usize,
}

impl Refs {
    pub fn of(&mut self, node: Node) -> usize {
        if self.nodes.len() >= MAX_REFS {
            (self.numbers, self.nodes) = Default::default();
        }
        *self.numbers.entry(node).or_insert_with_key(|node| {
            self.given += 1;
            self.nodes.insert(self.given, node.clone());
            self.given
        })
    }

    pub fn node(&self, name: &str) -> Option<Node> {
        self.nodes.get(&name.trim_matches(|c: char| !c.is_ascii_digit()).parse().ok()?).cloned()
    }
}

pub(crate) enum Target {
    Ref(String),
    Selector(String),
}

impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Self::Ref(text) | Self::Selector(text)) = self;
        f.write_str(&clip(text, 100))
    }
}

pub(crate) struct Element {
    pub session: String,
    pub object: String,
}

/// Done, or why not yet.
pub(crate) type Attempt<T> = std::result::Result<T, String>;

impl Page<'_> {
    /// The sessions of the tab and of its frames in other processes.
    pub fn sessions(&self) -> Vec<String> {
        let state = self.browser.devtools.state.borrow();
        let inner = state.frames.keys().filter(|session| state.lineage(session)[1..].contains(&self.session));
        [&self.session].into_iter().chain(inner).cloned().collect()
    }

    async fn by_ref(&self, name: &str) -> Option<Element> {
        let Node { session, document, id } = lock(&self.browser.refs).node(name)?;
        let found: Value = self
            .ask(&session, "DOM.resolveNode", json!({ "backendNodeId": id, "objectGroup": OBJECT_GROUP }))
            .await
            .ok()?;
        let is_current = self.browser.devtools.state.borrow().frames.get(&session)?.document == document;
        Some(Element { object: found["object"]["objectId"].as_str()?.into(), session })
            .filter(|found| is_current && self.sessions().contains(&found.session))
    }

    async fn by_selector(&self, selector: &str) -> Result<Option<Element>> {
        for session in self.sessions() {
            let found = match self.helper(&session, None, "query", json!([selector]), false).await {
                Err(error) if error.message.contains("not a valid selector") => {
                    bail!(InvalidArguments, "selector is not CSS; take a ref_id from snapshot")
                }
                // The document is being replaced.
                Err(error) if matches!(error.code, ErrorCode::Failed | ErrorCode::NotFound) => continue,
                found => found?,
            };
            match (found["objectId"].as_str(), found["value"].as_u64()) {
                (Some(object), _) => return Ok(Some(Element { session, object: object.into() })),
                (_, Some(count @ 2..)) => {
                    bail!(Ambiguous, "{count} elements match the selector; narrow it, or take a ref_id from snapshot")
                }
                _ => {}
            }
        }
        Ok(None)
    }

    /// Tries `attempt` on the target until it is done, or `deadline` has passed.
    pub async fn when_ready<T, F: Future<Output = Result<Attempt<T>>>>(
        &self,
        target: &Target,
        deadline: Instant,
        attempt: impl Fn(Element) -> F,
    ) -> Result<T> {
        loop {
            let found = match target {
                Target::Ref(name) => self.by_ref(name).await,
                Target::Selector(selector) => self.by_selector(selector).await?,
            };
            let outcome = match found {
                Some(element) => attempt(element).await?,
                None => Err("gone".into()),
            };
            match (outcome, target) {
                (Ok(done), _) => return Ok(done),
                (Err(reason), Target::Ref(_)) if reason == "gone" => {
                    self.send("Runtime.evaluate", json!({ "expression": "1" })).await?;
                    bail!(NotFound, "{target} is not on the page now; take a new snapshot")
                }
                _ if Instant::now() < deadline => tokio::time::sleep(LOOK_UP).await,
                (Err(reason), _) if reason == "gone" => {
                    bail!(NotFound, "nothing matches {target}; snapshot shows what is there")
                }
                (Err(reason), _) => bail!(Timeout, "{target} did not become ready: {reason}"),
            }
        }
    }

    pub async fn on(&self, element: &Element, helper: &str, arguments: Value) -> Result<Value> {
        Ok(self.helper(&element.session, Some(&element.object), helper, arguments, true).await?["value"].take())
    }

    /// For a helper that gives why it cannot act, or "set", or nothing.
    pub async fn try_on(&self, element: Element, helper: &str, arguments: Value) -> Result<Attempt<bool>> {
        let said = self.on(&element, helper, arguments).await.map_err(|error| match error.code {
            ErrorCode::Failed => error!(InvalidArguments, "{}", error.message),
            _ => error,
        })?;
        Ok(match said.as_str().unwrap_or_default() {
            done @ ("" | "set") => Ok(done == "set"),
            reason => Err(reason.into()),
        })
    }

    /// Where in the tab the viewport of a session's frame starts.
    async fn offset(&self, session: &str) -> Result<[f64; 2]> {
        let (lineage, mut offset) = (self.browser.devtools.state.borrow().lineage(session), [0.0; 2]);
        for pair in lineage.windows(2) {
            let frame = self.browser.devtools.state.borrow().frames.get(&pair[0]).map(|frame| frame.target.clone());
            let owner: Value = self.ask(&pair[1], "DOM.getFrameOwner", json!({ "frameId": frame })).await?;
            let shape: Value =
                self.ask(&pair[1], "DOM.getBoxModel", json!({ "backendNodeId": owner["backendNodeId"] })).await?;
            offset = [0, 1].map(|axis| offset[axis] + shape["model"]["content"][axis].as_f64().unwrap_or(0.0));
        }
        Ok(offset)
    }

    /// A point of the tab at which the pointer would be over the element, and over nothing else.
    pub async fn point_at(&self, element: Element, must_be_enabled: bool) -> Result<Attempt<[f64; 2]>> {
        let (session, object) = (&element.session, json!({ "objectId": element.object }));
        let _ = self.ask::<Value>(session, "DOM.scrollIntoViewIfNeeded", object.clone()).await;
        let aimed = self.on(&element, "aim", json!([must_be_enabled])).await?;
        if let Some(reason) = aimed.as_str() {
            return Ok(Err(reason.into()));
        }
        let Ok(quads) = self.ask::<Value>(session, "DOM.getContentQuads", object).await else {
            return Ok(Err("it is not visible".into()));
        };
        let least = |axis: usize| {
            (0..4).filter_map(|corner| quads["quads"][0][corner * 2 + axis].as_f64()).fold(f64::INFINITY, f64::min)
        };
        let offset = self.offset(session).await?;
        let point = [0, 1].map(|axis| offset[axis] + least(axis) + aimed[["x", "y"][axis]].as_f64().unwrap_or(0.0));
        if aimed["isFramed"] == true {
            // The browser routes a click by what it drew last, which lags behind a scroll.
            self.helper(&self.session, None, "position", json!([]), true).await?;
            let cover = self.helper(&self.session, None, "overFrame", json!(point), true).await?;
            match cover["value"].as_str() {
                Some(reason) if !reason.is_empty() => return Ok(Err(reason.into())),
                _ if self.offset(session).await? != offset => return Ok(Err("it keeps moving".into())),
                _ => {}
            }
        }
        Ok(Some(point).filter(|point| point.iter().all(|value| value.is_finite())).ok_or("it is not visible".into()))
    }
}
