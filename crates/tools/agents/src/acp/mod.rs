//! `acp_spawn`: one session with another agent program, over the Agent Client Protocol.

mod callbacks;
mod permission;
mod session;
mod terminals;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::broadcast;
use toolrack_agent::{Record, Report, Status};
use toolrack_api::exec::{Command, Isolation};
use toolrack_api::fs::Kind;
use toolrack_api::util::variables::expand;
use toolrack_api::{
    ChildLimits, Context, Declaration, Effect, Expectation, Place, Plan, Result, SelfTest, Subject, Tier, Tool, bail,
    clip, nearest,
};

use crate::tasks::{Task, Tasks};

/// `[acp]`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    agents: BTreeMap<String, Profile>,
}

/// `[acp.agents.NAME]`.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Profile {
    command: String,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    cwd: Option<String>,
    /// If given, its file callbacks reach only these, of all that the gate allows.
    read_roots: Option<Vec<String>>,
    write_roots: Option<Vec<String>>,
}

pub(crate) struct AcpSpawn(pub Arc<Tasks>);

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// Its name in the settings
    agent: String,
    prompt: String,
    /// Default: the workspace
    cwd: Option<String>,
}

pub(crate) struct Job {
    name: String,
    profile: Profile,
    prompt: String,
    cwd: Place,
    /// A variable that is not set makes the task fail, and not the call.
    command: Result<Command>,
}

impl Profile {
    fn command(&self, cwd: &Place, cx: &Context) -> Result<Command> {
        let workspace = cx.scope().roots().base().display().to_string();
        let args = self.args.iter().map(|arg| expand(arg, &workspace)).collect::<Result<Vec<_>>>()?;
        let mut command = Command::new(expand(&self.command, &workspace)?, args, cwd.path());
        for (name, value) in &self.env {
            command.env.push((name.clone(), expand(value, &workspace)?));
        }
        Ok(command)
    }
}

impl Tool for AcpSpawn {
    type Args = Args;
    type Prepared = Job;
    type Output = Report;

    fn declaration(&self) -> Declaration {
        Declaration::new(
            "acp_spawn",
            "Hand a task to another agent program that the settings name, and get its answer.",
        )
        .effect(Effect::Agents, Tier::T3)
        .subject(Subject::None)
        .timeout(Duration::from_secs(1800))
        .argument_alias("task", "prompt")
        .returns::<Report>()
        .keywords("delegate codex gemini claude")
        .also_selects("task_wait")
        .self_test_by_settings(|view| {
            let args = serde_json::json!({ "agent": view.section::<Settings>().agents.keys().next(), "prompt": "Answer with one word: pong" });
            Ok(SelfTest::new(args, Expectation::Says(" done.")).contacting_outside())
        })
        .unlisted()
        .available_if(|view| {
            view.section::<Settings>().agents.is_empty().then(|| "the settings have no [acp.agents.NAME]".into())
        })
    }

    async fn plan(&self, Args { agent: name, prompt, cwd }: Args, cx: &Context) -> Result<Plan<Job>> {
        self.0.check_room(cx)?;
        let agents = &cx.settings::<Settings>().agents;
        let Some(profile) = agents.get(&name).cloned() else {
            let names: Vec<&str> = agents.keys().map(String::as_str).collect();
            bail!(NotFound, "there is no agent {:?}. {}", clip(&name, 80), nearest::choices(&name, &names));
        };
        let cwd = cx
            .resolve(cwd.as_ref().filter(|cwd| !cwd.is_empty()).or(profile.cwd.as_ref()).map_or(".", String::as_str))?;
        if prompt.trim().is_empty() || cwd.kind() != Some(Kind::Directory) {
            bail!(InvalidArguments, "prompt cannot be empty, and cwd must be a folder");
        }
        let command = profile.command(&cwd, cx);
        let programs = command.as_ref().map(|command| command.programs.clone()).unwrap_or_default();
        let plan = Plan::new(Job { name, profile, prompt, cwd: cwd.clone(), command });
        Ok(plan.reads([cwd]).starts_helper(programs, Isolation::Unconfined).keeping_own_time())
    }

    async fn run(&self, job: Job, cx: &Context) -> Result<Report> {
        let (session, previews) = (cx.child(ChildLimits::default())?, broadcast::Sender::new(64));
        let mut record = Record::new(&session, &format!("acp:{}", job.name));
        record.report.summary = clip(&job.prompt, 80).replace('\n', " ");
        let claim = record.claim(&session).await?;
        claim.save(&record).await?;
        let (task, timeout) =
            (Task::new(session.handle(), record.report.clone(), previews.clone(), None), cx.timeout());
        let commands = cx.commands().clone();
        self.0.start(task.clone(), async move |may_run| {
            let (status, said, error) = match may_run {
                true => session::run(job, &session, &commands, previews, timeout).await,
                false => (Status::Cancelled, String::new(), Some("it was cancelled".into())),
            };
            record.report.finish(status, session.redacted(&said).into(), error.map(|error| session.redacted(&error)));
            let _ = claim.save(&record).await;
            record.report
        });
        Ok(task.see_through(cx).await)
    }
}
