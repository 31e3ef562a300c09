//! The tools, one a file.

mod web_fetch;
mod web_search;
mod youtube;

use toolrack_api::{Declaration, Effect, Group, Registry, Subject, Tier};

/// The group `web`: fetching, searching, and transcripts of videos.
pub struct WebGroup;

impl Group for WebGroup {
    fn name(&self) -> &str {
        "web"
    }

    fn register(&self, registry: &mut Registry) {
        registry.tool(web_fetch::WebFetch);
        registry.tool(web_search::WebSearch);
        registry.tool(youtube::YouTube);

        registry.section::<crate::search::Settings>("web_search");
        registry.section::<crate::youtube::Settings>("youtube");
    }
}

/// What the three declarations share: the tool contacts the outside, and a rule about it names a host.
fn declare_web_tool(name: &str, description: &str) -> Declaration {
    Declaration::new(name, description).effect(Effect::External, Tier::T1).subject(Subject::Host)
}

/// Models often send an empty string for an argument that they mean to leave out.
fn non_empty(argument: Option<&str>) -> Option<&str> {
    argument.filter(|text| !text.is_empty())
}
