//! An agent's terminals, which are jobs of its session.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Mutex;

use agent_client_protocol::v1::schema::CreateTerminalRequest;
use serde_json::{Value, json};
use toolrack_api::util::lock;
use toolrack_api::{Result, Session, bail, error};

const MAX_OUTPUT_BYTES: usize = 1 << 20;

struct Terminal {
    output: String,
    limit: usize,
    truncated: bool,
    /// Null while it runs.
    exit: Value,
}

impl Terminal {
    /// Adds a job's report.
    fn note(&mut self, report: &Value) {
        self.output.extend(["stdout", "stderr"].iter().filter_map(|stream| report[*stream].as_str()));
        let surplus = self.output.ceil_char_boundary(self.output.len().saturating_sub(self.limit));
        self.truncated |= !self.output.drain(..surplus).as_str().is_empty() || report["truncated"] == true;
        match &report["exit_code"] {
            Value::Null if report["running"] == true => {}
            Value::Null => self.exit = json!({ "exitCode": null, "signal": "SIGTERM" }),
            code => self.exit = json!({ "exitCode": code, "signal": null }),
        }
    }
}

/// By the ids of their jobs.
#[derive(Default)]
pub(super) struct Terminals(Mutex<HashMap<String, Terminal>>);

impl Terminals {
    pub async fn create(&self, session: &Session, cwd: &Path, request: CreateTerminalRequest) -> Result<Value> {
        let env: HashMap<_, _> = request.env.iter().map(|variable| (&variable.name, &variable.value)).collect();
        let cwd = cwd.join(request.cwd.unwrap_or_default());
        // With no arguments, agents mean shell text.
        let tool = if request.args.is_empty() { toolrack_api::USUAL_SHELL } else { "run_process" };
        let args = Some(request.args).filter(|args| !args.is_empty());
        let call = json!({ "command": request.command, "args": args, "env": env, "cwd": cwd.to_string_lossy(), "background": true });
        let report = session.call(tool, call).await?.data;
        let limit = request
            .output_byte_limit
            .and_then(|bytes| usize::try_from(bytes).ok())
            .unwrap_or(usize::MAX)
            .min(MAX_OUTPUT_BYTES);
        let mut terminal = Terminal { output: String::new(), limit, truncated: false, exit: Value::Null };
        terminal.note(&report);
        lock(&self.0).insert(report["job_id"].as_str().unwrap_or_default().into(), terminal);
        Ok(json!({ "terminalId": report["job_id"] }))
    }

    pub async fn act(&self, session: &Session, action: &str, id: &Value) -> Result<Value> {
        let (id, unknown) = (id.as_str().unwrap_or_default(), || error!(NotFound, "there is no such terminal"));
        let job_action = match action {
            "output" => "read",
            "wait_for_exit" => "wait",
            "kill" | "release" => "kill",
            _ => bail!(UnknownTool, "toolrack has no terminal/{action:.80}"),
        };
        loop {
            let has_exited = !lock(&self.0).get(id).ok_or_else(unknown)?.exit.is_null();
            // What the command left running would keep a wait from ending.
            let job_action = if has_exited && job_action == "wait" { "read" } else { job_action };
            let report = session
                .call(
                    "job",
                    json!({ "action": job_action, "job_id": id, "timeout": (job_action == "wait").then_some(2) }),
                )
                .await?;
            let mut terminals = lock(&self.0);
            let terminal = terminals.get_mut(id).ok_or_else(unknown)?;
            terminal.note(&report.data);
            match action {
                "output" => {
                    return Ok(
                        json!({ "output": terminal.output, "truncated": terminal.truncated, "exitStatus": terminal.exit }),
                    );
                }
                "wait_for_exit" if terminal.exit.is_null() => {}
                "wait_for_exit" => return Ok(terminal.exit.clone()),
                "release" => return Ok(terminals.remove(id).map_or(Value::Null, |_| json!({}))),
                _ => return Ok(json!({})),
            }
        }
    }
}
