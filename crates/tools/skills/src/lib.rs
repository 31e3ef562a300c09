//! Skills, and the `AGENTS.md` files that apply to a path.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod context_explain;
mod front_matter;
mod library;
mod load;
mod resource;
mod search;

use toolrack_api::{Declaration, Effect, Registry, Result, SelfTest, Subject, Tier, bail};

/// Adds the tools, as the group `skills`.
pub fn register(registry: &mut Registry) {
    const GROUP: &str = "skills";
    registry.add(GROUP, search::tool()).add(GROUP, load::tool()).add(GROUP, resource::tool());
    registry.add(GROUP, context_explain::ContextExplain);
}

/// The most that a skill's file or an `AGENTS.md` may hold.
const MAX_FILE_BYTES: usize = 900 << 10;
/// It leaves room in a result for a skill's list of files.
const PAGE_BYTES: usize = 24_000;

fn declare(name: &str, description: &str) -> Declaration {
    Declaration::new(name, description).effect(Effect::Read, Tier::T0).subject(Subject::None).unlisted()
}

fn with_a_skill(probe: SelfTest) -> SelfTest {
    probe
        .given(".agents/skills/probe/SKILL.md", "---\nname: probe\ndescription: Brew tea\n---\nBoil the water.\n")
        .given(".agents/skills/probe/times.md", "Steep for 3 minutes.\n")
}

/// The part of `text` from the byte `offset` that fits a result, with how to go on.
fn page(text: &str, offset: Option<usize>) -> Result<String> {
    let start = match offset.unwrap_or(0) {
        offset if offset > text.len() => bail!(InvalidArguments, "offset is past the end, which is {}", text.len()),
        offset => text.floor_char_boundary(offset),
    };
    let most = text.floor_char_boundary(start + PAGE_BYTES);
    if most == text.len() {
        return Ok(text[start..].into());
    }
    let end = text[start..most].rfind('\n').filter(|&at| at > PAGE_BYTES / 2).map_or(most, |at| start + at + 1);
    Ok(format!("{}\n[{} more bytes; call again with offset={end}]", text[start..end].trim_end(), text.len() - end))
}
