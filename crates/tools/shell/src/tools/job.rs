//! `job`: following, typing into and ending commands that are still running.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::{
    Context, Declaration, Effect, Expectation, Plan, Rendered, Result, SelfTest, Subject, Tier, Tool, bail, clip, error,
};
use toolrack_policy::shell::{MAX_BYTES, ShellContext};

use crate::jobs::{Jobs, Started};
use crate::launch::{analysed, follow};
use crate::options::seconds;
use crate::report::{self, state};

/// How long `write` waits for a reply, unless the call says.
const REPLY_TIME: Duration = Duration::from_millis(400);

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
}

fn list(jobs: &Jobs) -> Rendered {
    let (mut rows, mut lines) = (Vec::new(), Vec::new());
    for (id, started) in jobs.list() {
        let (status, command) = (started.job.status(), clip(&started.shown, 100).replace('\n', " "));
        lines.push(format!("{id} {}: {command}", state(&status)));
        rows.push(
            json!({ "job_id": id, "command": command, "running": status.running, "exit_code": status.exit_code }),
        );
    }
    Rendered {
        data: json!({ "jobs": rows }),
        text: if lines.is_empty() { "There are no jobs.".into() } else { lines.join("\n") },
    }
}

impl Tool for JobTool {
    type Args = Args;
    /// No job is named for `list`.
    type Prepared = (Args, Option<Arc<Started>>);
    type Output = Rendered;

    fn declaration(&self) -> Declaration {
        Declaration::new(
            "job",
            "Follow a running command: read or wait for its new output, write to its terminal, kill it, or list all.",
        )
        .effect(Effect::Internal, Tier::T0)
        .at_most(&[Effect::Process], Tier::T4)
        .timeout(Duration::from_secs(120))
        .subject(Subject::None)
        .keywords("background process stop status")
        .self_test(|| {
            SelfTest::new(json!({ "action": "wait", "job_id": "j1" }), Expectation::Says("late"))
                .after(toolrack_api::USUAL_SHELL, json!({ "command": "sleep 0.3; echo late", "background": true }))
        })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Self::Prepared>> {
        seconds(args.timeout)?;
        if args.action == Action::List {
            return Ok(Plan::new((args, None)));
        }
        let id = args
            .job_id
            .as_deref()
            .ok_or_else(|| error!(InvalidArguments, "this action needs job_id; list shows them"))?;
        let found = cx.state::<Jobs>().find(id);
        if args.action != Action::Write {
            return Ok(Plan::new((args, Some(found?))).keeping_own_time());
        }
        let Some(input) = args.input.clone().filter(|input| input.len() <= MAX_BYTES) else {
            bail!(InvalidArguments, "write needs input, of up to 1 MiB");
        };
        // Whether a job exists is no reason to answer differently for a caller that may not write to any.
        let Ok(started) = found else { return Ok(Plan::new((args, None)).needs(Effect::Process, Tier::T3)) };
        // What is typed into a shell or a database client is judged as if it had been piped in from the start.
        let mut script = analysed(
            started.source.clone(),
            ShellContext { input: input.clone(), ..started.around.clone() },
            started.shown.len(),
            cx,
        )
        .await?;
        script.text = input;
        let plan = Plan::new((args, Some(started.clone()))).runs(script).keeping_own_time();
        Ok(if started.unconfined { plan.destructive("the job runs outside the sandbox") } else { plan })
    }

    fn preview(&self, (args, started): &Self::Prepared, _: &Context) -> Result<Option<String>> {
        Ok(args
            .input
            .as_ref()
            .zip(started.as_ref())
            .map(|(input, started)| format!("{input}\nTyped into: {}", started.shown)))
    }

    async fn run(&self, (args, started): Self::Prepared, cx: &Context) -> Result<Rendered> {
        let Some(started) = started else {
            return match args.job_id.filter(|_| args.action != Action::List) {
                Some(id) => Err(error!(NotFound, "there is no job {:?}; list shows them", clip(&id, 40))),
                None => Ok(list(&cx.state())),
            };
        };
        let usual = match args.action {
            Action::Write => {
                started.job.write(args.input.unwrap_or_default().into())?;
                REPLY_TIME
            }
            Action::Kill => {
                started.job.stop();
                started.job.until(|_| false).await;
                Duration::ZERO
            }
            Action::Wait => cx.timeout(),
            Action::Read | Action::List => Duration::ZERO,
        };
        let patience = seconds(args.timeout)?.unwrap_or(usual).min(cx.yield_after().unwrap_or(Duration::MAX));
        follow(&started.job, cx, Some(patience), |_| false).await;
        Ok(report::of(&started, args.job_id, cx))
    }
}
