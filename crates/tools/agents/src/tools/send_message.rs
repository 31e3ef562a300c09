//! `send_message`: telling a running sub-agent more, or resuming one that has finished.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_agent::Report;
use toolrack_api::{Context, Effect, Output, Result, Tier, Tool, bail, error, tool_fn};

use super::{declare_task_tool, test_on_new_task};
use crate::tasks::{Found, Tasks};

#[derive(Deserialize, JsonSchema)]
struct Args {
    task_id: String,
    message: String,
}

/// How the task stands now that it has the message.
#[derive(Serialize, JsonSchema)]
struct MessageSent {
    #[serde(flatten)]
    report: Report,
    #[serde(skip)]
    text: String,
}

impl Output for MessageSent {
    fn text(&self) -> String {
        self.text.clone()
    }
}

pub(crate) fn tool(tasks: Arc<Tasks>) -> impl Tool {
    let description =
        "Tell a sub-agent more. A running one reads it between turns; a finished one goes on in the background.";
    let declaration = declare_task_tool("send_message", Tier::T1, description)
        .returns::<MessageSent>()
        .at_most(&[Effect::Write, Effect::Process, Effect::External], Tier::T3)
        .alias("sessions_send")
        .argument_alias("text", "message")
        .keywords("resume continue")
        .self_test_by_settings(|view| test_on_new_task(view, json!({ "message": "Say it twice" }), "task_wait"));
    tool_fn(declaration, move |args, cx| send(tasks.clone(), args, cx))
}

async fn send(tasks: Arc<Tasks>, args: Args, cx: Context) -> Result<MessageSent> {
    if args.message.trim().is_empty() {
        bail!(InvalidArguments, "message is empty");
    }

    let Found { task, record } = tasks.find(&args.task_id, &cx).await?;
    // Only to the caller's own tasks. Otherwise a sub-agent could have a sibling with more rights work for it.
    if let Some(task) = task
        && task.belongs_to(&cx)
        && task.send_message(&cx.redacted(&args.message))
    {
        let text = format!("Queued. {}", record.report.text());
        return Ok(MessageSent { report: record.report, text });
    }
    resume(args, &cx).await
}

/// This is a call of `spawn`, so that the gate judges it like any other start of a sub-agent.
async fn resume(args: Args, cx: &Context) -> Result<MessageSent> {
    let spawn_args = json!({ "task_id": args.task_id, "prompt": args.message, "background": true });
    let reply = cx.call("spawn", spawn_args).await?;
    match Report::deserialize(reply.data) {
        Ok(report) => Ok(MessageSent { report, text: reply.text }),
        Err(cause) => Err(error!(Failed, "the task was resumed, but its report is unreadable").with_source(cause)),
    }
}
