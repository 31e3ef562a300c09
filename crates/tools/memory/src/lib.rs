//! The memory tools, on one store that several processes can share: SQLite, or else PostgreSQL.
//!
//! An `Entry` is one thing remembered: a fact, or a turn of a conversation. It belongs to a project (a workspace or a
//! chat), or it is personal and every workspace sees it. A [`MemoryScope`] says which project is asking, and under
//! which settings. A [`Memory`] holds what all calls share, for the tools and for the `toolrack memory` commands.
//!
//! | Module | Its job |
//! |---|---|
//! | `tools` | The tools, one a file |
//! | `store` | All the SQL: entries, an index of their terms, and their embeddings |
//! | `embed` | Turns text into vectors, with a local model or a server. This is optional, and no save waits for it |
//! | `search` | Ranks entries by their terms and vectors, drops repeats, and picks a snippet |
//! | `transfer` | Export and import |
//!
//! Start with `entry.rs`, then follow `tools/save.rs` into `store`, and `tools/search.rs` into `search`.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod budget;
mod embed;
mod entry;
mod memory;
mod scope;
mod search;
mod store;
mod tools;
mod transfer;

pub use embed::Step;
pub use memory::Memory;
pub use scope::MemoryScope;
pub use store::Imported;
pub use tools::MemoryGroup;
pub use transfer::MAX_IMPORT_BYTES;
