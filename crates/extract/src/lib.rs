//! From the bytes of a page to text that a model can read. Nothing here touches files or the network.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod charset;
mod content;
mod dom;
mod page;
mod render;

pub use charset::decode;
pub use dom::{parse_html, plain_text};
pub use page::{Format, Page, Part, read_page};
pub use scraper::Selector;
