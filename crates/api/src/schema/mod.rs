//! A tool's arguments: their shape, its portable schema, and the coercion of what models really send.

mod coerce;
mod export;
mod reduce;
mod shape;

pub use coerce::{coerce_arguments, coerce_foreign};
pub use export::SchemaFormat;
pub(crate) use shape::Shape;
pub use shape::portable;
