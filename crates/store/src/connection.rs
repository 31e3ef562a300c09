//! One connection, whose calls block and have a time limit.

use std::cell::Cell;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::runtime::Handle;
use tokio_postgres::config::SslMode;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;
use toolrack_api::{Error, Result, error};

use crate::{Row, Value};

const CONNECTING_TIMEOUT: Duration = Duration::from_secs(5);
const QUERY_TIMEOUT: Duration = Duration::from_secs(20);
/// The tables are in a schema of their own. The rest of the path still finds pgvector, wherever that was installed.
/// By the keepalives, the database soon frees the locks of a machine that has vanished.
const SESSION_SETTINGS: &str = "SELECT set_config('search_path', 'toolrack,' || current_setting('search_path'), false);
    SET tcp_keepalives_idle = 20; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 4";

/// A session with the database.
pub struct Connection {
    client: Client,
    /// After a failure, nobody knows what state it is in.
    has_failed: Cell<bool>,
    in_transaction: Cell<bool>,
}

impl Connection {
    pub(crate) fn open(config: &Config) -> Result<Self> {
        let tls = MakeRustlsConnect::new(tls_for(config)?);
        let (client, traffic) = wait_for(config.connect(tls), CONNECTING_TIMEOUT)?;
        runtime()?.spawn(traffic);
        wait_for(client.batch_execute(SESSION_SETTINGS), CONNECTING_TIMEOUT)?;
        Ok(Self { client, has_failed: false.into(), in_transaction: false.into() })
    }

    /// Whether it is open, and as it was when it was new.
    pub fn is_reusable(&self) -> bool {
        !self.client.is_closed() && !self.has_failed.get() && !self.in_transaction.get()
    }

    /// Runs one statement, whose parameters are `$1` and so on.
    pub fn query(&self, sql: &str, values: &[Value]) -> Result<Vec<Row>> {
        let converted: Vec<_> = values.iter().map(|value| value.to_postgres()).collect();
        let mut parameters = Vec::new();
        for (value, kind) in &converted {
            parameters.push((value.as_ref() as &(dyn ToSql + Sync), kind.clone()));
        }
        let rows = self.wait_for(self.client.query_typed(sql, &parameters))?;
        Ok(rows.into_iter().map(Row).collect())
    }

    /// Runs statements that have no parameters.
    pub fn run(&self, sql: &str) -> Result<()> {
        self.wait_for(self.client.batch_execute(sql))
    }

    /// Runs `work` in the transaction that `begin` starts. It lands only if `work` succeeds.
    pub fn transaction<T, E: From<Error>>(&self, begin: &str, work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        self.in_transaction.set(true);
        self.run(begin)?;
        let result = work();
        // A connection that has failed is closed, which rolls back without a second wait.
        if !self.has_failed.get() || result.is_ok() {
            self.run(if result.is_ok() { "COMMIT" } else { "ROLLBACK" })?;
            self.in_transaction.set(false);
        }
        result
    }

    fn wait_for<T>(&self, work: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
        wait_for(work, QUERY_TIMEOUT).inspect_err(|_| self.has_failed.set(true))
    }
}

/// The sockets have a thread of their own, so that a caller can wait on any other.
fn runtime() -> Result<&'static Handle> {
    static RUNTIME: OnceLock<Result<Handle>> = OnceLock::new();
    let start = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let handle = runtime.handle().clone();
        std::thread::Builder::new()
            .name("postgres".into())
            .spawn(move || runtime.block_on(std::future::pending::<()>()))?;
        Ok(handle)
    };
    RUNTIME.get_or_init(|| start().map_err(|cause| Error::io("the database", &cause))).as_ref().map_err(Error::clone)
}

fn wait_for<T>(work: impl Future<Output = Result<T, tokio_postgres::Error>>, limit: Duration) -> Result<T> {
    let _in_runtime = runtime()?.enter();
    // The calling task's share of time must not hold this back, since that task cannot yield here.
    let limited = tokio::task::unconstrained(tokio::time::timeout(limit, work));
    match futures_executor::block_on(limited) {
        Ok(result) => result.map_err(explain),
        Err(_) => Err(away(&format!("no answer in {limit:?}"))),
    }
}

pub(crate) fn away(cause: &str) -> Error {
    error!(Unavailable, "the database cannot be reached ({cause}); try again shortly")
}

fn explain(failure: tokio_postgres::Error) -> Error {
    // Those of a connection, of resources that have run out, and of a server that starts or stops.
    const PASSING_CLASSES: [&str; 3] = ["08", "53", "57"];
    let Some(refusal) = failure.as_db_error() else {
        let cause = std::error::Error::source(&failure).map(|cause| format!(": {cause}"));
        return away(&format!("{failure}{}", cause.unwrap_or_default()));
    };
    if PASSING_CLASSES.iter().any(|class| refusal.code().code().starts_with(class)) {
        return away(refusal.message());
    }
    error!(Failed, "the database refuses: {}", refusal.message())
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with no more than a C compiler")]
fn tls_for(config: &Config) -> Result<ClientConfig> {
    let unusable = |cause| error!(Unavailable, "the system's certificates cannot be used: {cause}");
    let cryptography = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ClientConfig::builder_with_provider(cryptography).with_safe_default_protocol_versions();
    let builder = builder.map_err(unusable)?;
    if config.get_ssl_mode() == SslMode::Disable {
        return Ok(builder.with_root_certificates(RootCertStore::empty()).with_no_client_auth());
    }
    Ok(builder.with_platform_verifier().map_err(unusable)?.with_no_client_auth())
}
