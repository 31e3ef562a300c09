//! What one call is about to touch.

use crate::{Effect, Tier};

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
    /// The call changes it.
    pub writes: bool,
    /// Where it stands.
    pub reach: Reach,
}

/// The concrete things that a call would do.
#[derive(Debug, Clone)]
pub struct Intent {
    /// The tool, by its own name.
    pub tool: String,
    /// Multiplexers whose action this call is. Their rules apply too.
    pub via: Vec<String>,
    /// Its effects.
    pub effects: Vec<Effect>,
    /// Its tier.
    pub tier: Tier,
    /// Its paths.
    pub paths: Vec<PathUse>,
}

impl Intent {
    /// A call that names nothing in particular.
    pub fn new(tool: &str, effects: &[Effect], tier: Tier) -> Self {
        Self { tool: tool.into(), via: Vec::new(), effects: effects.to_vec(), tier, paths: Vec::new() }
    }

    pub(crate) fn goes_by(&self, name: &str) -> bool {
        self.tool == name || self.via.iter().any(|via| via == name)
    }
}
