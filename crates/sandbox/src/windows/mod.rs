//! Windows: a job object holds a program's tree, and ends it when toolrack's handle closes. Nothing confines it.

#![allow(unsafe_code, reason = "the standard library has no job objects")]

mod job;
mod parsers;

use std::fs::File;
use std::net::{Ipv4Addr, TcpListener};
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::Command;
use std::ptr::null_mut;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, process, thread};

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, TH32CS_SNAPTHREAD, THREADENTRY32, Thread32First, Thread32Next,
};
use windows_sys::Win32::System::Pipes::PeekNamedPipe;
use windows_sys::Win32::System::Threading::{
    CREATE_NO_WINDOW, CREATE_SUSPENDED, OpenThread, ResumeThread, THREAD_SUSPEND_RESUME,
};

use self::job::JobObject;
pub use self::parsers::{init_parsers, isolated, limited};
use crate::{Confinement, Enforcement, Event, Program, Terminal};

const POLL_INTERVAL: Duration = Duration::from_millis(5);
/// How long dropping a child waits for its tree to end.
const STOP_TIMEOUT: Duration = Duration::from_secs(1);

/// Starts one session's programs.
#[derive(Default)]
pub struct Sandbox {
    _private: (),
}

impl Sandbox {
    /// Nothing can confine a command here.
    pub fn enforcement(&self) -> Option<Enforcement> {
        None
    }

    /// A session has no terminals of its own here.
    pub fn open_terminal(&self) -> io::Result<Option<Terminal>> {
        Ok(None)
    }

    /// A free port on the machine's loopback.
    pub fn listen(&self) -> io::Result<TcpListener> {
        TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
    }

    /// Starts `program`. It is suspended until it is in its job, so that it can start nothing outside.
    pub fn spawn(&self, program: Program, confinement: Option<&Confinement>) -> io::Result<Child> {
        let Program { command, env, cwd, stdio: [stdin, stdout, stderr], remote_stop, .. } = program;
        if confinement.is_some() || remote_stop.is_some() {
            return Err(io::Error::other("Windows has neither the sandbox nor containers"));
        }
        let (path, args) = command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let job = JobObject::create()?;

        let mut builder = Command::new(path);
        builder.args(args).env_clear().envs(env).current_dir(cwd);
        builder.stdin(stdin).stdout(stdout).stderr(stderr);
        builder.creation_flags(CREATE_SUSPENDED | CREATE_NO_WINDOW);
        let mut process = builder.spawn()?;

        let started = job.add(&process).and_then(|()| resume(process.id()));
        if let Err(error) = started {
            let _ = process.kill();
            return Err(error);
        }
        Ok(Child { job: Arc::new(job), process: Some(process) })
    }
}

/// Ends a child's whole process tree, from any thread.
#[derive(Debug, Clone)]
pub struct Stopper {
    job: Arc<JobObject>,
}

impl Stopper {
    /// No one process is above the tree.
    pub fn supervisor(&self) -> Option<i32> {
        None
    }

    /// Ends the tree at once, since there is no signal that asks.
    pub fn stop(&self) {
        self.job.terminate();
    }
}

/// A running program. Dropping it ends the whole tree, and blocks until that is done.
pub struct Child {
    job: Arc<JobObject>,
    /// `None` once its end has been reported.
    process: Option<process::Child>,
}

impl Child {
    /// A way to end the tree.
    pub fn stopper(&self) -> Stopper {
        Stopper { job: Arc::clone(&self.job) }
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
            thread::sleep(POLL_INTERVAL);
        }

        let Some(mut process) = self.process.take() else { return Event::Over };
        let code = process.wait().ok().and_then(|status| status.code()).unwrap_or(-1);
        Event::Exited { code, leftovers: !self.is_empty() }
    }

    /// Whether nothing of the tree runs.
    pub fn is_empty(&self) -> bool {
        self.job.is_empty()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.job.terminate();

        let started = Instant::now();
        while !self.is_empty() && started.elapsed() < STOP_TIMEOUT {
            thread::sleep(POLL_INTERVAL);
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

/// Lets a suspended process run. The standard library does not give out its thread, so that is looked up.
fn resume(process_id: u32) -> io::Result<()> {
    let mut entry = THREADENTRY32 { dwSize: size_of::<THREADENTRY32>() as u32, ..Default::default() };
    // SAFETY: `entry` states its size, and each handle is used while it is owned.
    unsafe {
        let all_threads = owned(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0))?;
        checked(Thread32First(all_threads.as_raw_handle(), &mut entry))?;
        while entry.th32OwnerProcessID != process_id {
            checked(Thread32Next(all_threads.as_raw_handle(), &mut entry))?;
        }

        let thread = owned(OpenThread(THREAD_SUSPEND_RESUME, 0, entry.th32ThreadID))?;
        if ResumeThread(thread.as_raw_handle()) == u32::MAX {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}

/// For the calls that return 0 when they fail.
fn checked(result: i32) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// # Safety
/// `handle` is what a call that makes one has just returned.
unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    if handle.is_null() || handle == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: it is valid, and nothing else owns it.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}
