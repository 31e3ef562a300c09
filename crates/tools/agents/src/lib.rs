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
use toolrack_api::{Declaration, Effect, Registry, Subject, Tier, View};

/// Adds the group `agents`, and `ask_user` as the group `user`.
pub fn register(registry: &mut Registry) {
    const GROUP: &str = "agents";
    let tasks = Arc::new(tasks::Tasks::default());
    registry.add(GROUP, spawn::Spawn(tasks.clone())).add(GROUP, follow::status(tasks.clone()));
    registry.add(GROUP, follow::Wait(tasks.clone())).add(GROUP, follow::send_message(tasks.clone()));
    registry.add(GROUP, follow::cancel(tasks.clone())).add(GROUP, acp::AcpSpawn(tasks));
    registry.add(GROUP, plan_create::tool()).add("user", ask_user::AskUser).section::<acp::Settings>("acp");
    toolrack_agent::register(registry);
}

fn declare(name: &str, tier: Tier, description: &str) -> Declaration {
    Declaration::new(name, description).effect(Effect::Internal, tier).subject(Subject::None).unlisted()
}

fn lacks_model(view: View) -> Option<String> {
    Model::chosen(view, None).err().map(|error| error.message)
}
