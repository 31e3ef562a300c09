//! The order in which a call is judged. The first line that applies decides.

use serde::Serialize;

use crate::{Effect, Intent, Reach, Rule, Tier};

/// The gate's answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// The call runs.
    Allow,
    /// The call runs if a person agrees.
    Ask,
    /// The call does not run.
    Deny,
}

/// A verdict with its reason, which also names the flag or setting that would change it.
#[derive(Debug, Clone)]
pub struct Decision {
    /// The verdict.
    pub verdict: Verdict,
    /// Why.
    pub reason: String,
}

/// The flags and settings that calls are judged by.
#[derive(Debug, Clone)]
pub struct Policy {
    /// Effects that need no approval.
    pub open: Vec<Effect>,
    /// Deny every effect that is not always open.
    pub read_only: bool,
    /// Calls up to this tier need no approval.
    pub auto_approve_up_to: Tier,
    /// Calls above this tier are denied.
    pub deny_above: Tier,
    /// Calls that need no approval.
    pub allow: Vec<Rule>,
    /// Calls that always need it.
    pub ask: Vec<Rule>,
    /// Calls that never run.
    pub deny: Vec<Rule>,
}

impl Default for Policy {
    fn default() -> Self {
        let (open, allow, ask, deny) = Default::default();
        Self { open, read_only: false, auto_approve_up_to: Tier::T0, deny_above: Tier::T4, allow, ask, deny }
    }
}

impl Policy {
    /// Judges a call.
    pub fn judge(&self, intent: &Intent) -> Decision {
        let (verdict, reason) = if let Some(reason) = self.denial(intent) {
            (Verdict::Deny, reason)
        } else if let Some(reason) = self.caution(intent) {
            (Verdict::Ask, reason)
        } else if let Some(reason) = self.permission(intent) {
            (Verdict::Allow, reason)
        } else {
            (Verdict::Ask, self.closed_reason(intent))
        };
        Decision { verdict, reason }
    }

    /// Why every call of a tool would be refused, given the least that it does. `None` if some call could run.
    pub fn refuses_all(&self, least: &Intent, can_ask: bool) -> Option<String> {
        let Decision { verdict, reason } = self.judge(least);
        let may_be_allowed = self.caution(least).is_none() && self.allow.iter().any(|rule| rule.tool == least.tool);
        match verdict {
            Verdict::Deny => Some(reason),
            Verdict::Ask if !can_ask && !may_be_allowed => Some(reason),
            _ => None,
        }
    }

    /// Whether any rule looks at what a call touches.
    pub fn has_patterns(&self) -> bool {
        self.allow.iter().chain(&self.ask).chain(&self.deny).any(|rule| rule.what().is_some())
    }

    /// Whether the effect needs no approval.
    pub fn is_open(&self, effect: Effect) -> bool {
        effect.flag().is_none() || (!self.read_only && self.open.contains(&effect))
    }

    fn denial(&self, intent: &Intent) -> Option<String> {
        let Intent { tool, tier, .. } = intent;
        if let Some(effect) = intent.effects.iter().find(|effect| self.read_only && effect.flag().is_some()) {
            return Some(format!(
                "{tool} has the {} effect, and toolrack was started with --read-only",
                effect.as_str()
            ));
        }
        if let Some(rule) = self.deny.iter().find(|rule| rule.catches(intent)) {
            return Some(format!("the rule \"{rule}\" in security.deny forbids this"));
        }
        let barred = intent.paths.iter().find_map(|path| match &path.reach {
            Reach::Barred(reason) => Some(format!("{} {reason}", path.shown)),
            _ => None,
        });
        barred.or_else(|| {
            (*tier > self.deny_above)
                .then(|| format!("this call is {tier}, and security.deny_above is {}", self.deny_above))
        })
    }

    fn caution(&self, intent: &Intent) -> Option<String> {
        if let Some(rule) = self.ask.iter().find(|rule| rule.catches(intent)) {
            return Some(format!("the rule \"{rule}\" in security.ask wants a person's approval"));
        }
        if intent.tier == Tier::T4 {
            return Some("this call is destructive (T4), which always needs a person's approval".into());
        }
        let outside = intent.paths.iter().find(|path| path.reach == Reach::Outside)?;
        let also = if outside.writes { "" } else { " or files.read_roots" };
        Some(format!("{} is outside the roots; --root DIR{also} adds one", outside.shown))
    }

    fn permission(&self, intent: &Intent) -> Option<String> {
        if intent.effects.iter().all(|&effect| self.is_open(effect)) {
            return Some("every effect is open".into());
        }
        if let Some(rule) = self.covering_rule(intent) {
            return Some(format!("the rule \"{rule}\" allows this"));
        }
        (intent.tier <= self.auto_approve_up_to)
            .then(|| format!("{} is within security.auto_approve_up_to", intent.tier))
    }

    /// Several rules may cover a call between them; the last one used is given.
    fn covering_rule(&self, intent: &Intent) -> Option<&Rule> {
        let rules = || self.allow.iter().filter(|rule| intent.goes_by(&rule.tool));
        rules().find(|rule| rule.what().is_none()).or_else(|| {
            let changes = intent.paths.iter().any(|path| path.writes);
            let needing = intent.paths.iter().filter(|path| path.writes || !changes);
            needing.map(|path| rules().find(|rule| rule.vouches_for(path))).collect::<Option<Vec<_>>>()?.pop()
        })
    }

    fn closed_reason(&self, intent: &Intent) -> String {
        let closed = intent.effects.iter().filter(|&&effect| !self.is_open(effect));
        let flags: Vec<_> = closed.filter_map(|effect| effect.flag()).collect();
        format!("{} needs {}, or a rule in security.allow", intent.tool, flags.join(" and "))
    }
}
