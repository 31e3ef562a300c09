//! Windows: a job object holds a program's tree, and ends it when toolrack's handle closes. Nothing confines it.

#![allow(unsafe_code, reason = "the standard library has no job objects")]

use std::fs::File;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::Command;
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, process, thread};

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, TH32CS_SNAPTHREAD, THREADENTRY32, Thread32First, Thread32Next,
};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION, JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectBasicAccountingInformation,
    JobObjectExtendedLimitInformation, QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Pipes::PeekNamedPipe;
use windows_sys::Win32::System::Threading::{
    CREATE_NO_WINDOW, CREATE_SUSPENDED, OpenThread, ResumeThread, THREAD_SUSPEND_RESUME,
};

use crate::{Confinement, Enforcement, Event, Program};

const LOOK_UP: Duration = Duration::from_millis(5);
const END_TIME: Duration = Duration::from_secs(1);
const PARSER_STACK_BYTES: usize = 256 << 20;

fn checked(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// # Safety
/// `handle` is what a call that makes one has just returned.
unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    checked((!handle.is_null() && handle != INVALID_HANDLE_VALUE).into())?;
    // SAFETY: it is valid, and nothing else owns it.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

fn new_job() -> io::Result<OwnedHandle> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    // SAFETY: the name and the attributes may be null, and `limits` has the type and size that its class asks for.
    unsafe {
        let (job, size) = (owned(CreateJobObjectW(null(), null()))?, size_of_val(&limits) as u32);
        let class = JobObjectExtendedLimitInformation;
        checked(SetInformationJobObject(job.as_raw_handle(), class, (&raw const limits).cast(), size)).map(|()| job)
    }
}

/// The standard library does not give out a new process's thread, so it is looked up.
fn resume(process: u32) -> io::Result<()> {
    let mut thread = THREADENTRY32 { dwSize: size_of::<THREADENTRY32>() as u32, ..Default::default() };
    // SAFETY: `thread` states its size, and each handle is used while it is owned.
    unsafe {
        let all = owned(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0))?;
        checked(Thread32First(all.as_raw_handle(), &mut thread))?;
        while thread.th32OwnerProcessID != process {
            checked(Thread32Next(all.as_raw_handle(), &mut thread))?;
        }
        let thread = owned(OpenThread(THREAD_SUSPEND_RESUME, 0, thread.th32ThreadID))?;
        checked((ResumeThread(thread.as_raw_handle()) != u32::MAX).into())
    }
}

/// Starts one session's programs.
#[derive(Default)]
pub struct Sandbox(());

impl Sandbox {
    /// Nothing can confine a command here.
    pub fn enforcement(&self, _network: bool) -> Option<Enforcement> {
        None
    }

    /// Starts `program`. It is held until it is in its job, so that it can start nothing outside.
    pub fn spawn(&self, program: Program, confinement: Option<&Confinement>) -> io::Result<Child> {
        let Program { command, env, cwd, stdio: [input, output, errors], remote_stop, .. } = program;
        if confinement.is_some() || remote_stop.is_some() {
            return Err(io::Error::other("Windows has neither the sandbox nor containers"));
        }
        let ((path, args), job) = (command.split_first().ok_or(io::ErrorKind::InvalidInput)?, new_job()?);
        let mut builder = Command::new(path);
        builder.args(args).env_clear().envs(env).current_dir(cwd).creation_flags(CREATE_SUSPENDED | CREATE_NO_WINDOW);
        let mut process = builder.stdin(input).stdout(output).stderr(errors).spawn()?;
        // SAFETY: both handles are open.
        let joined = checked(unsafe { AssignProcessToJobObject(job.as_raw_handle(), process.as_raw_handle()) });
        joined.and_then(|()| resume(process.id())).inspect_err(|_| drop(process.kill()))?;
        Ok(Child { job: Stopper(job.into()), process: Some(process) })
    }
}

/// Ends a child's whole process tree, from any thread.
#[derive(Debug, Clone)]
pub struct Stopper(Arc<OwnedHandle>);

impl Stopper {
    /// No one process is above the tree.
    pub fn supervisor(&self) -> Option<i32> {
        None
    }

    /// Ends the tree at once, since there is no signal that asks.
    pub fn stop(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), 1) };
    }
}

/// A running program. Dropping it ends the whole tree, and blocks until that is done.
pub struct Child {
    job: Stopper,
    /// Until its end has been reported.
    process: Option<process::Child>,
}

impl Child {
    /// A way to end the tree.
    pub fn stopper(&self) -> Stopper {
        self.job.clone()
    }

    /// Whether `next_event` would return at once.
    pub fn has_event(&mut self) -> bool {
        match &mut self.process {
            Some(process) => !matches!(process.try_wait(), Ok(None)),
            None => self.is_empty(),
        }
    }

    /// Blocks until the next event.
    pub fn next_event(&mut self) -> Event {
        while !self.has_event() {
            thread::sleep(LOOK_UP);
        }
        let Some(mut process) = self.process.take() else { return Event::Over };
        let code = process.wait().ok().and_then(|status| status.code()).unwrap_or(-1);
        Event::Exited { code, leftovers: !self.is_empty() }
    }

    /// Whether nothing of the tree runs.
    pub fn is_empty(&self) -> bool {
        let mut counts = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
        let (job, class, size) =
            (self.job.0.as_raw_handle(), JobObjectBasicAccountingInformation, size_of_val(&counts));
        // SAFETY: `counts` has the type and size that its class asks for.
        unsafe { QueryInformationJobObject(job, class, (&raw mut counts).cast(), size as u32, null_mut()) };
        counts.ActiveProcesses == 0
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.job.stop();
        let started = Instant::now();
        while !self.is_empty() && started.elapsed() < END_TIME {
            thread::sleep(LOOK_UP);
        }
    }
}

/// How much can be read from a pipe without waiting. Fails once its writers are gone.
pub fn waiting_bytes(pipe: &File) -> io::Result<usize> {
    let mut count = 0;
    // SAFETY: the handle is open, and all but the count may be null.
    checked(unsafe { PeekNamedPipe(pipe.as_raw_handle(), null_mut(), 0, null_mut(), &mut count, null_mut()) })?;
    Ok(count as usize)
}

/// It does nothing, since parsers run on a thread here.
pub fn init_parsers(_: &[crate::Parser]) {}

/// What `parser` gives, or `None` if it panicked. It runs on a thread, unconfined, and with no limit on time or memory.
pub fn isolated(parser: &crate::Parser, options: &str, input: &[u8]) -> io::Result<Option<Vec<u8>>> {
    limited(parser.max_time, parser.max_memory_bytes, || (parser.parse)(options, input))
}

/// Like `isolated`, for a closure.
pub fn limited(_: Duration, _: u64, work: impl FnOnce() -> Vec<u8> + Send) -> io::Result<Option<Vec<u8>>> {
    thread::scope(|scope| {
        Ok(thread::Builder::new().stack_size(PARSER_STACK_BYTES).spawn_scoped(scope, work)?.join().ok())
    })
}
