//! The todo files, which people edit too.
//!
//! [`TodoLists`] is the three files together, each a `TodoFile` of [`Item`]s.

mod file;
mod item;
mod lists;
mod matching;
mod people;
mod recurrence;

pub(crate) use item::Item;
pub(crate) use lists::{Schedule, TodoFiles, TodoLists};
pub(crate) use people::link_people;
