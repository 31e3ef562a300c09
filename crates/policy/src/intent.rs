//! What one call is about to touch.

use crate::{Effect, Script, Tier};

/// Where a path stands.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reach {
    /// In a root.
    Inside,
    /// Outside the roots.
    Outside,
    /// Denied or protected, for this reason.
    Barred(String),
}

/// A path that a call reads or writes.
#[derive(Debug, Clone)]
pub struct PathUse {
    /// As results give it.
    pub shown: String,
    /// The ways that a rule may spell the real path.
    pub spellings: Vec<String>,
    /// Likewise for the path as written, if it is a link. These can only count against the call.
    pub written: Vec<String>,
    /// It is a folder.
    pub is_folder: bool,
    /// The call changes it.
    pub writes: bool,
    /// The call changes it, and an agent client or an editor takes rights or programs to start from it.
    pub is_client_file: bool,
    /// Where it stands.
    pub reach: Reach,
}

/// A host that a call contacts.
#[derive(Debug, Clone)]
pub struct HostUse {
    /// Its name or address.
    pub host: String,
    /// The port.
    pub port: u16,
    /// Where it stands. `Outside` is a private address.
    pub reach: Reach,
}

impl std::fmt::Display for HostUse {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if matches!(self.port, 80 | 443) { f.write_str(&self.host) } else { write!(f, "{}:{}", self.host, self.port) }
    }
}

/// The concrete things that a call would do.
#[derive(Debug, Clone)]
pub struct Intent {
    /// The tool, by its own name.
    pub tool: String,
    /// Multiplexers whose action this call is. Their rules apply too.
    pub via: Vec<String>,
    /// A name that it shares with its kin, such as the tools of one MCP server. Rules may use it.
    pub family: Option<String>,
    /// Its effects.
    pub effects: Vec<Effect>,
    /// Its tier.
    pub tier: Tier,
    /// Its paths.
    pub paths: Vec<PathUse>,
    /// Its hosts.
    pub hosts: Vec<HostUse>,
    /// What it would run.
    pub script: Option<Script>,
    /// Why it is T4.
    pub danger: Option<String>,
}

impl Intent {
    /// A call that names nothing in particular.
    pub fn new(tool: &str, effects: &[Effect], tier: Tier) -> Self {
        Self {
            tool: tool.into(),
            via: Vec::new(),
            family: None,
            effects: effects.to_vec(),
            tier,
            paths: Vec::new(),
            hosts: Vec::new(),
            script: None,
            danger: None,
        }
    }

    /// The paths that an `allow` rule must cover: those that the call changes, if there are any.
    pub(crate) fn deciding_paths(&self) -> impl Iterator<Item = &PathUse> {
        let changes = self.paths.iter().any(|path| path.writes);
        self.paths.iter().filter(move |path| path.writes || !changes)
    }

    pub(crate) fn goes_by(&self, name: &str) -> bool {
        self.tool == name || self.via.iter().chain(&self.family).any(|via| via == name)
    }
}
