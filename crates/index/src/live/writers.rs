//! The files that other processes can write through a memory map. Such a write sends no event until the file is closed.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// Among the fields of `/proc/PID/stat` after the name: the counts of page faults, and when the process started.
const ACTIVITY_FIELDS: [usize; 3] = [7, 9, 19];
const OWNER_MAY_WRITE: u32 = 0o200;

#[derive(Default)]
pub(super) struct Writers {
    by_process: HashMap<OsString, Process>,
}

struct Process {
    activity: Vec<u64>,
    files: Vec<PathBuf>,
}

#[derive(Default)]
pub(super) struct Writable {
    pub files: Vec<PathBuf>,
    /// A process of this user has been at work, and the system does not show its maps.
    pub is_incomplete: bool,
}

impl Writers {
    /// The files below `root` that some process has mapped for writing, or has open so and may have mapped.
    pub fn find(&mut self, root: &Path) -> Writable {
        let mut found = Writable::default();
        let mut earlier = std::mem::take(&mut self.by_process);
        let Ok(entries) = fs::read_dir("/proc") else { return Writable { is_incomplete: true, ..found } };
        let own_id = std::process::id().to_string();

        for entry in entries.flatten() {
            let id = entry.file_name();
            if !id.as_bytes().iter().all(u8::is_ascii_digit) || id == *own_id {
                continue;
            }
            let Some(activity) = activity_of(&entry.path()) else { continue };
            // The first write to a new map is a page fault, so a process that has had none has nothing new.
            let process = match earlier.remove(&id) {
                Some(known) if known.activity == activity => known,
                _ => {
                    let files = writable_files(&entry.path(), root);
                    found.is_incomplete |= files.is_none() && is_of_this_user(&entry);
                    Process { activity, files: files.unwrap_or_default() }
                }
            };
            found.files.extend_from_slice(&process.files);
            self.by_process.insert(id, process);
        }
        found
    }
}

fn activity_of(process: &Path) -> Option<Vec<u64>> {
    let stat = fs::read(process.join("stat")).ok()?;
    // The name is in brackets, and may hold anything.
    let after_name = stat.rsplit(|&byte| byte == b')').next()?;
    let fields: Vec<&str> = str::from_utf8(after_name).ok()?.split_whitespace().collect();
    ACTIVITY_FIELDS.iter().map(|&at| fields.get(at)?.parse().ok()).collect()
}

fn is_of_this_user(process: &fs::DirEntry) -> bool {
    process.metadata().is_ok_and(|meta| meta.uid() == rustix::process::geteuid().as_raw())
}

/// `None` if the system does not say.
fn writable_files(process: &Path, root: &Path) -> Option<Vec<PathBuf>> {
    let mut files = Vec::new();
    for line in fs::read(process.join("maps")).ok()?.split(|&byte| byte == b'\n') {
        // As in `7f00-7f01 rw-s 00000000 fe:00 1234    /path`, where `s` means that writes reach the file.
        let is_shared = line.split(|&byte| byte == b' ').nth(1).is_some_and(|rights| rights.ends_with(b"s"));
        if is_shared && let Some(start) = line.iter().position(|&byte| byte == b'/') {
            files.push(PathBuf::from(OsStr::from_bytes(&line[start..])));
        }
    }

    for descriptor in fs::read_dir(process.join("fd")).into_iter().flatten().flatten() {
        // The link's own mode tells how the file was opened.
        if let Ok(file) = fs::read_link(descriptor.path())
            && file.starts_with(root)
            && descriptor.metadata().is_ok_and(|link| link.permissions().mode() & OWNER_MAY_WRITE != 0)
        {
            files.push(file);
        }
    }
    files.retain(|file| file.starts_with(root));
    Some(files)
}
