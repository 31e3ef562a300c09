//! The tools, one a file.

mod web_fetch;
mod web_search;
mod youtube;

use toolrack_api::{Declaration, Effect, Registry, Subject, Tier};

/// Adds the web tools, as the group `web`.
pub fn register(registry: &mut Registry) {
    const GROUP: &str = "web";
    registry.add(GROUP, web_fetch::WebFetch).add(GROUP, web_search::WebSearch).add(GROUP, youtube::YouTube);
    registry.section::<crate::search::Settings>("web_search").section::<crate::youtube::Settings>("youtube");
}

fn reaching_out(name: &str, description: &str) -> Declaration {
    Declaration::new(name, description).effect(Effect::External, Tier::T1).subject(Subject::Host)
}
