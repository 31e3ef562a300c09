//! `task_cancel`: stopping a task that the caller started.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use toolrack_agent::Report;
use toolrack_api::{Context, Result, Tier, Tool, bail, tool_fn};

use super::{TaskArgs, declare_task_tool, test_on_new_task};
use crate::tasks::{Found, Tasks};

pub(crate) fn tool(tasks: Arc<Tasks>) -> impl Tool {
    let description = "Stop a sub-agent's task, and all that it has started.";
    let declaration = declare_task_tool("task_cancel", Tier::T1, description)
        .returns::<Report>()
        .self_test_by_settings(|view| test_on_new_task(view, json!({}), "cancelled"));
    tool_fn(declaration, move |args, cx| cancel(tasks.clone(), args, cx))
}

async fn cancel(tasks: Arc<Tasks>, args: TaskArgs, cx: Context) -> Result<Report> {
    let Found { task, record } = tasks.find(&args.task_id, &cx).await?;
    if let Some(task) = task
        && task.belongs_to(&cx)
    {
        task.session().end();
    } else if !record.report.status.is_final() {
        bail!(Denied, "another session runs that task");
    }
    tasks.wait(&args.task_id, &cx, Duration::MAX).await
}
