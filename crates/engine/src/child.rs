//! Sessions that work for another: they can do no more than it, and end with it.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use toolrack_api::ChildLimits;
use toolrack_policy::Policy;
use toolrack_types::{Result, Tier};

use crate::SessionState;
use crate::selection::Selection;
use crate::settings::Settings;

/// A child's parent, and how the child's rights are fewer.
pub(crate) struct ParentLink {
    pub session: Arc<SessionState>,
    tools: Option<Selection>,
    read_only: bool,
    is_sub_agent: bool,
}

impl SessionState {
    /// `can_ask` says whether the call that makes the child came with a person to ask.
    pub(crate) fn new_child(self: Arc<Self>, limits: ChildLimits, can_ask: bool) -> Result<Self> {
        let tools = match limits.tools {
            None => None,
            Some(names) if names.is_empty() => Some(Selection::default()),
            Some(names) => Some(Selection::only(&names, self.view(&self.engine.settings()))?),
        };
        let mut child = Self::new(self.engine.clone(), self.caller.clone());
        child.mark = Arc::new(self.mark.child());
        child.ended = self.ended.child_token();
        child.can_ask = (can_ask || self.can_ask.load(Relaxed)).into();
        child.remembered = self.remembered.clone();
        child.running_calls = self.running_calls.clone();
        child.chat = self.chat.clone();
        child.parent =
            Some(ParentLink { session: self, tools, read_only: limits.read_only, is_sub_agent: limits.is_sub_agent });
        Ok(child)
    }

    /// Its own link, and then those of its ancestors.
    fn parent_links(&self) -> impl Iterator<Item = &ParentLink> {
        std::iter::successors(self.parent.as_ref(), |link| link.session.parent.as_ref())
    }

    /// Whether the session that it descends from, or else it itself, has ended.
    pub(crate) fn has_top_session_ended(&self) -> bool {
        let top = self.parent_links().last().map_or(self, |link| &link.session);
        top.ended.is_cancelled()
    }

    /// Each choice of tools that binds it, the narrowest first.
    pub(crate) fn selections(&self) -> impl Iterator<Item = &Selection> {
        self.parent_links().filter_map(|link| link.tools.as_ref()).chain(&self.engine.selection)
    }

    /// The settings' policy, as strict as its parents make it.
    pub(crate) fn policy<'a>(&self, settings: &'a Settings) -> Cow<'a, Policy> {
        let mut policy = Cow::Borrowed(&settings.policy);
        if self.parent_links().any(|link| link.is_sub_agent) {
            let policy = policy.to_mut();
            let (auto_approve_up_to, deny_above) = settings.sub_agent_tiers;
            policy.auto_approve_up_to = policy.auto_approve_up_to.min(auto_approve_up_to);
            if deny_above < policy.deny_above {
                policy.deny_above = deny_above;
                policy.deny_above_setting = "security.sub_agent_policy.deny_above";
            }
        }
        if self.parent_links().any(|link| link.read_only) {
            let policy = policy.to_mut();
            policy.deny_above = Tier::T0;
            policy.deny_above_setting = "the limit of an agent that only reads";
            policy.open.clear();
        }
        policy
    }
}
