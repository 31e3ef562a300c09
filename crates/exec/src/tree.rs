//! The processes below a supervisor, as Linux's `/proc` shows them. Other systems show none.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

/// The ids of all that descend from `ancestor`.
pub(crate) fn descendants(ancestor: i32) -> Vec<i32> {
    let mut found = Vec::new();
    // Ids can be reused while this reads, which could make the walk endless.
    let mut seen = HashSet::new();
    let mut pending = vec![ancestor];
    while let Some(parent) = pending.pop() {
        let Ok(threads) = fs::read_dir(format!("/proc/{parent}/task")) else { continue };
        for thread in threads.flatten() {
            let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            for child in children.split_whitespace().filter_map(|id| id.parse().ok()) {
                if seen.insert(child) {
                    found.push(child);
                    pending.push(child);
                }
            }
        }
    }
    found
}

/// Whether the process or thread `id` descends from one of `ancestors`.
pub(crate) fn descends_from(mut id: i32, ancestors: &[i32]) -> bool {
    const MAX_GENERATIONS: usize = 256;
    for _ in 0..MAX_GENERATIONS {
        let Some(parent) = sum_of_fields(&format!("/proc/{id}/status"), &["PPid"]) else { return false };
        id = parent as i32;
        if ancestors.contains(&id) {
            return true;
        }
    }
    false
}

pub(crate) fn group_of(process: i32) -> Option<u64> {
    sum_of_fields(&format!("/proc/{process}/status"), &["NSpgid"])
}

/// A descriptor that a process has open.
#[derive(Debug, Clone)]
pub(crate) struct OpenFile {
    process: i32,
    number: u32,
    /// A path, or a name such as `socket:[123]`.
    pub target: PathBuf,
}

impl OpenFile {
    /// False also where the system does not tell.
    #[cfg(target_os = "linux")]
    pub fn still_listens_on(&self, port: u16) -> bool {
        use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

        let check = || {
            let process = pidfd_open(Pid::from_raw(self.process)?, PidfdFlags::empty()).ok()?;
            let socket = pidfd_getfd(process, self.number.cast_signed(), PidfdGetfdFlags::empty()).ok()?;
            let is_same = self.target.as_os_str() == &*format!("socket:[{}]", rustix::fs::fstat(&socket).ok()?.st_ino);
            let listens = rustix::net::sockopt::socket_acceptconn(&socket).ok()?;
            Some(is_same && listens && std::net::TcpListener::from(socket).local_addr().ok()?.port() == port)
        };
        check() == Some(true)
    }

    #[cfg(not(target_os = "linux"))]
    pub fn still_listens_on(&self, _port: u16) -> bool {
        false
    }

    /// The number on this line of its details.
    pub fn detail(&self, name: &str) -> Option<u64> {
        sum_of_fields(&format!("/proc/{}/fdinfo/{}", self.process, self.number), &[name])
    }
}

pub(crate) fn open_files(process: i32) -> Vec<OpenFile> {
    let Ok(entries) = fs::read_dir(format!("/proc/{process}/fd")) else { return Vec::new() };
    let mut files = Vec::new();
    for entry in entries.flatten() {
        if let Some(number) = entry.file_name().to_str().and_then(|name| name.parse().ok())
            && let Ok(target) = entry.path().read_link()
        {
            files.push(OpenFile { process, number, target });
        }
    }
    files
}

/// The sum of the numbers on the lines `NAME: NUMBER` of a file in /proc. `None` if it has none of them.
pub(crate) fn sum_of_fields(file: &str, names: &[&str]) -> Option<u64> {
    let bytes = fs::read(file).ok()?;
    let mut sum = None;
    for line in String::from_utf8_lossy(&bytes).lines() {
        if let Some((name, value)) = line.split_once(':')
            && names.contains(&name)
        {
            let number: u64 = value.split_whitespace().next()?.parse().ok()?;
            sum = Some(sum.unwrap_or(0) + number);
        }
    }
    sum
}

/// Whether no process has this id, or with a negative id no group.
#[cfg(unix)]
pub(crate) fn is_gone(id: i32) -> bool {
    use rustix::process::{Pid, test_kill_process, test_kill_process_group};

    let Some(pid) = id.checked_abs().and_then(Pid::from_raw) else { return false };
    let found = if id > 0 { test_kill_process(pid) } else { test_kill_process_group(pid) };
    found == Err(rustix::io::Errno::SRCH)
}

#[cfg(not(unix))]
pub(crate) fn is_gone(_id: i32) -> bool {
    false
}
