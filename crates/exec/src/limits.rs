//! Ending a command that takes most of the machine's memory, or starts too many processes.
//!
//! An ordinary user can seldom make a cgroup, and `ulimit` counts the wrong things. So the tree is measured while it runs.

use std::fs;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use crate::tree::{descendants, sum_of_fields};
use crate::{Obstacle, SandboxRules};

pub(crate) const CHECK_INTERVAL: Duration = Duration::from_millis(200);
const DEFAULT_PROCESSES: u32 = 2000;
const DEFAULT_PERCENT_OF_MEMORY: u64 = 75;

/// The limits of one command. 0 means none.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Limits {
    processes: u32,
    memory_mb: Option<u64>,
}

impl Limits {
    pub fn of(rules: &SandboxRules) -> Self {
        Self { processes: rules.max_processes.unwrap_or(DEFAULT_PROCESSES), memory_mb: rules.max_memory_mb }
    }

    /// Kills the tree below `supervisor` if it is over a limit, and says which.
    pub fn enforce(self, supervisor: i32) -> Option<Obstacle> {
        let excess = self.excess(&descendants(supervisor))?;
        kill_tree(supervisor);
        Some(excess)
    }

    fn excess(self, tree: &[i32]) -> Option<Obstacle> {
        if self.processes != 0 && tree.len() >= self.processes as usize {
            return Some(Obstacle::Processes { limit: self.processes });
        }

        let limit_mb = self.memory_mb.unwrap_or_else(|| machine_memory_mb() * DEFAULT_PERCENT_OF_MEMORY / 100);
        // The first sum is quick, but counts what forked processes share once for each.
        let is_over = limit_mb != 0
            && memory_mb(tree, "status", &["RssAnon", "RssShmem", "VmSwap"]) > limit_mb
            && memory_mb(tree, "smaps_rollup", &["Pss_Anon", "Pss_Shmem", "SwapPss"]) > limit_mb;
        is_over.then_some(Obstacle::Memory { limit_mb })
    }
}

fn memory_mb(tree: &[i32], file: &str, fields: &[&str]) -> u64 {
    let mut kilobytes = 0;
    for process in tree {
        kilobytes += sum_of_fields(&format!("/proc/{process}/{file}"), fields).unwrap_or(0);
    }
    kilobytes >> 10
}

/// In a container, that is what its cgroup allows.
fn machine_memory_mb() -> u64 {
    static MEMORY: OnceLock<u64> = OnceLock::new();
    *MEMORY.get_or_init(|| {
        let mut least = sum_of_fields("/proc/meminfo", &["MemTotal"]).unwrap_or(0) >> 10;
        let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        let own_group = groups.lines().find_map(|line| line.strip_prefix("0::/")).unwrap_or_default();
        for group in Path::new(own_group).ancestors() {
            let limit = fs::read_to_string(Path::new("/sys/fs/cgroup").join(group).join("memory.max"));
            if let Ok(bytes) = limit.unwrap_or_default().trim().parse::<u64>() {
                least = least.min(bytes >> 20);
            }
        }
        least
    })
}

/// All are stopped first, since processes that are killed one by one can fork faster than they die.
#[cfg(unix)]
fn kill_tree(supervisor: i32) {
    use rustix::process::{Pid, Signal, getpgid, kill_process, kill_process_group};

    let mut stopped = std::collections::HashSet::new();
    loop {
        let known = stopped.len();
        for process in descendants(supervisor).into_iter().filter_map(Pid::from_raw) {
            // A command has a session of its own, so no other program is in any of its groups.
            if stopped.insert(process)
                && let Ok(group) = getpgid(Some(process))
            {
                let _ = kill_process_group(group, Signal::STOP);
            }
        }
        if stopped.len() == known {
            break;
        }
    }
    for process in descendants(supervisor).into_iter().filter_map(Pid::from_raw) {
        let _ = kill_process(process, Signal::KILL);
    }
}

#[cfg(not(unix))]
fn kill_tree(_supervisor: i32) {}
