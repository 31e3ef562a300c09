//! `task_status`: how a task stands, without waiting.

use std::sync::Arc;

use serde_json::json;
use toolrack_agent::Report;
use toolrack_api::{Context, Result, Tier, Tool, tool_fn};

use super::{TaskArgs, declare_task_tool, test_on_new_task};
use crate::tasks::Tasks;

pub(crate) fn tool(tasks: Arc<Tasks>) -> impl Tool {
    let description = "How a sub-agent's task stands, and its result if it has ended.";
    let declaration = declare_task_tool("task_status", Tier::T0, description)
        .returns::<Report>()
        .self_test_by_settings(|view| test_on_new_task(view, json!({}), "Task t"));
    tool_fn(declaration, move |args, cx| status(tasks.clone(), args, cx))
}

async fn status(tasks: Arc<Tasks>, args: TaskArgs, cx: Context) -> Result<Report> {
    let found = tasks.find(&args.task_id, &cx).await?;
    Ok(found.record.report)
}
