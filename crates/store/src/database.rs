//! The database that the settings name, and its pool of connections.

use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use tokio_postgres::Config;
use toolrack_api::util::lock;
use toolrack_api::util::variables::secret;
use toolrack_api::{Error, Result, View, error};

use crate::audit::Shipper;
use crate::connection::away;
use crate::{Connection, Schema, Settings};

/// PostgreSQL takes 100 by default, which several servers must share.
const MAX_CONNECTIONS: usize = 8;
const WAITING_TIMEOUT: Duration = Duration::from_secs(5);

/// A PostgreSQL database. It connects when it is used, and again after a failure.
#[derive(Clone)]
pub struct Database(Arc<Shared>);

struct Shared {
    url: String,
    config: Config,
    pool: Mutex<Pool>,
    given_back: Condvar,
    shipper: OnceLock<Shipper>,
}

#[derive(Default)]
struct Pool {
    idle: Vec<Connection>,
    in_use: usize,
}

/// The right to use one connection.
struct Turn<'a>(&'a Shared);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        lock(&self.0.pool).in_use -= 1;
        self.0.given_back.notify_one();
    }
}

impl PartialEq for Database {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Database {
    /// `None` if the stores are local files. A variable that is not set is an error, and no reason to use those.
    pub fn of(view: View) -> Result<Option<Self>> {
        static KNOWN: Mutex<Vec<Database>> = Mutex::new(Vec::new());
        let settings = view.section::<Settings>();
        // A trial must not leave its made-up facts there.
        let Some(variable) = settings.url_env.as_ref().filter(|_| !view.is_trial()) else { return Ok(None) };
        let url = secret(variable).map_err(|error| error.within("store.url_env"))?;

        let mut known = lock(&KNOWN);
        if let Some(database) = known.iter().find(|database| database.0.url == url) {
            return Ok(Some(database.clone()));
        }
        let config = parse(&url).map_err(|error| error.within(variable))?;
        let shared =
            Shared { url, config, pool: Mutex::default(), given_back: Condvar::new(), shipper: OnceLock::new() };
        known.push(Self(Arc::new(shared)));
        Ok(known.last().cloned())
    }

    /// Runs `work` with a connection, once the tables of `schema` are up to date.
    pub fn with<T, E: From<Error>>(
        &self,
        schema: &Schema,
        work: impl FnOnce(&Connection) -> Result<T, E>,
    ) -> Result<T, E> {
        let (_turn, idle) = self.wait_for_turn()?;
        let connection = match idle {
            Some(connection) => connection,
            None => Connection::open(&self.0.config)?,
        };
        schema.prepare(&connection)?;
        let result = work(&connection);
        if connection.is_reusable() {
            lock(&self.0.pool).idle.push(connection);
        }
        result
    }

    /// A connection outside the pool, for a lock that is held for long.
    pub fn own_connection(&self, schema: &Schema) -> Result<Connection> {
        let connection = Connection::open(&self.0.config)?;
        schema.prepare(&connection)?;
        Ok(connection)
    }

    pub(crate) fn shipper(&self) -> &OnceLock<Shipper> {
        &self.0.shipper
    }

    fn wait_for_turn(&self) -> Result<(Turn<'_>, Option<Connection>)> {
        let is_full = |pool: &mut Pool| pool.in_use >= MAX_CONNECTIONS;
        let waited = self.0.given_back.wait_timeout_while(lock(&self.0.pool), WAITING_TIMEOUT, is_full);
        let (mut pool, waited) = waited.unwrap_or_else(PoisonError::into_inner);
        if waited.timed_out() {
            return Err(away("all its connections are busy"));
        }
        pool.in_use += 1;
        pool.idle.retain(Connection::is_reusable);
        Ok((Turn(&self.0), pool.idle.pop()))
    }
}

fn parse(url: &str) -> Result<Config> {
    // The certificate is always checked, so these need no mode of their own.
    let url =
        url.trim().replace("sslmode=verify-full", "sslmode=require").replace("sslmode=verify-ca", "sslmode=require");
    let mut config: Config = url.parse().map_err(|cause: tokio_postgres::Error| {
        let detail = std::error::Error::source(&cause).map(ToString::to_string).unwrap_or_default();
        error!(InvalidArguments, "this is no address like postgresql://USER:PASSWORD@HOST/DATABASE: {detail}")
    })?;
    config.application_name("toolrack");
    Ok(config)
}
