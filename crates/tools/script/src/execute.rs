//! The tool.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use toolrack_api::{
    Context, Declaration, Effect, Error, Expectation, Output, Plan, Result, SelfTest, Subject, Tier, Tool, bail, error,
};

use crate::MAX_CALLS;
use crate::engine::{self, Report};

const MAX_CODE_BYTES: usize = 1 << 20;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_SECONDS: f64 = 3600.0;

pub(crate) struct Execute;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// The body of an async function
    code: String,
    /// Seconds; default 10
    timeout: Option<f64>,
}

pub(crate) struct PreparedScript {
    code: String,
    timeout: Duration,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ExecuteOutput {
    /// What the script returned, or null.
    value: Value,
    /// What it printed with `console`.
    logs: Vec<String>,
    /// How many tool calls it made.
    calls: usize,
}

impl Output for ExecuteOutput {
    fn text(&self) -> String {
        let log = join_lines(&self.logs);
        match &self.value {
            Value::Null if self.logs.is_empty() => format!("The script returned nothing, after {} calls.", self.calls),
            Value::Null => log.trim_end().into(),
            Value::String(text) => format!("{log}{text}"),
            value => format!("{log}{value}"),
        }
    }
}

impl Tool for Execute {
    type Args = Args;
    type Prepared = PreparedScript;
    type Output = ExecuteOutput;

    fn declaration(&self) -> Declaration {
        let description = format!(
            "Chain tool calls in JavaScript and return only the answer. `await callTool(name, args)` gives a tool's \
             data (read: content; glob: files; grep: matches; bash: stdout; check truncated), or throws an error with code. Up to \
             {MAX_CALLS} calls, also in parallel. console.log works; there are no imports, files or network."
        );
        Declaration::new("execute", description)
            .effect(Effect::Process, Tier::T3)
            .at_most(&[Effect::Write, Effect::Process, Effect::External], Tier::T3)
            .subject(Subject::None)
            .timeout(DEFAULT_TIMEOUT)
            .keywords("script batch loop many")
            .argument_alias("timeout_seconds", "timeout")
            .argument_alias("timeout_ms", "timeout")
            .returns::<ExecuteOutput>()
            .self_test(self_test)
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<PreparedScript>> {
        if cx.is_scripted() {
            bail!(Denied, "a script cannot call execute; write a function instead");
        }
        if args.code.len() > MAX_CODE_BYTES {
            bail!(TooLarge, "code is over 1 MiB; have the script read its data from a file");
        }
        if args.code.trim().is_empty() || args.code.contains('\0') {
            bail!(InvalidArguments, "code cannot be empty or hold a NUL");
        }

        let timeout = match args.timeout {
            None | Some(0.0) => cx.timeout(),
            Some(seconds @ 0.0..=MAX_SECONDS) => Duration::from_secs_f64(seconds),
            Some(_) => bail!(InvalidArguments, "timeout is in seconds, up to {MAX_SECONDS}"),
        };
        let code = inside_fence(&args.code).unwrap_or(&args.code).to_owned();
        Ok(Plan::new(PreparedScript { code, timeout }).keeping_own_time())
    }

    fn preview(&self, script: &PreparedScript, _: &Context) -> Result<Option<String>> {
        Ok(Some(format!("{}\n\nIts calls run only if they need no approval", script.code)))
    }

    async fn run(&self, script: PreparedScript, cx: &Context) -> Result<ExecuteOutput> {
        let Report { outcome, calls, logs } = run_on_own_thread(script, cx.clone()).await?;
        match outcome {
            Ok(value) => Ok(ExecuteOutput { value, logs, calls }),
            Err(error) => Err(with_progress(error, calls, &logs)),
        }
    }
}

fn self_test() -> SelfTest {
    let code = "return (await callTool('get_tool_schema', {tool_name: 'execute'})).name.toUpperCase()";
    SelfTest::new(json!({ "code": code }), Expectation::Says("EXECUTE"))
}

/// Models often put their code in a Markdown fence.
fn inside_fence(code: &str) -> Option<&str> {
    let (_language, rest) = code.trim().strip_prefix("```")?.split_once('\n')?;
    rest.strip_suffix("```")
}

/// Scripts on the blocking pool's threads could leave none for the calls that they wait for.
async fn run_on_own_thread(script: PreparedScript, cx: Context) -> Result<Report> {
    let runtime = Handle::current();
    let (sender, report) = oneshot::channel();

    let spawned = std::thread::Builder::new().name("script".into()).spawn(move || {
        let _guard = runtime.enter(); // The script's calls are spawned on this runtime.
        let _ = sender.send(engine::run(&script.code, script.timeout, &cx));
    });
    spawned.map_err(|cause| Error::io("starting the script", &cause))?;

    report.await.map_err(|cause| error!(Failed, "the script engine crashed").with_source(cause))
}

/// Adds to a script's error how far it had come.
fn with_progress(mut error: Error, calls: usize, logs: &[String]) -> Error {
    let mut message = format!("{}\n", error.message);
    if calls > 0 {
        message.push_str(&format!("[it had made {calls} calls; what they changed stays]\n"));
    }
    message.push_str(&join_lines(logs));

    error.message = message.trim_end().into();
    error
}

/// Each line with a line break after it.
fn join_lines(lines: &[String]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}
