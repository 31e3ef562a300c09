//! The memory tools, on one SQLite store that several processes can share.
//!
//! `store` holds all the SQL. `search` ranks what the store's index and `embed`'s vectors find. A [`Memory`] joins
//! the three for the tools, and for the `toolrack memory` commands.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod budget;
mod embed;
mod entry;
mod memory;
mod search;
mod store;
mod tools;
mod transfer;
mod words;

pub use embed::Step;
pub use memory::{Memory, MemoryScope};
pub use store::Imported;
pub use tools::register;
pub use transfer::MAX_IMPORT_BYTES;
