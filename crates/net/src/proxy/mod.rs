//! The proxy through which all the connections of one command pass the guard.
//!
//! A program gets here in one of two ways. It may use the proxy by HTTP, `CONNECT` or SOCKS5 ([`Proxy::serve`]). Or it
//! connects as if there were none, and the sandbox asks about each address ([`Proxy::open`]). The name behind that address
//! is known because the program's look-ups are answered here too (`names`).

mod authority;
mod credentials;
mod forward;
mod mask;
mod names;

use std::io;
use std::net::{self, SocketAddr};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Handle;
use tokio_util::sync::{CancellationToken, DropGuard};
use toolrack_types::{Error, ErrorCode, error, lock};

pub use crate::judge::{Admission, HostJudge, RefusedHost, Relay};
pub use authority::certificate_bundle;
pub use credentials::Credentials;

use crate::socks::{self, Reply};
use crate::tunnel::copy_both_ways;
use crate::{Destination, Http};
use names::Names;

/// A result names no more.
const MAX_REFUSED: usize = 8;
/// Keeps the loop from spinning while `accept` fails, as when no file descriptor is left.
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(50);

/// One command's proxy. Dropping it closes all its connections.
pub struct Proxy {
    shared: Arc<Shared>,
    _stop_on_drop: DropGuard,
}

/// What the tasks of all its connections share.
struct Shared {
    judge: Arc<dyn HostJudge>,
    credentials: Arc<Credentials>,
    names: Names,
    refused: Mutex<Vec<RefusedHost>>,
    runtime: Handle,
    stop: CancellationToken,
}

/// The far side of a connection that the guard has let through.
enum Upstream {
    Open(TcpStream),
    /// Its requests may need a credential, so they are read and sent one by one.
    Intercepted(Destination),
}

impl Proxy {
    /// Its work runs on `runtime`.
    pub fn new(judge: Arc<dyn HostJudge>, credentials: Arc<Credentials>, runtime: Handle) -> Self {
        let stop = CancellationToken::new();
        let _stop_on_drop = stop.clone().drop_guard();
        let shared = Shared { judge, credentials, names: Names::default(), refused: Mutex::default(), runtime, stop };
        Self { shared: Arc::new(shared), _stop_on_drop }
    }

    /// What decides about its connections.
    pub fn judge(&self) -> &dyn HostJudge {
        &*self.shared.judge
    }

    /// False if every host will be refused.
    pub fn may_admit_any(&self) -> bool {
        self.shared.judge.may_admit_any()
    }

    /// The credentials that it adds.
    pub fn credentials(&self) -> &Credentials {
        &self.shared.credentials
    }

    /// The hosts that it has refused since this was last asked.
    pub fn take_refused(&self) -> Vec<RefusedHost> {
        std::mem::take(&mut lock(&self.shared.refused))
    }

    /// Closes its port and its connections.
    pub fn stop(&self) {
        self.shared.stop.cancel();
    }

    /// Whether it has been stopped.
    pub fn is_stopped(&self) -> bool {
        self.shared.stop.is_cancelled()
    }

    /// Serves the clients of a real port. With a `password`, it serves only HTTP clients that give it.
    pub fn listen(&self, port: net::TcpListener, password: Option<String>) -> io::Result<()> {
        port.set_nonblocking(true)?;
        let _in_runtime = self.shared.runtime.enter();
        let port = TcpListener::from_std(port)?;

        let shared = self.shared.clone();
        self.shared.spawn(async move {
            loop {
                match port.accept().await {
                    Ok((client, _)) => shared.spawn(shared.clone().serve_client(client, password.clone())),
                    Err(_) => tokio::time::sleep(PAUSE_AFTER_FAILED_ACCEPT).await,
                }
            }
        });
        Ok(())
    }

    /// For a connection to the proxy's own address.
    pub fn serve(&self) -> Relay {
        self.relay(|shared, client| shared.serve_client(client, None))
    }

    /// For a connection to a name server.
    pub fn serve_names(&self) -> Relay {
        self.relay(|shared, client| async move { names::serve(&shared, client).await })
    }

    /// For a connection to any other address. It blocks until that is judged and open. `None` means that the command may
    /// connect by itself, since the address is on the loopback.
    pub fn open(&self, address: SocketAddr) -> io::Result<Option<Relay>> {
        let (sender, receiver) = mpsc::channel();
        let shared = self.shared.clone();
        self.shared.spawn(async move { sender.send(shared.open_address(address).await) });

        match receiver.recv() {
            Ok(Ok(Some(upstream))) => Ok(Some(self.relay(|shared, client| shared.carry(client, upstream)))),
            Ok(Ok(None)) => Ok(None),
            _ if address.ip().is_loopback() => Err(io::ErrorKind::ConnectionRefused.into()),
            _ => Err(io::ErrorKind::NetworkUnreachable.into()),
        }
    }

    fn relay<F>(&self, work: impl FnOnce(Arc<Shared>, TcpStream) -> F + Send + 'static) -> Relay
    where
        F: Future<Output = io::Result<()>> + Send + 'static,
    {
        let shared = self.shared.clone();
        Box::new(move |client| {
            shared.clone().spawn(async move {
                client.set_nonblocking(true)?;
                client.set_nodelay(true)?;
                work(shared, TcpStream::from_std(client)?).await
            });
        })
    }
}

impl Shared {
    fn spawn<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) {
        self.runtime.spawn(self.stop.clone().run_until_cancelled_owned(work));
    }

    async fn serve_client(self: Arc<Self>, mut client: TcpStream, password: Option<String>) -> io::Result<()> {
        let mut first_byte = [0];
        client.peek(&mut first_byte).await?;
        if first_byte != [socks::VERSION] || password.is_some() {
            return forward::serve_proxy_requests(self, client, password).await;
        }

        let to = socks::read_request(&mut client).await?;
        let Ok(upstream) = self.open_host(&to).await else {
            return socks::send_reply(&mut client, Reply::NotAllowed).await;
        };
        socks::send_reply(&mut client, Reply::Succeeded).await?;
        self.carry(client, upstream).await
    }

    /// Asks the judge. The question stays open if the program gives up, since it will probably try again.
    async fn admit(self: &Arc<Self>, to: &Destination) -> Result<Http, Error> {
        let judging = self.stop.clone().run_until_cancelled_owned(self.judge.clone().admit(to.clone()));
        match self.runtime.spawn(judging).await {
            Ok(Some(Ok(http))) => Ok(http),
            Ok(Some(Err(refused))) => {
                let error = error!(Denied, "{to} {}", refused.reason);
                self.note_refused(refused);
                Err(error)
            }
            _ => Err(error!(Cancelled, "the command has ended")),
        }
    }

    fn note_refused(&self, refused: RefusedHost) {
        let mut all = lock(&self.refused);
        if all.len() < MAX_REFUSED && !all.iter().any(|known| known.to == refused.to) {
            all.push(refused);
        }
    }

    /// The guard has the last word once it knows where a name leads.
    fn note_if_denied(&self, to: &Destination, error: &Error) {
        if error.code == ErrorCode::Denied {
            let reason = error.message.strip_prefix(&format!("{to} ")).unwrap_or(&error.message);
            self.note_refused(RefusedHost::for_good(to, reason));
        }
    }

    async fn open_host(self: &Arc<Self>, to: &Destination) -> Result<Upstream, Error> {
        let http = self.admit(to).await?;
        if self.credentials.scheme_at(to).is_some() {
            return Ok(Upstream::Intercepted(to.clone()));
        }
        let server = http.connect(to).await.inspect_err(|error| self.note_if_denied(to, error))?;
        Ok(Upstream::Open(server))
    }

    async fn open_address(self: &Arc<Self>, address: SocketAddr) -> Result<Option<Upstream>, Error> {
        let to = self.destination_at(address).await;
        if address.ip().is_loopback() && self.credentials.scheme_at(&to).is_none() {
            self.admit(&to).await?;
            return Ok(None);
        }
        self.open_host(&to).await.map(Some)
    }

    /// The name that the command probably meant, or else the address itself.
    async fn destination_at(&self, address: SocketAddr) -> Destination {
        let port = address.port();
        if let Some(host) = self.names.name_of(address.ip()) {
            return Destination { host, port };
        }
        let localhost = Destination { host: "localhost".into(), port };
        if address.ip().is_loopback() && self.credentials.scheme_at(&localhost).is_some() {
            return localhost;
        }

        // A name in /etc/hosts is never looked up here.
        if !crate::is_public(address.ip()) && !address.ip().is_loopback() {
            for host in self.judge.private_names() {
                let found = tokio::net::lookup_host((host.clone(), port)).await;
                if found.is_ok_and(|mut all| all.any(|one| one == address)) {
                    return Destination { host, port };
                }
            }
        }
        Destination::from(address)
    }

    /// Serves an open connection until it ends.
    async fn carry<C>(self: Arc<Self>, mut client: C, upstream: Upstream) -> io::Result<()>
    where
        C: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    {
        match upstream {
            Upstream::Open(mut server) => copy_both_ways(&mut client, &mut server).await,
            Upstream::Intercepted(to) => forward::serve_intercepted(self, client, to).await,
        }
    }
}
