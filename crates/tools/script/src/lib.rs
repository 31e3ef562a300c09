//! `execute`: JavaScript whose only power is to call tools, so that a model can chain many and read only the answer.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod engine;
mod execute;

/// Adds `execute`, as the group `script`.
pub fn register(registry: &mut toolrack_api::Registry) {
    registry.add("script", execute::Execute);
}
