//! A session served over MCP, in both eras: with `initialize` (2024-11-05 to 2025-11-25) and stateless (2026-07-28).
//! The bridge is the other direction: the tools of other servers, behind the gate.
//!
//! This is the only user of rmcp, and none of its types leave the crate. It is internal: the supported API is the
//! `toolrack` crate.

mod asking;
#[cfg(feature = "bridge")]
pub mod bridge;
mod calls;
#[cfg(feature = "http")]
mod endpoint;
mod framing;
mod server;
mod stdio;

pub use calls::too_busy;
#[cfg(feature = "http")]
pub use endpoint::Endpoint;
pub use server::McpServer;
