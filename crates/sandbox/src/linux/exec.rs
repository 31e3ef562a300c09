//! A program's arguments and environment, prepared so that executing it needs no allocation.

use std::ffi::{CString, OsString, c_char, c_int};
use std::io;
use std::ops::Range;
use std::ptr::{null, null_mut};

use super::raw;

/// All signals but the real-time ones.
const STANDARD_SIGNALS: Range<c_int> = 1..32;

/// A list of strings as `execve` takes it.
pub(super) struct ExecStrings {
    /// Points into `owned`, and ends in a null pointer.
    pointers: Vec<*const c_char>,
    /// For a command, the first is the path of the program, even if it is called by another name.
    owned: Vec<CString>,
}

// SAFETY: the pointers are to the strings that it owns, which never move or change.
unsafe impl Send for ExecStrings {}

impl ExecStrings {
    pub fn new(strings: impl IntoIterator<Item = OsString>) -> io::Result<Self> {
        let owned: Vec<CString> = strings.into_iter().map(raw::c_path).collect::<io::Result<_>>()?;
        let mut pointers: Vec<*const c_char> = owned.iter().map(|string| string.as_ptr()).collect();
        pointers.push(null());
        Ok(Self { pointers, owned })
    }

    /// The variables as `NAME=value`.
    pub fn environment(variables: &[(OsString, OsString)]) -> io::Result<Self> {
        Self::new(variables.iter().map(|(name, value)| {
            let mut entry = name.clone();
            entry.push("=");
            entry.push(value);
            entry
        }))
    }

    /// Puts `name`, if one is given, in place of the program's path among its arguments.
    pub fn with_program_name(mut self, name: Option<OsString>) -> io::Result<Self> {
        if let Some(name) = name {
            let name = raw::c_path(name)?;
            self.pointers[0] = name.as_ptr();
            self.owned.push(name);
        }
        Ok(self)
    }

    /// Replaces this process with the command. It returns only if that fails, with the `errno`.
    pub fn execute(&self, env: &Self) -> c_int {
        reset_signals();
        let path = self.owned.first().map_or(null(), |path| path.as_ptr());
        // SAFETY: both lists end in a null pointer, and their strings are owned by `self` and `env`.
        unsafe { libc::execve(path, self.pointers.as_ptr(), env.pointers.as_ptr()) };
        raw::errno()
    }
}

/// A signal that toolrack ignores or blocks, such as SIGPIPE, must work as usual for the program.
fn reset_signals() {
    // SAFETY: the only pointer is to an empty signal set.
    unsafe {
        for signal in STANDARD_SIGNALS {
            libc::signal(signal, libc::SIG_DFL);
        }
        let none_blocked = std::mem::zeroed();
        libc::sigprocmask(libc::SIG_SETMASK, &none_blocked, null_mut());
    }
}
