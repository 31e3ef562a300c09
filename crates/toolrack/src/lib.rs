//! Every tool an AI agent needs, behind one permission gate.
//!
//! Build a [`Toolrack`] with the tool groups and rights that you want, offer a [`Session`]'s tools to a model, and
//! pass its calls back:
//!
//! ```
//! use toolrack::{Effect, SchemaFormat, Toolrack, json};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> toolrack::Result<()> {
//! # let (project, home) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
//! let rack = Toolrack::builder().workspace(&project).home(&home).allow(Effect::Write).with_files().build()?;
//! let session = rack.session();
//! let for_the_model: Vec<_> = session.tools().iter().map(|tool| tool.to_json(SchemaFormat::Anthropic)).collect();
//!
//! session.call("write", json!({"path": "notes.md", "content": "TODO: tests\n"})).await?;
//! let found = session.call("grep", json!({"pattern": "TODO"})).await?;
//! assert_eq!(found.data["matches"][0]["path"], "notes.md");
//! # Ok(())
//! # }
//! ```
//!
//! # Where to look
//!
//! | To | See |
//! |---|---|
//! | Choose tools, folders and rights | [`Builder`] |
//! | List and call tools | [`Session`], [`Call`], [`Reply`], [`Error`] |
//! | Ask a person | [`Builder::approver`], [`Approval`] |
//! | Write one tool | [`Tool`] or [`tool_fn`], with [`Declaration`], [`Plan`] and [`Context`] |
//! | Read files, run programs or fetch from a tool | [`fs`], [`exec`], [`net`] |
//! | Ship tools with settings, or wrap every call | [`Group`], [`Middleware`] |
//!
//! The built-in tools use nothing but what is here. It keeps working in later releases; the `toolrack-*` crates may change.

mod absent;
/// It shadows the one module of `toolrack-api` that is for the engine alone.
#[allow(hidden_glob_reexports)]
mod backend {}
mod builder;
mod built_in;

use std::sync::Arc;

pub use builder::Builder;
pub use schemars;
pub use serde;
pub use serde_json::{Value, json};
#[cfg(feature = "agents")]
pub use toolrack_agent::{Agent, Event, Report, Status};
pub use toolrack_api::*;
use toolrack_engine::Engine;
#[cfg(feature = "http")]
pub use toolrack_http::{HttpServer, Listening};
#[cfg(feature = "mcp")]
pub use toolrack_mcp::McpServer;

/// Has documents and pictures parsed in a new process of this program, which starts with none of its memory or variables.
///
/// Call it first in `main`. In that new process it does the parsing and never returns. Without it, the parser runs in
/// a fork, which is confined just as much but holds a copy of the program's memory.
#[cfg(feature = "files")]
pub fn init_parsers() {
    toolrack_files::init_parsers();
}

/// A set of tools behind one gate. Clones share it.
#[derive(Clone)]
pub struct Toolrack(Arc<Engine>);

impl Toolrack {
    /// A builder with only the discovery tools, and no effect open but reading.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// A session for the local user.
    pub fn session(&self) -> Session {
        self.session_for(Caller::local())
    }

    /// A session without the tools that `[channels.ID]` in the settings disables.
    pub fn session_in(&self, channel: &str) -> Session {
        self.session_for(Caller::local().in_channel(channel))
    }

    /// A session for `caller`, whom its tools see as [`Context::caller`].
    pub fn session_for(&self, caller: Caller) -> Session {
        self.0.session(caller)
    }

    /// A server of these tools over HTTP, with a session for each channel.
    #[cfg(feature = "http")]
    pub fn http_server(&self) -> HttpServer {
        toolrack_http::server_of(self.0.clone(), toolrack_http::Purpose::Tools)
    }
}
