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
//! A tool of your own is a [`Tool`] or, with [`tool_fn`], an async closure; see `examples/custom_tool.rs`.
//!
//! What is documented here keeps working in later releases. Hidden items and the `toolrack-*` crates may change.

mod builder;

use std::sync::Arc;

pub use builder::Builder;
pub use schemars;
pub use serde_json::{Value, json};
#[cfg(feature = "agents")]
pub use toolrack_agent::{Agent, Event, Report, Status};
use toolrack_api::Rack;
pub use toolrack_api::{
    Answer, Answers, Approval, Approver, Call, Choice, Context, Declaration, Definition, Effect, Error, ErrorCode,
    Explanation, Image, NoAnswer, Output, Place, Plan, Question, Reply, Result, SandboxMode, SchemaFormat, Session,
    Tier, Tool, ToolInfo, Verdict, envelope, tool_fn,
};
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
pub struct Toolrack(Arc<Rack>);

impl Toolrack {
    /// A builder with only the discovery tools, and no effect open but reading.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// A session for one caller.
    pub fn session(&self) -> Session {
        Session::new(self.0.clone(), None)
    }

    /// A session without the tools that `[channels.ID]` in the settings disables.
    pub fn session_in(&self, channel: &str) -> Session {
        Session::new(self.0.clone(), Some(channel.into()))
    }

    /// A server of these tools over HTTP, with a session for each channel.
    #[cfg(feature = "http")]
    pub fn http_server(&self) -> HttpServer {
        HttpServer::of(self.0.clone())
    }

    #[doc(hidden)]
    pub fn inner(&self) -> &Rack {
        &self.0
    }
}
