//! The thread that answers for a command's held system calls.
//!
//! A mount can only guard what exists, and no namespace tells one host from another. So seccomp holds each call that
//! opens or changes a file, or that makes or connects a socket, while this thread asks a filter about it.
//!
//! A call about a file is then mostly let go on. The kernel reads its path a second time, so a program that is written
//! to change it in between can get past. That is why the files that exist are guarded by mounts and Landlock as well.
//! A connection is made here on the command's behalf, and has no such race.

mod caller;
mod files;
mod listener;
mod probe;
mod sockets;

use std::ffi::c_long;
use std::io;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::thread;

use rustix::io::Errno;

use super::keeper::Keeper;
use super::syscalls::SIGNALLING;
use crate::{FileFilter, SocketFilter};
use caller::Caller;
use listener::{Answer, HeldCall, Listener};
pub(super) use probe::listener_flags;

const THREAD_STACK_BYTES: usize = 256 << 10;

/// What judges the calls of one command.
pub(super) struct Broker {
    pub files: Arc<dyn FileFilter>,
    /// There is none if its sockets are not held.
    pub sockets: Option<Arc<dyn SocketFilter>>,
    pub keeper: Option<Arc<Keeper>>,
}

impl Broker {
    /// Starts the thread. The command sends its listener to the other end of `socket`.
    pub fn start(self, socket: UnixStream) -> io::Result<()> {
        thread::Builder::new().name("command-broker".into()).stack_size(THREAD_STACK_BYTES).spawn(move || {
            if let Some(listener) = Listener::receive(socket) {
                self.serve(&Arc::new(listener));
            }
        })?;
        Ok(())
    }

    /// Returns when the command's last process has ended.
    fn serve(&self, listener: &Arc<Listener>) {
        let system_folders = self.files.system_folders();
        let mut may_have_own_root = false;
        while let Some(call) = listener.next() {
            let caller = Caller { tid: call.tid, may_have_own_root };
            let answer = match (call.number, &self.sockets) {
                (libc::SYS_chroot, _) => {
                    may_have_own_root = true;
                    Ok(Answer::Continue)
                }
                (libc::SYS_socket, Some(_)) => sockets::make(call.args, self.keeper.as_deref()),
                (libc::SYS_bind, Some(filter)) => sockets::bind(&caller, call.args, &**filter),
                (libc::SYS_connect, Some(filter)) => {
                    connect_on_a_thread(listener, call, caller, filter);
                    continue;
                }
                (libc::SYS_fcntl, _) => self.judge_signal(call.args[2] as i32),
                (number, _) if SIGNALLING.contains(&number) => self.judge_signal(call.args[0] as i32),
                _ => files::judge(&caller, call.number, call.args, &*self.files, &system_folders),
            };
            listener.answer(&call, answer);
        }
    }

    /// 0 is the caller's own group.
    fn judge_signal(&self, target: i32) -> Result<Answer, Errno> {
        if target == 0 || self.files.allows_signal(target) { Ok(Answer::Continue) } else { Err(Errno::PERM) }
    }
}

/// A connection may wait for a person, or for a server of the command's own that needs the broker meanwhile.
fn connect_on_a_thread(listener: &Arc<Listener>, call: HeldCall, caller: Caller, filter: &Arc<dyn SocketFilter>) {
    let own_listener = Arc::clone(listener);
    let filter = Arc::clone(filter);
    let builder = thread::Builder::new().name("command-connect".into()).stack_size(THREAD_STACK_BYTES);
    let started = builder.spawn(move || {
        let answer = sockets::connect(&own_listener, &call, &caller, &*filter);
        own_listener.answer(&call, answer);
    });
    if started.is_err() {
        listener.answer(&call, Err(Errno::AGAIN));
    }
}

/// The `errno` that a command gets for this error.
fn errno_of(error: io::Error) -> Errno {
    if let Some(errno) = Errno::from_io_error(&error) {
        return errno;
    }
    match error.kind() {
        io::ErrorKind::NotFound => Errno::NOENT,
        io::ErrorKind::PermissionDenied => Errno::ACCESS,
        io::ErrorKind::ReadOnlyFilesystem => Errno::ROFS,
        io::ErrorKind::AlreadyExists => Errno::EXIST,
        io::ErrorKind::CrossesDevices => Errno::XDEV,
        io::ErrorKind::StorageFull => Errno::NOSPC,
        io::ErrorKind::ConnectionRefused => Errno::CONNREFUSED,
        io::ErrorKind::NetworkUnreachable => Errno::NETUNREACH,
        _ => Errno::IO,
    }
}

/// The result of a call of the C library, with its `errno`.
fn checked(result: impl Into<c_long>) -> Result<i32, Errno> {
    super::raw::checked(result).map_err(Errno::from_raw_os_error)
}
