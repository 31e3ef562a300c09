//! What confines a job, and what that has kept it from.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use toolrack_fs::Access;
use toolrack_fs::recording::Recording;
use toolrack_net::proxy::Proxy;

use crate::Obstacle;
use crate::extent::Extent;
use crate::guard::FileGuard;
use crate::limits::Limits;
use crate::obstacle::Obstacles;

/// What confined a job, for its result and for a hint when it fails.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Confined {
    /// The mechanisms, or `container`, or `off`.
    pub by: String,
    /// What is not enforced.
    pub gaps: Vec<&'static str>,
    /// The denied paths and toolrack's own, which it cannot read.
    pub hidden: Vec<PathBuf>,
    /// The paths in the roots that it cannot write.
    pub protected: Vec<PathBuf>,
    /// It cannot write the roots.
    pub read_only: bool,
    /// It reaches no host unless a person allows that.
    pub offline: bool,
    /// The gate let it out of the sandbox, as opposed to the sandbox being off.
    pub is_exempt: bool,
    pub(crate) extent: Option<Arc<Extent>>,
    pub(crate) guard: Option<Arc<FileGuard>>,
    pub(crate) proxy: Option<Arc<Proxy>>,
    pub(crate) limits: Option<Limits>,
    pub(crate) obstacles: Arc<Obstacles>,
    pub(crate) recording: Option<Arc<Recording>>,
}

impl std::fmt::Debug for Confined {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Confined").field("by", &self.by).field("gaps", &self.gaps).finish_non_exhaustive()
    }
}

impl Confined {
    /// What the sandbox has kept it from since this was last asked.
    pub fn take_obstacles(&self) -> Vec<Obstacle> {
        let mut obstacles = self.obstacles.take();
        if let Some(proxy) = &self.proxy {
            obstacles.extend(proxy.take_refused().into_iter().map(Obstacle::Host));
        }
        obstacles
    }

    /// Whether every file that it could not open or change is among its obstacles. If not, only its output can tell.
    pub fn knows_obstacles(&self) -> bool {
        self.guard.is_some()
    }

    /// Whether the real path `path` is out of its sight because it is in the user's home.
    pub fn hides_in_home(&self, path: &Path) -> bool {
        self.extent.as_ref().is_some_and(|extent| extent.is_in_hidden_home(path) && !extent.shows(path))
    }

    /// Whether a pattern denies the real path `path` to it.
    pub fn denies(&self, path: &Path) -> bool {
        self.extent.as_ref().is_some_and(|extent| extent.denial(path, Access::Read).is_some())
    }

    /// How long its connections have waited for a person. That time does not count towards a timeout.
    pub fn time_spent_asking(&self) -> Duration {
        self.proxy.as_ref().map_or(Duration::ZERO, |proxy| proxy.judge().time_spent_asking())
    }

    pub(crate) fn is_sandboxed(&self) -> bool {
        self.extent.is_some()
    }
}
