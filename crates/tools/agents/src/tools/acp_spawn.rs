//! `acp_spawn`: a task for another agent program, over the Agent Client Protocol.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_agent::{Record, Report, Status};
use toolrack_api::exec::Isolation;
use toolrack_api::fs::Kind;
use toolrack_api::{
    ChildLimits, Context, Declaration, Effect, ErrorCode, Expectation, Plan, Result, SelfTest, Session, Subject, Tier,
    Tool, View, bail, clip,
};

use super::TEST_PROMPT;
use crate::acp::{Conversation, Outcome, PreparedAgent, Settings};
use crate::task::{Progress, Task};
use crate::tasks::{Dequeued, Tasks};

const TIMEOUT: Duration = Duration::from_secs(1800);
/// How much of the prompt is the task's summary until it ends.
const MAX_SUMMARY_BYTES: usize = 80;

pub(crate) struct AcpSpawn {
    pub tasks: Arc<Tasks>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// Its name in the settings
    agent: String,
    prompt: String,
    /// Default: the workspace
    cwd: Option<String>,
}

impl Tool for AcpSpawn {
    type Args = Args;
    type Prepared = PreparedAgent;
    type Output = Report;

    fn declaration(&self) -> Declaration {
        let description = "Hand a task to another agent program that the settings name, and get its answer.";
        Declaration::new("acp_spawn", description)
            .effect(Effect::Agents, Tier::T3)
            .subject(Subject::None)
            .timeout(TIMEOUT)
            .argument_alias("task", "prompt")
            .returns::<Report>()
            .keywords("delegate codex gemini claude")
            .also_selects("task_wait")
            .self_test_by_settings(test_first_agent)
            .unlisted()
            .available_if(missing_agents)
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<PreparedAgent>> {
        self.tasks.check_room(cx)?;
        let profile = cx.settings::<Settings>().profile(&args.agent)?.clone();

        let cwd = match args.cwd.as_deref() {
            None | Some("") => profile.cwd.as_deref().unwrap_or("."),
            Some(cwd) => cwd,
        };
        let cwd = cx.resolve(cwd)?;
        if args.prompt.trim().is_empty() || cwd.kind() != Some(Kind::Directory) {
            bail!(InvalidArguments, "prompt cannot be empty, and cwd must be a folder");
        }

        let command = profile.command(&cwd, cx);
        let programs = match &command {
            Ok(command) => command.programs.clone(),
            Err(_) => Default::default(),
        };
        let agent = PreparedAgent { name: args.agent, profile, prompt: args.prompt, cwd: cwd.clone(), command };
        Ok(Plan::new(agent).reads([cwd]).starts_helper(programs, Isolation::Unconfined).keeping_own_time())
    }

    async fn run(&self, agent: PreparedAgent, cx: &Context) -> Result<Report> {
        let session = cx.child(ChildLimits::default())?;
        let mut record = Record::new(&session, &format!("acp:{}", agent.name));
        record.report.summary = clip(&agent.prompt, MAX_SUMMARY_BYTES).replace('\n', " ");
        let claim = record.claim(&session).await?;
        claim.save(&record).await?;

        let progress = Progress::new();
        let task = Task::new(session.handle(), record.report.clone(), progress.clone(), None);
        let conversation = Conversation {
            agent,
            session: session.handle(),
            commands: cx.commands().clone(),
            progress,
            timeout: cx.timeout(),
        };
        let work = async move |dequeued| {
            let outcome = match dequeued {
                Dequeued::Ready => conversation.run().await,
                Dequeued::Cancelled => Outcome::cancelled(),
            };
            finish(&mut record, outcome, &session);
            // The caller gets the report even if it cannot be stored.
            let _ = claim.save(&record).await;
            record.report
        };
        Ok(self.tasks.start(task, work).wait_in_foreground(cx).await)
    }
}

/// Puts the outcome in the record, without secrets.
fn finish(record: &mut Record, outcome: Outcome, session: &Session) {
    let status = match &outcome.error {
        None => Status::Done,
        Some(error) if error.code == ErrorCode::Cancelled => Status::Cancelled,
        Some(_) => Status::Failed,
    };
    let answer = session.redacted(&outcome.answer);
    let error = outcome.error.map(|error| session.redacted(&error.message));
    record.finish(status, answer.into(), error);
}

/// Why no agent can be started, if none can.
fn missing_agents(view: View) -> Option<String> {
    if view.section::<Settings>().agents.is_empty() {
        return Some("the settings have no [acp.agents.NAME]".into());
    }
    None
}

fn test_first_agent(view: View) -> Result<SelfTest> {
    let settings = view.section::<Settings>();
    let args = json!({ "agent": settings.agents.keys().next(), "prompt": TEST_PROMPT });
    Ok(SelfTest::new(args, Expectation::Says(" done.")).contacting_outside())
}
