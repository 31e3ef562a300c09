//! The calls that run, the latest that have ended, and their jobs, for a person who watches.
//!
//! Running calls and jobs are always known. Ended calls are kept only once someone may look, since they hold results.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use serde::Serialize;
use toolrack_exec::{JobView, LatestJob, Status};
use toolrack_types::lock;

use crate::audit;

const MAX_ENDED_CALLS: usize = 200;
const MAX_ENDED_JOBS: usize = 20;
const MAX_RESULT_BYTES: usize = 8000;

/// How a call stands.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum State {
    Running,
    /// For a person's approval.
    Waiting,
    Ok,
    Failed,
}

/// A call, without its output.
#[derive(Clone, Serialize)]
pub struct CallSummary {
    /// Counts the calls of this process.
    pub id: u64,
    /// Its command, path or the like.
    brief: String,
    state: State,
    /// The name that the model has for the command, if that has outlasted the call.
    job_id: Option<String>,
    /// Its command was asked to end.
    stopped: bool,
    /// Its line in the audit log, as far as that is known yet.
    #[serde(flatten)]
    record: audit::Entry,
}

impl CallSummary {
    /// Whether it, or its job, has not ended.
    pub fn is_running(&self) -> bool {
        matches!(self.state, State::Running | State::Waiting)
    }

    fn follow(&mut self, status: &Status) {
        self.stopped = status.stopped;
        self.record.timed_out = status.timed_out;
        self.record.exit_code = status.exit_code;
        self.state = match status.exit_code {
            _ if status.running => State::Running,
            Some(0) if !status.timed_out && !status.stopped => State::Ok,
            _ => State::Failed,
        };
    }
}

struct WatchedCall {
    summary: CallSummary,
    /// What it has reported, and later its result.
    text: String,
    command: Option<LatestJob>,
}

impl WatchedCall {
    fn job(&self) -> Option<JobView> {
        self.command.as_ref()?.get()
    }

    fn current(&self) -> CallSummary {
        let mut summary = self.summary.clone();
        if summary.job_id.is_some()
            && let Some(job) = self.job()
        {
            summary.follow(&job.status());
        }
        summary
    }
}

#[derive(Default)]
struct Calls {
    running: BTreeMap<u64, WatchedCall>,
    ended: BTreeMap<u64, WatchedCall>,
    /// Ended calls whose commands went on.
    jobs: BTreeMap<u64, WatchedCall>,
}

impl Calls {
    fn find(&self, id: u64) -> Option<&WatchedCall> {
        [&self.running, &self.jobs, &self.ended].into_iter().find_map(|calls| calls.get(&id))
    }

    fn add_ended(&mut self, id: u64, summary: CallSummary, text: String) {
        self.ended.insert(id, WatchedCall { summary, text, command: None });
        if self.ended.len() > MAX_ENDED_CALLS {
            self.ended.pop_first();
        }
    }

    /// If ended calls are kept, those jobs become such calls.
    fn retire_old_jobs(&mut self, are_ended_calls_kept: bool) {
        let mut ended = Vec::new();
        for (id, call) in &self.jobs {
            if !call.job().is_some_and(|job| job.status().running) {
                ended.push(*id);
            }
        }
        for &id in ended.iter().rev().skip(MAX_ENDED_JOBS) {
            if let Some(call) = self.jobs.remove(&id)
                && are_ended_calls_kept
            {
                let output = call.job().map(|job| job.output()).unwrap_or_default();
                self.add_ended(id, call.current(), both_ends(&output));
            }
        }
    }
}

/// What the sessions of one engine do.
#[derive(Default)]
pub struct Activity {
    calls: Mutex<Calls>,
    next_id: AtomicU64,
    version: AtomicU64,
    keeps_since: OnceLock<String>,
}

/// For the gate.
impl Activity {
    pub(crate) fn start(&self, record: &audit::Entry, brief: String) -> u64 {
        let id = self.next_id.fetch_add(1, Relaxed);
        let summary =
            CallSummary { id, brief, state: State::Running, job_id: None, stopped: false, record: record.heading() };
        lock(&self.calls).running.insert(id, WatchedCall { summary, text: String::new(), command: None });
        self.note_change();
        id
    }

    fn update(&self, id: u64, change: impl FnOnce(&mut WatchedCall)) {
        if let Some(call) = lock(&self.calls).running.get_mut(&id) {
            change(call);
        }
    }

    pub(crate) fn set_waiting(&self, id: u64) {
        self.update(id, |call| call.summary.state = State::Waiting);
        self.note_change();
    }

    pub(crate) fn set_running(&self, id: u64, command_texts: Vec<String>, command: LatestJob) {
        self.update(id, |call| {
            call.summary.record.commands = command_texts;
            call.summary.state = State::Running;
            call.command = Some(command);
        });
        self.note_change();
    }

    pub(crate) fn add_report(&self, id: u64, message: &str) {
        self.update(id, |call| call.text = both_ends(&format!("{}{}\n", call.text, message.trim_end())));
    }

    /// `record` gives the call's line with no secret in it. `job_id` is there if its command goes on.
    pub(crate) fn end(&self, id: u64, record: impl FnOnce() -> audit::Entry, text: &str, job_id: Option<&str>) {
        let Some(mut call) = lock(&self.calls).running.get(&id).map(|call| WatchedCall {
            summary: call.summary.clone(),
            text: String::new(),
            command: call.command.clone(),
        }) else {
            return;
        };
        let is_job = job_id.is_some() && call.job().is_some();
        let is_kept = is_job || self.is_kept();
        if is_kept {
            let record = record();
            call.summary.state = if record.has_failed() { State::Failed } else { State::Ok };
            call.summary.record = record;
            call.text = both_ends(text);
        }

        let mut calls = lock(&self.calls);
        calls.running.remove(&id);
        if is_job {
            call.summary.job_id = job_id.map(Into::into);
            calls.jobs.insert(id, call);
            calls.retire_old_jobs(self.is_kept());
        } else if is_kept {
            calls.add_ended(id, call.summary, call.text);
        }
        self.note_change();
    }

    pub(crate) fn is_kept(&self) -> bool {
        self.keeps_since.get().is_some()
    }
}

/// For front ends.
impl Activity {
    /// Keeps the latest ended calls from now on.
    pub fn keep(&self) {
        self.keeps_since.get_or_init(audit::now);
    }

    /// The time before which calls are only in the audit log.
    pub fn kept_since(&self) -> String {
        let calls = lock(&self.calls);
        match calls.ended.first_key_value() {
            Some((_, oldest)) if calls.ended.len() >= MAX_ENDED_CALLS => oldest.summary.record.time.clone(),
            _ => self.keeps_since.get().cloned().unwrap_or_else(audit::now),
        }
    }

    /// It grows whenever there may be something new to show.
    pub fn version(&self) -> u64 {
        self.version.load(Relaxed)
    }

    /// Has those who watch look again.
    pub fn note_change(&self) {
        self.version.fetch_add(1, Relaxed);
    }

    /// The latest first.
    pub fn calls(&self) -> Vec<CallSummary> {
        let calls = lock(&self.calls);
        let all = calls.running.values().chain(calls.jobs.values()).chain(calls.ended.values());
        let mut summaries: Vec<CallSummary> = all.map(WatchedCall::current).collect();
        summaries.sort_by_key(|summary| std::cmp::Reverse(summary.id));
        summaries
    }

    /// The calls whose commands outlasted them, and those that run a command now. The latest first.
    pub fn jobs(&self) -> Vec<CallSummary> {
        let calls = lock(&self.calls);
        let running = calls.running.values().filter(|call| call.job().is_some());
        let mut summaries: Vec<CallSummary> = running.chain(calls.jobs.values()).map(WatchedCall::current).collect();
        summaries.sort_by_key(|summary| std::cmp::Reverse(summary.id));
        summaries
    }

    /// A call with its command's latest output, or else with its result.
    pub fn call(&self, id: u64) -> Option<(CallSummary, String)> {
        let calls = lock(&self.calls);
        let call = calls.find(id)?;
        let output = call.job().map_or_else(|| call.text.clone(), |job| job.output());
        Some((call.current(), output))
    }

    /// Ends the call's command. Returns whether it has one.
    pub fn stop(&self, id: u64) -> bool {
        let Some(job) = lock(&self.calls).find(id).and_then(WatchedCall::job) else { return false };
        job.stop();
        self.note_change();
        true
    }
}

/// Most of the room goes to the end, where a command says why it has failed.
pub(crate) fn both_ends(text: &str) -> String {
    if text.len() <= MAX_RESULT_BYTES {
        return text.into();
    }
    let start = &text[..text.floor_char_boundary(MAX_RESULT_BYTES / 4)];
    let end = &text[text.ceil_char_boundary(text.len() - MAX_RESULT_BYTES * 3 / 4)..];
    format!("{start}\n[…]\n{end}")
}
