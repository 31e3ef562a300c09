//! What a tool is, and all that it can use. The built-in tools use nothing else.
//!
//! A [`Tool`] says in its [`Declaration`] what it is, and in a [`Plan`] what one call is about to touch. The gate judges
//! the plan, and only then runs the tool with a [`Context`]. That holds three handles, each with just the rights that the
//! verdict was about: [`fs::Files`], [`exec::Commands`] and [`net::Http`]. Only the engine can make a handle.
//!
//! A [`Group`] adds tools, a table of settings and [`Middleware`] to a [`Registry`]. A [`Session`] makes calls for one
//! [`Caller`].
//!
//! The gate itself is in `toolrack-engine`. This crate reaches it through the one trait in [`backend`], which the
//! `toolrack` crate does not export.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod active_chat;
mod approval;
pub mod backend;
mod call;
mod closure;
mod context;
mod declaration;
mod definition;
pub mod exec;
pub mod fs;
mod image;
mod json_size;
mod jsonc;
mod middleware;
pub mod nearest;
pub mod net;
#[cfg(feature = "ocr")]
pub mod ocr;
mod plan;
mod question;
mod registry;
mod reply;
mod schema;
mod self_test;
mod session;
mod settings_file;
mod similarity;
mod source;
mod text;
pub mod toml_json;
mod tool;
pub mod util;
mod view;
mod yaml;

pub use active_chat::{ActiveChat, ReplyTarget};
pub use approval::{Answer, Approval, Approver, NoAnswer};
pub use call::Call;
pub use closure::tool_fn;
pub use context::{Context, Crash};
pub use declaration::{Declaration, Limit, Subject};
pub use definition::{Definition, Explanation, ToolInfo};
pub use image::Image;
pub use middleware::{CallInfo, Middleware, Note};
pub use plan::Plan;
pub use question::{Answers, Asker, Choice, Question, asker};
pub use registry::{Group, Registry, is_tool_name, server_name};
pub use reply::{PAGE_BYTES, Reply, TEXT_BYTES, envelope};
pub use schema::{SchemaFormat, coerce_foreign, portable};
pub use self_test::{Expectation, Requirement, SelfTest};
pub use session::{ChildLimits, PrompterGuard, Session};
pub use settings_file::{SettingsFile, toml_edit};
pub use similarity::{Similarities, Similarity};
pub use source::{Added, Discovery, Source};
pub use text::{clip, on_one_line, subject_of, without_comments};
pub use tool::{Output, Pending, Tool};
pub use toolrack_exec::SandboxMode;
pub use toolrack_fs::Place;
pub use toolrack_policy::Verdict;
pub use toolrack_types::{Caller, Cancel, Effect, Error, ErrorCode, Result, Standing, Tier, bail, error};
pub use view::View;

/// The tool that runs shell text on this system, unless the settings say otherwise.
pub const USUAL_SHELL: &str = if cfg!(windows) { "powershell" } else { "bash" };
/// The largest request that any front end takes.
pub const REQUEST_BYTES: usize = 32 << 20;
/// The deepest nesting that any front end takes.
pub const REQUEST_DEPTH: usize = 128;
