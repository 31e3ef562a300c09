//! Whether a call can use a language server, and what its plan must ask for.

use std::path::Path;
use std::sync::{Arc, Mutex};

use toolrack_api::exec::Isolation;
use toolrack_api::util::lock;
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

/// The projects whose server a person was asked about in this session, and has not allowed.
#[derive(Default)]
struct Refused(Mutex<Vec<Project>>);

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

    /// It counts as refused from now on, unless the call runs.
    pub fn note_asked(&self, cx: &Context) {
        if let Self::Wanted(project) = self {
            lock(&cx.state::<Refused>().0).push(project.clone());
        }
    }

    /// For a question that can do without a server, so that a person who said no is not asked again.
    pub fn unless_refused(self, cx: &Context) -> Self {
        match &self {
            Self::Wanted(project)
                if !cx.is_open(Effect::Process) && lock(&cx.state::<Refused>().0).contains(project) =>
            {
                Self::Absent(format!("a person has not allowed {} to start", project.programs[0].name))
            }
            _ => self,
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
            Self::Wanted(project) => {
                lock(&cx.state::<Refused>().0).retain(|refused| refused != project);
                let granted = Permits::of(cx).into_iter().find(|permit| permit.project == *project);
                Ok(granted.unwrap_or_else(|| Permits::grant(project, cx)))
            }
            Self::Granted(permit) => Ok(permit.clone()),
        }
    }
}
