//! A running command. A thread of its own reads its output and follows its supervisor, whether or not anyone waits.

use std::fs::File;
use std::io;
use std::sync::{Arc, Mutex, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use tokio::sync::watch;
use toolrack_sandbox::{Child, Event, Stopper};

use super::capture::Capture;
use super::streams::{Streams, feed, read_ready, wait};
use super::{Command, Conditions, Confined};
use toolrack_types::{Error, Result, bail, error, lock};

const CHUNK_BYTES: usize = 64 << 10;
/// What outlives the command by less than this, such as the `tee` of a process substitution, is not worth a job.
const STRAGGLER_TIME: Duration = Duration::from_millis(100);
/// A supervisor that has not ended its tree this long after being asked has been stopped or killed.
const STOP_TIME: Duration = Duration::from_secs(3);
/// A command can stop its own supervisor, so the thread looks up from time to time.
const LOOK_UP: Duration = Duration::from_secs(1);

/// How far a job has got.
#[derive(Debug, Clone, Default, PartialEq)]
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
    /// It could not be started.
    pub failure: Option<Error>,
}

/// The output since it was last taken.
#[derive(Debug, Default)]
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
    status: watch::Sender<Status>,
    capture: Mutex<Capture>,
    input: Mutex<Option<mpsc::SyncSender<Vec<u8>>>>,
    stopper: Mutex<Option<Stopper>>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Job {
    pub(super) fn watch(
        child: Child,
        streams: Streams,
        command: &Command,
        confined: Confined,
        conditions: &Conditions,
    ) -> io::Result<Arc<Self>> {
        let input = streams.input.map(feed).transpose()?;
        if let Some((sender, bytes)) = input.as_ref().zip(command.stdin.clone()) {
            let _ = sender.send(bytes);
        }
        let job = Arc::new(Self {
            confined,
            status: watch::Sender::new(Status { running: true, ..Status::default() }),
            capture: Mutex::new(Capture::new(
                command.keep,
                command.terminal,
                conditions.scope.clone(),
                conditions.secrets.clone(),
            )),
            input: Mutex::new(input.filter(|_| command.terminal)),
            stopper: Mutex::new(Some(child.stopper())),
            thread: Mutex::default(),
        });
        let deadline = command.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let watcher = Watcher {
            job: job.clone(),
            outputs: streams.outputs,
            buffer: Vec::with_capacity(CHUNK_BYTES),
            name: command.programs[0].clone(),
        };
        *lock(&job.thread) =
            Some(thread::Builder::new().name("command".into()).spawn(move || watcher.run(child, deadline))?);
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
        self.status.send_if_modified(|status| status.running && !std::mem::replace(&mut status.stopped, true));
        lock(&self.stopper).iter().for_each(Stopper::stop);
    }

    /// Like [`stop`](Self::stop), for having run out of time.
    pub fn time_out(&self) {
        self.status.send_modify(|status| status.timed_out = status.running);
        self.stop();
    }

    pub(super) fn supervisor(&self) -> Option<i32> {
        lock(&self.stopper).as_ref()?.supervisor()
    }

    pub(super) fn join(&self) {
        let thread = lock(&self.thread).take();
        let _ = thread.map(JoinHandle::join);
    }

    /// Types into its terminal.
    pub fn write(&self, bytes: Vec<u8>) -> Result<()> {
        match lock(&self.input).as_ref().map(|input| input.try_send(bytes)) {
            Some(Ok(())) => Ok(()),
            Some(Err(mpsc::TrySendError::Full(_))) => bail!(Conflict, "the job has not read its earlier input yet"),
            _ if !self.status().running => bail!(Conflict, "the job has ended, so it takes no input"),
            _ => bail!(Unsupported, "the job's stdin is closed; start it with tty and background to type into it"),
        }
    }

    /// The output since it was last taken.
    pub fn take(&self) -> Taken {
        let is_final = !self.status().running;
        let mut capture = lock(&self.capture);
        let ([stdout, stderr], whole) = capture.take(is_final);
        let path = whole.as_ref().and_then(|whole| Some(whole.as_ref().ok()?.path().display().to_string()));
        let cut = whole.map(|whole| match whole {
            Ok(file) => format!("read or grep all the output in {}", file.describe()),
            Err(cause) => format!("the whole output could not be saved: {cause}"),
        });
        Taken { stdout, stderr, cut, path }
    }

    /// Stdout and stderr as they were written, each with whether it is only the start.
    pub fn take_exact(&self) -> [(Vec<u8>, bool); 2] {
        lock(&self.capture).take_exact()
    }

    /// The last few lines since this was last asked, for a progress report.
    pub fn recent(&self) -> String {
        lock(&self.capture).recent()
    }
}

struct Watcher {
    job: Arc<Job>,
    outputs: [Option<File>; 2],
    buffer: Vec<u8>,
    name: String,
}

impl Watcher {
    fn run(mut self, mut child: Child, deadline: Option<Instant>) {
        let (mut announce_at, mut give_up_at) = (None, None);
        loop {
            let now = Instant::now();
            if give_up_at.is_none() && deadline.is_some_and(|at| at <= now) {
                self.job.time_out();
            }
            if self.job.status.borrow().stopped && *give_up_at.get_or_insert(now + STOP_TIME) <= now {
                break;
            }
            if announce_at.take_if(|at| *at <= now).is_some() {
                self.read(true);
                self.job.status.send_modify(|status| status.exited = true);
            }
            let next = [announce_at, give_up_at.or(deadline)].into_iter().flatten().min();
            let has_event = wait(
                &mut child,
                &self.outputs,
                next.map_or(LOOK_UP, |at| at.saturating_duration_since(now).min(LOOK_UP)),
            );
            self.read(false);
            match has_event.then(|| child.next_event()) {
                None => {}
                Some(Event::Over) => break,
                Some(Event::Exited { code, leftovers }) => {
                    self.job.status.send_if_modified(|status| {
                        status.exit_code = (!status.stopped).then_some(code);
                        false
                    });
                    announce_at = leftovers.then(|| Instant::now() + STRAGGLER_TIME);
                }
                Some(Event::Failed(doing, cause)) => {
                    self.job.status.send_modify(|status| status.failure = Some(failure(&self.name, doing, &cause)))
                }
            }
        }
        // Collecting a supervisor that ended well takes a while, and nobody need wait for that.
        let child = child.is_empty().then_some(child);
        self.read(true);
        lock(&self.job.capture).finish();
        (*lock(&self.job.input), *lock(&self.job.stopper)) = (None, None);
        self.job.status.send_modify(|status| (status.running, status.exited) = (false, true));
        drop(child);
    }

    /// Reads a chunk of each stream; or all that a pipe can hold, which is a limit since a leftover may write on.
    fn read(&mut self, all: bool) {
        for (stream, output) in self.outputs.iter_mut().enumerate() {
            for _ in 0..if all { 256 } else { 1 } {
                self.buffer.clear();
                match output.as_ref().map(|file| read_ready(file, &mut self.buffer)) {
                    Some(Ok(1..)) => lock(&self.job.capture).push(stream, &self.buffer),
                    Some(Err(cause))
                        if matches!(cause.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) =>
                    {
                        break;
                    }
                    _ => {
                        *output = None;
                        break;
                    }
                }
            }
        }
    }
}

fn failure(name: &str, doing: &str, cause: &io::Error) -> Error {
    match cause.kind() {
        _ if doing.contains("sandbox") => {
            error!(Unavailable, "{doing} failed: {cause}; --sandbox container or off avoids it")
        }
        io::ErrorKind::ArgumentListTooLong => {
            error!(TooLarge, "the arguments of {name} are too long; pass them in a file or on stdin")
        }
        io::ErrorKind::NotFound if doing == "executing" => {
            error!(Unavailable, "the interpreter that {name} names is not installed")
        }
        _ => error!(Failed, "{doing} failed for {name}: {cause}"),
    }
}

/// Ends a job when the call that waits for it is dropped.
pub struct StopOnDrop(Arc<Job>, bool);

impl StopOnDrop {
    /// Takes charge of `job`.
    pub fn new(job: Arc<Job>) -> Self {
        Self(job, true)
    }

    /// The job.
    pub fn job(&self) -> &Arc<Job> {
        &self.0
    }

    /// Lets the job outlast the call.
    pub fn release(mut self) {
        self.1 = false;
    }
}

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        if self.1 {
            self.0.stop();
        }
    }
}
