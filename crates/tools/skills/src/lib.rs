//! Skills, and the `AGENTS.md` files that apply to a path.
//!
//! A `Skill` is a folder with a `SKILL.md`: instructions for one kind of task, and the files that they name. The
//! `Library` is all the skills of the workspace, of the user and beside the settings. Each call reads it anew, so
//! nothing is kept in between. `skill_search` lists or ranks the library, `skill_load` gives one skill's instructions,
//! and `skill_resource` one of its other files.
//!
//! `context_explain` stands apart: it needs no skill, and gathers the `AGENTS.md` files above a path. `reminder`
//! mentions those files when a session first touches their folders.
//!
//! Start with `skill.rs`, then `library.rs`. Each tool has a file of its own.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod context_explain;
mod front_matter;
mod library;
mod load;
mod paging;
mod reminder;
mod resource;
mod search;
mod skill;

use std::path::Path;

use toolrack_api::fs::Files;
use toolrack_api::{Declaration, Effect, Group, Place, Registry, Result, SelfTest, Subject, Tier};

/// The most that a skill's file or an `AGENTS.md` may hold.
const MAX_FILE_BYTES: usize = 900 << 10;

/// The group `skills`: skills, and the `AGENTS.md` files that apply to a path.
pub struct SkillsGroup;

impl Group for SkillsGroup {
    fn name(&self) -> &str {
        "skills"
    }

    fn register(&self, registry: &mut Registry) {
        registry.tool(search::tool());
        registry.tool(load::tool());
        registry.tool(resource::tool());
        registry.tool(context_explain::ContextExplain);
        registry.middleware(reminder::Reminder);
    }
}

fn declare(name: &str, description: &str) -> Declaration {
    Declaration::new(name, description)
        .effect(Effect::Read, Tier::T0)
        .subject(Subject::None)
        .own_folders(library::folders)
        .unlisted()
}

/// Gives a self-test a skill named `probe`.
fn with_a_skill(test: SelfTest) -> SelfTest {
    test.given(".agents/skills/probe/SKILL.md", "---\nname: probe\ndescription: Brew tea\n---\nBoil the water.\n")
        .given(".agents/skills/probe/times.md", "Steep for 3 minutes.\n")
}

/// Where `path` leads, with its links followed.
fn resolve(files: &Files, path: &Path) -> Result<Place> {
    files.scope().resolve(&path.to_string_lossy())
}
