//! The `[files]` settings, and the denied and protected paths that hold without any.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use toolrack_types::plain_pattern;

/// The stores in `credentials` are denied too.
pub(super) const ENV_FILES: &[&str] = &[
    ".env",
    ".env.*",
    "!.env.example",
    "!.env.sample",
    "!.env.template",
    "!.env.*.example",
    "!.env.*.sample",
    "!.env.*.template",
];

/// Whatever makes git run a program later, outside any sandbox.
pub(super) const PROTECTED: &[&str] = &[
    ".git/hooks",
    ".git/config",
    ".git/config.worktree",
    ".git/commondir",
    ".git/modules/**/hooks",
    ".git/modules/**/config",
    ".git/modules/**/config.worktree",
    ".git/modules/**/commondir",
    ".git/worktrees/*/hooks",
    ".git/worktrees/*/config",
    ".git/worktrees/*/config.worktree",
    ".git/worktrees/*/commondir",
    ".git/worktrees/*/modules/**/hooks",
    ".git/worktrees/*/modules/**/config",
    ".git/worktrees/*/modules/**/config.worktree",
    ".git/worktrees/*/modules/**/commondir",
];

/// The `[files]` settings.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PathRules {
    /// Patterns that no tool may read or write, added to the defaults.
    pub deny_paths: Vec<Pattern>,
    /// The patterns of the `read(...)` rules in `security.deny`, which no `!` lifts.
    #[serde(skip)]
    pub denied_by_rules: Vec<Pattern>,
    /// Patterns that may be read but not written, added to the defaults.
    pub protected_paths: Vec<Pattern>,
    /// More folders that may be read.
    pub read_roots: Vec<Folder>,
    /// More folders that may be read and written, like `--root`.
    pub roots: Vec<Folder>,
}

/// A well-formed gitignore pattern.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(pub String);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.trim().strip_prefix('!') {
            Some(lifted) => Ok(Self(format!("!{}", plain_pattern(lifted)?))),
            None => plain_pattern(&text).map(Self),
        }
    }
}

/// An absolute folder, or one under `~/`. A relative one would mean something else in each workspace.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Folder(String);

impl TryFrom<String> for Folder {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if Path::new(&text).is_absolute() || Path::new(&text).starts_with("~") {
            Ok(Self(text))
        } else {
            Err(format!("{text:?} must be an absolute path or start with ~/"))
        }
    }
}

impl Folder {
    /// The absolute path, unless it needs a home folder and there is none.
    pub fn expanded(&self, home: Option<&Path>) -> Option<PathBuf> {
        let path = Path::new(&self.0);
        let absolute = match path.strip_prefix("~") {
            Ok(rest) => home?.join(rest),
            Err(_) => path.to_owned(),
        };
        // This drops `.` parts and a trailing slash.
        Some(absolute.components().collect())
    }

    pub(crate) fn real(&self, home: Option<&Path>) -> Option<PathBuf> {
        super::real_path(&self.expanded(home)?).ok()
    }
}
