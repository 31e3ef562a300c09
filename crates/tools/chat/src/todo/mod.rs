//! The todo files, which people edit too.

mod list;
mod matching;
mod recurrence;

pub(crate) use list::{Item, List};
pub(crate) use matching::{with_text, with_words};
pub(crate) use recurrence::{Recurrence, spelt};
