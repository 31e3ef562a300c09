//! Running programs: confined, with a chosen environment, with bounded output, and with no survivor.
//!
//! A tool describes a program as a [`Command`] and names it in its plan. The gate then decides how far it is
//! trusted ([`Trust`]), and hands the tool a [`Commands`] handle that starts just that. [`Processes`] holds one session's
//! running programs, and passes each to a runner: the system's own sandbox, a container, or none. What was started is
//! a [`Job`], whose output a thread of its own collects. What it changes in the roots is recorded for undo.
//!
//! For a confined program, `sandboxed` puts the parts together. `confine` says which files it sees, with `home` and
//! `sensitive`. The `guard` answers the sandbox's questions while it runs, and `network` gives it its proxy.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod caches;
mod capture;
mod code;
mod command;
mod commands;
mod confine;
mod confined;
mod environment;
mod extent;
mod guard;
mod home;
mod job;
mod limits;
mod network;
mod obstacle;
mod processes;
mod programs;
mod rules;
mod runner;
mod sandboxed;
mod sensitive;
mod servers;
mod service;
mod sockets;
mod streams;
mod tree;
#[cfg_attr(not(target_os = "linux"), path = "no_watch.rs")]
mod watch;
mod workarounds;

pub use capture::{Keep, Lookout};
pub use code::{Code, Language};
pub use command::{Command, Isolation, Needs, Service, WorkspaceAccess};
pub use commands::{
    CommandGrants, Commands, Finished, GrantedCommand, GrantedHelper, ProcessGroup, Sandboxing, latest_job,
    take_recorded_jobs,
};
pub use confined::Confined;
pub use environment::{desktop_variables, package_mirrors};
pub use job::{Job, JobView, LatestJob, Status, StopOnDrop, Taken};
pub use network::Gateway;
pub use obstacle::Obstacle;
pub use processes::{Conditions, Processes, Rights, Trust};
pub use programs::find_program;
pub use rules::{SandboxMode, SandboxRules, ShellRules};
pub use runner::container::engine_failure;
pub use servers::{Owners, Servers};
pub use streams::{Receiver, Sender};
