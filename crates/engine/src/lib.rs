//! The gate that every call passes, with the settings and the sessions around it. It names no tool and no group.
//!
//! An [`Engine`] holds the registered tools, what was fixed at start ([`Launch`]), and the settings file, which it follows
//! while it runs. It makes a [`Session`](toolrack_api::Session) for each caller. Each call of a session then goes through
//! `gate::call`, which is the place to start reading:
//!
//! ```text
//! name, JSON -> alias -> coerce, validate -> plan -> policy -> hooks, middleware -> approval
//!            -> run (deadline, cancellation, panic guard) -> middleware, hooks -> redact -> bound -> audit -> result
//! ```
//!
//! `gate/grants.rs` turns a verdict into the handles that the tool gets. Nothing else makes one.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod absent;
mod activity;
mod audit;
mod bounds;
mod child;
mod discovery;
mod engine;
mod gate;
mod listing;
mod observing;
mod selection;
mod session_approvals;
mod session_state;
mod settings;

pub use absent::{AbsentGroups, AbsentTool};
pub use activity::{Activity, CallSummary};
pub use engine::{Engine, Launch};
pub use observing::{EndedCall, Observation, Observer};
pub use session_approvals::SessionApproval;
pub use session_state::SessionState;
pub use settings::SavedApproval;
pub use toolrack_api::backend::{Prompters, in_trace};
pub use toolrack_fs::stop_changes;
