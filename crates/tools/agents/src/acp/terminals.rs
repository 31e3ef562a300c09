//! An agent's terminals, which are background jobs of its session.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Mutex;

use agent_client_protocol::v1::schema::{
    CreateTerminalRequest, CreateTerminalResponse, KillTerminalResponse, ReleaseTerminalResponse,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::util::lock;
use toolrack_api::{Reply, Result, Session, USUAL_SHELL, bail};

const MAX_OUTPUT_BYTES: usize = 1 << 20;
/// How long one call of `job` waits. It waits for all that a command has started, which may never end.
const WAIT_SECONDS: u32 = 2;

/// What is needed of every request about a terminal that exists.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TerminalRequest {
    pub terminal_id: String,
}

/// The response to `terminal/output`. Unlike the library's type, it sends what is unknown as null.
#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TerminalOutput {
    output: String,
    truncated: bool,
    /// None while it runs.
    exit_status: Option<ExitStatus>,
}

/// The response to `terminal/wait_for_exit`. One of its fields is null.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ExitStatus {
    exit_code: Option<i32>,
    signal: Option<&'static str>,
}

/// What is needed of the result of a shell tool, or of `job`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct JobReport {
    job_id: Option<String>,
    /// Only what is new since the last report, like `stderr`.
    stdout: String,
    stderr: String,
    truncated: bool,
    running: bool,
    exit_code: Option<i32>,
}

impl JobReport {
    fn from_reply(reply: Reply) -> Self {
        Self::deserialize(reply.data).unwrap_or_default()
    }
}

/// The `action` of the tool `job`.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum JobAction {
    Read,
    Wait,
    Kill,
}

struct Terminal {
    state: TerminalOutput,
    /// Beyond this, the oldest output goes.
    max_bytes: usize,
}

impl Terminal {
    fn add_report(&mut self, report: &JobReport) {
        let state = &mut self.state;
        state.output.push_str(&report.stdout);
        state.output.push_str(&report.stderr);

        let surplus = state.output.len().saturating_sub(self.max_bytes);
        let first_kept = state.output.ceil_char_boundary(surplus);
        state.output.drain(..first_kept);
        if surplus > 0 || report.truncated {
            state.truncated = true;
        }

        if report.exit_code.is_some() {
            state.exit_status = Some(ExitStatus { exit_code: report.exit_code, signal: None });
        } else if !report.running {
            state.exit_status = Some(ExitStatus { exit_code: None, signal: Some("SIGTERM") });
        }
    }
}

/// The terminals of one agent. Each has the id of its job.
pub(super) struct Terminals {
    session: Session,
    by_id: Mutex<HashMap<String, Terminal>>,
}

impl Terminals {
    pub fn new(session: Session) -> Self {
        Self { session, by_id: Mutex::default() }
    }

    pub async fn create(&self, agent_cwd: &Path, request: CreateTerminalRequest) -> Result<CreateTerminalResponse> {
        let report = self.start_job(agent_cwd, &request).await?;

        let max_bytes = match request.output_byte_limit {
            Some(bytes) => bytes.min(MAX_OUTPUT_BYTES as u64) as usize,
            None => MAX_OUTPUT_BYTES,
        };
        let mut terminal = Terminal { state: TerminalOutput::default(), max_bytes };
        terminal.add_report(&report);

        let id = report.job_id.unwrap_or_default();
        lock(&self.by_id).insert(id.clone(), terminal);
        Ok(CreateTerminalResponse::new(id))
    }

    pub async fn output(&self, id: &str) -> Result<TerminalOutput> {
        self.call_job(id, JobAction::Read).await?;
        self.with_terminal(id, |terminal| terminal.state.clone())
    }

    pub async fn wait_for_exit(&self, id: &str) -> Result<ExitStatus> {
        loop {
            // What the command left running would keep a wait from ending.
            let has_exited = self.exit_status(id)?.is_some();
            let action = if has_exited { JobAction::Read } else { JobAction::Wait };
            self.call_job(id, action).await?;

            if let Some(status) = self.exit_status(id)? {
                return Ok(status);
            }
        }
    }

    pub async fn kill(&self, id: &str) -> Result<KillTerminalResponse> {
        self.call_job(id, JobAction::Kill).await?;
        Ok(KillTerminalResponse::new())
    }

    pub async fn release(&self, id: &str) -> Result<ReleaseTerminalResponse> {
        self.call_job(id, JobAction::Kill).await?;
        lock(&self.by_id).remove(id);
        Ok(ReleaseTerminalResponse::new())
    }

    async fn start_job(&self, agent_cwd: &Path, request: &CreateTerminalRequest) -> Result<JobReport> {
        let env: HashMap<_, _> = request.env.iter().map(|variable| (&variable.name, &variable.value)).collect();
        let cwd = agent_cwd.join(request.cwd.clone().unwrap_or_default());

        // With no arguments, agents mean shell text.
        let is_shell_text = request.args.is_empty();
        let tool = if is_shell_text { USUAL_SHELL } else { "run_process" };
        let program_args = if is_shell_text { None } else { Some(&request.args) };

        let args = json!({
            "command": request.command,
            "args": program_args,
            "env": env,
            "cwd": cwd.to_string_lossy(),
            "background": true,
        });
        let reply = self.session.call(tool, args).await?;
        Ok(JobReport::from_reply(reply))
    }

    /// Calls the tool `job`, and adds what it reports to the terminal.
    async fn call_job(&self, id: &str, action: JobAction) -> Result<()> {
        // A job that is not an open terminal must not be touched.
        self.with_terminal(id, |_| ())?;

        let timeout = if action == JobAction::Wait { Some(WAIT_SECONDS) } else { None };
        let reply = self.session.call("job", json!({ "action": action, "job_id": id, "timeout": timeout })).await?;
        let report = JobReport::from_reply(reply);
        self.with_terminal(id, |terminal| terminal.add_report(&report))
    }

    fn exit_status(&self, id: &str) -> Result<Option<ExitStatus>> {
        self.with_terminal(id, |terminal| terminal.state.exit_status)
    }

    fn with_terminal<T>(&self, id: &str, work: impl FnOnce(&mut Terminal) -> T) -> Result<T> {
        match lock(&self.by_id).get_mut(id) {
            Some(terminal) => Ok(work(terminal)),
            None => bail!(NotFound, "there is no such terminal"),
        }
    }
}
