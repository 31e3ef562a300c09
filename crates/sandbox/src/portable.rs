//! Systems other than Linux: threads supervise a process group, and on macOS Seatbelt confines it.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

use crate::child::{GRACE_PERIOD, SupervisorPid};
use crate::report::{Report, exit_code_for_signal};
use crate::{Child, Confinement, Connections, Enforcement, Program, Terminal, seatbelt};

/// How often the group is looked at, once the program has ended and has left processes in it.
const POLL_INTERVAL: Duration = Duration::from_millis(40);
const UNKNOWN_EXIT_CODE: i32 = -1;

/// Starts one session's programs.
#[derive(Default)]
pub struct Sandbox {
    _private: (),
}

impl Sandbox {
    /// What would confine a command, or `None` if nothing can.
    pub fn enforcement(&self) -> Option<Enforcement> {
        if !cfg!(target_os = "macos") {
            return None;
        }
        Some(Enforcement {
            by: "seatbelt".into(),
            gaps: vec![
                "ending processes that leave their group",
                "hiding the machine's loopback",
                "denied and protected paths that are made later",
            ],
            has_mounts: true,
            filters_files: false,
            connections: Connections::SharedLoopback,
        })
    }

    /// A session has no terminals of its own here.
    pub fn open_terminal(&self) -> io::Result<Option<Terminal>> {
        Ok(None)
    }

    /// A free port on the machine's loopback.
    pub fn listen(&self) -> io::Result<TcpListener> {
        TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
    }

    /// Starts `program`, confined if a confinement is given.
    pub fn spawn(&self, program: Program, confinement: Option<&Confinement>) -> io::Result<Child> {
        let Program { command, env, cwd, stdio: [stdin, stdout, stderr], remote_stop, terminal, .. } = program;
        let mut words = confinement.map(seatbelt::prefix).unwrap_or_default();
        words.extend(command);
        let (path, args) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;

        let mut builder = Command::new(path);
        builder.args(args).env_clear().envs(env.clone()).current_dir(cwd);
        builder.stdin(stdin).stdout(stdout).stderr(stderr);
        start_in_own_session(&mut builder, terminal);
        let process = builder.spawn()?;

        let (our_socket, their_socket) = UnixStream::pair()?;
        let (group_is_alive, group_ended) = mpsc::channel();
        let stop_handler = StopHandler {
            socket: their_socket.try_clone()?,
            group: Pid::from_child(&process),
            group_ended,
            remote_stop,
            env,
        };
        thread::Builder::new().spawn(move || stop_handler.run())?;
        thread::Builder::new().spawn(move || report_ends(process, their_socket, group_is_alive))?;

        // The supervisor is no process here, so it has no id and needs no reaping.
        Ok(Child::new(our_socket, SupervisorPid::default(), |_exited_cleanly| {}))
    }
}

/// In a session of its own the program cannot answer a question on toolrack's terminal.
fn start_in_own_session(builder: &mut Command, stdin_is_terminal: bool) {
    let stdin = io::stdin();
    let detach = move || {
        rustix::process::setsid()?;
        if stdin_is_terminal {
            rustix::process::ioctl_tiocsctty(&stdin)?;
        }
        Ok(())
    };
    #[allow(unsafe_code, reason = "the standard library starts no session")]
    // SAFETY: `detach` only makes system calls.
    unsafe {
        builder.pre_exec(detach);
    }
}

/// Reports the end of the program, and then that of its group. Dropping `group_is_alive` tells the [`StopHandler`].
fn report_ends(mut process: process::Child, mut socket: UnixStream, group_is_alive: Sender<()>) {
    let group = Pid::from_child(&process);
    let group_has_members = || test_kill_process_group(group).is_ok();

    let code = wait_for_exit_code(&mut process).unwrap_or(UNKNOWN_EXIT_CODE);
    let exited = Report::Exited { code, leftovers: group_has_members() };
    let _ = socket.write_all(exited.encode().as_flattened());

    while group_has_members() {
        thread::sleep(POLL_INTERVAL);
    }
    drop(group_is_alive);
    let _ = socket.write_all(Report::Empty.encode().as_flattened());
}

fn wait_for_exit_code(process: &mut process::Child) -> Option<i32> {
    let status = process.wait().ok()?;
    status.code().or(status.signal().map(exit_code_for_signal))
}

/// Ends the process group when toolrack shuts its end of the socket.
struct StopHandler {
    socket: UnixStream,
    group: Pid,
    /// Nothing is sent on this. It disconnects when the group is empty.
    group_ended: Receiver<()>,
    remote_stop: Option<Vec<OsString>>,
    env: Vec<(OsString, OsString)>,
}

impl StopHandler {
    fn run(mut self) {
        let _ = self.socket.read(&mut [0]);

        // An empty group's id may be given to another, so it is signalled only while it is known to be ours.
        if !self.is_running_after(Duration::ZERO) {
            return;
        }
        let _ = kill_process_group(self.group, Signal::TERM);
        self.run_remote_stop();

        if self.is_running_after(GRACE_PERIOD) {
            let _ = kill_process_group(self.group, Signal::KILL);
        }
    }

    fn is_running_after(&self, timeout: Duration) -> bool {
        self.group_ended.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout)
    }

    fn run_remote_stop(&self) {
        if let Some([path, args @ ..]) = self.remote_stop.as_deref() {
            let _ = Command::new(path).args(args).env_clear().envs(self.env.clone()).stdin(Stdio::null()).output();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Event;

    #[test]
    fn a_group_is_reported_and_ended() {
        let null = || std::fs::File::open("/dev/null").unwrap().into();
        let (mut output, writer) = io::pipe().unwrap();
        let program = Program {
            name: None,
            command: ["/bin/sh", "-c", "sleep 100 & exit 3"].map(Into::into).into(),
            env: vec![("PATH".into(), "/usr/bin:/bin".into())],
            cwd: "/".into(),
            stdio: [null(), writer.into(), null()],
            terminal: false,
            remote_stop: None,
        };
        let sandbox = Sandbox::default();
        assert_eq!(sandbox.enforcement().is_some(), cfg!(target_os = "macos"));
        assert!(sandbox.open_terminal().unwrap().is_none());
        assert!(sandbox.listen().unwrap().local_addr().unwrap().ip().is_loopback());
        let mut child = sandbox.spawn(program, None).unwrap();
        assert!(matches!(child.next_event(), Event::Exited { code: 3, leftovers: true }));
        drop(child);
        // The pipe ends only when `sleep` has.
        let (sender, ended) = mpsc::channel();
        thread::spawn(move || sender.send(output.read(&mut [0]).unwrap()));
        assert_eq!(ended.recv_timeout(Duration::from_secs(30)), Ok(0));
    }
}
