//! Whether a call can use a language server, and what its plan must ask for.

use std::path::Path;
use std::sync::Arc;

use toolrack_api::exec::Isolation;
use toolrack_api::{Context, Effect, Plan, Result, Tier, bail};

use super::catalog::Project;
use super::pool::{Permit, Permits};

#[derive(Clone)]
pub(crate) enum Access {
    /// There is no server, for a reason that can follow "since".
    Absent(String),
    /// The gate must allow its start.
    Wanted(Project),
    /// It has allowed that earlier in this session.
    Granted(Arc<Permit>),
}

impl Access {
    /// To the server for `file`.
    pub fn to(file: &Path, cx: &Context) -> Self {
        let project = match Project::of(file, cx.scope(), &cx.settings()) {
            Ok(project) => project,
            Err(error) => return Self::Absent(error.message),
        };
        match Permits::of(cx).into_iter().find(|permit| permit.project == project) {
            Some(permit) => Self::Granted(permit),
            None => Self::Wanted(project),
        }
    }

    /// For a call that may start no program.
    pub fn without_starting(&self) -> Self {
        match self {
            Self::Wanted(project) => {
                Self::Absent(format!("{} starts only if commands may run (--allow-process)", project.programs[0].name))
            }
            other => other.clone(),
        }
    }

    /// Adds the starting of the wanted servers to a plan. A server runs the project's own code, as a command does.
    pub fn ask_for<T>(all: &[Self], mut plan: Plan<T>) -> Plan<T> {
        for access in all {
            if let Self::Wanted(project) = access {
                let programs = project.programs.iter().flat_map(|program| program.command(&project.root).programs);
                plan = plan.starts_helper(programs, Isolation::Observing).needs(Effect::Process, Tier::T3);
            }
        }
        plan
    }

    /// For a person who is asked.
    pub fn describe_start(&self, cx: &Context) -> Option<String> {
        let Self::Wanted(project) = self else { return None };
        let program = cx.scope().show(Path::new(&project.programs[0].path));
        let folder = cx.scope().show(&project.root);
        Some(format!("Start the language server {program} for {folder}, and use it for the rest of this session"))
    }

    pub fn project(&self) -> Option<&Project> {
        match self {
            Self::Absent(_) => None,
            Self::Wanted(project) => Some(project),
            Self::Granted(permit) => Some(&permit.project),
        }
    }

    /// For a running call.
    pub(super) fn permit(&self, cx: &Context) -> Result<Arc<Permit>> {
        match self {
            Self::Absent(reason) => bail!(Unavailable, "{reason}"),
            Self::Wanted(project) => Ok(Permits::grant(project, cx)),
            Self::Granted(permit) => Ok(permit.clone()),
        }
    }
}
