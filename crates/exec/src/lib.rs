//! Running programs: confined, with a chosen environment, with bounded output, and with no survivor.
//!
//! A tool describes a program as a [`Command`] and names it in its plan. The gate then decides how far it is
//! trusted ([`Trust`]), and hands the tool a [`Commands`] handle that starts just that. [`Processes`] holds one session's
//! running programs, and passes each to a runner: the system's own sandbox, a container, or none. What was started is
//! a [`Job`], whose output a thread of its own collects. What it changes in the roots is recorded for undo.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod caches;
mod capture;
mod change_filter;
mod client_guard;
mod code;
mod command;
mod commands;
mod confine;
mod environment;
mod job;
mod processes;
mod programs;
mod rules;
mod runner;
mod sensitive;
mod streams;
#[cfg_attr(not(target_os = "linux"), path = "no_watch.rs")]
mod watch;
mod workarounds;

pub use capture::Keep;
pub use code::{Code, Language};
pub use command::{Command, Isolation};
pub use commands::{
    CommandGrants, Commands, Finished, GrantedCommand, GrantedHelper, ProcessGroup, Sandboxing, take_recorded_jobs,
};
pub use environment::desktop_variables;
pub use job::{Job, Status, StopOnDrop, Taken};
pub use processes::{Conditions, Confined, Processes, Rights, Trust};
pub use programs::find_program;
pub use rules::{SandboxMode, SandboxRules, ShellRules};
pub use runner::container::engine_failure;
pub use streams::{Receiver, Sender};
