//! Running a parser where neither a crash nor a lack of time or memory can hurt toolrack.

#![allow(unsafe_code, reason = "the work runs in a fork")]

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit, WaitOptions, setrlimit, waitpid};

/// What `work` returns, or `None` if it crashed or needed more than `time` or `memory` bytes.
///
/// It runs in a fork of this process. A lock that another thread held at that moment is never released there, which
/// counts as running out of time, so `work` should only compute.
pub fn isolated(time: Duration, memory: u64, work: impl FnOnce() -> Vec<u8>) -> io::Result<Option<Vec<u8>>> {
    let ((mut reader, writer), null) = (io::pipe()?, File::options().write(true).read(true).open("/dev/null")?);
    let pages =
        std::fs::read_to_string("/proc/self/statm").ok().and_then(|sizes| sizes.split(' ').nth(5)?.parse::<u64>().ok());
    let data = pages.map(|pages| pages * rustix::param::page_size() as u64 + memory);
    // SAFETY: the C library keeps its allocator usable across `fork`, and the child never returns from `run`.
    let child = match unsafe { libc::fork() } {
        0 => run(&null, writer.as_raw_fd(), time, data, work),
        pid => Pid::from_raw(pid.max(0)).ok_or_else(io::Error::last_os_error)?,
    };
    drop(writer);
    let mut output = Vec::new();
    let read = reader.read_to_end(&mut output);
    while waitpid(Some(child), WaitOptions::empty()).err() == Some(rustix::io::Errno::INTR) {}
    // The last byte says that the rest is whole.
    read.map(|_| (output.pop() == Some(0xff)).then_some(output))
}

fn run(null: &File, result: i32, time: Duration, data: Option<u64>, work: impl FnOnce() -> Vec<u8>) -> ! {
    const RESULT: i32 = 3;
    // SAFETY: no call takes a pointer but to an empty signal set, and the child uses no other descriptor.
    let mut result = unsafe {
        // A parser that prints must not write into the MCP stream, nor hold a command's pipe open.
        (0..RESULT).for_each(|standard| _ = libc::dup2(null.as_raw_fd(), standard));
        libc::dup2(result, RESULT);
        (RESULT + 1..4096).for_each(|other| _ = libc::close(other));
        libc::signal(libc::SIGALRM, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_SETMASK, &std::mem::zeroed(), std::ptr::null_mut());
        libc::alarm(time.as_secs().clamp(1, 3600) as _);
        <File as std::os::fd::FromRawFd>::from_raw_fd(RESULT)
    };
    for (resource, limit) in [(Resource::Core, Some(0)), (Resource::Data, data)] {
        let _ = limit.map(|limit| setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) }));
    }
    let _ = catch_unwind(AssertUnwindSafe(work))
        .map(|output| result.write_all(&output).and_then(|()| result.write_all(&[0xff])));
    // SAFETY: it ends the fork without running toolrack's exit handlers.
    unsafe { libc::_exit(0) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_that_hangs_or_eats_memory_is_stopped() {
        let limited = |work: fn() -> Vec<u8>| isolated(Duration::from_secs(1), 64 << 20, work).unwrap();
        assert_eq!(limited(|| b"text".into()), Some(b"text".into()));
        assert_eq!(limited(|| std::hint::black_box(vec![1; 1 << 30])[..1].into()), None);
        assert_eq!(
            limited(|| loop {
                std::thread::sleep(Duration::from_secs(9))
            }),
            None
        );
    }
}
