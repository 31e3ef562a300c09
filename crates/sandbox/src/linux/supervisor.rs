//! The process between toolrack and a command. As a subreaper it inherits every orphan, `setsid` ones too.
//!
//! It runs in toolrack's memory, so nothing that it calls may allocate, lock or panic.

use std::ffi::{CString, c_int};
use std::os::fd::{AsRawFd, IntoRawFd, OwnedFd};
use std::time::Instant;

use super::children::{self, ANY_CHILD};
use super::clone::{self, ChildTid, Stack};
use super::exec::ExecStrings;
use super::raw::{self, SysResult, checked};
use super::restrictions::Restrictions;
use crate::Stage;
use crate::child::GRACE_PERIOD;
use crate::report::{Report, exit_code_for_signal};

/// The numbers of the descriptors inside the supervisor.
const STDIN: c_int = 0;
const STDOUT: c_int = 1;
const STDERR: c_int = 2;
const SOCKET: c_int = 3;
const RULESET: c_int = 4;
const LISTENER_SOCKET: c_int = 5;

/// The exit code of a command that could not be started, as in a shell.
const COULD_NOT_START: c_int = 127;

/// Timeouts for `poll`. The interval is for when the kernel gives no signalfd.
const NO_TIMEOUT: c_int = -1;
const POLL_INTERVAL_MS: c_int = 20;
/// Room for four signals from a signalfd.
const SIGNAL_BUFFER_BYTES: usize = 512;

/// The descriptors that a supervisor inherits. These methods run in toolrack, before it starts.
pub(super) struct Descriptors {
    pub stdio: [OwnedFd; 3],
    /// Reports go here. When toolrack shuts its end, the supervisor ends the tree.
    pub socket: OwnedFd,
    /// The Landlock ruleset.
    pub ruleset: Option<OwnedFd>,
    /// The command sends its seccomp listener here.
    pub listener_socket: Option<OwnedFd>,
}

impl Descriptors {
    pub fn socket_number(&self) -> c_int {
        self.socket.as_raw_fd()
    }

    /// Each at the index that becomes its number in the supervisor. Stdin fills the place of one that is missing.
    pub fn in_supervisor_order(&self) -> [c_int; 6] {
        let [stdin, stdout, stderr] = self.stdio.each_ref().map(AsRawFd::as_raw_fd);
        let ruleset = self.ruleset.as_ref().map_or(stdin, AsRawFd::as_raw_fd);
        let listener_socket = self.listener_socket.as_ref().map_or(stdin, AsRawFd::as_raw_fd);
        [stdin, stdout, stderr, self.socket_number(), ruleset, listener_socket]
    }

    /// Leaves closing them to the caller.
    pub fn into_raw(self) -> Vec<c_int> {
        let mut all = vec![self.socket];
        all.extend(self.stdio);
        if let Some(ruleset) = self.ruleset {
            all.push(ruleset);
        }
        if let Some(listener_socket) = self.listener_socket {
            all.push(listener_socket);
        }
        all.into_iter().map(IntoRawFd::into_raw_fd).collect()
    }
}

/// All the data that the supervisor needs, prepared before it starts.
pub(super) struct Supervisor {
    pub restrictions: Option<Restrictions>,
    pub command: ExecStrings,
    pub env: ExecStrings,
    pub cwd: CString,
    /// Stdin is a terminal, which should become the command's controlling one.
    pub terminal: bool,
    /// For a container engine's client: the command that ends the work in the container.
    pub remote_stop: Option<ExecStrings>,
}

/// Why the command was not started.
struct StartError {
    stage: Stage,
    errno: c_int,
}

impl StartError {
    fn report(self) {
        send_report(SOCKET, Report::Failed { stage: self.stage, errno: self.errno });
    }
}

impl Supervisor {
    /// The supervisor's whole life. The processes that it starts run on `stack`, one at a time, until they execute.
    pub fn run(&self, descriptors: [c_int; 6], stack: Stack, tid: &ChildTid) -> ! {
        if raw::keep_only(descriptors).is_err() {
            raw::exit(1);
        }
        raw::become_helper(c"toolrack-watch");

        let started = self.start_command(stack, tid);
        // Only the command needs these, and its pipes must close when it ends.
        for descriptor in [STDIN, STDOUT, STDERR, RULESET, LISTENER_SOCKET] {
            raw::close(descriptor);
        }
        match started {
            Ok(command) => self.watch(command, stack, tid),
            Err(error) => error.report(),
        }

        send_report(SOCKET, Report::Empty);
        raw::exit(0)
    }

    /// Gives the command's process id, once it has executed or has reported why it could not.
    fn start_command(&self, stack: Stack, tid: &ChildTid) -> Result<c_int, StartError> {
        // An engine's helpers may serve the user's other containers too, so they are not adopted.
        let adopts_orphans = self.remote_stop.is_none();
        raw::prctl(libc::PR_SET_CHILD_SUBREAPER, adopts_orphans.into())
            .map_err(|errno| StartError { stage: Stage::Start, errno })?;

        let become_command = || {
            self.execute_command().report();
            COULD_NOT_START
        };
        // SAFETY: the closure only makes system calls.
        let command = unsafe { clone::vfork(stack, tid, become_command) };
        command.map_err(|errno| StartError { stage: Stage::Start, errno })
    }

    /// Runs in the command's process, and returns only if it fails.
    fn execute_command(&self) -> StartError {
        // Until it executes, its supervisor is suspended and can only be killed. It must not start after that.
        let _ = raw::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as _);

        self.start_session();
        // SAFETY: the only pointer is to `cwd`.
        let entered_folder = checked(unsafe { libc::chdir(self.cwd.as_ptr()) });
        let restricted = self.enter_restrictions();

        if let Err(errno) = entered_folder {
            return StartError { stage: Stage::Folder, errno };
        }
        if let Err(errno) = restricted {
            return StartError { stage: Stage::Restrictions, errno };
        }
        let errno = self.command.execute(&self.env);
        StartError { stage: Stage::Execute, errno }
    }

    /// Makes the command the leader of its own session and process group.
    fn start_session(&self) {
        // SAFETY: neither call takes a pointer.
        unsafe {
            libc::setsid();
            if self.terminal {
                libc::ioctl(STDIN, libc::TIOCSCTTY, 0);
            }
        }
    }

    fn enter_restrictions(&self) -> SysResult {
        match &self.restrictions {
            Some(restrictions) => restrictions.enter(RULESET, LISTENER_SOCKET),
            None => Ok(()),
        }
    }

    /// Reports the command's end, and returns when its tree is empty or has been ended on request.
    fn watch(&self, command: c_int, stack: Stack, tid: &ChildTid) {
        let mut poller = Poller::new();
        let mut command_is_running = true;
        let mut stop_requested_at = None;

        loop {
            let reaped = reap_ended_children(command);
            if let Some(code) = reaped.command_exit_code {
                command_is_running = false;
                send_report(SOCKET, Report::Exited { code, leftovers: reaped.children_remain });
            }
            if !reaped.children_remain {
                return;
            }

            let grace_left_ms = stop_requested_at.map(grace_left_ms);
            if grace_left_ms == Some(0) {
                kill_tree(command, command_is_running);
                return;
            }

            if poller.wait(grace_left_ms) == Wakeup::StopRequested {
                self.ask_tree_to_end(command, command_is_running, stack, tid);
                stop_requested_at = Some(Instant::now());
            }
        }
    }

    fn ask_tree_to_end(&self, command: c_int, command_is_running: bool, stack: Stack, tid: &ChildTid) {
        if let Some(remote_stop) = &self.remote_stop {
            self.run_remote_stop(remote_stop, stack, tid);
        }
        if command_is_running {
            children::signal_group(command, libc::SIGTERM);
        }
        children::signal_all(libc::SIGTERM);
    }

    /// Runs the command with `/dev/null` for its three streams, and waits for it.
    fn run_remote_stop(&self, remote_stop: &ExecStrings, stack: Stack, tid: &ChildTid) {
        let execute = || {
            // `open` gives the lowest free number. The streams were closed, but the signalfd has since taken the first.
            // This closes only the child's copy: the supervisor goes on polling its own.
            raw::close(STDIN);
            for _stream in [STDIN, STDOUT, STDERR] {
                // SAFETY: the only pointer is to a literal.
                unsafe { libc::open(c"/dev/null".as_ptr(), libc::O_RDWR) };
            }
            remote_stop.execute(&self.env)
        };

        // SAFETY: the closure only makes system calls.
        if let Ok(pid) = unsafe { clone::vfork(stack, tid, execute) } {
            let _ = children::wait(pid, 0);
        }
    }
}

pub(super) fn send_report(socket: c_int, report: Report) {
    raw::send(socket, report.encode().as_flattened());
}

fn grace_left_ms(stop_requested_at: Instant) -> c_int {
    GRACE_PERIOD.saturating_sub(stop_requested_at.elapsed()).as_millis() as c_int
}

fn kill_tree(command: c_int, command_is_running: bool) {
    if command_is_running {
        children::signal_group(command, libc::SIGKILL);
        send_report(SOCKET, Report::Exited { code: exit_code_for_signal(libc::SIGKILL), leftovers: true });
    }
    children::kill_descendants();
}

/// What `reap_ended_children` found.
struct Reaped {
    /// Given if the command was among those that had ended.
    command_exit_code: Option<c_int>,
    /// Some child still runs.
    children_remain: bool,
}

/// Reaps every child that has ended, and waits for none.
fn reap_ended_children(command: c_int) -> Reaped {
    let mut command_exit_code = None;
    loop {
        match children::wait(ANY_CHILD, libc::WNOHANG) {
            Ok(Some(ended)) if ended.pid == command => command_exit_code = Some(ended.exit_code()),
            Ok(Some(_orphan)) => {}
            Ok(None) => return Reaped { command_exit_code, children_remain: true },
            Err(_no_children) => return Reaped { command_exit_code, children_remain: false },
        }
    }
}

/// Why `Poller::wait` returned.
#[derive(PartialEq, Eq)]
enum Wakeup {
    /// toolrack has shut its end of the socket, or has died. This is given only once.
    StopRequested,
    /// A child may have ended, or the time is up.
    Other,
}

/// Waits for the two things that a supervisor reacts to.
struct Poller {
    /// A signalfd for SIGCHLD, or negative if the kernel gave none.
    child_signals: c_int,
    /// Negative, so that `poll` ignores it, once the stop has been requested.
    socket: c_int,
}

impl Poller {
    fn new() -> Self {
        // SAFETY: the set is plain data. SIGCHLD is blocked, as all signals are here.
        let child_signals = unsafe {
            let mut signals = std::mem::zeroed();
            libc::sigaddset(&mut signals, libc::SIGCHLD);
            libc::signalfd(-1, &signals, libc::SFD_NONBLOCK | libc::SFD_CLOEXEC)
        };
        Self { child_signals, socket: SOCKET }
    }

    fn wait(&mut self, timeout_ms: Option<c_int>) -> Wakeup {
        let timeout_ms = match timeout_ms {
            Some(timeout_ms) => timeout_ms,
            None if self.child_signals < 0 => POLL_INTERVAL_MS,
            None => NO_TIMEOUT,
        };
        let mut polled =
            [self.child_signals, self.socket].map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
        // SAFETY: the pointer and length are those of `polled`.
        unsafe { libc::poll(polled.as_mut_ptr(), polled.len() as libc::nfds_t, timeout_ms) };

        // The signals are only taken off the queue. `waitpid` tells which children have ended.
        raw::read(self.child_signals, &mut [0; SIGNAL_BUFFER_BYTES]);

        let [_, socket] = polled;
        if socket.revents == 0 {
            return Wakeup::Other;
        }
        self.socket = -1;
        Wakeup::StopRequested
    }
}
