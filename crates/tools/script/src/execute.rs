//! The tool.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use toolrack_api::{
    Context, Declaration, Effect, Error, Expectation, Plan, Rendered, Result, SelfTest, Subject, Tier, Tool, bail,
};

use crate::engine::{self, MAX_CALLS, Run};

const MAX_CODE_BYTES: usize = 1 << 20;
const MAX_SECONDS: f64 = 3600.0;

pub(crate) struct Execute;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// The body of an async function
    code: String,
    /// Seconds; default 10
    timeout: Option<f64>,
}

/// Models often fence their code.
fn unfenced(code: &str) -> &str {
    let inner = code.trim().strip_prefix("```").and_then(|rest| rest.split_once('\n')?.1.strip_suffix("```"));
    inner.unwrap_or(code)
}

impl Tool for Execute {
    type Args = Args;
    type Prepared = (String, Duration);
    type Output = Rendered;

    fn declaration(&self) -> Declaration {
        let description = format!(
            "Chain tool calls in JavaScript and return only the answer. `await callTool(name, args)` gives a tool's data \
             (read: content; glob: files; grep: matches; bash: stdout), or throws an error with code. Up to {MAX_CALLS} \
             calls, also in parallel. console.log works; there are no imports, files or network."
        );
        Declaration::new("execute", description)
            .effect(Effect::Process, Tier::T3)
            .at_most(&[Effect::Write, Effect::Process, Effect::External], Tier::T3)
            .subject(Subject::None)
            .timeout(Duration::from_secs(10))
            .keywords("script batch loop many")
            .self_test(|| {
                let code = "return (await callTool('get_tool_schema', {tool_name: 'execute'})).name.toUpperCase()";
                SelfTest::new(json!({ "code": code }), Expectation::Says("EXECUTE"))
            })
    }

    async fn plan(&self, Args { code, timeout }: Args, cx: &Context) -> Result<Plan<Self::Prepared>> {
        if cx.is_scripted() {
            bail!(Denied, "a script cannot call execute; write a function instead");
        }
        if code.len() > MAX_CODE_BYTES {
            bail!(TooLarge, "code is over 1 MiB; have the script read its data from a file");
        }
        if code.trim().is_empty() || code.contains('\0') {
            bail!(InvalidArguments, "code cannot be empty or hold a NUL");
        }
        let timeout = match timeout {
            None | Some(0.0) => cx.timeout(),
            Some(seconds @ 0.0..=MAX_SECONDS) => Duration::from_secs_f64(seconds),
            Some(_) => bail!(InvalidArguments, "timeout is in seconds, up to {MAX_SECONDS}"),
        };
        Ok(Plan::new((unfenced(&code).into(), timeout)).keeping_own_time())
    }

    fn preview(&self, (code, _): &Self::Prepared, _: &Context) -> Result<Option<String>> {
        Ok(Some(format!("{code}\n\nIts calls run only if they need no approval")))
    }

    async fn run(&self, (code, timeout): Self::Prepared, cx: &Context) -> Result<Rendered> {
        let (inner, runtime, (report, reported)) = (cx.clone(), Handle::current(), oneshot::channel());
        // Scripts on the pool's threads could leave none for the calls that they wait for.
        let started = std::thread::Builder::new().name("script".into()).spawn(move || {
            let _entered = runtime.enter();
            let _ = report.send(engine::run(&code, timeout, &inner));
        });
        started.map_err(|cause| Error::io("starting the script", &cause))?;
        let (outcome, Run { calls, logs, .. }) =
            reported.await.map_err(|_| toolrack_api::error!(Failed, "the script engine crashed"))?;
        let logged: String = logs.iter().map(|line| format!("{line}\n")).collect();
        let value = outcome.map_err(|Error { code, message, .. }| {
            let made = if calls == 0 {
                String::new()
            } else {
                format!("\n[it had made {calls} calls; what they changed stays]")
            };
            Error::new(code, format!("{message}{made}\n{logged}").trim_end())
        })?;
        let text = match &value {
            Value::Null if logs.is_empty() => format!("The script returned nothing, after {calls} calls."),
            Value::Null => logged.trim_end().into(),
            Value::String(text) => format!("{logged}{text}"),
            value => format!("{logged}{value}"),
        };
        Ok(Rendered { data: json!({ "value": value, "logs": logs, "calls": calls }), text })
    }
}
