//! Language servers: finding them, keeping them up to date, and asking them.

mod access;
mod catalog;
mod connection;
mod diagnostics;
mod documents;
mod follower;
mod messages;
mod pool;
mod questions;
mod reach;
mod server;

pub(crate) use access::Access;
pub(crate) use catalog::{Project, is_served};
pub(crate) use messages::{Diagnostic, FileEdits, Location, Position};
pub(crate) use pool::{Permit, Permits};
pub(crate) use questions::Asked;
pub(crate) use reach::{is_followed, is_followed_folder};
pub(crate) use server::Server;
