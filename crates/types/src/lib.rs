//! The types that every crate of toolrack shares.
//!
//! - An [`Error`] has a code for programs, and a message that tells a model how to fix its call.
//! - An [`Effect`] is a kind of thing that a call does, and a [`Tier`] is how much harm it could do.
//! - A [`Caller`] is whoever a session works for.
//! - [`Cancel`] stops a call, and [`Secrets`] keeps configured secrets out of text.
//!
//! ```
//! use toolrack_types::{ErrorCode, Result, bail};
//!
//! fn half(number: u32) -> Result<u32> {
//!     if number % 2 == 1 {
//!         bail!(InvalidArguments, "{number} is odd; pass an even number");
//!     }
//!     Ok(number / 2)
//! }
//! assert_eq!(half(3).unwrap_err().code, ErrorCode::InvalidArguments);
//! ```
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod caller;
mod cancel;
mod effect;
mod error;
mod path_pattern;
mod secrets;
mod util;
pub mod variables;

pub use caller::Caller;
pub use cancel::Cancel;
pub use effect::{Effect, Standing, Tier};
pub use error::{Error, ErrorCode, Result};
pub use path_pattern::plain_pattern;
pub use secrets::Secrets;
pub use util::{base64, lock, random_name, random_secret, sha256, split_words, warn};
