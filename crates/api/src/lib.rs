//! The tool trait, the registry, and the one gate that every call passes.
//!
//! ```text
//! name, JSON -> resolve alias -> coerce, validate -> plan -> policy -> hooks -> approval
//!            -> run (deadline, cancellation, panic guard) -> hooks -> redact -> bound -> audit -> result
//! ```
//!
//! A [`Tool`] says in its [`Plan`] what it is about to touch, and reaches the machine only through its [`Context`].
//! A [`Rack`] holds the tools, flags and settings; a [`Session`] makes the calls.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod aliases;
mod approval;
pub mod audit;
mod bounds;
mod child;
mod closure;
mod context;
mod declaration;
pub mod exec;
pub mod fs;
mod gate;
mod image;
mod listing;
mod meta;
pub mod nearest;
pub mod net;
#[cfg(feature = "ocr")]
pub mod ocr;
mod plan;
mod probe;
mod question;
mod rack;
mod ranking;
mod registry;
mod reply;
mod schema;
mod selection;
mod session;
mod settings;
mod source;
mod text;
pub mod toml_json;
mod tool;
pub mod util;
mod venue;
mod yaml;

pub use aliases::{argument_aliases, tool_aliases};
pub use approval::{Answer, AnyApprover, Approval, Approver, NoAnswer};
pub use bounds::{PAGE_BYTES, TEXT_BYTES};
pub use child::{ChildLimits, PrompterGuard};
pub use closure::tool_fn;
pub use context::Context;
pub use declaration::{Declaration, Limit, Subject};
pub use gate::{Explanation, subject_of};
pub use image::Image;
pub use listing::{Definition, ToolInfo};
pub use plan::Plan;
pub use probe::{Expectation, Requirement, SelfTest};
pub use question::{Answers, Asker, Choice, Question, asker};
pub use rack::{Launch, Rack};
pub use ranking::rank;
pub use registry::{Registry, is_tool_name, server_name};
pub use reply::{Reply, envelope};
pub use schema::{SchemaFormat, coerce_foreign, portable};
pub use session::{Call, Prompters, Session};
pub use settings::SavedApproval;
pub use source::{Added, Source, View};
pub use text::{clip, on_one_line, without_comments};
pub use tool::{Illustrated, Output, Pending, Rendered, Tool};
pub use toolrack_exec::SandboxMode;
pub use toolrack_fs::Place;
pub use toolrack_policy::{Effect, Tier, Verdict};
pub use toolrack_types::{Caller, Cancel, Standing};
pub use toolrack_types::{Error, ErrorCode, Result, bail, error};
pub use venue::{ActiveChat, ReplyTarget};

/// The tool that runs shell text on this system, unless the settings say otherwise.
pub const USUAL_SHELL: &str = if cfg!(windows) { "powershell" } else { "bash" };
/// The largest request that any entrance takes.
pub const REQUEST_BYTES: usize = 32 << 20;
/// The deepest nesting that any entrance takes.
pub const REQUEST_DEPTH: usize = 128;
