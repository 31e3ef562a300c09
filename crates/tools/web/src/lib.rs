//! The web tools: `web_fetch`, `web_search` and `youtube`. All their traffic goes through the call's network guard.
//!
//! Each tool has a file in `tools/` with its arguments, its plan and its output. Start reading there. The work behind
//! them is in the other modules:
//!
//! - `body` turns what `web_fetch` received into text.
//! - `search` picks the provider that the settings name. Each provider has one file in `search/providers/`.
//! - `youtube` gets a video's details and captions, and tries three sources in turn.
//! - `long_text` cuts a text to fit a result, and saves the whole in a file.
//! - `lenient` reads the JSON of other people's services, whose shape may change without notice.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod body;
mod lenient;
mod long_text;
mod search;
mod tools;
mod youtube;

pub use tools::WebGroup;
