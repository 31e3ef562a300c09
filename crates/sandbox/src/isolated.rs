//! Running a parser where it can hurt nothing: with no file, network or variable, and with limited time and memory.
//!
//! A program that has called [`init_parsers`] starts itself anew for this. Any other is forked.

#![allow(unsafe_code, reason = "the parser runs in a fork, and confines itself")]

use std::convert::Infallible;
use std::ffi::{c_char, c_int};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::process::CommandExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit, Signal, WaitOptions, kill_process, setrlimit, waitpid};

use crate::Parser;

/// The new process is told by its name what it is for.
const PROCESS_NAME: &str = "toolrack-parser";
/// The descriptor that the result goes to. Stdout is no use, since a parser may print.
const RESULT: c_int = 3;
/// The last byte of a result, which says that the rest is whole.
const COMPLETE: u8 = 0xff;
const MAX_ALARM_SECONDS: u64 = 3600;

static CAN_START_ANEW: AtomicBool = AtomicBool::new(false);

/// Call it first in `main`, with all parsers. In a process that was started for one, it runs that and never returns.
pub fn init_parsers(parsers: &[Parser]) {
    let mut args = std::env::args_os();
    if args.next().is_none_or(|name| name != PROCESS_NAME) {
        CAN_START_ANEW.store(true, Relaxed);
        return;
    }
    let name = args.next().unwrap_or_default();
    let Some(parser) = parsers.iter().find(|parser| name == parser.name) else { std::process::exit(1) };
    let options = args.next().unwrap_or_default();
    let mut input = Vec::new();
    if io::stdin().read_to_end(&mut input).is_err() {
        std::process::exit(1);
    }
    confine_and_parse(parser, &options.to_string_lossy(), &input, libc::STDOUT_FILENO)
}

/// What `parser` gives for `input`, or `None` if it crashed or went past its limits.
pub fn isolated(parser: &Parser, options: &str, input: &[u8]) -> io::Result<Option<Vec<u8>>> {
    let (reader, writer) = io::pipe()?;
    let child = if CAN_START_ANEW.load(Relaxed) {
        start_anew(parser, options, input, writer)?
    } else {
        fork(writer, |result| confine_and_parse(parser, options, input, result))?
    };
    result_of(child, reader, parser.max_memory_bytes)
}

/// What `work` gives, or `None` if it crashed or went past these limits. It runs in a fork that is not confined, so
/// this is for work on trusted input that must read files.
pub fn limited(
    max_time: Duration,
    max_memory_bytes: u64,
    work: impl FnOnce() -> Vec<u8>,
) -> io::Result<Option<Vec<u8>>> {
    let (reader, writer) = io::pipe()?;
    let prepare = || {
        limit(max_time, max_memory_bytes);
        Ok(())
    };
    let child = fork(writer, |result| work_and_exit(result, prepare, work))?;
    result_of(child, reader, max_memory_bytes)
}

fn result_of(child: Pid, reader: io::PipeReader, max_bytes: u64) -> io::Result<Option<Vec<u8>>> {
    let mut output = Vec::new();
    let read = reader.take(max_bytes).read_to_end(&mut output);
    let _ = kill_process(child, Signal::KILL);
    let _ = rustix::io::retry_on_intr(|| waitpid(Some(child), WaitOptions::empty()));
    read?;
    Ok((output.pop() == Some(COMPLETE)).then_some(output))
}

#[allow(clippy::zombie_processes, reason = "the caller waits for it by its id")]
fn start_anew(parser: &Parser, options: &str, input: &[u8], result: io::PipeWriter) -> io::Result<Pid> {
    // On Linux this still works after an upgrade has replaced the file.
    let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = Command::new(program);
    command.arg0(PROCESS_NAME).args([parser.name, options]).env_clear().current_dir("/");
    // It may be needed to find the program's libraries.
    if let Some(folders) = std::env::var_os("LD_LIBRARY_PATH") {
        command.env("LD_LIBRARY_PATH", folders);
    }
    let mut child = command.stdin(Stdio::piped()).stdout(result).stderr(Stdio::null()).spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        // If it has died, its result is missing, and the caller reports that.
        let _ = stdin.write_all(input);
    }
    Ok(Pid::from_child(&child))
}

/// A lock that another thread holds at this moment is never released in the fork, which then runs out of time.
fn fork(result: io::PipeWriter, in_child: impl FnOnce(c_int) -> Infallible) -> io::Result<Pid> {
    // SAFETY: the C library keeps its allocator usable across `fork`, and the child never returns from here.
    let pid = unsafe { libc::fork() };
    if pid == 0 {
        in_child(result.as_raw_fd());
    }
    Pid::from_raw(pid.max(0)).ok_or_else(io::Error::last_os_error)
}

fn confine_and_parse(parser: &Parser, options: &str, input: &[u8], result: c_int) -> ! {
    let prepare = || {
        erase_environment();
        limit(parser.max_time, parser.max_memory_bytes);
        confine()
    };
    work_and_exit(result, prepare, || (parser.parse)(options, input))
}

fn work_and_exit(result: c_int, prepare: impl FnOnce() -> io::Result<()>, work: impl FnOnce() -> Vec<u8>) -> ! {
    let run = || {
        let mut result = keep_only_result(result)?;
        prepare()?;
        result.write_all(&work())?;
        result.write_all(&[COMPLETE])
    };
    let _ = catch_unwind(AssertUnwindSafe(run));
    // SAFETY: it ends the process without running the exit handlers of the one that it may be a fork of.
    unsafe { libc::_exit(0) }
}

fn keep_only_result(result: c_int) -> io::Result<File> {
    let null = File::options().read(true).write(true).open("/dev/null")?;
    let null = std::os::fd::IntoRawFd::into_raw_fd(null);
    #[cfg(target_os = "linux")]
    crate::linux::keep_only([null, null, null, result]).map_err(io::Error::from_raw_os_error)?;
    #[cfg(not(target_os = "linux"))]
    // SAFETY: no call takes a pointer, and this process uses no other descriptor from here on.
    unsafe {
        let result = libc::dup(result);
        for standard in 0..RESULT {
            libc::dup2(null, standard);
        }
        libc::dup2(result, RESULT);
        for other in RESULT + 1..libc::getdtablesize() {
            libc::close(other);
        }
    }
    // SAFETY: it was just made, and nothing else owns it.
    Ok(unsafe { File::from_raw_fd(RESULT) })
}

/// Overwrites the variables, since unsetting them would leave their values in memory.
fn erase_environment() {
    unsafe extern "C" {
        static mut environ: *mut *mut c_char;
    }
    // SAFETY: this process has one thread, and the list and each of its strings end in a null.
    unsafe {
        let mut entry = environ;
        while !entry.is_null() && !(*entry).is_null() {
            (*entry).write_bytes(0, libc::strlen(*entry));
            entry = entry.add(1);
        }
    }
}

fn limit(max_time: Duration, max_memory_bytes: u64) {
    let set = |resource, limit| setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) });
    let _ = set(Resource::Core, 0);
    let sizes = std::fs::read_to_string("/proc/self/statm").unwrap_or_default();
    if let Some(data_pages) = sizes.split(' ').nth(5).and_then(|pages| pages.parse::<u64>().ok()) {
        let _ = set(Resource::Data, data_pages * rustix::param::page_size() as u64 + max_memory_bytes);
    }
    // SAFETY: the only pointer is to an empty signal set.
    unsafe {
        for signal in [libc::SIGALRM, libc::SIGSEGV, libc::SIGBUS, libc::SIGABRT, libc::SIGINT, libc::SIGTERM] {
            libc::signal(signal, libc::SIG_DFL);
        }
        libc::sigprocmask(libc::SIG_SETMASK, &std::mem::zeroed(), std::ptr::null_mut());
        libc::alarm(max_time.as_secs().clamp(1, MAX_ALARM_SECONDS) as _);
    }
}

#[cfg(target_os = "linux")]
use crate::linux::confine_parser as confine;

#[cfg(target_os = "macos")]
fn confine() -> io::Result<()> {
    unsafe extern "C" {
        fn sandbox_init(profile: *const c_char, flags: u64, error: *mut *mut c_char) -> c_int;
    }
    let profile =
        c"(version 1)(allow default)(deny file-read-data file-write* network* process-exec process-fork mach-lookup)";
    // SAFETY: both pointers outlive the call. It fails only in a process that is in a sandbox already.
    unsafe { sandbox_init(profile.as_ptr(), 0, &mut std::ptr::null_mut()) };
    Ok(())
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn confine() -> io::Result<()> {
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(parse: fn(&str, &[u8]) -> Vec<u8>) -> Option<String> {
        let parser = Parser { name: "test", parse, max_time: Duration::from_secs(1), max_memory_bytes: 64 << 20 };
        isolated(&parser, "options", b"input").unwrap().map(|output| String::from_utf8(output).unwrap())
    }

    #[test]
    fn work_that_hangs_or_eats_memory_is_stopped() {
        assert_eq!(run(|options, input| [options.as_bytes(), input].concat()).unwrap(), "optionsinput");
        assert_eq!(run(|_, _| std::hint::black_box(vec![1; 1 << 30])[..1].into()), None);
        assert_eq!(
            run(|_, _| loop {
                std::thread::sleep(Duration::from_secs(9))
            }),
            None
        );
    }

    #[test]
    fn a_parser_has_no_file_socket_program_variable_or_descriptor() {
        const HIGH_DESCRIPTOR: c_int = 500;
        fn abilities(_: &str, _: &[u8]) -> Vec<u8> {
            let tried = [
                File::open("/etc/passwd").is_ok(),
                std::net::TcpListener::bind("127.0.0.1:0").is_ok(),
                Command::new("/bin/true").status().is_ok(),
                // SAFETY: the name is a literal, and the result is only compared.
                !unsafe { libc::getenv(c"PATH".as_ptr()) }.is_null(),
                // SAFETY: it writes no byte.
                unsafe { libc::write(HIGH_DESCRIPTOR, c"".as_ptr().cast(), 0) } == 0,
            ];
            format!("{tried:?}").into()
        }
        let null = File::options().write(true).open("/dev/null").unwrap();
        // SAFETY: no other test uses this descriptor.
        unsafe { libc::dup2(null.as_raw_fd(), HIGH_DESCRIPTOR) };
        assert_eq!(abilities("", b""), format!("{:?}", [true; 5]).as_bytes());
        assert_eq!(run(abilities).unwrap(), format!("{:?}", [false; 5]));
    }
}
