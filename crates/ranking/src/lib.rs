//! Ranking texts by a query: BM25 on their words, and the similarity of their meaning if a model can tell that.
//!
//! [`rank`] does all of it for a list that is at hand, such as the tools. Memory keeps its words in an index, and so puts
//! the same parts together itself.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod list;
mod query;
pub mod score;
mod words;

pub use list::{Description, rank};
pub use query::{Query, Term};
pub use words::{Word, terms_in, words};
