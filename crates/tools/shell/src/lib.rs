//! The command tools.
//!
//! `bash`, `powershell`, `run_process` and `code_exec` differ only in how their arguments become a
//! [`Command`](toolrack_api::exec::Command). `launch` names that command in the plan, starts it once the gate has decided how
//! it is confined, and waits for it. A command that outlasts its call becomes one of the session's `jobs`, which the tool
//! `job` follows. `report` words the result, and `hints` says when the sandbox may be why a command failed.
//!
//! `git_status` and `git_diff` only read, so they need no approval. `git` makes sure that they run nothing else.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod git;
mod guesses;
mod hints;
mod jobs;
mod launch;
mod options;
mod report;
mod spellings;
mod tools;
mod waiting;

pub use tools::ShellGroup;
