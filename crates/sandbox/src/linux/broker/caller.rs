//! Looking into the thread that waits in a system call: its memory, its descriptors, and where its paths lead.

use std::ffi::{OsStr, OsString, c_long};
use std::fs;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use super::checked;

const MAX_LINKS: usize = 40;
/// No read crosses a multiple of this, since the next page may not be mapped.
const READ_BYTES: u64 = 256;

/// A path as a system call was given it.
pub(super) struct WrittenPath {
    pub text: PathBuf,
    /// The descriptor of the folder in which a relative path starts.
    pub folder: i32,
    /// A link at its end is followed.
    pub follows: bool,
}

/// Where a path leads.
pub(super) struct Resolved {
    pub path: PathBuf,
    /// False only if nothing is there.
    pub may_exist: bool,
}

pub(super) struct Caller {
    pub tid: u32,
    /// A process of its command has called `chroot`.
    pub may_have_own_root: bool,
}

impl Caller {
    /// An entry of its folder in /proc.
    pub fn proc_path(&self, name: impl AsRef<Path>) -> PathBuf {
        PathBuf::from(format!("/proc/{}", self.tid)).join(name)
    }

    pub fn read(&self, address: u64, buffer: &mut [u8]) -> Result<(), Errno> {
        let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
        let remote = libc::iovec { iov_base: address as _, iov_len: buffer.len() };
        // SAFETY: the local range is `buffer`, and the kernel checks the remote one.
        checked(unsafe { libc::process_vm_readv(self.tid as _, &local, 1, &remote, 1, 0) } as c_long)?;
        Ok(())
    }

    pub fn text_at(&self, mut address: u64) -> Result<PathBuf, Errno> {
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
    pub fn own_link(&self, name: &str) -> Result<PathBuf, Errno> {
        self.proc_path(name).read_link().map_err(|_| Errno::BADF)
    }

    /// The value on the line `NAME:` of one of its files in /proc.
    pub fn proc_field(&self, file: &str, name: &str) -> Result<String, Errno> {
        let bytes = fs::read(self.proc_path(file)).map_err(|_| Errno::BADF)?;
        for line in String::from_utf8_lossy(&bytes).lines() {
            if let Some((key, value)) = line.split_once(':')
                && key == name
            {
                return Ok(value.trim().into());
            }
        }
        Err(Errno::BADF)
    }

    /// A copy of one of its descriptors.
    pub fn copy_descriptor(&self, descriptor: i32) -> Result<OwnedFd, Errno> {
        let process_id = self.proc_field("status", "Tgid")?.parse().ok().and_then(Pid::from_raw);
        let process = pidfd_open(process_id.ok_or(Errno::SRCH)?, PidfdFlags::empty())?;
        pidfd_getfd(process, descriptor, PidfdGetfdFlags::empty())
    }

    /// The path with its links resolved as the kernel will resolve them. It need not exist.
    pub fn resolve(&self, written: &WrittenPath) -> Result<Resolved, Errno> {
        let root = if self.may_have_own_root { self.own_link("root")? } else { PathBuf::from("/") };
        let start = match written.folder {
            _ if written.text.is_absolute() => root.clone(),
            libc::AT_FDCWD => self.own_link("cwd")?,
            descriptor => self.own_link(&format!("fd/{descriptor}"))?,
        };
        if !self.may_have_own_root
            && let Some(resolved) = resolve_without_links(&start, written)
        {
            return Ok(resolved);
        }
        Ok(Resolved { path: self.walk(start, &root, written)?, may_exist: true })
    }

    /// Follows the path one name at a time.
    fn walk(&self, mut real: PathBuf, root: &Path, written: &WrittenPath) -> Result<PathBuf, Errno> {
        let mut pending: Vec<OsString> = written.text.iter().rev().map(OsStr::to_owned).collect();
        let mut links = 0;
        while let Some(name) = pending.pop() {
            match name.as_bytes() {
                b"/" => real = root.to_owned(),
                b".." if real != root => {
                    real.pop();
                }
                b"." | b".." => {}
                _ => {
                    real.push(name);
                    let Some(target) = self.read_link(&real) else { continue };
                    let is_last = pending.is_empty();
                    if is_last && !written.follows {
                        continue;
                    }

                    links += 1;
                    if links > MAX_LINKS {
                        return Err(Errno::LOOP);
                    }
                    let is_pipe_or_socket = target.is_relative() && target.as_os_str().as_bytes().contains(&b':');
                    if real.starts_with("/proc") && is_pipe_or_socket {
                        // As in `> /dev/stdout`.
                        return Ok(target);
                    }
                    real.pop();
                    pending.extend(target.iter().rev().map(OsStr::to_owned));
                }
            }
        }
        Ok(real)
    }

    /// The caller has a /proc of its own, with other ids and another `self`.
    fn read_link(&self, path: &Path) -> Option<PathBuf> {
        let Ok(in_proc) = path.strip_prefix("/proc") else { return path.read_link().ok() };
        match in_proc.strip_prefix("self").or(in_proc.strip_prefix("thread-self")) {
            Ok(own) if !own.starts_with("task") => self.proc_path(own).read_link().ok(),
            // A thread has the same id under every process's `task`, and by itself.
            Ok(own) => self.proc_path("root/proc").join(own.strip_prefix("task").ok()?).read_link().ok(),
            Err(_) => self.proc_path("root/proc").join(in_proc).read_link().ok(),
        }
    }
}

/// Most paths have no link in them, which the kernel can tell in one call. `None` for the others.
fn resolve_without_links(start: &Path, written: &WrittenPath) -> Option<Resolved> {
    let joined = start.join(&written.text);
    let mut path = PathBuf::with_capacity(joined.as_os_str().len());
    for part in joined.components() {
        if part == Component::ParentDir {
            path.pop();
        } else {
            path.push(part);
        }
        // The caller's /proc has other entries than this one.
        if path.as_os_str() == "/proc" {
            return None;
        }
    }

    let mut flags = OFlags::PATH | OFlags::CLOEXEC;
    flags.set(OFlags::NOFOLLOW, !written.follows);
    match openat2(CWD, &joined, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
        Ok(_) => Some(Resolved { path, may_exist: true }),
        Err(Errno::NOENT) => Some(Resolved { path, may_exist: false }),
        Err(_) => None,
    }
}
