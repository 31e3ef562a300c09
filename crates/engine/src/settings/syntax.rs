//! Reading TOML so that every fault knows where it is, and an unknown key names the nearest valid one.

use std::num::NonZeroU32;
use std::time::Duration;

use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};
use toolrack_api::nearest;

pub(super) type RawValue<'a> = Spanned<DeValue<'a>>;
pub(super) type Parsed<T> = Result<T, Fault>;

/// Something wrong in the file.
pub(super) struct Fault {
    /// A byte offset.
    pub at: usize,
    pub message: String,
}

impl Fault {
    pub fn at<T>(place: &Spanned<T>, message: impl Into<String>) -> Self {
        Self { at: place.span().start, message: message.into() }
    }
}

impl From<toml::de::Error> for Fault {
    /// serde gives the wrong name and the valid ones only in its message, each between backticks.
    fn from(error: toml::de::Error) -> Self {
        let message = error.message();
        let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
        let message = match quoted.split_first() {
            Some((wrong, valid)) if message.starts_with("unknown field") => unknown("key", wrong, valid),
            Some((wrong, valid)) if message.starts_with("unknown variant") => unknown("value", wrong, valid),
            _ => message.to_owned(),
        };
        Self { at: error.span().map_or(0, |span| span.start), message }
    }
}

pub(super) fn unknown(what: &str, wrong: &str, valid: &[&str]) -> String {
    format!("unknown {what} {wrong:?}. {}", nearest::choices(wrong, valid))
}

pub(super) fn typed<T: DeserializeOwned>(raw: RawValue) -> Parsed<T> {
    Ok(T::deserialize(ValueDeserializer::from(raw))?)
}

pub(super) fn table(raw: RawValue) -> Parsed<DeTable> {
    let at = raw.span().start;
    match raw.into_inner() {
        DeValue::Table(table) => Ok(table),
        other => Err(Fault { at, message: format!("expected a table, not {}", other.type_str()) }),
    }
}

pub(super) fn seconds(given: Option<NonZeroU32>, default: u32) -> Duration {
    Duration::from_secs(given.map_or(default, NonZeroU32::get).into())
}
