//! The mounts inside the workspace. Mounting something sends no event to the watch on a folder.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::StaleReason;

/// Among the fields of a line in the table, from 0.
const MOUNT_POINT_FIELD: usize = 4;

pub(super) struct Mounts {
    table: File,
    points: Vec<PathBuf>,
}

impl Mounts {
    pub fn inside(root: &Path) -> Result<Self, StaleReason> {
        let table = File::open("/proc/self/mountinfo").map_err(unreadable)?;
        let points = read_points(&table, root).map_err(unreadable)?;
        Ok(Self { table, points })
    }

    pub fn points(&self) -> &[PathBuf] {
        &self.points
    }

    pub fn have_changed(&self, root: &Path) -> Result<bool, StaleReason> {
        // The kernel flags the open table whenever anything is mounted or unmounted, so it rarely needs reading.
        let no_wait = Timespec::default();
        let flagged = poll(&mut [PollFd::new(&self.table, PollFlags::PRI)], Some(&no_wait));
        if flagged == Ok(0) {
            return Ok(false);
        }
        let points = read_points(&self.table, root).map_err(unreadable)?;
        Ok(points != self.points)
    }
}

fn unreadable(cause: io::Error) -> StaleReason {
    StaleReason::Persistent(format!("the mounts cannot be read: {cause}"))
}

fn read_points(mut table: &File, root: &Path) -> io::Result<Vec<PathBuf>> {
    let mut lines = Vec::new();
    table.rewind()?;
    table.read_to_end(&mut lines)?;

    let points = lines.split(|&byte| byte == b'\n').filter_map(mount_point);
    Ok(points.filter(|point| point.starts_with(root) && point != root).collect())
}

fn mount_point(line: &[u8]) -> Option<PathBuf> {
    let field = line.split(|&byte| byte == b' ').nth(MOUNT_POINT_FIELD)?;

    // The kernel writes a space, a tab, a line's end and a backslash as a backslash and three octal digits.
    let mut parts = field.split(|&byte| byte == b'\\');
    let mut path = parts.next()?.to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(3)?;
        let digits = str::from_utf8(digits).ok()?;
        path.push(u8::from_str_radix(digits, 8).ok()?);
        path.extend_from_slice(rest);
    }
    Some(OsString::from_vec(path).into())
}
