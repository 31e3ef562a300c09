//! What one call is about to touch, together with what it needs to run.

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;
use toolrack_exec::{Command, Isolation, Job};
use toolrack_fs::Access;
use toolrack_net::Destination;

use crate::{Context, Effect, Place, Tier};

/// What the gate does once it has allowed a plan.
pub enum Next<T> {
    /// It runs the tool with this.
    Run(T),
    /// It starts again with another tool.
    Forward {
        /// The other tool.
        tool: String,
        /// Its arguments.
        args: Value,
        /// It is an action of this tool, and so shares its selection and its rules.
        as_action: bool,
    },
}

/// What a tool says about a host. The gate checks it, and takes a false claim for none.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum HostClaim {
    /// Nothing.
    None,
    /// It is a service.
    Service,
    /// An earlier call of the tool was allowed to contact it.
    AllowedEarlier,
}

/// What a plan adds to the tool's declaration.
#[derive(Default)]
#[allow(missing_docs, reason = "each is described at the method of `Plan` that sets it")]
pub struct RequestedAccess {
    pub effects: Vec<Effect>,
    pub tier: Option<Tier>,
    pub danger: Option<String>,
    pub paths: Vec<(Place, Access)>,
    pub hosts: Vec<(Destination, HostClaim)>,
    pub any_host: bool,
    pub commands: Vec<Command>,
    pub helpers: Vec<(Vec<String>, Isolation)>,
    pub typed: Option<(Arc<Job>, String)>,
    pub changes_settings: bool,
    pub keeps_own_time: bool,
    pub family: Option<String>,
    pub is_dry_run: bool,
}

/// What one call is about to touch. It is the result of [`Tool::plan`](crate::Tool::plan).
///
/// The gate judges the plan, and the handles that [`Tool::run`](crate::Tool::run) gets reach just what it named.
///
/// ```
/// use toolrack_api::exec::Command;
/// use toolrack_api::{Context, Plan, Result};
///
/// fn plan_to_count(path: &str, cx: &Context) -> Result<Plan<Command>> {
///     let file = cx.resolve(path)?;
///     let command = Command::new("wc", [file.path()], cx.scope().roots().base());
///     Ok(Plan::new(command.clone()).reads([file]).runs(command))
/// }
/// ```
#[must_use]
pub struct Plan<T> {
    next: Next<T>,
    access: RequestedAccess,
    fallback: Option<Box<Plan<T>>>,
}

/// Takes out the plan that [`Plan::or_else`] gave.
pub fn take_fallback<T>(plan: &mut Plan<T>) -> Option<Plan<T>> {
    plan.fallback.take().map(|fallback| *fallback)
}

/// Takes a plan apart.
pub fn plan_parts<T>(mut plan: Plan<T>) -> (Next<T>, RequestedAccess) {
    if plan.access.is_dry_run {
        for (_, access) in &mut plan.access.paths {
            *access = Access::Read;
        }
    }
    (plan.next, plan.access)
}

impl<T> Plan<T> {
    /// A call with the declared effects and tier. `prepared` goes to [`Tool::run`](crate::Tool::run).
    pub fn new(prepared: T) -> Self {
        Self::of(Next::Run(prepared))
    }

    /// The call only passes on to `tool`. The gate checks it as if that tool had been called directly.
    pub fn forward(tool: String, args: Value) -> Self {
        Self::of(Next::Forward { tool, args, as_action: false })
    }

    /// Like [`forward`](Self::forward), for an action of this tool: choosing or allowing this tool covers it too. `tool`
    /// must be in the same group.
    pub fn action(tool: &str, args: Value) -> Self {
        Self::of(Next::Forward { tool: tool.into(), args, as_action: true })
    }

    fn of(next: Next<T>) -> Self {
        Self { next, access: RequestedAccess::default(), fallback: None }
    }

    /// A plan that needs less, for when the gate would refuse this one and nobody can be asked. The gate then judges
    /// and runs that one.
    pub fn or_else(mut self, fallback: Self) -> Self {
        self.fallback = Some(Box::new(fallback));
        self
    }

    /// Adds an effect, and raises the tier to at least `tier`.
    pub fn needs(mut self, effect: Effect, tier: Tier) -> Self {
        self.access.effects.push(effect);
        self.access.tier = self.access.tier.max(Some(tier));
        self
    }

    /// Makes the call T4, for the reason given: it runs only if a person approves it.
    pub fn destructive(mut self, reason: impl Into<String>) -> Self {
        self.access.danger.get_or_insert(reason.into());
        self.access.tier = Some(Tier::T4);
        self
    }

    /// Asks for [`Context::settings_file`]. This makes the call T4.
    pub fn changes_settings(mut self) -> Self {
        self.access.changes_settings = true;
        self.destructive("it changes toolrack's settings")
    }

    /// Puts the call under the rules about a [family](crate::Declaration::family) of tools.
    pub fn in_family(mut self, name: String) -> Self {
        self.access.family = Some(name);
        self
    }

    /// The tool applies [its timeout](Context::timeout) itself, since it has something to report when that passes.
    pub fn keeping_own_time(mut self) -> Self {
        self.access.keeps_own_time = true;
        self
    }

    /// Like `map`, for its fallbacks too.
    pub(crate) fn map_all<U>(mut self, change: fn(T) -> U) -> Plan<U> {
        let fallback = self.fallback.take().map(|fallback| Box::new(fallback.map_all(change)));
        Plan { fallback, ..self.map(change) }
    }

    pub(crate) fn map<U>(self, change: impl FnOnce(T) -> U) -> Plan<U> {
        let next = match self.next {
            Next::Run(prepared) => Next::Run(change(prepared)),
            Next::Forward { tool, args, as_action } => Next::Forward { tool, args, as_action },
        };
        Plan { next, access: self.access, fallback: None }
    }
}

/// Files.
impl<T> Plan<T> {
    /// Names paths that the call reads, for the roots, the deny lists and the rules.
    pub fn reads(mut self, places: impl IntoIterator<Item = Place>) -> Self {
        self.access.paths.extend(places.into_iter().map(|place| (place, Access::Read)));
        self
    }

    /// Names paths that the call changes. This adds the write effect, at T2.
    pub fn writes(mut self, places: impl IntoIterator<Item = Place>) -> Self {
        self.access.paths.extend(places.into_iter().map(|place| (place, Access::Write)));
        self.needs(Effect::Write, Tier::T2)
    }

    /// If `is_dry_run`, the call only [rehearses](crate::fs::Files::rehearse) its changes. It then has no write effect,
    /// and can read the paths that it would have changed.
    pub fn dry_run(mut self, is_dry_run: bool) -> Self {
        self.access.is_dry_run = is_dry_run;
        self
    }

    /// Names a file that the call makes. In `file_cache_dir` that needs no write effect.
    pub fn saves(self, place: Place, cx: &Context) -> Self {
        self.writes_freely_in(&cx.scope().roots().folders.file_cache(), place)
    }

    /// Names files of the tool's own that it changes. In `file_state_dir` that needs no write effect.
    pub fn keeps(mut self, places: impl IntoIterator<Item = Place>, cx: &Context) -> Self {
        let folder = cx.scope().roots().folders.file_state();
        for place in places {
            self = self.writes_freely_in(&folder, place);
        }
        self
    }

    fn writes_freely_in(mut self, folder: &Path, place: Place) -> Self {
        if !place.path().starts_with(folder) {
            return self.writes([place]);
        }
        self.access.paths.push((place, Access::Write));
        self
    }
}

/// Programs.
impl<T> Plan<T> {
    /// Names a command that the call runs. This adds the process effect, at T3, or T4 if the command is destructive.
    ///
    /// The gate reads the command for the user's rules, and decides how it is confined. Only this very command can start.
    pub fn runs(mut self, command: Command) -> Self {
        self.access.commands.push(command);
        self.needs(Effect::Process, Tier::T3)
    }

    /// Names what the call types into a running job. It is judged as if it had been piped into the job's command.
    pub fn types_into(mut self, job: Arc<Job>, input: String) -> Self {
        self.access.typed = Some((job, input));
        self.needs(Effect::Process, Tier::T3)
    }

    /// Names a program of the tool's own choosing, by all the names or paths that it may have. This adds no effect.
    ///
    /// It can start with any arguments, and rules about commands do not see it. So never let a model choose it.
    pub fn starts_helper(
        mut self,
        programs: impl IntoIterator<Item = impl Into<String>>,
        isolation: Isolation,
    ) -> Self {
        self.access.helpers.push((programs.into_iter().map(Into::into).collect(), isolation));
        self
    }
}

/// The network.
impl<T> Plan<T> {
    /// Names a host that the call contacts. This adds the external effect. A redirect from there is judged when it comes.
    pub fn contacts(self, to: Destination) -> Self {
        self.contacts_service(to, false)
    }

    /// Like [`contacts`](Self::contacts). If `is_service` and it [is one](crate::Registry::service), it may be private.
    pub fn contacts_service(mut self, to: Destination, is_service: bool) -> Self {
        self.access.hosts.push((to, if is_service { HostClaim::Service } else { HostClaim::None }));
        self.needs(Effect::External, Tier::T1)
    }

    /// Like [`contacts`](Self::contacts), for a tool that stays connected, as a browser stays on a page. If an earlier call
    /// of it with [`contacts_any_host`](Self::contacts_any_host) was allowed to go there, the host may be private.
    pub fn contacts_again(mut self, to: Destination) -> Self {
        self.access.hosts.push((to, HostClaim::AllowedEarlier));
        self.needs(Effect::External, Tier::T1)
    }

    /// The call also contacts hosts that it cannot name yet, as a browser does. Each is judged like a redirect. It has no
    /// effect on a call without the external effect.
    pub fn contacts_any_host(mut self) -> Self {
        self.access.any_host = true;
        self
    }
}
