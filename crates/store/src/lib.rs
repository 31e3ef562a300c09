//! PostgreSQL, in which several servers can share their memory, tasks, tokens and audit log.
//!
//! [`Database::of`] gives the database that `[store]` names, if it names one. Each user of it has a [`Schema`] with its
//! own tables and version, and takes a [`Connection`] for each piece of work. Connections block, so use them off the async
//! threads. The [`audit`] log is here too, since it must outlast a database that is away.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

pub mod audit;
mod connection;
mod database;
mod schema;
mod value;

pub use connection::Connection;
pub use database::Database;
pub use schema::Schema;
use toolrack_api::{Group, Registry};
pub use value::{Row, Value};

/// Adds the settings table `[store]`.
pub struct StoreGroup;

impl Group for StoreGroup {
    fn name(&self) -> &str {
        "store"
    }

    fn register(&self, registry: &mut Registry) {
        registry.section::<Settings>("store");
    }
}

/// `[store]`.
#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    url_env: Option<String>,
}
