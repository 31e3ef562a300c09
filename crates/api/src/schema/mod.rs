//! A tool's arguments: their shape, its portable schema, and the coercion of what models really send.

mod coerce;
mod export;
mod shape;

pub(crate) use coerce::coerce;
pub use coerce::coerce_foreign;
pub use export::SchemaFormat;
pub(crate) use shape::Shape;
pub use shape::portable;
