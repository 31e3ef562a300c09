//! `execute`: JavaScript whose only power is to call tools, so that a model can chain many and read only the answer.
//!
//! Each script gets a thread and a QuickJS runtime of its own. Its `callTool` starts an ordinary call through the gate,
//! on the async threads, and the result comes back over a channel to settle the script's promise.
//!
//! | File | Its job |
//! |---|---|
//! | `execute.rs` | The tool: checks the arguments, starts the thread, and shapes the result. Start here |
//! | `engine.rs` | The event loop, the deadline, and the limits on memory and stack |
//! | `prelude.js` | Gives a script `callTool` and `console`, and keeps its promises |
//! | `host.rs` | The Rust functions behind those, and the limits on calls and logs |
//! | `thrown.rs` | Turns what a script threw into an error for a model |
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod engine;
mod execute;
mod host;
mod rejections;
mod thrown;

/// The most tools that one script may call.
const MAX_CALLS: usize = 200;
/// The limit of a script's heap, and apart from that of all its calls' arguments.
const MEMORY_BYTES: usize = 64 << 20;
/// What a stack trace calls the script.
const FILE_NAME: &str = "code.js";

use toolrack_api::{Group, Registry};

/// The group `script`: `execute`, which chains calls in JavaScript.
pub struct ScriptGroup;

impl Group for ScriptGroup {
    fn name(&self) -> &str {
        "script"
    }

    fn register(&self, registry: &mut Registry) {
        registry.tool(execute::Execute);
    }
}
