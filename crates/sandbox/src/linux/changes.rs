//! Asking a [`ChangeFilter`] about each file that a command is about to make, write, move or remove.
//!
//! A mount can only guard what exists. So seccomp holds such a system call while a thread here reads its path, and then
//! refuses it or lets it go on. The kernel reads the path a second time, so a program that is written to change it in
//! between can get past. That is why files that exist are guarded by mounts as well.

use std::ffi::{OsStr, OsString, c_long};
use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::thread;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};

use super::raw::checked;
use super::syscalls::{self, FCHMODAT2, WRITING_FLAGS};
use crate::{Change, ChangeFilter};

const THREAD_STACK_BYTES: usize = 256 << 10;
const MAX_LINKS: usize = 40;
/// No read crosses a multiple of this, since the next page may not be mapped.
const READ_BYTES: u64 = 256;
/// `SECCOMP_IOCTL_NOTIF_SET_FLAGS`, and its flag that runs this thread on the waiting command's processor.
const SET_FLAGS: u64 = 0x4008_2104;
const SYNC_WAKE_UP: u64 = 1;

/// The flags with which a filter gets a listener, or `None` if it cannot here. There can be only one listener above a
/// process, and some containers and WSL2 have taken that.
pub(super) fn listener_flags(has_namespaces: bool) -> Option<libc::c_ulong> {
    static PROBED: OnceLock<ListenerSupport> = OnceLock::new();
    let support = PROBED.get_or_init(ListenerSupport::probe);

    // Above 1, only the owner of a user namespace may read the memory of a process; at 3 nobody may.
    let max_ptrace_scope = if has_namespaces { 2 } else { 1 };
    if !support.can_inspect_processes || support.ptrace_scope > max_ptrace_scope {
        return None;
    }
    support.flags
}

/// What this machine offers of the things that judging a change needs.
struct ListenerSupport {
    flags: Option<libc::c_ulong>,
    /// The memory and the `/proc` links of a process can be read.
    can_inspect_processes: bool,
    /// Yama's setting for who may read the memory of a process.
    ptrace_scope: u8,
}

impl ListenerSupport {
    fn probe() -> Self {
        let ptrace_scope = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();

        let this_process = Caller { tid: std::process::id() };
        let can_read_memory = this_process.read(c"probe".as_ptr() as u64, &mut [0]).is_ok();
        let can_inspect_processes = can_read_memory && this_process.folder().join("cwd").is_symlink();

        // A filter binds only the thread that sets it.
        let flags = match thread::Builder::new().spawn(syscalls::probe_listener) {
            Ok(probe) => probe.join().unwrap_or(None),
            Err(_) => None,
        };
        Self { flags, can_inspect_processes, ptrace_scope: ptrace_scope.trim().parse().unwrap_or(0) }
    }
}

/// Starts the thread for one command, which sends its listener to the other end of `socket`.
pub(super) fn watch(socket: UnixStream, filter: Arc<dyn ChangeFilter>) -> io::Result<()> {
    thread::Builder::new().name("command-changes".into()).stack_size(THREAD_STACK_BYTES).spawn(move || {
        let listener = receive_listener(&socket);
        drop(socket);
        if let Some(listener) = listener {
            serve(&listener, &*filter);
        }
    })?;
    Ok(())
}

fn receive_listener(socket: &UnixStream) -> Option<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let receive = || recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC);
    rustix::io::retry_on_intr(receive).ok()?;
    match control.drain().next()? {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    }
}

/// Returns when the command's last process has ended.
fn serve(listener: &OwnedFd, filter: &dyn ChangeFilter) {
    // SAFETY: it takes a number. Kernels before 6.6 refuse it, and are only slower.
    unsafe { libc::ioctl(listener.as_raw_fd(), SET_FLAGS as _, SYNC_WAKE_UP) };
    loop {
        let mut waiting = [PollFd::new(listener, PollFlags::IN)];
        if rustix::io::retry_on_intr(|| poll(&mut waiting, None)).is_err()
            || !waiting[0].revents().contains(PollFlags::IN)
        {
            return;
        }
        // SAFETY: the request is plain data, which the kernel wants zeroed and then fills.
        let mut request: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: `request` outlives the call.
        if unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut request) } < 0 {
            continue; // A signal has taken the caller out of its call.
        }

        let caller = Caller { tid: request.pid };
        let mut response = libc::seccomp_notif_resp { id: request.id, val: 0, error: 0, flags: 0 };
        match caller.judge(request.data.nr.into(), request.data.args, filter) {
            Ok(()) => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Err(errno) => response.error = -errno.raw_os_error(),
        }
        // SAFETY: `response` outlives the call. It fails only if the caller is gone.
        unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) };
    }
}

/// A path among a system call's arguments.
#[derive(Clone, Copy)]
struct PathArgument {
    /// The descriptor of the folder in which a relative path starts.
    folder: u64,
    address: u64,
    /// A link at its end is followed.
    follows: bool,
}

/// What a held system call does.
enum Call {
    Write(PathArgument),
    /// Makes a link, a pipe or a socket.
    Create(PathArgument),
    Remove(PathArgument),
    Link(PathArgument, PathArgument),
    Rename(PathArgument, PathArgument),
    // These change no file's contents, so the filter only learns of them.
    MakeFolder(PathArgument),
    RemoveFolder(PathArgument),
    SetMode(PathArgument),
    SetModeOfOpenFile {
        descriptor: u64,
    },
}

impl Call {
    fn decode(number: c_long, args: [u64; 6]) -> Self {
        let here = libc::AT_FDCWD as u64;
        let entry = |folder, address| PathArgument { folder, address, follows: false };
        let file = |folder, address| PathArgument { folder, address, follows: true };
        let has_flag = |index: usize, flag: i32| args[index] & flag as u64 != 0;
        match number {
            libc::SYS_openat => Self::Write(file(args[0], args[1])),
            libc::SYS_truncate => Self::Write(file(here, args[0])),
            libc::SYS_unlinkat if has_flag(2, libc::AT_REMOVEDIR) => Self::RemoveFolder(entry(args[0], args[1])),
            libc::SYS_unlinkat => Self::Remove(entry(args[0], args[1])),
            libc::SYS_mknodat => Self::Create(entry(args[0], args[1])),
            libc::SYS_symlinkat => Self::Create(entry(args[1], args[2])),
            libc::SYS_linkat => Self::Link(file(args[0], args[1]), entry(args[2], args[3])),
            libc::SYS_mkdirat => Self::MakeFolder(entry(args[0], args[1])),
            libc::SYS_fchmod => Self::SetModeOfOpenFile { descriptor: args[0] },
            libc::SYS_fchmodat | FCHMODAT2 => Self::SetMode(file(args[0], args[1])),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_open | libc::SYS_creat => Self::Write(file(here, args[0])),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_unlink => Self::Remove(entry(here, args[0])),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_mknod => Self::Create(entry(here, args[0])),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_symlink => Self::Create(entry(here, args[1])),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_link => Self::Link(entry(here, args[0]), entry(here, args[1])),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_rename => Self::Rename(entry(here, args[0]), entry(here, args[1])),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_mkdir => Self::MakeFolder(entry(here, args[0])),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_rmdir => Self::RemoveFolder(entry(here, args[0])),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chmod => Self::SetMode(file(here, args[0])),
            // `renameat` and `renameat2`.
            _ => Self::Rename(entry(args[0], args[1]), entry(args[2], args[3])),
        }
    }
}

fn announce(filter: &dyn ChangeFilter, change: Change) -> Result<(), Errno> {
    filter.before(change).map_err(|error| match error.kind() {
        io::ErrorKind::StorageFull => Errno::NOSPC,
        _ => Errno::from_io_error(&error).unwrap_or(Errno::IO),
    })
}

/// The thread that waits in a system call.
struct Caller {
    tid: u32,
}

impl Caller {
    fn judge(&self, number: c_long, args: [u64; 6], filter: &dyn ChangeFilter) -> Result<(), Errno> {
        if number == libc::SYS_openat2 {
            let mut flags = [0; 8];
            self.read(args[2], &mut flags)?;
            // It has ways of its own to resolve a path. Programs fall back to `openat`.
            return if u64::from_ne_bytes(flags) & WRITING_FLAGS == 0 { Ok(()) } else { Err(Errno::NOSYS) };
        }

        match Call::decode(number, args) {
            Call::Write(path) => announce(filter, Change::Write(&self.allowed_path(path, filter)?)),
            Call::Create(path) => announce(filter, Change::Adjust(&self.allowed_path(path, filter)?)),
            Call::Remove(path) => announce(filter, Change::Remove(&self.allowed_path(path, filter)?)),
            Call::Link(source, target) => {
                announce(filter, Change::Adjust(&self.allowed_path(source, filter)?))?;
                announce(filter, Change::Adjust(&self.allowed_path(target, filter)?))
            }
            Call::Rename(source, target) => {
                let target = self.allowed_path(target, filter)?;
                let source = self.allowed_path(source, filter)?;
                // Two folders can also be exchanged.
                for (from, to) in [(&source, &target), (&target, &source)] {
                    let is_folder = from.symlink_metadata().is_ok_and(|meta| meta.is_dir());
                    if is_folder && !filter.allows_moving_folder(from, to) {
                        return Err(Errno::ACCESS);
                    }
                }
                announce(filter, Change::Rename(&source, &target))
            }
            Call::MakeFolder(path) => announce(filter, Change::MakeFolder(&self.real_path(path)?)),
            Call::SetMode(path) => announce(filter, Change::Adjust(&self.real_path(path)?)),
            Call::RemoveFolder(path) => announce(filter, Change::Remove(&self.real_path(path)?)),
            Call::SetModeOfOpenFile { descriptor } => {
                announce(filter, Change::Adjust(&self.own_link(&format!("fd/{}", descriptor as i32))?))
            }
        }
    }

    fn allowed_path(&self, argument: PathArgument, filter: &dyn ChangeFilter) -> Result<PathBuf, Errno> {
        let path = self.real_path(argument)?;
        if filter.allows_change(&path) { Ok(path) } else { Err(Errno::ACCESS) }
    }

    fn folder(&self) -> PathBuf {
        format!("/proc/{}", self.tid).into()
    }

    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<(), Errno> {
        let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
        let remote = libc::iovec { iov_base: address as _, iov_len: buffer.len() };
        // SAFETY: the local range is `buffer`, and the kernel checks the remote one.
        let read = checked(unsafe { libc::process_vm_readv(self.tid as _, &local, 1, &remote, 1, 0) } as c_long);
        read.map(drop).map_err(Errno::from_raw_os_error)
    }

    fn text_at(&self, mut address: u64) -> Result<PathBuf, Errno> {
        let mut text = Vec::new();
        while text.len() <= libc::PATH_MAX as usize {
            let mut buffer = [0; READ_BYTES as usize];
            let piece = &mut buffer[(address % READ_BYTES) as usize..];
            self.read(address, piece)?;
            if let Some(end) = piece.iter().position(|&byte| byte == 0) {
                text.extend_from_slice(&piece[..end]);
                return Ok(OsString::from_vec(text).into());
            }
            text.extend_from_slice(piece);
            address = address.wrapping_add(piece.len() as u64);
        }
        Err(Errno::NAMETOOLONG)
    }

    /// Where one of the caller's links in /proc points.
    fn own_link(&self, name: &str) -> Result<PathBuf, Errno> {
        self.folder().join(name).read_link().map_err(|_| Errno::BADF)
    }

    /// The caller has a /proc of its own, with other ids and another `self`.
    fn read_link(&self, path: &Path) -> Option<PathBuf> {
        let Ok(in_proc) = path.strip_prefix("/proc") else { return path.read_link().ok() };
        match in_proc.strip_prefix("self").or(in_proc.strip_prefix("thread-self")) {
            Ok(own) => self.folder().join(own).read_link().ok(),
            Err(_) => self.folder().join("root/proc").join(in_proc).read_link().ok(),
        }
    }

    /// The path with its links resolved as the kernel will resolve them. It need not exist.
    fn real_path(&self, argument: PathArgument) -> Result<PathBuf, Errno> {
        let written = self.text_at(argument.address)?;
        let root = self.own_link("root")?;
        let mut real = match argument.folder as i32 {
            _ if written.is_absolute() => root.clone(),
            libc::AT_FDCWD => self.own_link("cwd")?,
            descriptor => self.own_link(&format!("fd/{descriptor}"))?,
        };
        let mut pending: Vec<OsString> = written.iter().rev().map(OsStr::to_owned).collect();
        let mut links = 0;
        while let Some(name) = pending.pop() {
            match name.as_bytes() {
                b"/" => real.clone_from(&root),
                b".." if real != root => {
                    real.pop();
                }
                b"." | b".." => {}
                _ => {
                    real.push(name);
                    let Some(target) = self.read_link(&real) else { continue };
                    let is_last = pending.is_empty();
                    if is_last && !argument.follows {
                        continue;
                    }

                    links += 1;
                    if links > MAX_LINKS {
                        return Err(Errno::LOOP);
                    }
                    if real.starts_with("/proc") && target.is_relative() {
                        // A pipe or a socket, as in `> /dev/stdout`.
                        return Ok(target);
                    }
                    real.pop();
                    pending.extend(target.iter().rev().map(OsStr::to_owned));
                }
            }
        }
        // No command may write there. So a path that ends up there has led through a link that could not be read.
        if real.starts_with("/proc") { Err(Errno::ACCESS) } else { Ok(real) }
    }
}
