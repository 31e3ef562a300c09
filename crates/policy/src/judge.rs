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

/// What a verdict rests on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DecisionBasis {
    /// A flag or setting denies the call.
    Forbidden,
    /// An `ask` rule, T4, or a change to a client's settings. An answer holds for this call only.
    Caution,
    /// A path is outside the roots, or a host is private.
    Outside,
    /// An effect is not open, and nothing else allows the call.
    Closed,
    /// An `allow` rule or an earlier approval covers the call.
    Rule,
    /// Its effects are open, or its tier is low enough.
    Open,
}

/// A verdict with its reason, which also names the flag or setting that would change it.
#[derive(Debug, Clone)]
pub struct Decision {
    /// The verdict.
    pub verdict: Verdict,
    /// What it rests on.
    pub ground: DecisionBasis,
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
    /// What sets `deny_above`, for the reason of a denial.
    pub ceiling_name: &'static str,
    /// Calls that need no approval.
    pub allow: Vec<Rule>,
    /// Calls that always need it.
    pub ask: Vec<Rule>,
    /// Calls that never run.
    pub deny: Vec<Rule>,
    /// Words that no command may have.
    pub deny_tokens: Vec<String>,
}

impl Default for Policy {
    fn default() -> Self {
        let (open, allow, ask, deny, deny_tokens) = Default::default();
        Self {
            open,
            read_only: false,
            auto_approve_up_to: Tier::T0,
            deny_above: Tier::T4,
            ceiling_name: "security.deny_above",
            allow,
            ask,
            deny,
            deny_tokens,
        }
    }
}

impl Policy {
    /// Judges a call.
    pub fn judge(&self, intent: &Intent) -> Decision {
        let on = |ground| move |reason| (ground, reason);
        let (ground, reason) = (self.denial(intent).map(on(DecisionBasis::Forbidden)))
            .or_else(|| self.caution(intent).map(on(DecisionBasis::Caution)))
            .or_else(|| outside(intent).map(on(DecisionBasis::Outside)))
            .or_else(|| self.permission(intent))
            .unwrap_or_else(|| (DecisionBasis::Closed, self.closed_reason(intent)));
        let verdict = match ground {
            DecisionBasis::Forbidden => Verdict::Deny,
            DecisionBasis::Caution | DecisionBasis::Outside | DecisionBasis::Closed => Verdict::Ask,
            DecisionBasis::Rule | DecisionBasis::Open => Verdict::Allow,
        };
        Decision { verdict, ground, reason }
    }

    /// Why every call of a tool would be refused, given the least that it does. `None` if some call could run.
    pub fn refuses_all(&self, least: &Intent, can_ask: bool) -> Option<String> {
        let Decision { verdict, ground, reason } = self.judge(least);
        let may_be_allowed = ground == DecisionBasis::Closed && self.allow.iter().any(|rule| least.goes_by(&rule.tool));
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
        if let Some(token) =
            self.deny_tokens.iter().find(|token| intent.script.as_ref().is_some_and(|script| script.has_token(token)))
        {
            return Some(format!("the command has {token:?}, which shell.deny_tokens forbids"));
        }
        let bar = |shown: &dyn std::fmt::Display, reach: &Reach| {
            if let Reach::Barred(reason) = reach { Some(format!("{shown} {reason}")) } else { None }
        };
        let barred = (intent.paths.iter().find_map(|path| bar(&path.shown, &path.reach)))
            .or_else(|| intent.hosts.iter().find_map(|host| bar(host, &host.reach)));
        barred.or_else(|| {
            (*tier > self.deny_above)
                .then(|| format!("this call is {tier}, and {} is {}", self.ceiling_name, self.deny_above))
        })
    }

    fn caution(&self, intent: &Intent) -> Option<String> {
        if let Some(rule) = self.ask.iter().find(|rule| rule.catches(intent)) {
            return Some(format!("the rule \"{rule}\" in security.ask wants a person's approval"));
        }
        if let Some(file) = intent.paths.iter().find(|path| path.is_client_file) {
            return Some(format!(
                "{} can grant rights or start programs in an agent client or editor, so each change needs a person's approval",
                file.shown
            ));
        }
        let why = intent.danger.as_ref().map(|danger| format!(": {danger}")).unwrap_or_default();
        (intent.tier == Tier::T4)
            .then(|| format!("this call is destructive (T4), which always needs a person's approval{why}"))
    }

    /// A rule is looked for first: it also lets a command write the roots.
    pub(crate) fn permission(&self, intent: &Intent) -> Option<(DecisionBasis, String)> {
        if self.is_covered(intent) {
            return Some((DecisionBasis::Rule, "an allow rule or an earlier approval covers this".into()));
        }
        if intent.effects.iter().all(|&effect| self.is_open(effect)) {
            return Some((DecisionBasis::Open, "every effect is open".into()));
        }
        (intent.tier <= self.auto_approve_up_to)
            .then(|| (DecisionBasis::Open, format!("{} is within security.auto_approve_up_to", intent.tier)))
    }

    /// Several rules may cover a call between them.
    pub(crate) fn is_covered(&self, intent: &Intent) -> bool {
        let rules = || self.allow.iter().filter(|rule| intent.goes_by(&rule.tool));
        let mut paths = intent.deciding_paths().peekable();
        rules().any(|rule| rule.what().is_none())
            || match &intent.script {
                Some(script) => script.is_covered_by(rules().filter_map(Rule::what)),
                // A rule about a host says nothing about writing a file.
                None if !intent.hosts.is_empty() => {
                    intent.hosts.iter().all(|host| rules().any(|rule| rule.matches_host(host)))
                        && (self.is_open(Effect::Write) || !intent.effects.contains(&Effect::Write))
                }
                None => paths.peek().is_some() && paths.all(|path| rules().any(|rule| rule.vouches_for(path))),
            }
    }

    fn closed_reason(&self, intent: &Intent) -> String {
        let closed = intent.effects.iter().filter(|&&effect| !self.is_open(effect));
        let flags = closed.filter_map(|effect| effect.flag()).collect::<Vec<_>>().join(" and ");
        match intent
            .script
            .as_ref()
            .and_then(|script| script.opaque)
            .filter(|_| self.allow.iter().any(|rule| intent.goes_by(&rule.tool)))
        {
            Some(opaque) => format!("{} needs {flags}; no rule can allow this command, since {opaque}", intent.tool),
            None => format!("{} needs {flags}, or a rule in security.allow", intent.tool),
        }
    }
}

fn outside(intent: &Intent) -> Option<String> {
    if let Some(host) = intent.hosts.iter().find(|host| host.reach == Reach::Outside) {
        return Some(format!("{host} is a private address; add it to network.allow_private to allow it"));
    }
    let outside = intent.paths.iter().find(|path| path.reach == Reach::Outside)?;
    let also = if outside.writes { "" } else { " or files.read_roots" };
    Some(format!("{} is outside the roots; --root DIR{also} adds one", outside.shown))
}
