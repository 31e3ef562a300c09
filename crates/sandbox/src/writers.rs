//! Asking the kernel whether a file is being written.

use std::fs::File;

/// Whether any process has `file` open for writing, or mapped so. The system says that only to the file's owner.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "no safe wrapper has leases")]
pub fn has_writers(file: &File) -> Option<bool> {
    use std::os::fd::AsRawFd;
    const SET_SIGNAL: libc::c_int = 10;

    let descriptor = file.as_raw_fd();
    // SAFETY: none of the calls takes a pointer.
    unsafe {
        // A writer that comes while the lease is held raises a signal. The default one would end this process.
        if libc::fcntl(descriptor, SET_SIGNAL, libc::SIGURG) != 0 {
            return None;
        }
        // The kernel gives a lease for reading only while nobody can write.
        if libc::fcntl(descriptor, libc::F_SETLEASE, libc::F_RDLCK) == 0 {
            libc::fcntl(descriptor, libc::F_SETLEASE, libc::F_UNLCK);
            return Some(false);
        }
    }
    (std::io::Error::last_os_error().kind() == std::io::ErrorKind::WouldBlock).then_some(true)
}

/// This system does not say.
#[cfg(not(target_os = "linux"))]
pub fn has_writers(_: &File) -> Option<bool> {
    None
}
