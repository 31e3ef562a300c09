//! From a held system call about a file to a question for the [`FileFilter`].

use std::ffi::c_long;
use std::fs::File;
use std::path::{Path, PathBuf};

use rustix::io::Errno;

use super::caller::{Caller, Resolved, WrittenPath};
use super::errno_of;
use super::listener::Answer;
use crate::linux::syscalls::{FCHMODAT2, WRITING_FLAGS};
use crate::{FileCall, FileFilter, Handled, is_within};

/// A path among a system call's arguments.
#[derive(Clone, Copy)]
struct PathArgument {
    /// The descriptor of the folder in which a relative path starts.
    folder: u64,
    address: u64,
    /// A link at its end is followed.
    follows: bool,
}

/// A held system call, with its paths still in the caller's memory.
enum Call {
    Read { path: PathArgument, closes_on_exec: bool },
    Write(PathArgument),
    MakeSpecial(PathArgument),
    MakeFolder(PathArgument),
    Remove(PathArgument),
    RemoveFolder(PathArgument),
    SetMode(PathArgument, u64),
    SetModeOfOpenFile { descriptor: u64, mode: u64 },
    SetAttributes(PathArgument),
    SetAttributesOfOpenFile { descriptor: u64 },
    Link(PathArgument, PathArgument),
    Rename(PathArgument, PathArgument),
    Exchange(PathArgument, PathArgument),
}

impl Call {
    fn decode(number: c_long, args: [u64; 6]) -> Self {
        let here = libc::AT_FDCWD as u64;
        let entry = |folder, address| PathArgument { folder, address, follows: false };
        let file = |folder, address| PathArgument { folder, address, follows: true };
        let has_flag = |index: usize, flag: i32| args[index] & flag as u64 != 0;
        match number {
            libc::SYS_openat => Self::open(args[0], args[1], args[2]),
            libc::SYS_truncate => Self::Write(file(here, args[0])),
            libc::SYS_unlinkat if has_flag(2, libc::AT_REMOVEDIR) => Self::RemoveFolder(entry(args[0], args[1])),
            libc::SYS_unlinkat => Self::Remove(entry(args[0], args[1])),
            libc::SYS_mknodat => Self::MakeSpecial(entry(args[0], args[1])),
            libc::SYS_symlinkat => Self::MakeSpecial(entry(args[1], args[2])),
            libc::SYS_linkat if has_flag(4, libc::AT_SYMLINK_FOLLOW) => {
                Self::Link(file(args[0], args[1]), entry(args[2], args[3]))
            }
            libc::SYS_linkat => Self::Link(entry(args[0], args[1]), entry(args[2], args[3])),
            libc::SYS_mkdirat => Self::MakeFolder(entry(args[0], args[1])),
            libc::SYS_fchmod => Self::SetModeOfOpenFile { descriptor: args[0], mode: args[1] },
            FCHMODAT2 if has_flag(3, libc::AT_SYMLINK_NOFOLLOW) => Self::SetMode(entry(args[0], args[1]), args[2]),
            libc::SYS_fchmodat | FCHMODAT2 => Self::SetMode(file(args[0], args[1]), args[2]),
            libc::SYS_renameat2 if has_flag(4, libc::RENAME_EXCHANGE.cast_signed()) => {
                Self::Exchange(entry(args[0], args[1]), entry(args[2], args[3]))
            }
            libc::SYS_fchown | libc::SYS_fsetxattr | libc::SYS_fremovexattr => {
                Self::SetAttributesOfOpenFile { descriptor: args[0] }
            }
            libc::SYS_utimensat => Self::set_attributes(args[0], args[1], args[3]),
            libc::SYS_fchownat => Self::set_attributes(args[0], args[1], args[4]),
            libc::SYS_setxattr | libc::SYS_removexattr => Self::SetAttributes(file(here, args[0])),
            libc::SYS_lsetxattr | libc::SYS_lremovexattr => Self::SetAttributes(entry(here, args[0])),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chown | libc::SYS_utime | libc::SYS_utimes => Self::SetAttributes(file(here, args[0])),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_lchown => Self::SetAttributes(entry(here, args[0])),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_futimesat => Self::set_attributes(args[0], args[1], 0),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_open => Self::open(here, args[0], args[1]),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_creat => Self::Write(file(here, args[0])),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_unlink => Self::Remove(entry(here, args[0])),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_mknod => Self::MakeSpecial(entry(here, args[0])),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_symlink => Self::MakeSpecial(entry(here, args[1])),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_link => Self::Link(entry(here, args[0]), entry(here, args[1])),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_rename => Self::Rename(entry(here, args[0]), entry(here, args[1])),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_mkdir => Self::MakeFolder(entry(here, args[0])),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_rmdir => Self::RemoveFolder(entry(here, args[0])),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chmod => Self::SetMode(file(here, args[0]), args[1]),
            // `renameat` and `renameat2`.
            _ => Self::Rename(entry(args[0], args[1]), entry(args[2], args[3])),
        }
    }

    /// With no path, the call is about the open file itself.
    fn set_attributes(folder: u64, address: u64, flags: u64) -> Self {
        if address == 0 {
            return Self::SetAttributesOfOpenFile { descriptor: folder };
        }
        Self::SetAttributes(PathArgument { folder, address, follows: flags & libc::AT_SYMLINK_NOFOLLOW as u64 == 0 })
    }

    fn open(folder: u64, address: u64, flags: u64) -> Self {
        let has_flag = |flag: i32| flags & flag as u64 != 0;
        let path = PathArgument { folder, address, follows: !has_flag(libc::O_NOFOLLOW) };
        if flags & WRITING_FLAGS == 0 {
            Self::Read { path, closes_on_exec: has_flag(libc::O_CLOEXEC) }
        } else {
            Self::Write(path)
        }
    }
}

pub(super) fn judge(
    caller: &Caller,
    number: c_long,
    args: [u64; 6],
    filter: &dyn FileFilter,
    system_folders: &[&Path],
) -> Result<Answer, Errno> {
    let real = |argument| changed_path(caller, argument);
    let open_file = |descriptor: u64| caller.own_link(&format!("fd/{}", descriptor as i32));
    let handled = match Call::decode(number, args) {
        Call::Read { path, closes_on_exec } => {
            let text = caller.text_at(path.address)?;
            // Most of what programs open is here, and finding a real path takes longer than all else.
            let is_systems = system_folders.iter().any(|folder| is_within(&text, folder))
                && !caller.may_have_own_root
                && !text.iter().any(|name| name == "..");
            return if is_systems {
                Ok(Answer::Continue)
            } else {
                read(&resolve(caller, path, text)?, closes_on_exec, filter)
            };
        }
        Call::Write(path) => filter.change(FileCall::Write(&real(path)?)),
        Call::MakeSpecial(path) => filter.change(FileCall::MakeSpecial(&real(path)?)),
        Call::MakeFolder(path) => filter.change(FileCall::MakeFolder(&real(path)?)),
        Call::Remove(path) => filter.change(FileCall::Remove(&real(path)?)),
        Call::RemoveFolder(path) => filter.change(FileCall::RemoveFolder(&real(path)?)),
        Call::SetMode(path, mode) => filter.change(FileCall::SetMode(&real(path)?, mode as u32)),
        Call::SetModeOfOpenFile { descriptor, mode } => {
            filter.change(FileCall::SetMode(&open_file(descriptor)?, mode as u32))
        }
        Call::SetAttributes(path) => filter.change(FileCall::SetAttributes(&real(path)?)),
        Call::SetAttributesOfOpenFile { descriptor } => filter.change(FileCall::SetAttributes(&open_file(descriptor)?)),
        Call::Link(source, target) => filter.change(FileCall::Link(&real(source)?, &real(target)?)),
        Call::Rename(source, target) => filter.change(FileCall::Rename(&real(source)?, &real(target)?)),
        Call::Exchange(first, second) => filter.change(FileCall::Exchange(&real(first)?, &real(second)?)),
    };
    match handled.map_err(errno_of)? {
        Handled::ByKernel => Ok(Answer::Continue),
        Handled::ByFilter => Ok(Answer::Done),
    }
}

fn read(resolved: &Resolved, closes_on_exec: bool, filter: &dyn FileFilter) -> Result<Answer, Errno> {
    // Answered here, a file that is only just being made cannot be opened unjudged.
    if !resolved.may_exist {
        return Err(Errno::NOENT);
    }
    match filter.read(&resolved.path).map_err(errno_of)? {
        None => Ok(Answer::Continue),
        Some(stand_in) => Ok(Answer::Open { file: File::open(stand_in).map_err(errno_of)?.into(), closes_on_exec }),
    }
}

fn resolve(caller: &Caller, argument: PathArgument, text: PathBuf) -> Result<Resolved, Errno> {
    let is_own_terminal = text.starts_with("/dev/pts");
    let mut resolved =
        caller.resolve(&WrittenPath { text, folder: argument.folder as i32, follows: argument.follows })?;
    // The session may have terminals of its own, which are not in this /dev/pts.
    resolved.may_exist |= is_own_terminal;
    Ok(resolved)
}

fn changed_path(caller: &Caller, argument: PathArgument) -> Result<PathBuf, Errno> {
    let path = resolve(caller, argument, caller.text_at(argument.address)?)?.path;
    // No command may write there. So a path that ends up there has led through a link that could not be read.
    if is_within(&path, Path::new("/proc")) { Err(Errno::ACCESS) } else { Ok(path) }
}
