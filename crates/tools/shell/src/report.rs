//! A command's result: the status on the first line, then the output, then what a model should know about it.

use schemars::JsonSchema;
use serde::Serialize;
use toolrack_api::exec::{Status, Taken};
use toolrack_api::{Context, Output};

use crate::hints;
use crate::jobs::Started;

/// The result of a tool that runs a command.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum CommandOutput {
    Plain(Report),
    /// With run_in_subtask
    Task(TaskReport),
}

impl Output for CommandOutput {
    fn text(&self) -> String {
        match self {
            Self::Plain(report) => report.text.clone(),
            Self::Task(task) => format!("task {}: {}", task.status, task.output.text),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Report {
    /// Null while it runs, or if it was ended
    exit_code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    truncated: bool,
    timed_out: bool,
    running: bool,
    job_id: Option<String>,
    /// The whole output, if it was cut
    output_path: Option<String>,
    /// For undo and changes; null if it has changed no file
    change_id: Option<String>,
    /// What confined it
    sandbox: String,
    #[serde(skip)]
    pub text: String,
}

/// A report in the envelope that tasks have.
#[derive(Serialize, JsonSchema)]
pub(crate) struct TaskReport {
    task_id: String,
    /// done, running or failed
    status: &'static str,
    agent: &'static str,
    summary: String,
    output_kind: &'static str,
    output_schema: (),
    output: Report,
    error: Option<String>,
    tokens: u64,
}

/// How a job stands, in a few words.
pub(crate) fn state(status: &Status) -> String {
    match status {
        Status { failure: Some(failure), .. } => failure.to_string(),
        Status { timed_out: true, .. } => "timed out, and was ended".into(),
        Status { exit_code: Some(code), running: true, .. } => format!("exit {code}; what it started is still running"),
        Status { awaits_input: true, .. } => "waiting for input".into(),
        Status { running: true, .. } => "running".into(),
        Status { exit_code: Some(code @ 129..=159), .. } => format!("exit {code} (signal {})", code - 128),
        Status { exit_code: Some(code), .. } => format!("exit {code}"),
        _ => "killed".into(),
    }
}

fn first_line(status: &Status, job_id: Option<&str>) -> String {
    let state = state(status);
    match job_id {
        Some(id) if status.awaits_input => format!("{state} (job {id}; use job to write to it or kill it)"),
        Some(id) if status.running => format!("{state} (job {id}; use job to read, wait or kill)"),
        Some(id) => format!("{state} (job {id})"),
        None => state,
    }
}

impl Report {
    /// Takes the job's new output and changes.
    pub fn take(started: &Started, job_id: Option<String>, cx: &Context) -> Self {
        let status = started.job.status();
        let changes = started.job.take_changes();
        let confined = &started.job.confined;
        let Taken { stdout, stderr, cut, path, .. } = started.job.take();
        let mut sandbox = confined.by.clone();
        if !confined.gaps.is_empty() {
            sandbox = format!("{sandbox} (not enforced: {})", confined.gaps.join("; "));
        }

        let mut notes: Vec<String> = cut.iter().cloned().collect();
        notes.extend(changes.notes);
        if status.timed_out {
            notes.push("pass a longer timeout, or background".into());
        }
        if confined.by == "off" {
            notes.push("ran with no sandbox".into());
        }
        if !confined.gaps.is_empty() {
            notes.push(format!("sandbox: {sandbox}"));
        }
        notes.extend(hints::hints(started, &status, &stdout, &stderr, cx));

        let mut lines = vec![first_line(&status, job_id.as_deref())];
        if !stdout.is_empty() {
            lines.push(stdout.trim_end_matches('\n').into());
        }
        if !stderr.is_empty() {
            lines.push(format!("[stderr]\n{}", stderr.trim_end_matches('\n')));
        }
        lines.extend(notes.iter().map(|note| format!("[{note}]")));
        Self {
            exit_code: status.exit_code,
            stdout,
            stderr,
            truncated: cut.is_some(),
            timed_out: status.timed_out,
            running: status.running,
            job_id,
            output_path: path,
            change_id: changes.change_id,
            sandbox,
            text: lines.join("\n"),
        }
    }
}

impl TaskReport {
    pub fn new(report: Report, task_id: String) -> Self {
        let summary = report.text.lines().next().unwrap_or_default().to_owned();
        let status = match report.exit_code {
            Some(0) => "done",
            None if report.running => "running",
            _ => "failed",
        };
        Self {
            task_id,
            status,
            agent: "command",
            error: (status == "failed").then(|| summary.clone()),
            summary,
            output_kind: "json",
            output_schema: (),
            output: report,
            tokens: 0,
        }
    }
}
