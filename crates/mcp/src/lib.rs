//! Serves a session over MCP.
//!
//! There are two kinds of protocol version: those that begin with `initialize` (2024-11-05 to 2025-11-25), and the
//! stateless one (2026-07-28). [`McpServer`] speaks both, on stdio or as an `Endpoint` inside an HTTP server.
//!
//! `server` answers the requests, and hands `tools/call` to `calls`. When a call needs a person, `asking` turns the
//! question into a form for the client. `stdio`, `framing` and `output` are the transport on stdio.
//!
//! None of rmcp's types leave this crate. It is internal: the supported API is the `toolrack` crate.

mod asking;
mod backlog;
mod calls;
#[cfg(feature = "http")]
mod endpoint;
mod framing;
mod input;
mod instructions;
mod output;
mod server;
mod slots;
mod stdio;

#[cfg(feature = "http")]
pub use endpoint::Endpoint;
pub use server::McpServer;
pub use slots::Slots;
