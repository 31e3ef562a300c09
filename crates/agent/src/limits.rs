//! The limits of one run.

use std::num::{NonZeroU32, NonZeroU64};
use std::time::Duration;

use serde::Deserialize;

const DEFAULT_MAX_TURNS: u32 = 50;

/// `[agent]` in the settings.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Limits {
    max_turns: Option<NonZeroU32>,
    max_tokens: Option<NonZeroU64>,
    timeout_secs: Option<NonZeroU32>,
}

/// What was set on one agent, in place of the settings.
#[derive(Default)]
pub(crate) struct LimitOverrides {
    pub max_turns: Option<u32>,
    pub max_tokens: Option<u64>,
    pub timeout: Option<Duration>,
}

/// The limits that hold for a run.
#[derive(Clone, Copy)]
pub(crate) struct RunLimits {
    pub max_turns: u32,
    pub max_tokens: u64,
    pub timeout: Duration,
}

impl Limits {
    pub fn with_overrides(self, overrides: &LimitOverrides) -> RunLimits {
        let max_turns = self.max_turns.map_or(DEFAULT_MAX_TURNS, NonZeroU32::get);
        let max_tokens = self.max_tokens.map_or(u64::MAX, NonZeroU64::get);
        let timeout = match self.timeout_secs {
            Some(seconds) => Duration::from_secs(seconds.get().into()),
            None => Duration::MAX,
        };
        RunLimits {
            max_turns: overrides.max_turns.unwrap_or(max_turns),
            max_tokens: overrides.max_tokens.unwrap_or(max_tokens),
            timeout: overrides.timeout.unwrap_or(timeout),
        }
    }
}
