//! `task_status`, `task_wait`, `send_message` and `task_cancel`.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_agent::Report;
use toolrack_api::{
    Context, Declaration, Effect, Expectation, Output, Plan, Rendered, Result, SelfTest, Tier, Tool, View, bail,
    tool_fn,
};

use crate::tasks::{Tasks, seconds};

#[derive(Deserialize, JsonSchema)]
struct TaskArgs {
    task_id: String,
}

fn declare_task_tool(name: &str, tier: Tier, description: &str) -> Declaration {
    crate::declare(name, tier, description).argument_alias("session_key", "task_id").returns::<Report>()
}

/// A test call about a task that has just been started.
fn on_a_task(view: View, args: serde_json::Value, says: &'static str) -> Result<SelfTest> {
    toolrack_agent::Model::chosen(view, None)?;
    let task = json!({ "prompt": "Answer with one word: pong", "tools": [], "background": true });
    Ok(SelfTest::new(args, Expectation::Says(says)).after("spawn", task).taking("task_id").contacting_outside())
}

pub(crate) fn status(tasks: Arc<Tasks>) -> impl Tool {
    let declaration =
        declare_task_tool("task_status", Tier::T0, "How a sub-agent's task stands, and its result if it has ended.")
            .self_test_by_settings(|view| on_a_task(view, json!({}), "Task t"));
    tool_fn(declaration, move |TaskArgs { task_id }, cx: Context| {
        std::future::ready(tasks.find(&task_id, &cx).map(|(_, record)| record.report))
    })
}

pub(crate) fn cancel(tasks: Arc<Tasks>) -> impl Tool {
    let declaration =
        declare_task_tool("task_cancel", Tier::T1, "Stop a sub-agent's task, and all that it has started.")
            .self_test_by_settings(|view| on_a_task(view, json!({}), "cancelled"));
    tool_fn(declaration, move |TaskArgs { task_id }, cx: Context| {
        let tasks = tasks.clone();
        async move {
            match tasks.find(&task_id, &cx)? {
                (Some(task), _) if task.session.descends_from(&cx.session()) => task.session.end(),
                (_, record) if !record.report.status.is_final() => bail!(Denied, "another session runs that task"),
                _ => {}
            }
            tasks.wait(&task_id, &cx, Duration::MAX).await
        }
    })
}

pub(crate) struct Wait(pub Arc<Tasks>);

#[derive(Deserialize, JsonSchema)]
pub(crate) struct WaitArgs {
    task_id: String,
    /// Seconds; the task goes on after them
    timeout: Option<f64>,
}

impl Tool for Wait {
    type Args = WaitArgs;
    type Prepared = (String, Duration);
    type Output = Report;

    fn declaration(&self) -> Declaration {
        declare_task_tool("task_wait", Tier::T0, "Wait for a sub-agent's task to end, and get its result.")
            .timeout(Duration::from_secs(600))
            .self_test_by_settings(|view| on_a_task(view, json!({}), " done."))
    }

    async fn plan(&self, WaitArgs { task_id, timeout }: WaitArgs, cx: &Context) -> Result<Plan<Self::Prepared>> {
        Ok(Plan::new((task_id, seconds(timeout, cx)?)).keeping_own_time())
    }

    async fn run(&self, (id, patience): Self::Prepared, cx: &Context) -> Result<Report> {
        self.0.wait(&id, cx, patience).await
    }
}

#[derive(Deserialize, JsonSchema)]
struct MessageArgs {
    task_id: String,
    message: String,
}

pub(crate) fn send_message(tasks: Arc<Tasks>) -> impl Tool {
    let description =
        "Tell a sub-agent more. A running one reads it between turns; a finished one goes on in the background.";
    let declaration = declare_task_tool("send_message", Tier::T1, description)
        .at_most(&[Effect::Write, Effect::Process, Effect::External], Tier::T3)
        .alias("sessions_send")
        .argument_alias("text", "message")
        .keywords("resume continue")
        .self_test_by_settings(|view| on_a_task(view, json!({ "message": "Say it twice" }), "task_wait"));
    tool_fn(declaration, move |args, cx| send(tasks.clone(), args, cx))
}

async fn send(tasks: Arc<Tasks>, MessageArgs { task_id, message }: MessageArgs, cx: Context) -> Result<Rendered> {
    if message.trim().is_empty() {
        bail!(InvalidArguments, "message is empty");
    }
    let (task, record) = tasks.find(&task_id, &cx)?;
    // Otherwise a sub-agent could have a sibling with more rights work for it.
    let inbox =
        task.as_ref().filter(|task| task.session.descends_from(&cx.session())).and_then(|task| task.inbox.as_ref());
    if inbox.is_some_and(|inbox| inbox.send(&cx.redacted(&message))) {
        return Ok(Rendered { text: format!("Queued. {}", record.report.text()), data: json!(record.report) });
    }
    let resumed = cx.call("spawn", json!({ "task_id": task_id, "prompt": message, "background": true })).await?;
    Ok(Rendered { data: resumed.data, text: resumed.text })
}
