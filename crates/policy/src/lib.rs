//! Decides whether a tool call may run. Nothing here does I/O.
//!
//! - An [`Intent`] says what one call is about to do: its effects, and the paths, hosts and commands that it touches.
//!   The caller has already resolved the paths and hosts, and has noted the [`Reach`] of each.
//! - A [`Policy`] holds the user's flags and settings, among them the `allow`, `ask` and `deny` [`Rule`]s.
//! - [`Policy::judge`] compares the two. It gives a [`Decision`]: a [`Verdict`], and the reason for it.
//!
//! ```
//! use toolrack_policy::{Effect, Intent, Policy, Tier, Verdict};
//!
//! let intent = Intent::new("write", &[Effect::Write], Tier::T2);
//! assert_eq!(Policy::default().judge(&intent).verdict, Verdict::Ask);
//!
//! let open = Policy { open: vec![Effect::Write], ..Policy::default() };
//! assert_eq!(open.judge(&intent).verdict, Verdict::Allow);
//! ```
//!
//! The intent of a call that runs commands holds a [`Script`]: each command in the text, as a list of [`Word`]s. The
//! `shell` module, behind the feature of that name, makes one from bash or PowerShell.
//!
//! Matching is uneven on purpose. An `allow` rule must cover *all* that a call does, by its real names. An `ask` or
//! `deny` rule needs to catch only *one* part of it, under any name.
//!
//! Start reading at [`Policy::judge`], in `judge.rs`.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod decision;
mod intent;
mod judge;
mod remembered;
mod rule;
mod script;
#[cfg(feature = "shell")]
pub mod shell;
mod word;

pub use decision::{Decision, DecisionBasis, Verdict};
pub use intent::{HostUse, Intent, PathUse, Reach};
pub use judge::Policy;
pub use rule::Rule;
pub use script::Script;
pub use toolrack_types::{Effect, Tier};
pub use word::{UNKNOWN, Word};
