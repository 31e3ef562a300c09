//! A command's result: the status on the first line, then the output, then what a model should know about it.

use serde_json::json;
use toolrack_api::exec::{Status, Taken};
use toolrack_api::{Context, Rendered};

use crate::hints;
use crate::jobs::Started;

/// How a job stands, in a few words.
pub(crate) fn state(status: &Status) -> String {
    match status {
        Status { failure: Some(failure), .. } => failure.to_string(),
        Status { timed_out: true, .. } => "timed out, and was ended".into(),
        Status { exit_code: Some(code), running: true, .. } => format!("exit {code}; what it started is still running"),
        Status { running: true, .. } => "running".into(),
        Status { exit_code: Some(code @ 129..=159), .. } => format!("exit {code} (signal {})", code - 128),
        Status { exit_code: Some(code), .. } => format!("exit {code}"),
        _ => "killed".into(),
    }
}

/// Takes the job's new output.
pub(crate) fn of(started: &Started, job_id: Option<String>, cx: &Context) -> Rendered {
    let (status, confined) = (started.job.status(), &started.job.confined);
    let Taken { stdout, stderr, cut, path } = started.job.take();
    let gaps = (!confined.gaps.is_empty()).then(|| format!("not enforced: {}", confined.gaps.join("; ")));
    let sandbox = gaps.as_ref().map_or_else(|| confined.by.clone(), |gaps| format!("{} ({gaps})", confined.by));

    let next = if status.running { "; use job to read, wait or kill" } else { "" };
    let mut lines =
        vec![job_id.as_ref().map_or_else(|| state(&status), |id| format!("{} (job {id}{next})", state(&status)))];
    lines.extend((!stdout.is_empty()).then(|| stdout.trim_end_matches('\n').into()));
    lines.extend((!stderr.is_empty()).then(|| format!("[stderr]\n{}", stderr.trim_end_matches('\n'))));
    let notes = [
        cut.clone(),
        status.timed_out.then(|| "pass a longer timeout, or background".into()),
        (confined.by == "off").then(|| "ran with no sandbox".into()),
        gaps.map(|_| format!("sandbox: {sandbox}")),
        hints::for_client_files(started, cx).or_else(|| hints::for_failure(started, &status, &[&stdout, &stderr], cx)),
    ];
    lines.extend(notes.into_iter().flatten().map(|note| format!("[{note}]")));
    let data = json!({
        "exit_code": status.exit_code, "stdout": stdout, "stderr": stderr, "truncated": cut.is_some(), "timed_out": status.timed_out,
        "running": status.running, "job_id": job_id, "output_path": path, "sandbox": sandbox,
    });
    Rendered { data, text: lines.join("\n") }
}

/// The same in the envelope that tasks have.
pub(crate) fn as_task(report: &Rendered, task_id: String) -> Rendered {
    let summary = report.text.lines().next().unwrap_or_default();
    let status = match (report.data["exit_code"].as_i64(), report.data["running"] == true) {
        (Some(0), _) => "done",
        (None, true) => "running",
        _ => "failed",
    };
    let data = json!({
        "task_id": task_id, "status": status, "agent": "command", "summary": summary, "output_kind": "json", "output_schema": null,
        "output": report.data, "error": (status == "failed").then_some(summary), "tokens": 0,
    });
    Rendered { data, text: format!("task {status}: {}", report.text) }
}
