//! Text in any encoding and with any line endings, read and changed without touching other bytes.
//!
//! Tools see one form only: decoded, with LF ends and no BOM. A [`Document`] maps changes of that form back onto the
//! file's bytes, and [`read_window`] streams some lines of a file of any size.

mod chunks;
mod document;
mod format;
mod lines;
mod offsets;
mod refine;
mod sniff;
mod window;

pub use document::{Document, Splice, with_lf};
pub use format::Format;
pub use lines::Line;
pub use refine::{common_ends, diff};
pub use sniff::sniff;
pub use window::{Wanted, Window, read_window, window_of};
