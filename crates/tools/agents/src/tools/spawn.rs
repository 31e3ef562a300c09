//! `spawn`: a sub-agent with its own context, and no more rights than its parent.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolrack_agent::{Agent, AgentExt, Event, Model, OutputSchema, Record, Report, call_in_brief};
use toolrack_api::{
    ChildLimits, Context, Declaration, Effect, Expectation, Plan, Result, SelfTest, Session, Tier, Tool, bail, clip,
    error,
};

use super::{TEST_PROMPT, declare_internal, missing_model, timeout_or_default};
use crate::task::{Progress, Task};
use crate::tasks::{Dequeued, Found, Tasks};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
/// How much of a call's result is shown as progress.
const MAX_SHOWN_RESULT_BYTES: usize = 1000;

const ROLE: &str = "Another agent has handed you this task. It sees only your final message, so make that complete.";
const EXPLORE_ROLE: &str = "You can only read. Report what you find, with paths and lines.";
const PLAN_ROLE: &str = "You can only read. Answer with a plan: the steps in order, the files, and the risks.";

pub(crate) struct Spawn {
    pub tasks: Arc<Tasks>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// The whole task: it sees nothing of your conversation
    prompt: String,
    /// Return a task_id at once, for task_wait
    background: Option<bool>,
    /// Go on with this finished task, under its own options
    task_id: Option<String>,
    #[serde(flatten)]
    options: Options,
}

/// What a task keeps when it is resumed.
#[derive(Deserialize, Serialize, JsonSchema)]
struct Options {
    /// The only tools that it may use; default: yours
    tools: Option<Vec<String>>,
    /// A few words on what it is for
    description: Option<String>,
    /// explore and plan can only read
    agent_type: Option<AgentType>,
    model: Option<String>,
    thinking: Option<bool>,
    /// A JSON Schema for its answer
    output_schema: Option<Value>,
    /// What progress shows: calls, also their output, or only stages
    observe_profile: Option<ObserveProfile>,
    /// Seconds; default 600
    timeout: Option<f64>,
}

impl Options {
    fn agent_type(&self) -> AgentType {
        self.agent_type.unwrap_or_default()
    }

    fn child_limits(&self) -> ChildLimits {
        let read_only = self.agent_type() != AgentType::General;
        ChildLimits { tools: self.tools.clone(), read_only, is_sub_agent: true }
    }

    /// A timeout of 0 counts as none given.
    fn timeout(&self, cx: &Context) -> Result<Duration> {
        let seconds = self.timeout.filter(|&seconds| seconds != 0.0);
        timeout_or_default(seconds, cx)
    }

    /// Fails for what would keep the sub-agent from starting, so that nobody is asked to approve that.
    fn check(&self, cx: &Context) -> Result<()> {
        if let Some(schema) = &self.output_schema {
            OutputSchema::new(schema)?;
        }
        Model::chosen(cx.view(), self.model.as_deref())?;
        self.timeout(cx)?;
        cx.child(self.child_limits())?;
        Ok(())
    }
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum AgentType {
    #[default]
    General,
    Explore,
    Plan,
}

impl AgentType {
    fn name(self) -> &'static str {
        match self {
            Self::General => "general",
            Self::Explore => "explore",
            Self::Plan => "plan",
        }
    }

    fn instructions(self) -> String {
        match self {
            Self::General => ROLE.into(),
            Self::Explore => format!("{ROLE} {EXPLORE_ROLE}"),
            Self::Plan => format!("{ROLE} {PLAN_ROLE}"),
        }
    }
}

#[derive(Clone, Copy, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ObserveProfile {
    #[default]
    Default,
    LongShell,
    WebExtract,
}

impl ObserveProfile {
    /// What the caller is shown of `event`, if anything.
    fn progress_line(self, event: Event) -> Option<String> {
        match (self, event) {
            (Self::WebExtract, Event::Call(tool, _)) => Some(call_in_brief(tool, &Value::Null)),
            (_, Event::Call(tool, arguments)) => Some(call_in_brief(tool, arguments)),
            (Self::LongShell, Event::Progress(output)) => Some(output.into()),
            (Self::LongShell, Event::Result(_, Ok(reply))) => Some(clip(&reply.text, MAX_SHOWN_RESULT_BYTES).into()),
            _ => None,
        }
    }
}

impl Tool for Spawn {
    type Args = Args;
    type Prepared = Args;
    type Output = Report;

    fn declaration(&self) -> Declaration {
        let description = "Hand a task to a sub-agent with its own context, and get only its answer. \
            Several can run at once. By default it cannot run commands.";
        declare_internal("spawn", Tier::T3, description)
            .at_most(&[Effect::Write, Effect::Process, Effect::External], Tier::T3)
            .timeout(DEFAULT_TIMEOUT)
            .alias("spawn_agent")
            .alias("task")
            .alias_that_sets("sessions_spawn", "background")
            .argument_alias("task", "prompt")
            .argument_alias("subagent_type", "agent_type")
            .argument_alias("run_in_background", "background")
            .returns::<Report>()
            .keywords("delegate parallel helper")
            .also_selects("task_wait")
            .parallel_safe()
            .available_if(missing_model)
            .self_test(|| {
                let args = json!({ "prompt": TEST_PROMPT, "tools": [] });
                SelfTest::new(args, Expectation::Says(" done.")).contacting_outside()
            })
    }

    async fn plan(&self, mut args: Args, cx: &Context) -> Result<Plan<Args>> {
        self.tasks.check_room(cx)?;

        // Models give an empty string for an argument that they mean to leave out.
        args.task_id.take_if(|id| id.is_empty());
        if let Some(id) = &args.task_id {
            args.options = self.stored_options(id, cx).await?;
        }
        args.options.output_schema.take_if(|schema| *schema == "");

        if args.prompt.trim().is_empty() {
            bail!(InvalidArguments, "prompt is empty; say what the sub-agent is to do");
        }
        args.options.check(cx)?;
        Ok(Plan::new(args).keeping_own_time())
    }

    async fn run(&self, args: Args, cx: &Context) -> Result<Report> {
        let Args { prompt, background, task_id, options } = args;
        let session = cx.child(options.child_limits())?;

        let record = match task_id {
            None => Record::new(&session, options.agent_type().name()),
            Some(id) => match self.resume(&id, &prompt, cx).await? {
                Resumed::StillRunning(report) => return Ok(*report),
                Resumed::Ended(record) => *record,
            },
        };

        let task = self.start(session, record, options, &prompt, cx).await?;
        if background == Some(true) {
            return Ok(task.report());
        }
        Ok(task.wait_in_foreground(cx).await)
    }
}

/// What became of a prompt for a task that exists already.
enum Resumed {
    /// The task has taken the prompt as a message.
    StillRunning(Box<Report>),
    /// A new run has to go on from this record.
    Ended(Box<Record>),
}

impl Spawn {
    async fn stored_options(&self, id: &str, cx: &Context) -> Result<Options> {
        let found = self.tasks.find(id, cx).await?;
        Options::deserialize(found.record.options)
            .map_err(|cause| error!(Unsupported, "only a task that spawn began can be resumed").with_source(cause))
    }

    async fn resume(&self, id: &str, prompt: &str, cx: &Context) -> Result<Resumed> {
        let Found { task, record } = self.tasks.find(id, cx).await?;
        let Some(task) = task else { return Ok(Resumed::Ended(record.into())) };
        if !task.belongs_to(cx) {
            bail!(Denied, "that task is running, and is not yours");
        }
        if task.send_message(prompt) {
            return Ok(Resumed::StillRunning(task.report().into()));
        }

        // It takes no more messages, so it is about to write its last record.
        task.wait(cx, Duration::MAX).await;
        let last_record = Record::load(&cx.session(), &record.report.task_id).await?;
        Ok(Resumed::Ended(last_record.into()))
    }

    /// Stores the task, and has a sub-agent work on it in the background.
    async fn start(
        &self,
        session: Session,
        mut record: Record,
        options: Options,
        prompt: &str,
        cx: &Context,
    ) -> Result<Arc<Task>> {
        record.options = json!(options);
        record.report.output_schema = options.output_schema.clone().unwrap_or_default();

        let task_session = session.handle();
        let progress = Progress::new();
        let listener = progress_listener(options.observe_profile.unwrap_or_default(), progress.clone());
        let mut agent = Agent::from_record(session, record)?
            .instructions(options.agent_type().instructions())
            .timeout(options.timeout(cx)?)
            .model(options.model, options.thinking)
            .on_event(listener);
        agent.enqueue(prompt).await?;

        let task = Task::new(task_session, agent.record().report.clone(), progress, Some(agent.inbox()));
        let work = async move |dequeued| match dequeued {
            Dequeued::Ready => agent.run_queued().await,
            Dequeued::Cancelled => agent.interrupt().await,
        };
        Ok(self.tasks.start(task, work))
    }
}

fn progress_listener(profile: ObserveProfile, progress: Progress) -> impl Fn(Event) + Send + Sync {
    move |event| {
        if let Some(line) = profile.progress_line(event) {
            progress.send(line);
        }
    }
}
