//! Whether a command that has gone quiet waits for something to be typed into its terminal.

use std::fs::File;

/// `terminal` is toolrack's end. Only Linux tells what the processes below `supervisor` are doing.
#[cfg(unix)]
pub(super) fn awaits_input(terminal: &File, supervisor: Option<i32>) -> bool {
    use rustix::termios::{LocalModes, tcgetattr};

    // Line editors, pagers, menus and prompts for passwords all take the terminal out of its usual mode.
    let usual = LocalModes::ICANON | LocalModes::ECHO;
    if tcgetattr(terminal).is_ok_and(|settings| !settings.local_modes.contains(usual)) {
        return true;
    }
    supervisor.into_iter().flat_map(crate::tree::descendants).any(reads_terminal)
}

#[cfg(not(unix))]
pub(super) fn awaits_input(_: &File, _: Option<i32>) -> bool {
    false
}

/// Whether a thread of this process is blocked in reading a terminal.
#[cfg(unix)]
fn reads_terminal(process: i32) -> bool {
    const READ: &str = if cfg!(target_arch = "x86_64") { "0" } else { "63" };
    const PSELECT: &str = if cfg!(target_arch = "x86_64") { "270" } else { "72" };

    let Ok(threads) = std::fs::read_dir(format!("/proc/{process}/task")) else { return false };
    for thread in threads.flatten() {
        // It has the number of the system call, and then its arguments.
        let call = std::fs::read_to_string(thread.path().join("syscall")).unwrap_or_default();
        let descriptor = match call.split(' ').take(2).collect::<Vec<_>>()[..] {
            [READ, argument] => u32::from_str_radix(argument.trim_start_matches("0x"), 16).ok(),
            // Its argument counts the descriptors, so this waits for stdin alone.
            [PSELECT, "0x1"] => Some(0),
            _ => None,
        };
        if let Some(descriptor) = descriptor
            && let Ok(file) = std::fs::read_link(format!("/proc/{process}/fd/{descriptor}"))
            && (file.starts_with("/dev/pts") || file.ends_with("dev/tty"))
        {
            return true;
        }
    }
    false
}
