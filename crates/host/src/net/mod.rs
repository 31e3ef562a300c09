//! The one way onto the network: a [`Guard`] says which addresses a call may reach, and the client asks it at every hop.

mod address;
#[cfg(feature = "http")]
mod base_url;
#[cfg(feature = "http")]
mod client;
#[cfg(feature = "http")]
mod decompress;
mod guard;
mod listeners;
#[cfg(feature = "http")]
mod request;
mod rules;
#[cfg(feature = "http")]
mod tunnel;

pub use address::is_public;
#[cfg(feature = "http")]
pub use base_url::BaseUrl;
#[cfg(feature = "http")]
pub use client::{Response, client_for};
pub use guard::{Destination, Guard, Permits};
#[cfg(feature = "http")]
pub use request::{Request, parse_url};
pub use rules::{AuthProfile, HostPattern, NetworkRules, encodings_of};
#[cfg(feature = "http")]
pub use tunnel::Connection;
#[cfg(feature = "http")]
pub use url::{Url, form_urlencoded};
