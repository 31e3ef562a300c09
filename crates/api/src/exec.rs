//! Programs: the [`Commands`] handle, and what it takes and gives.
//!
//! Name a [`Command`] with [`Plan::runs`](crate::Plan::runs), or a program of the tool's own choosing with
//! [`Plan::starts_helper`](crate::Plan::starts_helper). Then start it through [`Context::commands`](crate::Context::commands).

pub use toolrack_exec::{
    Code, Command, Commands, Confined, Finished, Isolation, Job, Keep, Language, Lookout, Needs, Obstacle,
    ProcessGroup, Receiver, Sandboxing, Sender, Service, Status, StopOnDrop, Taken, WorkspaceAccess, desktop_variables,
    engine_failure, find_program,
};
pub use toolrack_fs::recording::ChangeReport;
pub use toolrack_net::proxy::RefusedHost;
pub use toolrack_policy::shell::{
    MAX_BYTES as MAX_COMMAND_BYTES, expand_in_argument, expand_in_bash, expand_in_powershell,
};
