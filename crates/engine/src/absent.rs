//! Groups that exist, but are not in this program. A settings file that is shared with the binary may name them.

use std::path::Path;

use toolrack_api::Subject;

/// The names that the settings may use although nothing here has them. Any other unknown name is a misspelling.
#[derive(Clone, Default)]
pub struct AbsentGroups {
    /// Their tables of settings. These are not read.
    pub tables: Vec<&'static str>,
    /// Their tools. A rule about one is kept, since some guard against every tool.
    pub tools: Vec<AbsentTool>,
    /// Whether a tool or `group:NAME` that is only found at run time would exist, given the settings' folder.
    pub would_be_found: Option<fn(&str, &Path) -> bool>,
}

/// A tool of an absent group.
#[derive(Clone)]
pub struct AbsentTool {
    /// Its group.
    pub group: &'static str,
    /// Its own name, and then its aliases.
    pub names: &'static [&'static str],
    /// What the brackets mean in a rule about it.
    pub subject: Subject,
}

impl AbsentGroups {
    /// The own name and the subject of the absent tool that `name` means.
    pub(crate) fn tool(&self, name: &str, folder: &Path) -> Option<(String, Subject)> {
        if let Some(tool) = self.tools.iter().find(|tool| tool.names.contains(&name)) {
            return Some((tool.names.first()?.to_string(), tool.subject));
        }
        self.would_be_found?(name, folder).then(|| (name.into(), Subject::None))
    }

    /// Whether `name` is an absent tool, or `group:NAME` for an absent group.
    pub(crate) fn covers(&self, name: &str, folder: &Path) -> bool {
        let group = name.strip_prefix("group:");
        self.tools.iter().any(|tool| Some(tool.group) == group) || self.tool(name, folder).is_some()
    }
}
