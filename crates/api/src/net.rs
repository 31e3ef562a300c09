//! The network: the [`Http`] handle, and what it takes and gives. Sending needs the feature `net`.
//!
//! Name a host with [`Plan::contacts`](crate::Plan::contacts), and reach it through [`Context::http`](crate::Context::http).

pub use toolrack_net::{
    AuthProfile, Backoff, BaseUrl, Destination, HostPattern, Http, Url, form_urlencoded, is_public, parse_url,
};
#[cfg(feature = "http")]
pub use toolrack_net::{Connection, FailedConnection, NetworkFailure, Request, Response, Upload};
