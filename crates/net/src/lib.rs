//! The one way onto the network.
//!
//! The gate describes what a call may reach in a [`Permit`], and makes an [`Http`] handle of it. The handle judges each
//! name before it is looked up, each address before it is connected to, and each redirect again. A connection goes only to
//! addresses that passed, so a name that changes its address in between gains nothing.
//!
//! A *service* is an address that the user wrote in the settings, or a default that a group registered, such as a model's
//! API. A request marked with `Request::to_service` may reach one even if it is private.
//!
//! A command has no such handle. All its connections go to a [`proxy`], which gets one for each host that is allowed.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod address;
mod backoff;
mod base_url;
#[cfg(feature = "http")]
mod client;
#[cfg(feature = "http")]
mod cookies;
#[cfg(feature = "http")]
mod decompress;
mod destination;
mod http;
mod judge;
#[cfg(feature = "http")]
mod pool;
#[cfg_attr(not(feature = "http"), path = "no_proxy.rs")]
pub mod proxy;
mod registries;
#[cfg(feature = "http")]
mod request;
#[cfg(feature = "http")]
mod response;
mod rules;
#[cfg(feature = "http")]
mod socks;
#[cfg(feature = "http")]
mod tunnel;

pub use address::is_public;
pub use backoff::Backoff;
pub use base_url::BaseUrl;
#[cfg(feature = "http")]
pub use client::NetworkFailure;
pub use destination::{Destination, parse_url};
pub use http::{Connections, Http, JobServers, Objection, Permit, ServiceTest};
#[cfg(feature = "http")]
pub use request::{Request, Upload};
#[cfg(feature = "http")]
pub use response::Response;
pub use rules::{AuthProfile, HostPattern, NetworkRules};
#[cfg(feature = "http")]
pub use tunnel::{Connection, FailedConnection};
pub use url::{Url, form_urlencoded};
