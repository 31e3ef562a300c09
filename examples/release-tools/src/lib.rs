//! An example of a tool group: three tools that help with a release, a table of settings, and middleware.
//!
//! It depends only on `toolrack`. `docs/tool-groups.md` walks through it.

mod count_lines;
mod published_version;
mod release_notes;
mod reminder;

use toolrack::serde::Deserialize;
use toolrack::{Group, Registry};

/// `[release]` in the settings.
#[derive(Deserialize)]
#[serde(crate = "toolrack::serde", default, deny_unknown_fields)]
struct Settings {
    changelog: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self { changelog: "CHANGELOG.md".into() }
    }
}

/// The group `release`.
pub struct ReleaseGroup;

impl Group for ReleaseGroup {
    fn name(&self) -> &str {
        "release"
    }

    fn register(&self, registry: &mut Registry) {
        registry.section::<Settings>("release");
        registry.tool(release_notes::ReleaseNotes);
        registry.tool(count_lines::CountLines);
        registry.tool(published_version::PublishedVersion);
        registry.middleware(reminder::Reminder);
    }
}
