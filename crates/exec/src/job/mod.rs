//! A running command.

mod prompt;
mod view;
mod watcher;

use std::io;
use std::sync::{Arc, Mutex, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use tokio::sync::watch;
use toolrack_fs::recording::ChangeReport;
use toolrack_sandbox::{Child, Stopper};
use toolrack_types::{Error, Result, bail, lock};

use crate::capture::{Capture, Lookout};
use crate::streams::{Streams, feed};
use crate::{Command, Conditions, Confined};
pub(crate) use view::Tail;
pub use view::{JobView, LatestJob};
use watcher::Watcher;

/// How far a job has got.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Status {
    /// The command, or something that it started, still runs.
    pub running: bool,
    /// The command itself has ended, and its output has been read.
    pub exited: bool,
    /// Its exit status, unless it has not ended or toolrack ended it.
    pub exit_code: Option<i32>,
    /// It was ended for running out of time.
    pub timed_out: bool,
    /// It was asked to end.
    pub stopped: bool,
    /// It has a terminal, and waits for something to be typed there.
    pub awaits_input: bool,
    /// It could not be started.
    pub failure: Option<Error>,
}

/// The output since it was last taken.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Taken {
    /// Standard output, or all that a terminal showed.
    pub stdout: String,
    /// Standard error.
    pub stderr: String,
    /// If some was cut, a sentence on where the whole is.
    pub cut: Option<String>,
    /// The file that holds the whole.
    pub path: Option<String>,
}

/// A command that was started.
pub struct Job {
    /// What confines it.
    pub confined: Confined,
    /// The command as the tool gave it, less its input.
    pub command: Command,
    status: watch::Sender<Status>,
    capture: Mutex<Capture>,
    input: Mutex<Option<mpsc::SyncSender<Vec<u8>>>>,
    /// When it last printed something or was typed into.
    last_activity: Mutex<Instant>,
    stopper: Mutex<Option<Stopper>>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Job {
    pub(crate) fn watch(
        child: Child,
        streams: Streams,
        mut command: Command,
        confined: Confined,
        conditions: &Conditions,
    ) -> io::Result<Arc<Self>> {
        let input = streams.input.map(feed).transpose()?;
        if let Some(bytes) = command.stdin.take()
            && let Some(sender) = &input
        {
            let _ = sender.send(bytes);
        }
        // Only a terminal stays open for more input. Dropping the sender closes a pipe.
        let input = if command.terminal { input } else { None };
        let capture =
            Capture::new(command.keep, command.terminal, conditions.scope.clone(), conditions.secrets.clone());
        let job = Arc::new(Self {
            confined,
            command,
            status: watch::Sender::new(Status { running: true, ..Status::default() }),
            capture: Mutex::new(capture),
            input: Mutex::new(input),
            last_activity: Mutex::new(Instant::now()),
            stopper: Mutex::new(Some(child.stopper())),
            thread: Mutex::default(),
        });
        let watcher = Watcher::new(job.clone(), streams.outputs);
        let thread = thread::Builder::new().name("command".into()).spawn(move || watcher.run(child))?;
        *lock(&job.thread) = Some(thread);
        Ok(job)
    }

    /// How far it has got.
    pub fn status(&self) -> Status {
        self.status.borrow().clone()
    }

    /// Completes once `reached` holds, or nothing runs any more.
    pub async fn until(&self, reached: fn(&Status) -> bool) {
        let _ = self.status.subscribe().wait_for(|status| !status.running || reached(status)).await;
    }

    /// Asks the whole tree to end.
    pub fn stop(&self) {
        self.status.send_modify(|status| status.stopped |= status.running);
        if let Some(stopper) = &*lock(&self.stopper) {
            stopper.stop();
        }
    }

    /// Like [`stop`](Self::stop), for having run out of time.
    pub fn time_out(&self) {
        self.status.send_modify(|status| status.timed_out = status.running);
        self.stop();
    }

    pub(crate) fn supervisor(&self) -> Option<i32> {
        lock(&self.stopper).as_ref()?.supervisor()
    }

    pub(crate) fn join(&self) {
        let thread = lock(&self.thread).take();
        if let Some(thread) = thread {
            let _ = thread.join();
        }
    }

    /// Types into its terminal.
    pub fn write(&self, bytes: Vec<u8>) -> Result<()> {
        self.note_activity();
        match lock(&self.input).as_ref().map(|input| input.try_send(bytes)) {
            Some(Ok(())) => Ok(()),
            Some(Err(mpsc::TrySendError::Full(_))) => bail!(Conflict, "the job has not read its earlier input yet"),
            _ if !self.status().running => bail!(Conflict, "the job has ended, so it takes no input"),
            _ => bail!(Unsupported, "the job's stdin is closed; start it with tty and background to type into it"),
        }
    }

    fn note_activity(&self) {
        *lock(&self.last_activity) = Instant::now();
        self.status.send_if_modified(|status| std::mem::take(&mut status.awaits_input));
    }

    /// Watches the output that has not been taken yet, and all that comes. `is_in` gets a few lines at a time.
    pub fn look_for(&self, is_in: impl Fn(&str) -> bool + Send + Sync + 'static) -> Arc<Lookout> {
        let lookout = Lookout::new(is_in);
        lock(&self.capture).add_lookout(&lookout);
        lookout
    }

    /// The output since it was last taken.
    pub fn take(&self) -> Taken {
        let is_final = !self.status().running;
        lock(&self.capture).take(is_final)
    }

    /// What it has changed in the roots since this was last asked. A change is filed once the command has exited.
    pub fn take_changes(&self) -> ChangeReport {
        match &self.confined.recording {
            None => ChangeReport::default(),
            Some(recording) if self.status().exited => recording.take_report(),
            // A later report has what this one leaves out.
            Some(recording) => recording.take_report_unless_busy(),
        }
    }

    /// Stdout and stderr as they were written, each with whether it is only the start.
    pub(crate) fn take_exact(&self) -> [(Vec<u8>, bool); 2] {
        lock(&self.capture).take_exact()
    }

    /// The last few lines since this was last asked, for a progress report.
    pub fn recent(&self) -> String {
        lock(&self.capture).recent()
    }
}

/// Ends a job when the call that waits for it is dropped.
pub struct StopOnDrop {
    job: Arc<Job>,
    is_released: bool,
}

impl StopOnDrop {
    /// Takes charge of `job`.
    pub(crate) fn new(job: Arc<Job>) -> Self {
        Self { job, is_released: false }
    }

    /// The job.
    pub fn job(&self) -> &Arc<Job> {
        &self.job
    }

    /// Lets the job outlast the call.
    pub fn release(mut self) -> Arc<Job> {
        self.is_released = true;
        if let Some(recording) = &self.job.confined.recording
            && self.job.status().running
        {
            recording.leave_in_background();
        }
        self.job.clone()
    }
}

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        if !self.is_released {
            self.job.stop();
        }
    }
}
