//! The proxy through which all the browser's connections go.
//!
//! The browser sends it host names and not addresses, so the network guard both judges and resolves them.

use std::io;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::{CancellationToken, DropGuard};
use toolrack_api::net::{Destination, FailedConnection, Http};
use toolrack_api::util::lock;
use toolrack_api::{Error, Result};

use crate::devtools::DevTools;
use crate::own_calls::is_for_a_page;

const MAX_FAILURES: usize = 200;
/// Keeps the loop from spinning while `accept` fails, as when no file descriptor is left.
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(50);

pub(crate) struct Proxy {
    /// Such as `socks5://127.0.0.1:40000`.
    pub address: String,
    relay: Arc<Relay>,
    /// Dropping it closes the port and every connection.
    _stop_on_drop: DropGuard,
}

/// What the tasks of all connections share.
struct Relay {
    guard: Mutex<Http>,
    /// It knows what pages have asked for.
    devtools: OnceLock<Weak<DevTools>>,
    /// Since they were last taken, and one for each destination.
    failures: Mutex<Vec<FailedConnection>>,
}

impl Proxy {
    pub async fn start(guard: Http) -> Result<Self> {
        let cannot_listen = |cause| Error::io("the browser's proxy", &cause);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(cannot_listen)?;
        let address = format!("socks5://{}", listener.local_addr().map_err(cannot_listen)?);

        let relay = Arc::new(Relay {
            guard: Mutex::new(guard.naming_only(None)),
            devtools: OnceLock::new(),
            failures: Mutex::default(),
        });
        let stop = CancellationToken::new();
        let accepting = accept_connections(listener, relay.clone(), stop.clone());
        tokio::spawn(stop.clone().run_until_cancelled_owned(accepting));
        Ok(Self { address, relay, _stop_on_drop: stop.drop_guard() })
    }

    /// Takes the rights of the latest call. Only what a call has asked for by its `url` counts as allowed by name.
    pub fn update_guard(&self, guard: Http, requested: Option<&Destination>) {
        let mut current = lock(&self.relay.guard);
        *current = guard.naming_only(requested).with_hosts_of(&current);
    }

    pub fn follow(&self, devtools: &Arc<DevTools>) {
        let _ = self.relay.devtools.set(Arc::downgrade(devtools));
    }

    pub fn take_failures(&self) -> Vec<FailedConnection> {
        std::mem::take(&mut lock(&self.relay.failures))
    }
}

async fn accept_connections(listener: TcpListener, relay: Arc<Relay>, stop: CancellationToken) {
    loop {
        let Ok((client, _address)) = listener.accept().await else {
            tokio::time::sleep(PAUSE_AFTER_FAILED_ACCEPT).await;
            continue;
        };
        let serving = relay.clone().serve(client);
        tokio::spawn(stop.clone().run_until_cancelled_owned(serving));
    }
}

impl Relay {
    async fn serve(self: Arc<Self>, client: TcpStream) -> io::Result<()> {
        let guard = lock(&self.guard).clone();
        let devtools = self.devtools.get().and_then(Weak::upgrade);
        let is_wanted = |to: Destination| async move { is_for_a_page(&to.host, devtools.as_deref()).await };
        guard.serve_socks_if(client, is_wanted, |failure| self.record_failure(failure)).await
    }

    fn record_failure(&self, new: FailedConnection) {
        let mut failures = lock(&self.failures);
        let is_known = failures.iter().any(|failure| failure.destination == new.destination);
        if !is_known && failures.len() < MAX_FAILURES {
            failures.push(new);
        }
    }
}
