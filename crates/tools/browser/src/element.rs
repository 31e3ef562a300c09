//! Finding the element that a call names, and waiting until it can be acted on.

use std::fmt;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;
use toolrack_api::util::lock;
use toolrack_api::{ErrorCode, Result, bail, clip, error};

use crate::cdp::dom::ResolveNode;
use crate::line::Line;
use crate::outline::is_region_role;
use crate::page::Page;
use crate::refs::NodeKey;
use crate::script::{Handle, OBJECT_GROUP, PageException};

const MAX_CANDIDATES: usize = 5;
const RETRY_INTERVAL: Duration = Duration::from_millis(40);

/// How a call names an element.
pub(crate) enum Target {
    Ref(String),
    Selector(String),
    /// What it shows, or its label.
    Text(String),
    /// Some of the text in it.
    Passage(String),
}

impl Target {
    /// From the first of these that is given. A blank string counts as left out.
    pub fn of(ref_id: &Option<String>, selector: &Option<String>, text: &Option<String>) -> Option<Self> {
        let given = |argument: &Option<String>| argument.clone().filter(|text| !text.trim().is_empty());
        if let Some(ref_id) = given(ref_id) {
            return Some(Self::Ref(ref_id));
        }
        if let Some(selector) = given(selector) {
            return Some(Self::Selector(selector));
        }
        given(text).map(Self::Text)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ref(name) | Self::Selector(name) => f.write_str(&clip(name, 100)),
            Self::Text(text) | Self::Passage(text) => write!(f, "{:?}", clip(text, 100)),
        }
    }
}

/// The outcome of one try at acting on an element.
pub(crate) enum Attempt<T> {
    Done(T),
    /// The element is not in the page.
    Missing,
    /// Why it cannot be acted on yet, such as "it is disabled".
    NotReady(String),
}

impl<T> Attempt<T> {
    /// What was done, or else the same refusal for a step with another kind of result.
    pub fn done<U>(self) -> Result<T, Attempt<U>> {
        match self {
            Self::Done(done) => Ok(done),
            Self::Missing => Err(Attempt::Missing),
            Self::NotReady(reason) => Err(Attempt::NotReady(reason)),
        }
    }

    /// From the reason that a function of `helpers` gave for not acting.
    pub fn refused(reason: &str) -> Self {
        if reason == "gone" { Self::Missing } else { Self::NotReady(reason.to_owned()) }
    }
}

/// How a function of `helpers` has left a form field.
#[derive(PartialEq)]
pub(crate) enum FieldState {
    /// As it was asked to.
    Ready,
    /// It has the focus, but it is a picker, such as of a date, and takes no typing.
    Picker,
}

impl Page<'_> {
    /// Waits until the target is in the page.
    pub async fn wait_for_element(&self, target: &Target, deadline: Instant) -> Result<Handle> {
        self.retry_on_element(target, deadline, async |element| Ok(Attempt::Done(element))).await
    }

    /// Tries `attempt` on the target until it is done, or `deadline` has passed.
    pub async fn retry_on_element<T, F>(
        &self,
        target: &Target,
        deadline: Instant,
        attempt: impl Fn(Handle) -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<Attempt<T>>>,
    {
        loop {
            let outcome = match self.find(target).await? {
                Some(element) => attempt(element).await?,
                None => Attempt::Missing,
            };

            let failure = match outcome {
                Attempt::Done(done) => return Ok(done),
                // A selector may match later, but the node of a ref does not come back.
                Attempt::Missing if matches!(target, Target::Ref(_)) => {
                    // If a dialog or a crash is why it was not found, report that instead.
                    self.ping().await?;
                    bail!(NotFound, "{target} is not on the page now; take a new snapshot");
                }
                Attempt::Missing => error!(NotFound, "nothing matches {target}; snapshot shows what is there"),
                Attempt::NotReady(reason) => error!(Timeout, "{target} did not become ready: {reason}"),
            };
            if Instant::now() >= deadline {
                if let Target::Text(text) = target
                    && failure.code == ErrorCode::NotFound
                {
                    self.require_no_similar_control(text).await?;
                }
                return Err(failure);
            }
            tokio::time::sleep(RETRY_INTERVAL).await;
        }
    }

    async fn find(&self, target: &Target) -> Result<Option<Handle>> {
        match target {
            Target::Ref(ref_id) => Ok(self.find_by_ref(ref_id).await),
            Target::Selector(selector) => self.find_by_query("query", selector).await,
            Target::Text(text) => match self.ref_named(text).await? {
                Some(ref_id) => Ok(self.find_by_ref(&ref_id).await),
                None => self.find_by_query("queryText", text).await,
            },
            Target::Passage(text) => self.find_by_query("queryPassage", text).await,
        }
    }

    async fn require_no_similar_control(&self, name: &str) -> Result<()> {
        let mut lines = self.whole_outline().await.unwrap_or_default();
        lines.retain(|line| line.node.is_some() && line.shown_name().to_lowercase().contains(&name.to_lowercase()));
        if !lines.is_empty() {
            bail!(
                NotFound,
                "nothing has just that name; if you mean one of these, give its ref_id: {}",
                self.some_of(&lines)
            );
        }
        Ok(())
    }

    fn some_of(&self, lines: &[Line]) -> String {
        let mut refs = lock(&self.browser.refs);
        let some: Vec<String> =
            lines.iter().take(MAX_CANDIDATES).map(|line| line.render(&mut refs).trim().into()).collect();
        some.join(", ")
    }

    /// The control that a snapshot would list under this name.
    async fn ref_named(&self, name: &str) -> Result<Option<String>> {
        let plain = |name: &str| name.trim().trim_end_matches([':', '*', ' ']).to_lowercase();
        let mut lines = self.whole_outline().await.unwrap_or_default();
        lines.retain(|line| {
            line.node.is_some() && !is_region_role(&line.role) && plain(&line.shown_name()) == plain(name)
        });
        if lines.iter().any(|line| line.shown_name() == name) {
            lines.retain(|line| line.shown_name() == name);
        }

        if lines.len() > 1 {
            bail!(
                Ambiguous,
                "{} controls have that name; give the ref_id of one: {}",
                lines.len(),
                self.some_of(&lines)
            );
        }
        let node = lines.first().and_then(|line| line.node.as_ref());
        Ok(node.map(|node| lock(&self.browser.refs).number_for(node).to_string()))
    }

    async fn find_by_ref(&self, ref_id: &str) -> Option<Handle> {
        let node = lock(&self.browser.refs).node(ref_id)?;
        self.find_node(&node).await
    }

    /// `None` if it is no longer in this tab.
    pub async fn find_node(&self, node: &NodeKey) -> Option<Handle> {
        let resolve = ResolveNode { backend_node_id: node.backend_node_id, object_group: OBJECT_GROUP };
        let resolved = self.call_in(&node.session, resolve).await.ok()?;

        let is_same_document = self.document_number(&node.session) == Some(node.document);
        let is_in_this_tab = self.sessions().contains(&node.session);
        if !is_same_document || !is_in_this_tab {
            return None;
        }
        Some(Handle { session: node.session.clone(), object_id: resolved.object.object_id? })
    }

    /// `helper` gives the one match for `query`, or else how many there are.
    async fn find_by_query(&self, helper: &str, query: &str) -> Result<Option<Handle>> {
        for session in self.sessions() {
            let found = match self.call_helper_for_object(&session, helper, json!([query])).await {
                Ok(found) => found,
                Err(error) if PageException::InvalidSelector.is_cause_of(&error) => {
                    let invalid = error!(InvalidArguments, "selector is not CSS; take a ref_id from snapshot");
                    return Err(invalid.with_source(error));
                }
                // The document is being replaced.
                Err(error) if matches!(error.code, ErrorCode::Failed | ErrorCode::NotFound) => continue,
                Err(error) => return Err(error),
            };

            if let Some(object_id) = found.object_id {
                return Ok(Some(Handle { session, object_id }));
            }
            let count = found.as_u64().unwrap_or(0);
            if count > 1 {
                bail!(Ambiguous, "{count} elements match {query:.100}; narrow it, or take a ref_id from snapshot");
            }
        }
        Ok(None)
    }

    /// Calls a function of `helpers` that acts on a form field.
    ///
    /// Such a function returns `""`, `"picker"`, or why it cannot act yet. It throws if the call makes no sense.
    pub async fn try_on_field(&self, field: &Handle, helper: &str, arguments: Value) -> Result<Attempt<FieldState>> {
        let answer = match self.call_helper_on(field, helper, arguments).await {
            Ok(answer) => answer,
            Err(error) if error.code == ErrorCode::Failed => {
                return Err(error!(InvalidArguments, "{}", error.message).with_source(error));
            }
            Err(error) => return Err(error),
        };

        Ok(match answer.as_str().unwrap_or_default() {
            "" => Attempt::Done(FieldState::Ready),
            "picker" => Attempt::Done(FieldState::Picker),
            reason => Attempt::refused(reason),
        })
    }
}
