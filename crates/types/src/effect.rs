//! What a call does, and how much harm it could do.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A kind of thing that a call does. `Read` and `Internal` are always open.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Effect {
    /// Reads files.
    Read,
    /// Touches only toolrack's own state.
    Internal,
    /// Changes files.
    Write,
    /// Runs programs.
    Process,
    /// Reaches beyond this machine.
    External,
    /// External, through a bridged MCP server.
    Mcp,
    /// External, through another agent program.
    Agents,
}

impl Effect {
    /// The effect's name in results. `Mcp` and `Agents` are `external`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Internal => "internal",
            Self::Write => "write",
            Self::Process => "process",
            Self::External | Self::Mcp | Self::Agents => "external",
        }
    }

    /// The flag that opens it, unless it is always open.
    pub fn flag(self) -> Option<&'static str> {
        match self {
            Self::Read | Self::Internal => None,
            Self::Write => Some("--allow-write"),
            Self::Process => Some("--allow-process"),
            Self::External => Some("--allow-external"),
            Self::Mcp => Some("--allow-mcp"),
            Self::Agents => Some("--allow-agents"),
        }
    }
}

impl Serialize for Effect {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

/// Whether a path or a host may be used.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Standing {
    /// In a root, or a public host.
    Inside,
    /// Outside the roots, or a private address: only with a person's approval.
    Outside,
    /// Never, for the reason given.
    Barred(String),
}

/// How much harm a call could do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Tier {
    /// Reads.
    T0,
    /// Fetches, or keeps notes.
    T1,
    /// Changes files, or sends.
    T2,
    /// Runs programs or agents.
    T3,
    /// Is destructive. A person is always asked.
    T4,
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
