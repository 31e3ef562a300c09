//! What one call is about to touch.

use std::fmt;

use crate::{Effect, Script, Tier};

/// Whether a path or a host is within the bounds that the user has set.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reach {
    /// In a root.
    Inside,
    /// Outside the roots.
    Outside,
    /// An env file that a command asks for. Only a person can open it.
    Secret,
    /// Denied or protected, for this reason.
    Barred(String),
}

/// A path that a call reads or writes.
#[derive(Debug, Clone)]
pub struct PathUse {
    /// The path as it is shown in results and messages.
    pub shown: String,
    /// The ways that a rule may spell the real path.
    pub spellings: Vec<String>,
    /// The ways to spell the path as the call wrote it, if that is a link. Only `ask` and `deny` rules see these.
    pub written: Vec<String>,
    /// It is a folder.
    pub is_folder: bool,
    /// The call changes it.
    pub writes: bool,
    /// The call changes it, and an agent client or an editor takes rights or programs to start from it.
    pub is_client_file: bool,
    /// Why else a person must approve each such call, as the end of a sentence that starts with the path.
    pub caution: Option<&'static str>,
    /// Whether it is in a root.
    pub reach: Reach,
}

/// A host that a call contacts.
#[derive(Debug, Clone)]
pub struct HostUse {
    /// Its name or address.
    pub host: String,
    /// The port.
    pub port: u16,
    /// Whether it may be contacted. `Outside` means a private address.
    pub reach: Reach,
}

impl fmt::Display for HostUse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_default_port = matches!(self.port, 80 | 443);
        if is_default_port { f.write_str(&self.host) } else { write!(f, "{}:{}", self.host, self.port) }
    }
}

/// The concrete things that a call would do.
#[derive(Debug, Clone)]
pub struct Intent {
    /// The tool, by its own name.
    pub tool: String,
    /// The tools, such as `call_tool`, that passed this call on. Their rules apply too.
    pub via: Vec<String>,
    /// A name that it shares with related tools, such as those of one MCP server. Rules may use it.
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
    /// Why it is destructive (T4).
    pub danger: Option<String>,
}

impl Intent {
    /// A call that names no path, host or command.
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

    /// The paths that an `allow` rule must cover: those that the call changes, or all if it changes none.
    pub(crate) fn paths_to_cover(&self) -> impl Iterator<Item = &PathUse> {
        let only_reads = !self.paths.iter().any(|path| path.writes);
        self.paths.iter().filter(move |path| path.writes || only_reads)
    }

    /// Whether a rule about the tool `name` applies to this call.
    pub(crate) fn has_name(&self, name: &str) -> bool {
        self.tool == name || self.via.iter().any(|via| via == name) || self.family.as_deref() == Some(name)
    }
}
