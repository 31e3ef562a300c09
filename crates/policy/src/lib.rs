//! Judging a call: an [`Intent`] and a [`Policy`] give a [`Decision`] with its reason. Nothing here does I/O.
//!
//! ```
//! use toolrack_policy::{Effect, Intent, Policy, Tier, Verdict};
//!
//! let intent = Intent::new("write", &[Effect::Write], Tier::T2);
//! assert_eq!(Policy::default().judge(&intent).verdict, Verdict::Ask);
//! let open = Policy { open: vec![Effect::Write], ..Policy::default() };
//! assert_eq!(open.judge(&intent).verdict, Verdict::Allow);
//! ```
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod intent;
mod judge;
mod remembered;
mod rule;
mod script;
#[cfg(feature = "shell")]
pub mod shell;

pub use intent::{HostUse, Intent, PathUse, Reach};
pub use judge::{Decision, DecisionBasis, Policy, Verdict};
pub use rule::Rule;
pub use script::{Script, UNKNOWN, Word};
use toolrack_types::plain_pattern;
pub use toolrack_types::{Effect, Tier};
