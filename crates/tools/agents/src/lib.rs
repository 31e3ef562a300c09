//! Tools that hand work to another agent, or a question to a person.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod acp;
mod ask_user;
mod follow;
mod plan_create;
mod spawn;
mod tasks;

use std::sync::Arc;

use toolrack_agent::Model;
use toolrack_api::{Declaration, Effect, Group, Registry, Subject, Tier, View};

/// The group `agents`: sub-agents and other agent programs. It also adds `ask_user` to the group `user`.
pub struct AgentsGroup;

impl Group for AgentsGroup {
    fn name(&self) -> &str {
        "agents"
    }

    fn register(&self, registry: &mut Registry) {
        let tasks = Arc::new(tasks::Tasks::default());
        registry.tool(spawn::Spawn(tasks.clone())).tool(follow::status(tasks.clone()));
        registry.tool(follow::Wait(tasks.clone())).tool(follow::send_message(tasks.clone()));
        registry.tool(follow::cancel(tasks.clone())).tool(acp::AcpSpawn(tasks));
        registry.tool(plan_create::tool()).tool_in("user", ask_user::AskUser).section::<acp::Settings>("acp");
        toolrack_agent::register(registry);
    }
}

fn declare(name: &str, tier: Tier, description: &str) -> Declaration {
    Declaration::new(name, description).effect(Effect::Internal, tier).subject(Subject::None).unlisted()
}

fn lacks_model(view: View) -> Option<String> {
    Model::chosen(view, None).err().map(|error| error.message)
}
