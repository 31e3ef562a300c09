//! Tools that hand work to another agent, or a question to a person.
//!
//! Work that is handed over is a *task*. It runs in a child of the caller's session, so it has no more rights than the
//! caller, and ends when the caller's session does. A task has two parts:
//!
//! - Its `Record` is on disk, and outlives this process. The `Report` in it is what the tools give back.
//! - Its `Task` is in memory until it ends. `Tasks` holds them all, and limits how many run at once.
//!
//! `spawn` starts a task on toolrack's own loop, which is in `toolrack-agent`. `acp_spawn` starts one on another agent
//! program, and the module `acp` talks to that. `task_status`, `task_wait`, `send_message` and `task_cancel` find a
//! task by its id. `plan_create` and `ask_user` start none: they put one request to the model or to the user.
//!
//! Each tool has a file in `tools`. Start reading at `tools/spawn.rs`, and then `tasks.rs`.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod acp;
mod task;
mod tasks;
mod tools;

use std::sync::Arc;

use toolrack_api::{Group, Registry};

use crate::tasks::Tasks;
use crate::tools::{acp_spawn, ask_user, plan_create, send_message, spawn, task_cancel, task_status, task_wait};

/// The group `agents`: sub-agents and other agent programs. It also adds `ask_user` to the group `user`.
pub struct AgentsGroup;

impl Group for AgentsGroup {
    fn name(&self) -> &str {
        "agents"
    }

    fn register(&self, registry: &mut Registry) {
        let tasks = Arc::new(Tasks::default());
        registry.tool(spawn::Spawn { tasks: tasks.clone() });
        registry.tool(task_status::tool(tasks.clone()));
        registry.tool(task_wait::TaskWait { tasks: tasks.clone() });
        registry.tool(send_message::tool(tasks.clone()));
        registry.tool(task_cancel::tool(tasks.clone()));
        registry.tool(acp_spawn::AcpSpawn { tasks });
        registry.tool(plan_create::tool());
        registry.tool_in("user", ask_user::AskUser);

        registry.section::<acp::Settings>("acp");
        toolrack_agent::register(registry);
    }
}
