//! From a name and JSON to a verdict on what the call would really touch.

use std::path::Path;
use std::sync::Arc;

use toolrack_host::{Access, Files, Grant, PathFilter, Standing};
use toolrack_policy::{Decision, Intent, PathUse, Reach};

use super::Passage;
use super::limits::{MAX_NESTING, guarded};
use crate::plan::{Next, Touches};
use crate::registry::Entry;
use crate::schema::coerce;
use crate::settings::Settings;
use crate::tool::Prepared;
use crate::{Call, Context, Effect, Place, Result, Verdict, bail};

pub(super) struct Judged {
    /// The context of the planning: it can read inside the roots, and no more.
    cx: Context,
    paths: Vec<(Place, Access)>,
    pub prepared: Prepared,
    pub intent: Intent,
    pub decision: Decision,
}

impl Judged {
    /// The context of the run, with the rights that the verdict was about.
    pub fn granted(&self) -> Context {
        let outside = self.paths.iter().zip(&self.intent.paths).filter(|(_, used)| used.reach == Reach::Outside);
        let grant = Grant {
            write: self.intent.effects.contains(&Effect::Write),
            outside: outside.map(|((place, access), _)| (place.path().to_owned(), *access)).collect(),
            hidden: hidden(&self.cx.settings, &self.intent),
        };
        let files = Files::new(self.cx.settings.scope.clone(), grant, self.cx.files.cancel().clone());
        Context { files, ..self.cx.clone() }
    }

    pub fn notes(&self) -> Vec<String> {
        self.paths.iter().filter_map(|(place, _)| place.note().map(Into::into)).take(10).collect()
    }
}

impl Passage {
    pub(super) async fn judge(&mut self, call: Call) -> Result<Judged> {
        let Call { tool: called_as, mut args, progress } = call;
        let (mut name, mut via) = (called_as.clone(), Vec::new());
        for _ in 0..MAX_NESTING {
            let entry = self.session.rack.registry.find(&name)?.clone();
            self.record.tool = entry.name().into();
            self.record.called_as = (called_as != entry.name()).then(|| called_as.clone());
            if let Some(reason) = self.session.switched_off(&self.settings, &entry, !via.is_empty()) {
                (self.record.verdict, self.record.reason) = (Some(Verdict::Deny), Some(reason.clone()));
                bail!(Denied, "{reason}");
            }
            let grant = Grant {
                hidden: hidden(&self.settings, &self.intent(&entry, &via, &Touches::default())),
                ..Grant::default()
            };
            let cx = Context {
                session: self.session.clone(),
                settings: self.settings.clone(),
                files: Files::new(self.settings.scope.clone(), grant, self.cancel.clone()),
                entry: entry.clone(),
                progress: progress.clone(),
                depth: self.depth,
            };
            let coerced = coerce(entry.name(), entry.shape(), args)?;
            let plan = guarded(&cx, entry.tool.clone().plan(coerced, cx.clone())).await?;
            let intent = self.intent(&entry, &via, &plan.touches);
            let decision = self.settings.policy.judge(&intent);
            match plan.next {
                Next::Run(prepared) => return Ok(Judged { cx, paths: plan.touches.paths, prepared, intent, decision }),
                Next::Forward { tool, args: inner, as_action } if as_action || decision.verdict == Verdict::Allow => {
                    via = if as_action { [via, vec![intent.tool]].concat() } else { Vec::new() };
                    (name, args) = (tool, inner);
                }
                Next::Forward { .. } => {
                    self.record.judged(&intent, &decision);
                    bail!(Denied, "{}", decision.reason);
                }
            }
        }
        bail!(TooLarge, "calls are nested more than {MAX_NESTING} deep")
    }

    fn intent(&self, entry: &Entry, via: &[String], touches: &Touches) -> Intent {
        let (declared, Settings { scope, policy, .. }) = (&entry.declaration, &*self.settings);
        let mut effects = [&declared.effects[..], &touches.effects].concat();
        effects.sort_unstable();
        effects.dedup();
        if effects.len() > 1 {
            effects.retain(|&effect| effect != Effect::Read);
        }
        let spell = |path: Option<&Path>| {
            path.filter(|_| policy.has_patterns()).map(|path| scope.spellings(path)).unwrap_or_default()
        };
        let path_use = |(place, access): &(Place, Access)| PathUse {
            shown: place.to_string(),
            spellings: spell(Some(place.path())),
            written: spell(place.written()),
            writes: *access == Access::Write,
            reach: match scope.standing(place, *access) {
                Standing::Inside => Reach::Inside,
                Standing::Outside => Reach::Outside,
                Standing::Barred(reason) => Reach::Barred(reason),
            },
        };
        let tier = self.settings.tier(entry, touches.tier.map_or(declared.tier, |tier| tier.max(declared.tier)));
        Intent {
            via: via.to_vec(),
            paths: touches.paths.iter().map(path_use).collect(),
            ..Intent::new(entry.name(), &effects, tier)
        }
    }
}

/// The paths that a walk must leave out, since reading them would be denied or would need its own approval.
fn hidden(settings: &Arc<Settings>, intent: &Intent) -> Option<PathFilter> {
    let Settings { policy, scope, .. } = &**settings;
    let unapproved = policy.ask.iter().filter(|rule| !rule.catches(intent));
    let rules: Vec<_> =
        policy.deny.iter().chain(unapproved).filter(|rule| rule.guards_paths_of(intent, false)).cloned().collect();
    let scope = scope.clone();
    (!rules.is_empty()).then(|| -> PathFilter {
        Arc::new(move |path| {
            let spellings = scope.spellings(path);
            rules.iter().any(|rule| rule.catches_path(spellings.iter()))
        })
    })
}
