//! The thread that reads a job's output and follows its supervisor, whether or not anyone waits.

use std::fs::File;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use toolrack_sandbox::{Child, Event, Stage};
use toolrack_types::{Error, error, lock};

use super::{Job, prompt};
use crate::limits::CHECK_INTERVAL;
use crate::streams::{read_ready, wait};

const CHUNK_BYTES: usize = 64 << 10;
/// All that a pipe can hold. Reading on until it is empty might never end, since a leftover process may keep writing.
const CHUNKS_IN_A_PIPE: usize = 256;
/// What outlives the command by less than this, such as the `tee` of a process substitution, is not worth a job.
const LEFTOVER_TIMEOUT: Duration = Duration::from_millis(100);
/// A supervisor that has not ended its tree this long after being asked has been stopped or killed.
const STOP_TIMEOUT: Duration = Duration::from_secs(3);
/// A program that draws on its terminal pauses for less than this.
const QUIET_TIME: Duration = Duration::from_millis(300);

pub(super) struct Watcher {
    job: Arc<Job>,
    outputs: [Option<File>; 2],
    buffer: Vec<u8>,
    /// When the command runs out of time.
    time_out_at: Option<Instant>,
    /// When to say that the command has exited, although what it started still runs.
    announce_exit_at: Option<Instant>,
    /// When to stop waiting for a tree that was asked to end.
    give_up_at: Option<Instant>,
    /// When to look at what it uses and what it has written.
    check_at: Instant,
}

impl Watcher {
    pub fn new(job: Arc<Job>, outputs: [Option<File>; 2]) -> Self {
        Self {
            time_out_at: job.command.timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
            job,
            outputs,
            buffer: Vec::with_capacity(CHUNK_BYTES),
            announce_exit_at: None,
            give_up_at: None,
            check_at: Instant::now() + CHECK_INTERVAL,
        }
    }

    pub fn run(mut self, mut child: Child) {
        while let Some(longest_wait) = self.check_deadlines() {
            let has_event = wait(&mut child, &self.outputs, longest_wait);
            self.read(1);
            if let Some(recording) = &self.job.confined.recording {
                recording.tick();
            }
            if !has_event {
                continue;
            }
            match child.next_event() {
                Event::Over => break,
                Event::Exited { code, leftovers } => self.note_exit(code, leftovers),
                Event::Failed(step, cause) => {
                    let failure = self.failure(step, &cause);
                    self.job.status.send_modify(|status| status.failure = Some(failure));
                }
            }
        }
        // Dropping the child kills what is left, which must come first. If nothing is left, it only collects the
        // supervisor. That takes a while, and nobody need wait for it.
        if child.is_empty() {
            self.finish();
            drop(child);
        } else {
            drop(child);
            self.finish();
        }
    }

    /// Acts on the deadlines that have passed, and gives the time until the next. `None` means that it is time to give up.
    fn check_deadlines(&mut self) -> Option<Duration> {
        let now = Instant::now();
        let has_passed = |deadline: Option<Instant>| deadline.is_some_and(|at| at <= now);
        if self.check_at <= now {
            self.check_at = now + CHECK_INTERVAL;
            self.check_sandbox();
            self.check_prompt();
        }
        let time_out_at = self.time_out_at.and_then(|at| at.checked_add(self.job.confined.time_spent_asking()));
        if self.give_up_at.is_none() && has_passed(time_out_at) {
            self.job.time_out();
        }
        if self.job.status.borrow().stopped {
            self.give_up_at.get_or_insert(now + STOP_TIMEOUT);
        }
        if has_passed(self.give_up_at) {
            return None;
        }
        if has_passed(self.announce_exit_at) {
            self.announce_exit_at = None;
            self.read(CHUNKS_IN_A_PIPE);
            self.check_sandbox();
            if let Some(recording) = &self.job.confined.recording {
                recording.checkpoint();
            }
            self.job.status.send_modify(|status| status.exited = true);
        }
        let deadlines = [self.announce_exit_at, self.give_up_at.or(time_out_at)];
        let next = deadlines.into_iter().flatten().fold(self.check_at, Instant::min);
        Some(next.saturating_duration_since(now))
    }

    fn check_sandbox(&self) {
        let confined = &self.job.confined;
        if let Some(guard) = &confined.guard {
            guard.tick();
        }
        if let Some(limits) = confined.limits
            && let Some(supervisor) = self.job.supervisor()
            && let Some(excess) = limits.enforce(supervisor)
        {
            confined.obstacles.add(excess);
            self.job.stop();
        }
    }

    fn check_prompt(&self) {
        let Some(terminal) = self.outputs[0].as_ref().filter(|_| self.job.command.terminal) else { return };
        // It is held throughout, so that what is typed meanwhile is not overruled.
        let last_activity = lock(&self.job.last_activity);
        let awaits_input =
            last_activity.elapsed() >= QUIET_TIME && prompt::awaits_input(terminal, self.job.supervisor());
        self.job
            .status
            .send_if_modified(|status| std::mem::replace(&mut status.awaits_input, awaits_input) != awaits_input);
    }

    fn note_exit(&mut self, code: i32, has_leftovers: bool) {
        // Nobody is woken yet, since the output has not been read.
        self.job.status.send_if_modified(|status| {
            status.exit_code = if status.stopped { None } else { Some(code) };
            false
        });
        self.announce_exit_at = has_leftovers.then(|| Instant::now() + LEFTOVER_TIMEOUT);
    }

    fn finish(&mut self) {
        self.read(CHUNKS_IN_A_PIPE);
        lock(&self.job.capture).finish();
        if let Some(proxy) = &self.job.confined.proxy {
            proxy.stop();
        }
        if let Some(guard) = &self.job.confined.guard {
            guard.finish();
        }
        if let Some(recording) = &self.job.confined.recording {
            recording.finish();
        }
        *lock(&self.job.input) = None;
        *lock(&self.job.stopper) = None;
        self.job.status.send_modify(|status| {
            status.running = false;
            status.exited = true;
            status.awaits_input = false;
        });
    }

    /// Reads what is ready of each stream, up to this many chunks.
    fn read(&mut self, chunks: usize) {
        for (stream, output) in self.outputs.iter_mut().enumerate() {
            for _ in 0..chunks {
                let Some(file) = output else { break };
                self.buffer.clear();
                match read_ready(file, &mut self.buffer).map_err(|cause| cause.kind()) {
                    Ok(1..) => {
                        lock(&self.job.capture).push(stream, &self.buffer);
                        self.job.note_activity();
                    }
                    Err(io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => break,
                    Ok(0) | Err(_) => *output = None,
                }
            }
        }
    }

    fn failure(&self, step: Stage, cause: &io::Error) -> Error {
        let name = self.job.command.programs.first().map_or("", String::as_str);
        if step == Stage::Restrictions {
            return error!(Unavailable, "{step} failed: {cause}; --sandbox container or off avoids it");
        }
        match cause.kind() {
            io::ErrorKind::ArgumentListTooLong => {
                error!(TooLarge, "the arguments of {name} are too long; pass them in a file or on stdin")
            }
            io::ErrorKind::NotFound if step == Stage::Execute => {
                error!(Unavailable, "the interpreter that {name} names is not installed")
            }
            _ => error!(Failed, "{step} failed for {name}: {cause}"),
        }
    }
}
