//! Sessions that work for another: they can do no more than it, and end with it.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use toolrack_policy::Policy;
use toolrack_types::lock;

use crate::approval::visible;
use crate::selection::Selection;
use crate::session::{Prompters, SessionState};
use crate::settings::Settings;
use crate::{Answer, Approval, Context, Effect, Result, Session, Tier};

/// How a child's rights are fewer than its parent's.
#[derive(Default)]
pub struct ChildLimits {
    /// The only tools that it has.
    pub tools: Option<Vec<String>>,
    /// It can only look.
    pub read_only: bool,
    /// `security.sub_agent_policy` binds it.
    pub is_sub_agent: bool,
}

pub(crate) struct ParentLink {
    parent: Arc<SessionState>,
    tools: Option<Selection>,
    read_only: bool,
    is_sub_agent: bool,
}

impl SessionState {
    /// How it and each of its ancestors was narrowed.
    fn descents(&self) -> impl Iterator<Item = &ParentLink> {
        std::iter::successors(self.descent.as_ref(), |descent| descent.parent.descent.as_ref())
    }

    /// Whether the session that it descends from, or else it itself, has ended.
    pub(crate) fn has_top_session_ended(&self) -> bool {
        let top = self.descents().last().map_or(self, |descent| &descent.parent);
        top.ended.is_cancelled()
    }

    /// Each choice of tools that binds it, the narrowest first.
    pub(crate) fn selections(&self) -> impl Iterator<Item = &Selection> {
        self.descents().filter_map(|descent| descent.tools.as_ref()).chain(&self.rack.selection)
    }

    /// The settings' policy, as strict as its descent makes it.
    pub(crate) fn policy<'a>(&self, settings: &'a Settings) -> Cow<'a, Policy> {
        let mut policy = Cow::Borrowed(&settings.policy);
        if self.descents().any(|descent| descent.is_sub_agent) {
            let (policy, (auto_approve_up_to, deny_above)) = (policy.to_mut(), settings.sub_agent_tiers);
            policy.auto_approve_up_to = policy.auto_approve_up_to.min(auto_approve_up_to);
            if deny_above < policy.deny_above {
                (policy.deny_above, policy.ceiling_name) = (deny_above, "security.sub_agent_policy.deny_above");
            }
        }
        if self.descents().any(|descent| descent.read_only) {
            let policy = policy.to_mut();
            (policy.deny_above, policy.ceiling_name) = (Tier::T0, "the limit of an agent that only reads");
            policy.open.clear();
        }
        policy
    }

    /// Who is asked about a call that names nobody: whoever waits for this session, or else its parent's or the rack's person.
    pub(crate) fn people(&self) -> Prompters {
        let waiting = lock(&self.attending).last().map(|people| Prompters::clone(people)).unwrap_or_default();
        waiting.or(&self
            .descent
            .as_ref()
            .map_or_else(|| self.rack.launch.people.clone(), |descent| descent.parent.people()))
    }
}

/// While it lives, the people of a call are asked for a child.
pub struct PrompterGuard(Arc<SessionState>, Arc<Prompters>);

impl Drop for PrompterGuard {
    fn drop(&mut self) {
        lock(&self.0.attending).retain(|people| !Arc::ptr_eq(people, &self.1));
    }
}

impl Context {
    /// A session below this call's. Fails if `narrowing` names an unknown tool.
    #[doc(hidden)]
    pub fn child(&self, ChildLimits { tools, read_only, is_sub_agent }: ChildLimits) -> Result<Session> {
        let chosen = |names: Vec<String>| {
            if names.is_empty() { Ok(Selection::default()) } else { Selection::only(&names, self.view()) }
        };
        let (parent, tools) = (self.session.clone(), tools.map(chosen).transpose()?);
        Ok(Session::of(SessionState {
            ended: parent.ended.child_token(),
            can_ask: (parent.can_ask.load(Relaxed) || self.people.approver.is_some()).into(),
            allowed: parent.allowed.clone(),
            running_calls: parent.running_calls.clone(),
            venue: parent.venue.clone(),
            descent: Some(ParentLink { parent, tools, read_only, is_sub_agent }),
            ..SessionState::new(self.session.rack.clone(), self.session.channel.clone())
        }))
    }
}

impl Session {
    /// How many sessions are above it.
    #[doc(hidden)]
    pub fn generation(&self) -> usize {
        self.shared.descents().count()
    }

    #[doc(hidden)]
    pub fn descends_from(&self, other: &Self) -> bool {
        self.shared.descents().any(|descent| Arc::ptr_eq(&descent.parent, &other.shared))
    }

    #[doc(hidden)]
    pub fn attend(&self, cx: &Context) -> PrompterGuard {
        let people = Arc::new(cx.people.clone());
        lock(&self.shared.attending).push(people.clone());
        PrompterGuard(self.shared.clone(), people)
    }

    /// Asks about something that is no call, and so has no rule. With nobody to ask, it is refused.
    #[doc(hidden)]
    pub async fn approves(&self, tool: &str, reason: &str, details: &str) -> bool {
        let (settings, _) = self.shared.rack.settings();
        let Some(approver) = self.shared.people().approver else { return false };
        let details = visible(&crate::clip(&self.shared.rack.redacted(details), 20_000));
        let approval = Approval {
            tool: tool.into(),
            tier: Tier::T3,
            effects: vec![Effect::Agents],
            reason: reason.into(),
            details,
            lasting: None,
        };
        tokio::time::timeout(settings.approval_timeout, approver.ask(approval)).await.is_ok_and(Answer::is_yes)
    }
}
