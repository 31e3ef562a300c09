//! The `[shell]` and `[sandbox]` settings.

use std::num::NonZeroU32;
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;

use toolrack_fs::Scope;
use toolrack_fs::{Folder, Pattern, PatternList};
use toolrack_types::Result;

/// How commands are confined.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SandboxMode {
    /// By the system's own means; failing those, in a container if the settings name an image.
    #[default]
    Auto,
    /// By the system's own means.
    Native,
    /// In a Docker or Podman container.
    Container,
    /// Not at all.
    Off,
}

/// The `[shell]` settings.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ShellRules {
    /// More variables to pass on. A name may end in `*`.
    pub env_allow: Vec<String>,
    /// Words that no command may have.
    pub deny_tokens: Vec<String>,
    yield_secs: Option<NonZeroU32>,
}

impl ShellRules {
    /// How long a call may wait before it gives a handle instead.
    pub fn yield_after(&self) -> Duration {
        Duration::from_secs(self.yield_secs.map_or(50, NonZeroU32::get).into())
    }
}

/// The `[sandbox]` settings.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxRules {
    /// The back end.
    pub mode: SandboxMode,
    /// In place of `/tmp` and the package caches.
    pub write_roots: Option<Vec<Folder>>,
    /// More of home that commands may read.
    pub(crate) read_roots: Vec<Folder>,
    /// The sockets of other programs that commands may connect to, or folders of them.
    pub(crate) sockets: Vec<Folder>,
    /// A command that may use the network does so with no proxy and no guard.
    pub(crate) direct_network: bool,
    pub(crate) max_memory_mb: Option<u64>,
    pub(crate) max_processes: Option<u32>,
    /// Leading words of commands that run unconfined.
    pub exempt: Vec<String>,
    reveal: Vec<Pattern>,
    pub(crate) container: ContainerRules,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ContainerRules {
    /// `podman`, `docker`, or a path.
    pub engine: Option<String>,
    /// An image, or for Podman a folder that holds a root file system.
    pub image: Option<String>,
    pub memory: Option<String>,
    /// The engine's network for commands that may use one. They then have no proxy.
    pub network: Option<String>,
    pub engine_args: Vec<String>,
    pub run_args: Vec<String>,
}

impl SandboxRules {
    /// A test of whether commands may read a denied path. toolrack's own files are never revealed.
    pub fn revealed<'a>(&self, scope: &'a Scope) -> Result<impl Fn(&Path) -> bool + use<'a>> {
        let list = self.revealed_patterns(scope)?;
        Ok(move |path: &Path| {
            let Some(list) = &list else { return false };
            !scope.is_private(path) && list.covering(path, path.is_dir(), scope.root_of(path)).is_some()
        })
    }

    pub(crate) fn revealed_patterns(&self, scope: &Scope) -> Result<Option<PatternList>> {
        if !self.reveals_any() {
            return Ok(None);
        }
        let patterns = self.reveal.iter().map(|pattern| pattern.0.as_str());
        PatternList::new(patterns, scope.writable_roots(), &scope.roots().folders).map(Some)
    }

    pub(crate) fn reveals_any(&self) -> bool {
        !self.reveal.is_empty()
    }

    /// No package cache is made, and no image is pulled.
    pub fn leave_no_trace(&mut self) {
        self.write_roots.get_or_insert_default();
        self.container.run_args.push("--pull=never".into());
    }
}
