//! The kernel's interface for held system calls, which `seccomp_unotify(2)` describes.

use std::ffi::c_long;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

use super::checked;
use crate::linux::raw;

/// `SECCOMP_IOCTL_NOTIF_SET_FLAGS`, and its flag that runs this thread on the waiting command's processor.
const SET_FLAGS: u64 = 0x4008_2104;
const SYNC_WAKE_UP: u64 = 1;

/// A system call that waits for an answer.
#[derive(Clone, Copy)]
pub(super) struct HeldCall {
    id: u64,
    /// The thread that made it.
    pub tid: u32,
    pub number: c_long,
    pub args: [u64; 6],
}

/// How a held call succeeds.
pub(super) enum Answer {
    /// The kernel makes the call.
    Continue,
    /// It returns 0.
    Done,
    /// It returns a new descriptor for this file.
    Open { file: OwnedFd, closes_on_exec: bool },
}

pub(super) struct Listener(OwnedFd);

impl Listener {
    pub fn receive(socket: UnixStream) -> Option<Self> {
        let listener = raw::receive_descriptor(&socket).ok()??;
        // SAFETY: it takes a number. Kernels before 6.6 refuse it, and are only slower.
        unsafe { libc::ioctl(listener.as_raw_fd(), SET_FLAGS as _, SYNC_WAKE_UP) };
        Some(Self(listener))
    }

    /// Waits for a call. `None` once the command's last process has ended.
    pub fn next(&self) -> Option<HeldCall> {
        loop {
            let mut waiting = [PollFd::new(&self.0, PollFlags::IN)];
            rustix::io::retry_on_intr(|| poll(&mut waiting, None)).ok()?;
            if !waiting[0].revents().contains(PollFlags::IN) {
                return None;
            }

            // SAFETY: the request is plain data, which the kernel wants zeroed and then fills.
            let mut request: libc::seccomp_notif = unsafe { std::mem::zeroed() };
            // SAFETY: `request` outlives the call. It fails if a signal has taken the caller out of its call.
            if unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut request) } == 0 {
                let libc::seccomp_notif { id, pid, data, .. } = request;
                return Some(HeldCall { id, tid: pid, number: data.nr.into(), args: data.args });
            }
        }
    }

    /// Fails if the caller has died, since its id may then be another process's.
    pub fn require_waiting(&self, call: &HeldCall) -> Result<(), Errno> {
        // SAFETY: the id outlives the call.
        checked(unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &call.id) })?;
        Ok(())
    }

    /// Gives the caller a descriptor for `file`, in place of `replaced` if that is given. Returns its number.
    pub fn give(&self, call: &HeldCall, file: &OwnedFd, replaced: Option<i32>, closes: bool) -> Result<i32, Errno> {
        let request = libc::seccomp_notif_addfd {
            id: call.id,
            flags: if replaced.is_some() { libc::SECCOMP_ADDFD_FLAG_SETFD as u32 } else { 0 },
            srcfd: file.as_raw_fd().cast_unsigned(),
            newfd: replaced.unwrap_or(0).cast_unsigned(),
            newfd_flags: if closes { libc::O_CLOEXEC.cast_unsigned() } else { 0 },
        };
        // SAFETY: `request` outlives the call.
        checked(unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &request) })
    }

    pub fn answer(&self, call: &HeldCall, answer: Result<Answer, Errno>) {
        let mut response = libc::seccomp_notif_resp { id: call.id, val: 0, error: 0, flags: 0 };
        match answer {
            Ok(Answer::Continue) => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Ok(Answer::Done) => {}
            Ok(Answer::Open { file, closes_on_exec }) => match self.give(call, &file, None, closes_on_exec) {
                Ok(number) => response.val = number.into(),
                Err(errno) => response.error = -errno.raw_os_error(),
            },
            Err(errno) => response.error = -errno.raw_os_error(),
        }
        // SAFETY: `response` outlives the call. It fails only if the caller is gone.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) };
    }
}
