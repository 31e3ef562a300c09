//! `spawn`: a sub-agent with its own context, and no more rights than its parent.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::broadcast;
use toolrack_agent::{Agent, Event, Model, Record, Report, Wanted, call_in_brief};
use toolrack_api::{
    ChildLimits, Context, Declaration, Effect, Expectation, Plan, Result, SelfTest, Tier, Tool, bail, error,
};

use crate::tasks::{Task, Tasks, seconds};

const ROLE: &str = "Another agent has handed you this task. It sees only your final message, so make that complete.";

pub(crate) struct Spawn(pub Arc<Tasks>);

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Kind {
    #[default]
    General,
    Explore,
    Plan,
}

#[derive(Clone, Copy, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Profile {
    #[default]
    Default,
    LongShell,
    WebExtract,
}

/// What a task keeps when it is resumed.
#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub(crate) struct Options {
    /// The only tools that it may use; default: yours
    tools: Option<Vec<String>>,
    /// A few words on what it is for
    description: Option<String>,
    /// explore and plan can only read
    agent_type: Option<Kind>,
    model: Option<String>,
    thinking: Option<bool>,
    /// A JSON Schema for its answer
    output_schema: Option<Value>,
    /// What progress shows: calls, also their output, or only stages
    observe_profile: Option<Profile>,
    /// Seconds; default 600
    timeout: Option<f64>,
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

impl Profile {
    fn preview(self, event: Event) -> Option<String> {
        match (self, event) {
            (Self::WebExtract, Event::Call(tool, _)) => Some(call_in_brief(tool, &Value::Null)),
            (_, Event::Call(tool, arguments)) => Some(call_in_brief(tool, arguments)),
            (Self::LongShell, Event::Progress(output)) => Some(output.into()),
            (Self::LongShell, Event::Result(_, Ok(reply))) => Some(toolrack_api::clip(&reply.text, 1000).into()),
            _ => None,
        }
    }
}

impl Kind {
    fn name_and_role(self) -> (&'static str, &'static str) {
        match self {
            Self::General => ("general", ""),
            Self::Explore => ("explore", " You can only read. Report what you find, with paths and lines."),
            Self::Plan => {
                ("plan", " You can only read. Answer with a plan: the steps in order, the files, and the risks.")
            }
        }
    }
}

impl Options {
    fn narrowing(&self) -> ChildLimits {
        let read_only = self.agent_type.unwrap_or_default() != Kind::General;
        ChildLimits { tools: self.tools.clone(), read_only, is_sub_agent: true }
    }
}

impl Tool for Spawn {
    type Args = Args;
    type Prepared = Args;
    type Output = Report;

    fn declaration(&self) -> Declaration {
        let description = "Hand a task to a sub-agent with its own context, and get only its answer. Several can run at once. \
            By default it cannot run commands.";
        crate::declare("spawn", Tier::T3, description)
            .at_most(&[Effect::Write, Effect::Process, Effect::External], Tier::T3)
            .timeout(Duration::from_secs(600))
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
            .available_if(crate::lacks_model)
            .self_test(|| {
                SelfTest::new(
                    json!({ "prompt": "Answer with one word: pong", "tools": [] }),
                    Expectation::Says(" done."),
                )
                .contacting_outside()
            })
    }

    async fn plan(&self, mut args: Args, cx: &Context) -> Result<Plan<Args>> {
        self.0.check_room(cx)?;
        args.task_id = args.task_id.filter(|id| !id.is_empty());
        if let Some(id) = &args.task_id {
            let stored = Options::deserialize(self.0.find(id, cx)?.1.options);
            args.options = stored.map_err(|_| error!(Unsupported, "only a task that spawn began can be resumed"))?;
        }
        if args.prompt.trim().is_empty() {
            bail!(InvalidArguments, "prompt is empty; say what the sub-agent is to do");
        }
        args.options.output_schema = args.options.output_schema.filter(|schema| *schema != "");
        args.options.output_schema.as_ref().map(Wanted::new).transpose()?;
        Model::chosen(cx.view(), args.options.model.as_deref())?;
        seconds(args.options.timeout, cx)?;
        cx.child(args.options.narrowing())?;
        Ok(Plan::new(args).keeping_own_time())
    }

    async fn run(&self, Args { prompt, background, task_id, options }: Args, cx: &Context) -> Result<Report> {
        let (session, (name, role)) =
            (cx.child(options.narrowing())?, options.agent_type.unwrap_or_default().name_and_role());
        let mut record = match task_id.map(|id| self.0.find(&id, cx)).transpose()? {
            Some((Some(task), _)) if !task.session.descends_from(&cx.session()) => {
                bail!(Denied, "that task is running, and is not yours")
            }
            Some((Some(task), _)) if task.inbox.as_ref().is_some_and(|inbox| inbox.send(&prompt)) => {
                return Ok(task.report.borrow().clone());
            }
            Some((Some(ending), record)) => {
                ending.follow(cx, Duration::MAX).await;
                Record::load(&session, &record.report.task_id)?
            }
            Some((None, record)) => record,
            None => Record::new(&session, name),
        };
        (record.options, record.report.output_schema) =
            (json!(options), options.output_schema.clone().unwrap_or_default());
        let (handle, previews, profile) =
            (session.handle(), broadcast::Sender::new(64), options.observe_profile.unwrap_or_default());
        let watchers = previews.clone();
        let mut agent = Agent::of_record(session, record)?
            .instructions(format!("{ROLE}{role}"))
            .model(options.model, options.thinking)
            .timeout(seconds(options.timeout.filter(|seconds| *seconds != 0.0), cx)?)
            .on_event(move |event| drop(profile.preview(event).map(|preview| watchers.send(preview))));
        agent.begin(&prompt).await?;
        let task = Task::new(handle, agent.record().report.clone(), previews, Some(agent.inbox()));
        self.0.start(
            task.clone(),
            async move |may_run| if may_run { agent.carry_on().await } else { agent.interrupt().await },
        );
        Ok(if background == Some(true) { task.report.borrow().clone() } else { task.see_through(cx).await })
    }
}
