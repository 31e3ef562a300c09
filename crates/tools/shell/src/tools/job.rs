//! `job`: following, typing into and ending commands that are still running.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::exec::MAX_COMMAND_BYTES;
use toolrack_api::util::lock;
use toolrack_api::{
    Context, Declaration, Effect, Expectation, Output, Plan, Result, SelfTest, Subject, Tier, Tool, bail, clip,
};

use crate::jobs::{Jobs, Started};
use crate::launch::follow;
use crate::options::{seconds, with_option_aliases};
use crate::report::{Report, state};
use crate::waiting::Condition;

/// How long `write` waits for a reply, unless the call says.
const REPLY_TIMEOUT: Duration = Duration::from_millis(400);

pub(super) struct JobTool;

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    List,
    Read,
    Write,
    Wait,
    Kill,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    action: Action,
    job_id: Option<String>,
    /// write: end a line with \n
    input: Option<String>,
    /// Seconds to wait
    timeout: Option<f64>,
    /// wait: only until new output matches this regex
    until: Option<String>,
    /// wait: only until it listens there
    port: Option<u16>,
}

pub(super) struct PreparedAction {
    args: Args,
    /// There is none for `list`, or if `write` names no job that exists.
    started: Option<Started>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum JobOutput {
    One {
        #[serde(flatten)]
        report: Report,
        /// With until or port: whether that has come
        #[serde(skip_serializing_if = "Option::is_none")]
        reached: Option<bool>,
    },
    /// For list
    All { jobs: Vec<ListedJob> },
}

#[derive(Serialize, JsonSchema)]
pub(super) struct ListedJob {
    job_id: String,
    command: String,
    running: bool,
    exit_code: Option<i32>,
    #[serde(skip)]
    state: String,
}

impl Output for JobOutput {
    fn text(&self) -> String {
        match self {
            Self::One { report, .. } => report.text.clone(),
            Self::All { jobs } if jobs.is_empty() => "There are no jobs.".into(),
            Self::All { jobs } => {
                let lines: Vec<String> =
                    jobs.iter().map(|job| format!("{} {}: {}", job.job_id, job.state, job.command)).collect();
                lines.join("\n")
            }
        }
    }
}

fn list(jobs: &Jobs) -> JobOutput {
    let mut listed = Vec::new();
    for (job_id, started) in jobs.list() {
        let status = started.job.status();
        listed.push(ListedJob {
            job_id,
            command: clip(&started.shown, 100).replace('\n', " "),
            running: status.running,
            exit_code: status.exit_code,
            state: state(&status),
        });
    }
    JobOutput::All { jobs: listed }
}

impl Tool for JobTool {
    type Args = Args;
    type Prepared = PreparedAction;
    type Output = JobOutput;

    fn declaration(&self) -> Declaration {
        let description =
            "Follow a running command: read or wait for its new output, write to its terminal, kill it, or list all.";
        with_option_aliases(Declaration::new("job", description))
            .argument_alias("session_id", "job_id")
            .argument_alias("task_id", "job_id")
            .argument_alias("chars", "input")
            .effect(Effect::Internal, Tier::T0)
            .at_most(&[Effect::Process], Tier::T4)
            .timeout(Duration::from_secs(120))
            .subject(Subject::None)
            .keywords("background process stop status")
            .returns::<JobOutput>()
            .self_test(|| {
                SelfTest::new(json!({ "action": "wait", "job_id": "j1" }), Expectation::Says("late"))
                    .after(toolrack_api::USUAL_SHELL, json!({ "command": "sleep 0.3; echo late", "background": true }))
            })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<PreparedAction>> {
        seconds(args.timeout)?;
        Condition::new(args.until.as_deref(), args.port)?;
        if args.action == Action::List {
            return Ok(Plan::new(PreparedAction { args, started: None }));
        }
        let Some(id) = &args.job_id else {
            bail!(InvalidArguments, "this action needs job_id; list shows them");
        };
        let found = cx.state::<Jobs>().find(id);
        if args.action != Action::Write {
            return Ok(Plan::new(PreparedAction { args, started: Some(found?) }).keeping_own_time());
        }
        let Some(input) = args.input.clone().filter(|input| input.len() <= MAX_COMMAND_BYTES) else {
            bail!(InvalidArguments, "write needs input, of up to 1 MiB");
        };
        let Ok(started) = found else {
            // A caller that may not write to any job is refused, whether or not this one exists.
            return Ok(Plan::new(PreparedAction { args, started: None }).needs(Effect::Process, Tier::T3));
        };
        let job = started.job.clone();
        Ok(Plan::new(PreparedAction { args, started: Some(started) }).types_into(job, input).keeping_own_time())
    }

    fn preview(&self, prepared: &PreparedAction, _: &Context) -> Result<Option<String>> {
        match (&prepared.args.input, &prepared.started) {
            (Some(input), Some(started)) => Ok(Some(format!("{input}\nTyped into: {}", started.shown))),
            _ => Ok(None),
        }
    }

    async fn run(&self, PreparedAction { args, started }: PreparedAction, cx: &Context) -> Result<JobOutput> {
        if args.action == Action::List {
            return Ok(list(&cx.state()));
        }
        let Some(started) = started else {
            bail!(NotFound, "there is no job {:?}; list shows them", clip(&args.job_id.unwrap_or_default(), 40));
        };
        let condition = Condition::new(args.until.as_deref(), args.port)?;
        let mut first_output = std::mem::take(&mut *lock(&started.first_output));
        let usual_wait = match args.action {
            Action::Write => {
                first_output.clear();
                started.job.write(args.input.unwrap_or_default().into())?;
                if condition.is_some() { cx.timeout() } else { REPLY_TIMEOUT }
            }
            Action::Kill => {
                started.job.stop();
                started.job.until(|status| !status.running).await;
                Duration::ZERO
            }
            Action::Wait => cx.timeout(),
            Action::Read | Action::List => Duration::ZERO,
        };
        let wait = seconds(args.timeout)?.unwrap_or(usual_wait);
        let longest = wait.min(cx.yield_after().unwrap_or(Duration::MAX));
        let Some(condition) = condition else {
            follow(&started.job, cx, longest, |status| status.awaits_input).await;
            return Ok(JobOutput::One { report: Report::take(&started, args.job_id, cx), reached: None });
        };

        let missing = condition.wait(&started.job, &first_output, longest, cx).await?;
        let mut report = Report::take(&started, args.job_id, cx);
        let outcome = if missing.is_empty() { "what you waited for has come".into() } else { missing.join("; ") };
        report.text += &format!("\n[{outcome}]");
        Ok(JobOutput::One { report, reached: Some(missing.is_empty()) })
    }
}
