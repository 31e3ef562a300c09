//! Systems other than Linux: a thread supervises a process group, and on macOS Seatbelt confines it.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};
use std::thread;

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

use crate::child::{EMPTY, EXITED, GRACE, encode};
use crate::{Child, Confinement, Enforcement, Program, seatbelt};

/// Starts one session's programs.
#[derive(Default)]
pub struct Sandbox(());

impl Sandbox {
    /// What would confine a command, or `None` if nothing can.
    pub fn enforcement(&self, network: bool) -> Option<Enforcement> {
        let gaps =
            ["ending processes that leave their group"].into_iter().chain((!network).then_some("a private loopback"));
        cfg!(target_os = "macos").then(|| Enforcement {
            by: "seatbelt".into(),
            gaps: gaps.collect(),
            hides: true,
            filters_changes: false,
        })
    }

    /// Starts `program`, confined if a confinement is given.
    pub fn spawn(&self, program: Program, confinement: Option<&Confinement>) -> io::Result<Child> {
        let Program { command, env, cwd, stdio: [input, output, errors], remote_stop, terminal, .. } = program;
        let words = [confinement.map(seatbelt::prefix).unwrap_or_default(), command].concat();
        let (path, args) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut builder = Command::new(path);
        builder.args(args).env_clear().envs(env.clone()).current_dir(cwd);
        let stdin = io::stdin();
        // In a session of its own it cannot answer a question on toolrack's terminal.
        let detach = move || {
            rustix::process::setsid()?;
            terminal.then(|| rustix::process::ioctl_tiocsctty(&stdin)).transpose()?;
            Ok(())
        };
        #[allow(unsafe_code, reason = "the standard library starts no session")]
        // SAFETY: `detach` only makes system calls.
        unsafe {
            builder.pre_exec(detach)
        };
        let mut process = builder.stdin(input).stdout(output).stderr(errors).spawn()?;
        let group = Pid::from_child(&process);
        let (ours, mut theirs) = UnixStream::pair()?;
        let mut requests = theirs.try_clone()?;
        let (ended, has_ended) = std::sync::mpsc::channel::<()>();

        thread::Builder::new().spawn(move || {
            let _ = requests.read(&mut [0]);
            // An empty group's id may be given to another, so it is signalled only while it is known to be ours.
            let is_running = |wait| has_ended.recv_timeout(wait) == Err(std::sync::mpsc::RecvTimeoutError::Timeout);
            if is_running(std::time::Duration::ZERO) {
                let _ = kill_process_group(group, Signal::TERM);
                if let Some((path, args)) = remote_stop.as_deref().and_then(<[_]>::split_first) {
                    let _ = Command::new(path).args(args).env_clear().envs(env).stdin(Stdio::null()).output();
                }
                if is_running(GRACE) {
                    let _ = kill_process_group(group, Signal::KILL);
                }
            }
        })?;
        thread::Builder::new().spawn(move || {
            let code =
                process.wait().ok().and_then(|status| status.code().or(status.signal().map(|signal| 128 + signal)));
            let is_left = || test_kill_process_group(group).is_ok();
            let _ = theirs.write_all(&encode([EXITED, code.unwrap_or(-1), is_left().into()]));
            while is_left() {
                thread::sleep(GRACE / 10);
            }
            drop(ended);
            let _ = theirs.write_all(&encode([EMPTY, 0, 0]));
        })?;
        Ok(Child::new(ours, drop))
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
        assert_eq!(sandbox.enforcement(true).is_some(), cfg!(target_os = "macos"));
        let mut child = sandbox.spawn(program, None).unwrap();
        assert!(matches!(child.next_event(), Event::Exited { code: 3, leftovers: true }));
        drop(child);
        // The pipe ends only when `sleep` has.
        let (sender, ended) = std::sync::mpsc::channel();
        thread::spawn(move || sender.send(output.read(&mut [0]).unwrap()));
        assert_eq!(ended.recv_timeout(std::time::Duration::from_secs(30)), Ok(0));
    }
}
