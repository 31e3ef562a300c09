//! `task_wait`: waiting for a task's result.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_agent::Report;
use toolrack_api::{Context, Declaration, Plan, Result, Tier, Tool};

use super::{declare_task_tool, test_on_new_task, timeout_or_default};
use crate::tasks::Tasks;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

pub(crate) struct TaskWait {
    pub tasks: Arc<Tasks>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    task_id: String,
    /// Seconds; the task goes on after them
    timeout: Option<f64>,
}

pub(crate) struct PreparedWait {
    task_id: String,
    timeout: Duration,
}

impl Tool for TaskWait {
    type Args = Args;
    type Prepared = PreparedWait;
    type Output = Report;

    fn declaration(&self) -> Declaration {
        declare_task_tool("task_wait", Tier::T0, "Wait for a sub-agent's task to end, and get its result.")
            .returns::<Report>()
            .timeout(DEFAULT_TIMEOUT)
            .self_test_by_settings(|view| test_on_new_task(view, json!({}), " done."))
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<PreparedWait>> {
        let timeout = timeout_or_default(args.timeout, cx)?;
        Ok(Plan::new(PreparedWait { task_id: args.task_id, timeout }).keeping_own_time())
    }

    async fn run(&self, prepared: PreparedWait, cx: &Context) -> Result<Report> {
        self.tasks.wait(&prepared.task_id, cx, prepared.timeout).await
    }
}
