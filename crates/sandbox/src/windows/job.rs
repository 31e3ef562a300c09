//! A job object: a group of processes that also holds all that they start.

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::process;
use std::ptr::{null, null_mut};

use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION, JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectBasicAccountingInformation,
    JobObjectExtendedLimitInformation, QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
};

use super::{checked, owned};

/// The exit code of the processes that `terminate` ends.
const TERMINATED_EXIT_CODE: u32 = 1;

/// Its processes are ended when it is dropped, or when toolrack is killed.
#[derive(Debug)]
pub(super) struct JobObject {
    handle: OwnedHandle,
}

impl JobObject {
    pub fn create() -> io::Result<Self> {
        // SAFETY: the attributes and the name may be null, and the handle is a new one.
        let handle = unsafe { owned(CreateJobObjectW(null(), null())) }?;

        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
        let class = JobObjectExtendedLimitInformation;
        let size = size_of_val(&limits) as u32;
        // SAFETY: `limits` has the type and size that its class asks for.
        checked(unsafe { SetInformationJobObject(handle.as_raw_handle(), class, (&raw const limits).cast(), size) })?;

        Ok(Self { handle })
    }

    pub fn add(&self, process: &process::Child) -> io::Result<()> {
        // SAFETY: both handles are open.
        checked(unsafe { AssignProcessToJobObject(self.handle.as_raw_handle(), process.as_raw_handle()) })
    }

    pub fn terminate(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.handle.as_raw_handle(), TERMINATED_EXIT_CODE) };
    }

    pub fn is_empty(&self) -> bool {
        let mut counts = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
        let job = self.handle.as_raw_handle();
        let class = JobObjectBasicAccountingInformation;
        let size = size_of_val(&counts) as u32;
        // SAFETY: `counts` has the type and size that its class asks for.
        unsafe { QueryInformationJobObject(job, class, (&raw mut counts).cast(), size, null_mut()) };
        counts.ActiveProcesses == 0
    }
}
