//! Programs.

pub use toolrack_exec::*;
