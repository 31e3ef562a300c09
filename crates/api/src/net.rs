//! The network.

pub use toolrack_net::*;
