//! One file for each tool, and what their declarations and arguments share.

pub(crate) mod acp_spawn;
pub(crate) mod ask_user;
pub(crate) mod plan_create;
pub(crate) mod send_message;
pub(crate) mod spawn;
pub(crate) mod task_cancel;
pub(crate) mod task_status;
pub(crate) mod task_wait;

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolrack_agent::Model;
use toolrack_api::{Context, Declaration, Effect, Expectation, Result, SelfTest, Subject, Tier, View, bail};

/// The task that self-tests hand to an agent.
const TEST_PROMPT: &str = "Answer with one word: pong";

#[derive(Deserialize, JsonSchema)]
struct TaskArgs {
    task_id: String,
}

/// A tool that touches nothing outside toolrack by itself.
fn declare_internal(name: &str, tier: Tier, description: &str) -> Declaration {
    Declaration::new(name, description).effect(Effect::Internal, tier).subject(Subject::None).unlisted()
}

/// A tool that takes a `task_id`.
fn declare_task_tool(name: &str, tier: Tier, description: &str) -> Declaration {
    declare_internal(name, tier, description).argument_alias("session_key", "task_id")
}

/// Why no model can be used, if none can.
fn missing_model(view: View) -> Option<String> {
    match Model::chosen(view, None) {
        Ok(_) => None,
        Err(error) => Some(error.message),
    }
}

/// A test call about a task that has just been started.
fn test_on_new_task(view: View, args: Value, expected_text: &'static str) -> Result<SelfTest> {
    Model::chosen(view, None)?;
    let spawn_args = json!({ "prompt": TEST_PROMPT, "tools": [], "background": true });
    let test = SelfTest::new(args, Expectation::Says(expected_text));
    Ok(test.after("spawn", spawn_args).taking("task_id").contacting_outside())
}

/// A `timeout` argument, or else the tool's own.
fn timeout_or_default(seconds: Option<f64>, cx: &Context) -> Result<Duration> {
    let Some(seconds) = seconds else { return Ok(cx.timeout()) };
    match Duration::try_from_secs_f64(seconds) {
        Ok(timeout) => Ok(timeout),
        Err(_) => bail!(InvalidArguments, "timeout is in seconds, and cannot be negative"),
    }
}
