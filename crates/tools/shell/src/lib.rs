//! The command tools. `bash`, `powershell`, `run_process` and `code_exec` differ only in how they spell a program;
//! `launch` plans and runs them all, on the host's one process runner.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod git;
mod hints;
mod jobs;
mod launch;
mod options;
mod report;
mod tools;

pub use tools::register;
