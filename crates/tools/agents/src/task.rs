//! One task that runs in this process, and waiting for it.

use std::time::Duration;

use tokio::sync::{broadcast, watch};
use toolrack_agent::{Inbox, Report, Status};
use toolrack_api::{Context, Session};

/// A caller that falls further behind than this misses some progress.
const MAX_UNREAD_PROGRESS: usize = 64;

/// Carries lines of progress from a task to the calls that wait for it.
#[derive(Clone)]
pub(crate) struct Progress {
    lines: broadcast::Sender<String>,
}

impl Progress {
    pub fn new() -> Self {
        Self { lines: broadcast::Sender::new(MAX_UNREAD_PROGRESS) }
    }

    /// The line is lost if no call is waiting.
    pub fn send(&self, line: String) {
        let _ = self.lines.send(line);
    }
}

/// A task that is queued or running here.
pub(crate) struct Task {
    /// Its own session. Ending that ends the task, and every task below it.
    session: Session,
    report: watch::Sender<Report>,
    progress: Progress,
    /// None for another agent program, which takes no further messages.
    inbox: Option<Inbox>,
}

impl Task {
    pub fn new(session: Session, report: Report, progress: Progress, inbox: Option<Inbox>) -> Self {
        Self { session, report: watch::Sender::new(report), progress, inbox }
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    /// How it stands now.
    pub fn report(&self) -> Report {
        self.report.borrow().clone()
    }

    pub fn status(&self) -> Status {
        self.report.borrow().status
    }

    /// Whether the caller started it, directly or through other tasks.
    pub fn belongs_to(&self, cx: &Context) -> bool {
        self.session.descends_from(&cx.session())
    }

    /// False if the task would never read it.
    pub fn send_message(&self, text: &str) -> bool {
        match &self.inbox {
            Some(inbox) => inbox.send(&self.session.redacted(text)),
            None => false,
        }
    }

    pub fn mark_running(&self) {
        self.report.send_modify(|report| report.status = Status::Running);
    }

    /// Wakes the calls that wait for it.
    pub fn finish(&self, report: Report) {
        self.report.send_replace(report);
    }

    /// Waits for its end or for `timeout`.
    ///
    /// Meanwhile the caller sees its progress, and whoever is asked about the caller's calls is asked about the task's.
    pub async fn wait(&self, cx: &Context, timeout: Duration) -> Report {
        let mut reports = self.report.subscribe();
        let progress = self.progress.lines.subscribe();
        let _prompters = self.session.borrow_prompters(cx);

        let ended = async {
            let _ = reports.wait_for(|report| report.status.is_final()).await;
        };
        tokio::select! {
            // Progress comes first, so that its last lines are not lost when the task ends.
            biased;
            () = forward_progress(progress, cx) => {}
            _ = tokio::time::timeout(longest_wait(timeout, cx), ended) => {}
        }
        self.report()
    }

    /// Like `wait`, for the call that started it: if that is cancelled, so is the task.
    pub async fn wait_in_foreground(&self, cx: &Context) -> Report {
        let cancel_on_drop = self.session.ended().drop_guard();
        let report = self.wait(cx, Duration::MAX).await;
        cancel_on_drop.disarm();
        report
    }
}

/// Never returns.
async fn forward_progress(mut lines: broadcast::Receiver<String>, cx: &Context) {
    loop {
        // An error means that lines were missed. The channel cannot close, since the task holds a sender.
        if let Ok(line) = lines.recv().await {
            cx.progress(&line);
        }
    }
}

/// `timeout`, or less if the front end needs its answer sooner.
pub(crate) fn longest_wait(timeout: Duration, cx: &Context) -> Duration {
    match cx.yield_after() {
        Some(limit) => timeout.min(limit),
        None => timeout,
    }
}
