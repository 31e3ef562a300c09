//! What goes into a query, and what comes out.

use tokio_postgres::types::{FromSql, ToSql, Type};
use toolrack_api::{Result, error};

/// PostgreSQL's text cannot hold a NUL. This character, which Unicode leaves to programs, starts what stands for one.
const ESCAPE: char = '\u{ffff}';

/// A parameter. Even a NULL has a type, so that no query needs a cast.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Value<'a> {
    Integer(Option<i64>),
    Flag(Option<bool>),
    Text(Option<&'a str>),
}

/// Makes the parameters of a query.
#[macro_export]
macro_rules! values {
    ($($value:expr),* $(,)?) => { &[$($crate::Value::from($value)),*] };
}

impl From<i64> for Value<'_> {
    fn from(number: i64) -> Self {
        Self::Integer(Some(number))
    }
}

impl From<Option<i64>> for Value<'_> {
    fn from(number: Option<i64>) -> Self {
        Self::Integer(number)
    }
}

impl From<bool> for Value<'_> {
    fn from(flag: bool) -> Self {
        Self::Flag(Some(flag))
    }
}

impl From<Option<bool>> for Value<'_> {
    fn from(flag: Option<bool>) -> Self {
        Self::Flag(flag)
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(Some(text))
    }
}

impl<'a> From<&'a String> for Value<'a> {
    fn from(text: &'a String) -> Self {
        Self::Text(Some(text))
    }
}

impl<'a> From<Option<&'a str>> for Value<'a> {
    fn from(text: Option<&'a str>) -> Self {
        Self::Text(text)
    }
}

impl<'a> Value<'a> {
    pub(crate) fn to_postgres(self) -> (Box<dyn ToSql + Sync + 'a>, Type) {
        match self {
            Self::Integer(number) => (Box::new(number), Type::INT8),
            Self::Flag(flag) => (Box::new(flag), Type::BOOL),
            Self::Text(text) => (Box::new(text.map(escaped)), Type::TEXT),
        }
    }
}

fn escaped(text: &str) -> String {
    text.replace(ESCAPE, "\u{ffff}1").replace('\0', "\u{ffff}0")
}

fn unescaped(text: &str) -> String {
    text.replace("\u{ffff}0", "\0").replace("\u{ffff}1", "\u{ffff}")
}

/// One row of an answer.
pub struct Row(pub(crate) tokio_postgres::Row);

#[allow(missing_docs, reason = "each reads the column with this number")]
impl Row {
    fn get<'a, T: FromSql<'a>>(&'a self, column: usize) -> Result<T> {
        self.0.try_get(column).map_err(|cause| error!(Failed, "a table in the database is not toolrack's: {cause}"))
    }

    pub fn integer(&self, column: usize) -> Result<i64> {
        self.get(column)
    }

    pub fn integers(&self, column: usize) -> Result<Vec<i64>> {
        self.get(column)
    }

    pub fn optional_byte_strings(&self, column: usize) -> Result<Option<Vec<&[u8]>>> {
        self.get(column)
    }

    pub fn flag(&self, column: usize) -> Result<bool> {
        self.get(column)
    }

    pub fn text(&self, column: usize) -> Result<String> {
        Ok(unescaped(self.get(column)?))
    }

    pub fn optional_text(&self, column: usize) -> Result<Option<String>> {
        Ok(self.get::<Option<&str>>(column)?.map(unescaped))
    }
}
