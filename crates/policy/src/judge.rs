//! The checks that a call goes through, and their order.

use crate::{Decision, DecisionBasis, Effect, Intent, Reach, Rule, Tier, Verdict};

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
    /// The flag or setting that `deny_above` comes from. A denial names it.
    pub deny_above_setting: &'static str,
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
        Self {
            open: Vec::new(),
            read_only: false,
            auto_approve_up_to: Tier::T0,
            deny_above: Tier::T4,
            deny_above_setting: "security.deny_above",
            allow: Vec::new(),
            ask: Vec::new(),
            deny: Vec::new(),
            deny_tokens: Vec::new(),
        }
    }
}

impl Policy {
    /// Judges a call. The first check that applies decides.
    pub fn judge(&self, intent: &Intent) -> Decision {
        if let Some(reason) = self.reason_to_deny(intent) {
            return Decision::new(DecisionBasis::Forbidden, reason);
        }
        if let Some(reason) = self.reason_to_always_ask(intent) {
            return Decision::new(DecisionBasis::Caution, reason);
        }
        if let Some(reason) = reason_it_is_outside(intent) {
            return Decision::new(DecisionBasis::Outside, reason);
        }
        if let Some(allowed) = self.permission(intent) {
            return allowed;
        }
        Decision::new(DecisionBasis::Closed, self.reason_it_is_closed(intent))
    }

    /// Why every call of a tool would be refused, given the least that it does. `None` if some call could run.
    pub fn refuses_all(&self, least: &Intent, can_ask: bool) -> Option<String> {
        let decision = self.judge(least);
        let rule_may_allow = decision.basis == DecisionBasis::Closed && self.has_allow_rule_for(least);
        match decision.verdict {
            Verdict::Deny => Some(decision.reason),
            Verdict::Ask if !can_ask && !rule_may_allow => Some(decision.reason),
            Verdict::Ask | Verdict::Allow => None,
        }
    }

    /// Whether any rule looks at what a call touches.
    pub fn has_patterns(&self) -> bool {
        let mut rules = self.allow.iter().chain(&self.ask).chain(&self.deny);
        rules.any(|rule| rule.what().is_some())
    }

    /// Whether the effect needs no approval.
    pub fn is_open(&self, effect: Effect) -> bool {
        is_always_open(effect) || (!self.read_only && self.open.contains(&effect))
    }

    fn reason_to_deny(&self, intent: &Intent) -> Option<String> {
        if self.read_only
            && let Some(effect) = intent.effects.iter().find(|&&effect| !is_always_open(effect))
        {
            let effect = effect.as_str();
            return Some(format!("{} has the {effect} effect, and toolrack was started with --read-only", intent.tool));
        }

        if let Some(rule) = self.deny.iter().find(|rule| rule.catches(intent)) {
            return Some(format!("the rule \"{rule}\" in security.deny forbids this"));
        }

        if let Some(script) = &intent.script
            && let Some(token) = self.deny_tokens.iter().find(|token| script.has_token(token))
        {
            return Some(format!("the command has {token:?}, which shell.deny_tokens forbids"));
        }

        for path in &intent.paths {
            if let Reach::Barred(reason) = &path.reach {
                return Some(format!("{} {reason}", path.shown));
            }
        }
        for host in &intent.hosts {
            if let Reach::Barred(reason) = &host.reach {
                return Some(format!("{host} {reason}"));
            }
        }

        if intent.tier > self.deny_above {
            return Some(format!(
                "this call is {}, and {} is {}",
                intent.tier, self.deny_above_setting, self.deny_above
            ));
        }
        None
    }

    /// Why a person must approve this call even if a rule or a flag allows it.
    fn reason_to_always_ask(&self, intent: &Intent) -> Option<String> {
        if let Some(rule) = self.ask.iter().find(|rule| rule.catches(intent)) {
            return Some(format!("the rule \"{rule}\" in security.ask wants a person's approval"));
        }

        if let Some(file) = intent.paths.iter().find(|path| path.is_client_file) {
            return Some(format!(
                "{} can grant rights or start programs in an agent client or editor, \
                 so each change needs a person's approval",
                file.shown
            ));
        }

        for path in &intent.paths {
            if let Some(caution) = path.caution {
                return Some(format!("{} {caution}, so it needs a person's approval each time", path.shown));
            }
        }

        if intent.tier == Tier::T4 {
            let reason = "this call is destructive (T4), which always needs a person's approval";
            return Some(match &intent.danger {
                Some(danger) => format!("{reason}: {danger}"),
                None => reason.to_owned(),
            });
        }
        None
    }

    /// The decision to allow the call, if a rule, the open effects or its tier permit it.
    pub(crate) fn permission(&self, intent: &Intent) -> Option<Decision> {
        // Rules come first, because a command that a rule allows may also write the roots.
        if self.allow_rules_cover(intent) {
            return Some(Decision::new(DecisionBasis::Rule, "an allow rule or an earlier approval covers this"));
        }
        if intent.effects.iter().all(|&effect| self.is_open(effect)) {
            return Some(Decision::new(DecisionBasis::Open, "every effect is open"));
        }
        if intent.tier <= self.auto_approve_up_to {
            let reason = format!("{} is within security.auto_approve_up_to", intent.tier);
            return Some(Decision::new(DecisionBasis::Open, reason));
        }
        None
    }

    /// The `allow` rules that are about the call's tool.
    fn allow_rules_for<'a>(&'a self, intent: &'a Intent) -> impl Iterator<Item = &'a Rule> {
        self.allow.iter().filter(|rule| intent.has_name(&rule.tool))
    }

    fn has_allow_rule_for(&self, intent: &Intent) -> bool {
        self.allow_rules_for(intent).next().is_some()
    }

    /// Several rules may cover a call between them.
    fn allow_rules_cover(&self, intent: &Intent) -> bool {
        let rules = || self.allow_rules_for(intent);

        let allows_whole_tool = rules().any(|rule| rule.what().is_none());
        if allows_whole_tool {
            return true;
        }

        if let Some(script) = &intent.script {
            return script.is_covered_by(rules().filter_map(Rule::what));
        }

        if !intent.hosts.is_empty() {
            // A rule about a host says nothing about writing a file.
            if intent.effects.contains(&Effect::Write) && !self.is_open(Effect::Write) {
                return false;
            }
            return intent.hosts.iter().all(|host| rules().any(|rule| rule.matches_host(host)));
        }

        !intent.paths.is_empty() && intent.paths_to_cover().all(|path| rules().any(|rule| rule.allows_path(path)))
    }

    /// Says which flags or rules would allow the call.
    fn reason_it_is_closed(&self, intent: &Intent) -> String {
        let tool = &intent.tool;
        let closed_effects = intent.effects.iter().filter(|&&effect| !self.is_open(effect));
        let flags: Vec<_> = closed_effects.filter_map(|effect| effect.flag()).collect();
        let flags = flags.join(" and ");

        if let Some(script) = &intent.script
            && let Some(why_opaque) = script.opaque
            && self.has_allow_rule_for(intent)
        {
            return format!("{tool} needs {flags}; no rule can allow this command, since {why_opaque}");
        }
        format!("{tool} needs {flags}, or a rule in security.allow")
    }
}

/// An effect with no flag to open it, such as reading, needs none.
fn is_always_open(effect: Effect) -> bool {
    effect.flag().is_none()
}

fn reason_it_is_outside(intent: &Intent) -> Option<String> {
    if let Some(host) = intent.hosts.iter().find(|host| host.reach == Reach::Outside) {
        return Some(format!("{host} is a private address; add it to network.allow_private to allow it"));
    }

    if let Some(file) = intent.paths.iter().find(|path| path.reach == Reach::Secret) {
        return Some(format!("{} may hold secrets, so only a person or sandbox.reveal can open it", file.shown));
    }

    let path = intent.paths.iter().find(|path| path.reach == Reach::Outside)?;
    let remedy = if path.writes { "--root DIR" } else { "--root DIR or files.read_roots" };
    Some(format!("{} is outside the roots; {remedy} adds one", path.shown))
}
