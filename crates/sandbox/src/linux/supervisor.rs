//! The process between toolrack and a command. As a subreaper it inherits every orphan, `setsid` ones too.

use std::ffi::{CString, OsString, c_char, c_int};
use std::io;
use std::os::fd::{IntoRawFd, OwnedFd};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Instant;

use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use seccompiler::sock_filter;

use super::mounts::Mounts;
use super::raw::{self, Borrower, Raw, Stack, checked};
use super::syscalls;
use crate::child::{EMPTY, EXITED, FAILED, GRACE, Stage, encode};

/// The supervisor's descriptors after stdin, stdout and stderr.
const SOCKET: c_int = 3;
const RULESET: c_int = 4;
const LISTENER_SOCKET: c_int = 5;
const STACK_WORDS: usize = (128 << 10) / size_of::<u128>();
/// What root keeps, so that it can still work on any user's files: CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID,
/// SETUID and NET_BIND_SERVICE.
const KEPT_CAPABILITIES: u32 = 0b100_1111_1011;

/// Strings as `execve` takes them.
pub(super) struct Words {
    pointers: Vec<*const c_char>,
    /// The first is the path of a program, even if it is called by another name.
    owned: Vec<CString>,
}

// SAFETY: the pointers are to the strings that it owns, which never move or change.
unsafe impl Send for Words {}

impl Words {
    pub fn new(words: impl IntoIterator<Item = OsString>) -> io::Result<Self> {
        let owned = words.into_iter().map(raw::c_path).collect::<io::Result<Vec<_>>>()?;
        Ok(Self { pointers: owned.iter().map(|word| word.as_ptr()).chain([null()]).collect(), owned })
    }

    /// Puts `name` in place of the program's path among its arguments.
    pub fn called(mut self, name: Option<OsString>) -> io::Result<Self> {
        if let Some(name) = name.map(raw::c_path).transpose()? {
            self.pointers[0] = name.as_ptr();
            self.owned.push(name);
        }
        Ok(self)
    }

    /// Returns only if it fails.
    fn execute(&self, env: &Self) -> c_int {
        // SAFETY: both lists end in a null pointer, and their strings are owned by `self` and `env`.
        unsafe {
            // A signal that toolrack ignores or blocks, such as SIGPIPE, must work as usual for the program.
            (1..32).for_each(|signal| _ = libc::signal(signal, libc::SIG_DFL));
            libc::sigprocmask(libc::SIG_SETMASK, &std::mem::zeroed(), null_mut());
            libc::execve(
                self.owned.first().map_or(null(), |path| path.as_ptr()),
                self.pointers.as_ptr(),
                env.pointers.as_ptr(),
            );
        }
        raw::errno()
    }
}

pub(super) struct Restrictions {
    pub landlock: bool,
    pub filter: Option<&'static [sock_filter]>,
    /// Given if the filter holds changes, and so needs a listener.
    pub listener_flags: Option<libc::c_ulong>,
}

/// All that the supervisor needs, prepared before it starts.
pub(super) struct Launch {
    /// Stdin, stdout, stderr, the socket, the Landlock ruleset, and the socket that the seccomp listener is sent to.
    pub descriptors: [c_int; 6],
    pub namespaces: Vec<c_int>,
    pub mounts: Option<Mounts>,
    pub restrictions: Option<Restrictions>,
    pub command: Words,
    pub env: Words,
    pub cwd: CString,
    pub terminal: bool,
    pub remote_stop: Option<Words>,
}

fn fail(stage: Stage, errno: c_int) -> c_int {
    raw::send(SOCKET, &encode([FAILED, stage as i32, errno]));
    127
}

/// Waits with system calls of rustix's own, which leave `errno` alone.
fn await_end(child: c_int, options: WaitIdOptions) {
    let wait = |pid| waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | options).err();
    while Pid::from_raw(child).and_then(wait) == Some(rustix::io::Errno::INTR) {}
}

impl Launch {
    /// Starts the supervisor, and lends it this thread until it has ended. The caller collects it, by the id in `started`.
    ///
    /// `descriptors` are those of `self.descriptors`, the socket first. They are closed once the supervisor has its own.
    pub fn run(mut self, descriptors: Vec<OwnedFd>, started: &AtomicI32) {
        let mut memory = Box::<[u128]>::new_uninit_slice(STACK_WORDS * 3);
        let (go_between_stack, rest) = memory.split_at_mut(STACK_WORDS);
        let (supervisor_stack, command_stack) = rest.split_at_mut(STACK_WORDS);
        let (namespaces, mut supervisor) = (std::mem::take(&mut self.namespaces), Err(libc::ECHILD));
        let flags = libc::CLONE_PARENT | if self.mounts.is_some() { libc::CLONE_NEWNS } else { 0 };
        let [on_go_between_stack, on_supervisor_stack, on_command_stack] = <[Borrower; 3]>::default();
        let mut supervise = || -> c_int { self.supervise(command_stack, &on_command_stack) };
        let descriptors: Vec<c_int> = descriptors.into_iter().map(IntoRawFd::into_raw_fd).collect();
        // Only a process without threads can enter a user namespace, and only its children are in the PID namespace.
        let enter_and_start = || {
            // SAFETY: `setns` takes no pointers.
            let entered =
                namespaces.iter().try_for_each(|&namespace| checked(unsafe { libc::setns(namespace, 0) }).map(drop));
            // SAFETY: `supervise` only makes system calls, and below this thread does nothing but wait for it.
            supervisor = entered
                .and_then(|()| unsafe { raw::share(supervisor_stack, flags, &on_supervisor_stack, &mut supervise) });
            0
        };
        let go_between = raw::block_signals().and_then(|_| {
            // SAFETY: the closure only makes system calls, and needs a few kilobytes of stack.
            unsafe { raw::vfork(go_between_stack, &on_go_between_stack, enter_and_start) }
        });
        let supervisor = go_between.map(|pid| await_end(pid, WaitIdOptions::empty())).and(supervisor);
        match (supervisor, descriptors.first()) {
            (Ok(pid), _) => started.store(pid, Ordering::SeqCst),
            (Err(errno), socket) => {
                raw::send(socket.copied().unwrap_or(-1), &encode([FAILED, Stage::Start as i32, errno]))
            }
        }
        // SAFETY: these were owned here, and are not used again.
        descriptors.iter().for_each(|&descriptor| unsafe { rustix::io::close(descriptor) });
        // A supervisor that is killed can leave a command that has not executed yet, such as one that waits for a
        // stalled disk. That still runs on `memory`, and uses `self` and this thread's `errno`.
        on_supervisor_stack.wait_until_gone();
        on_command_stack.wait_until_gone();
    }

    fn supervise(&mut self, stack: Stack, borrower: &Borrower) -> ! {
        if raw::keep_only(self.descriptors).is_err() {
            raw::exit(1);
        }
        raw::become_helper(c"toolrack-watch");
        // An engine's helpers may serve the user's other containers too, so they are not adopted.
        let adopted = raw::prctl(libc::PR_SET_CHILD_SUBREAPER, self.remote_stop.is_none().into())
            .map_err(|errno| (Stage::Start, errno));
        let mounted = adopted
            .and_then(|()| self.mounts.as_mut().map_or(Ok(()), Mounts::apply).map_err(|errno| (Stage::Mounts, errno)));
        // SAFETY: `become_command` only makes system calls.
        let command = mounted.and_then(|()| {
            unsafe { raw::vfork(stack, borrower, || self.become_command()) }.map_err(|errno| (Stage::Start, errno))
        });
        [0, 1, 2, RULESET, LISTENER_SOCKET].into_iter().for_each(raw::close);
        match command {
            Ok(command) => self.watch(command, stack, borrower),
            Err((stage, errno)) => _ = fail(stage, errno),
        }
        raw::send(SOCKET, &encode([EMPTY, 0, 0]));
        raw::exit(0)
    }

    fn become_command(&self) -> c_int {
        // Until it executes, its supervisor is suspended and can only be killed. It must not start after that.
        let _ = raw::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as _);
        // SAFETY: the only pointer is to `cwd`.
        let placed = unsafe {
            libc::setsid();
            if self.terminal {
                libc::ioctl(0, libc::TIOCSCTTY, 0);
            }
            checked(libc::chdir(self.cwd.as_ptr()))
        };
        match (placed, self.restrictions.as_ref().map_or(Ok(()), Restrictions::enter)) {
            (Err(errno), _) => fail(Stage::Folder, errno),
            (_, Err(errno)) => fail(Stage::Restrictions, errno),
            _ => fail(Stage::Execute, self.command.execute(&self.env)),
        }
    }

    /// Reports the command's end, and returns when its tree is empty or has been ended on request.
    fn watch(&self, command: c_int, stack: Stack, borrower: &Borrower) {
        // SAFETY: the set is plain data. SIGCHLD is blocked, as all signals are here.
        let endings = unsafe {
            let mut set = std::mem::zeroed();
            libc::sigaddset(&mut set, libc::SIGCHLD);
            libc::signalfd(-1, &set, libc::SFD_NONBLOCK | libc::SFD_CLOEXEC)
        };
        let mut waiting = [endings, SOCKET].map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
        let (mut is_running, mut stopped_at) = (true, None::<Instant>);
        loop {
            let mut code = None;
            let is_empty = loop {
                match raw::wait(-1, libc::WNOHANG) {
                    Ok(Some((pid, status))) if pid == command && libc::WIFSIGNALED(status) => {
                        code = Some(128 + libc::WTERMSIG(status))
                    }
                    Ok(Some((pid, status))) if pid == command => code = Some(libc::WEXITSTATUS(status)),
                    Ok(Some(_)) => {}
                    rest => break rest.is_err(),
                }
            };
            if let Some(code) = code {
                is_running = false;
                raw::send(SOCKET, &encode([EXITED, code, (!is_empty).into()]));
            }
            if is_empty {
                return;
            }
            let patience = stopped_at.map(|at| GRACE.saturating_sub(at.elapsed()).as_millis() as c_int);
            if patience == Some(0) {
                if is_running {
                    raw::signal(-command, libc::SIGKILL);
                    raw::send(SOCKET, &encode([EXITED, 128 + libc::SIGKILL, 1]));
                }
                return raw::kill_descendants();
            }
            // SAFETY: the pointer and length are those of `waiting`.
            unsafe { libc::poll(waiting.as_mut_ptr(), 2, patience.unwrap_or(if endings < 0 { 20 } else { -1 })) };
            raw::read(endings, &mut [0; 512]);
            if waiting[1].revents != 0 {
                waiting[1].fd = -1;
                self.ask_to_end(command, is_running, stack, borrower);
                stopped_at = Some(Instant::now());
            }
        }
    }

    fn ask_to_end(&self, command: c_int, is_running: bool, stack: Stack, borrower: &Borrower) {
        if let Some(stop) = &self.remote_stop {
            let execute = || {
                // SAFETY: the only pointer is to a literal. The lowest free descriptors are the three closed ones.
                (0..3).for_each(|_| _ = unsafe { libc::open(c"/dev/null".as_ptr(), libc::O_RDWR) });
                stop.execute(&self.env)
            };
            raw::close(0);
            // SAFETY: the closure only makes system calls.
            let _ = unsafe { raw::vfork(stack, borrower, execute) }.map(|stopper| raw::wait(stopper, 0));
        }
        if is_running {
            raw::signal(-command, libc::SIGTERM);
        }
        raw::signal_children(libc::SIGTERM);
    }
}

impl Restrictions {
    fn enter(&self) -> Raw {
        const VERSION_3: u32 = 0x2008_0522;
        // With no new privileges, a program can never hold more capabilities than this process has when it executes.
        raw::prctl(libc::PR_SET_NO_NEW_PRIVS, 1)?;
        let (mut header, mut sets) = ([VERSION_3, 0], [0u32; 6]);
        // SAFETY: version 3 takes this header, and two sets each of effective, permitted and inheritable bits.
        unsafe {
            checked(libc::syscall(libc::SYS_capget, &mut header, &mut sets))?;
            sets = [sets[0] & KEPT_CAPABILITIES, sets[1] & KEPT_CAPABILITIES, 0, 0, 0, 0];
            checked(libc::syscall(libc::SYS_capset, &header, &sets))?;
        }
        if self.landlock {
            raw::enter_ruleset(RULESET)?;
        }
        let Some(filter) = self.filter else { return Ok(()) };
        let listener = syscalls::install(filter, self.listener_flags.unwrap_or(0))?;
        if self.listener_flags.is_some() {
            // The command's own copy closes when it executes.
            raw::send_descriptor(LISTENER_SOCKET, listener)?;
        }
        Ok(())
    }
}
