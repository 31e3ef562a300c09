//! From the bytes of a web page to text that a model can read. Nothing here touches files or the network.
//!
//! A page goes through four steps:
//!
//! 1. [`decode`] finds its encoding and gives a string (`charset.rs`).
//! 2. [`parse_html`] builds its tree, within limits on depth, size and time (`parse.rs`).
//! 3. `content/` chooses the main content: one element, less the clutter inside it. [`Part::Full`] skips this step.
//! 4. `render/` writes that element as Markdown or plain text, as the [`Format`] says.
//!
//! [`read_page`] does the last three and returns a [`Page`]. Start reading there, in `page.rs`.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod charset;
mod content;
mod dom;
mod forwarding;
pub mod notation;
mod page;
mod parse;
mod render;

pub use charset::decode;
pub use dom::collapse_whitespace;
pub use forwarding::forwarding_address;
pub use page::{Format, Page, Part, read_page, whole_text};
pub use parse::{parse_html, plain_text};
pub use scraper::Selector;
