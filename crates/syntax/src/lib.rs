//! What a source file defines, and whether it still parses. It opens no file and starts no program.
//!
//! - A [`Language`] is told from a file's name. Each but Markdown has a tree-sitter grammar.
//! - An [`Outline`] holds the [`Symbol`]s of one text. It finds them by a name such as `Cart.total`, and renders them
//!   within a budget. `definitions` says which nodes of each grammar define something.
//! - [`names_in`] gives the identifiers of a text, so that a name and a line are enough to point at one.
//! - [`new_syntax_error`] says whether a change has left a file less parsable. It also knows JSON, TOML and YAML.
//!
//! All texts have LF line ends, and all lines count from 1.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod check;
mod definitions;
mod find;
mod language;
mod markdown;
mod outline;
mod render;
mod tree;

pub use check::{SyntaxError, is_checked, new_syntax_error};
pub use find::{Choice, last_part};
pub use language::{LANGUAGE_NAMES, Language};
pub use outline::{Outline, Symbol, SymbolKind};
pub use tree::{MAX_SOURCE_BYTES, is_name_character, names_in};
