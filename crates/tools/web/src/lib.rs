//! The web tools. All their traffic goes through the call's network guard.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod body;
mod long_text;
mod search;
mod tools;
mod youtube;

pub use tools::register;
