//! The tools, one a file.

mod web_fetch;
mod web_search;
mod youtube;

use toolrack_api::{Declaration, Effect, Registry, Subject, Tier};

const GROUP: &str = "web";

/// Adds the web tools, as the group `web`.
pub fn register(registry: &mut Registry) {
    registry.add(GROUP, web_fetch::WebFetch);
    registry.add(GROUP, web_search::WebSearch);
    registry.add(GROUP, youtube::YouTube);

    registry.section::<crate::search::Settings>("web_search");
    registry.section::<crate::youtube::Settings>("youtube");
}

/// What the three declarations share: the tool contacts the outside, and a rule about it names a host.
fn declare_web_tool(name: &str, description: &str) -> Declaration {
    Declaration::new(name, description).effect(Effect::External, Tier::T1).subject(Subject::Host)
}

/// Models often send an empty string for an argument that they mean to leave out.
fn non_empty(argument: Option<&str>) -> Option<&str> {
    argument.filter(|text| !text.is_empty())
}
