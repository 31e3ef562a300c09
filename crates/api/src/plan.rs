//! What one call is about to touch, together with what it needs to run.

use std::path::Path;

use serde_json::Value;
use toolrack_fs::Access;
use toolrack_net::Destination;
use toolrack_policy::Script;

use crate::{Context, Effect, Place, Tier};

pub(crate) enum Next<T> {
    Run(T),
    /// The call is really one of another tool. An action of a multiplexer shares its selection and its rules.
    Forward {
        tool: String,
        args: Value,
        as_action: bool,
    },
}

/// What a plan adds to the tool's declaration.
#[derive(Default)]
pub(crate) struct RequestedAccess {
    pub effects: Vec<Effect>,
    pub tier: Option<Tier>,
    pub paths: Vec<(Place, Access)>,
    /// Each with whether the settings give it.
    pub hosts: Vec<(Destination, bool)>,
    pub script: Option<Script>,
    pub danger: Option<String>,
    pub keeps_own_time: bool,
    pub family: Option<String>,
}

/// The result of [`Tool::plan`](crate::Tool::plan).
#[must_use]
pub struct Plan<T> {
    pub(crate) next: Next<T>,
    pub(crate) touches: RequestedAccess,
}

impl<T> Plan<T> {
    /// A call with the declared effects and tier. `prepared` goes to [`Tool::run`](crate::Tool::run).
    pub fn new(prepared: T) -> Self {
        Self { next: Next::Run(prepared), touches: RequestedAccess::default() }
    }

    /// Adds an effect, and raises the tier to at least `tier`.
    pub fn needs(mut self, effect: Effect, tier: Tier) -> Self {
        self.touches.effects.push(effect);
        self.touches.tier = self.touches.tier.max(Some(tier));
        self
    }

    /// Names paths that the call reads, for the roots, the deny lists and the rules.
    pub fn reads(mut self, places: impl IntoIterator<Item = Place>) -> Self {
        self.touches.paths.extend(places.into_iter().map(|place| (place, Access::Read)));
        self
    }

    /// Names paths that the call changes. This adds the write effect, at T2.
    pub fn writes(mut self, places: impl IntoIterator<Item = Place>) -> Self {
        self.touches.paths.extend(places.into_iter().map(|place| (place, Access::Write)));
        self.needs(Effect::Write, Tier::T2)
    }

    /// Names files that the call's command changes. That needs no write effect, since the sandbox bounds it.
    #[doc(hidden)]
    pub fn command_changes(mut self, places: impl IntoIterator<Item = Place>) -> Self {
        self.touches.paths.extend(places.into_iter().map(|place| (place, Access::Write)));
        self
    }

    /// Makes the call T4, for the reason given: it runs only if a person approves it.
    pub fn destructive(mut self, reason: impl Into<String>) -> Self {
        self.touches.danger.get_or_insert(reason.into());
        self.touches.tier = Some(Tier::T4);
        self
    }

    /// Names the commands that the call runs. This adds the process effect, at T3 or T4.
    #[doc(hidden)]
    pub fn runs(mut self, script: Script) -> Self {
        let danger = self.touches.script.insert(script).danger.clone();
        danger.into_iter().fold(self.needs(Effect::Process, Tier::T3), Self::destructive)
    }

    /// Names a host that the call contacts. This adds the external effect.
    #[doc(hidden)]
    pub fn contacts(self, to: Destination) -> Self {
        self.contacts_service(to, false)
    }

    /// Like `contacts`. An address that the settings give may be private.
    #[doc(hidden)]
    pub fn contacts_service(mut self, to: Destination, is_configured: bool) -> Self {
        self.touches.hosts.push((to, is_configured));
        self.needs(Effect::External, Tier::T1)
    }

    /// Names a file that the call makes. In `file_cache_dir` that needs no write effect.
    #[doc(hidden)]
    pub fn saves(self, place: Place, cx: &Context) -> Self {
        self.writes_freely_in(&cx.scope().roots().folders.file_cache(), place)
    }

    /// Names files of the tool's own in `file_state_dir`, which it changes with no write effect.
    #[doc(hidden)]
    pub fn keeps(self, places: impl IntoIterator<Item = Place>, cx: &Context) -> Self {
        let folder = cx.scope().roots().folders.file_state();
        places.into_iter().fold(self, |plan, place| plan.writes_freely_in(&folder, place))
    }

    fn writes_freely_in(mut self, folder: &Path, place: Place) -> Self {
        if !place.path().starts_with(folder) {
            return self.writes([place]);
        }
        self.touches.paths.push((place, Access::Write));
        self
    }

    /// Puts the call under the rules about a family of tools.
    #[doc(hidden)]
    pub fn in_family(mut self, name: String) -> Self {
        self.touches.family = Some(name);
        self
    }

    /// The tool applies the timeout itself, since it has something to report when that passes.
    #[doc(hidden)]
    pub fn keeping_own_time(mut self) -> Self {
        self.touches.keeps_own_time = true;
        self
    }

    /// The call is judged and run as one of `tool`.
    #[doc(hidden)]
    pub fn forward(tool: String, args: Value) -> Self {
        Self { next: Next::Forward { tool, args, as_action: false }, touches: RequestedAccess::default() }
    }

    /// Like `forward`, for an action that selecting or allowing this tool brings with it.
    #[doc(hidden)]
    pub fn action(tool: &str, args: Value) -> Self {
        Self { next: Next::Forward { tool: tool.into(), args, as_action: true }, touches: RequestedAccess::default() }
    }

    pub(crate) fn map<U>(self, change: impl FnOnce(T) -> U) -> Plan<U> {
        let next = match self.next {
            Next::Run(prepared) => Next::Run(change(prepared)),
            Next::Forward { tool, args, as_action } => Next::Forward { tool, args, as_action },
        };
        Plan { next, touches: self.touches }
    }
}
