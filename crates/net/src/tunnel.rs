//! A plain connection through the guard, for a client that speaks its own protocol.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::Intercept;
use tokio::io::{AsyncRead, AsyncWrite, copy_bidirectional_with_sizes};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_util::either::Either;
use toolrack_types::{Error, Result, error};
use tower_service::Service;

use crate::client::CONNECT_TIMEOUT;
use crate::http::Purpose;
use crate::pool::tls;
use crate::socks::{self, Reply};
use crate::{Destination, Http, NetworkFailure};

const RELAY_BUFFER_BYTES: usize = 64 << 10;

/// A stream, plain or with TLS.
pub type Connection = Either<TcpStream, TlsStream<TcpStream>>;

/// A connection that the guard refused, or that could not be made.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct FailedConnection {
    /// Where it was to go.
    pub destination: Destination,
    /// Why it did not.
    pub error: Error,
}

pub(crate) async fn copy_both_ways(
    client: &mut (impl AsyncRead + AsyncWrite + Unpin),
    server: &mut TcpStream,
) -> io::Result<()> {
    copy_bidirectional_with_sizes(client, server, RELAY_BUFFER_BYTES, RELAY_BUFFER_BYTES).await?;
    Ok(())
}

fn cannot_connect(to: &Destination, cause: impl std::fmt::Display) -> Error {
    error!(Unavailable, "cannot connect to {to}: {cause}").with_source(NetworkFailure::NotSent)
}

async fn connect_through(proxy: &Intercept, url: &str) -> io::Result<TcpStream> {
    if proxy.uri().scheme_str() != Some("http") {
        return Err(io::Error::other("only an http:// proxy can be used"));
    }
    let mut tunnel = Tunnel::new(proxy.uri().clone(), HttpConnector::new());
    if let Some(credentials) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(credentials.clone());
    }
    let connected = tunnel.call(url.parse().map_err(io::Error::other)?).await;
    let stream = connected.map_err(|cause| io::Error::other(format!("the system's proxy failed: {cause}")))?;
    Ok(stream.into_inner())
}

impl Http {
    /// Connects to one of the admitted addresses of `to`, or through the system's proxy.
    pub async fn connect(&self, to: &Destination) -> Result<TcpStream> {
        self.dial(to, to.port == 443, Purpose::Request).await
    }

    /// Serves one SOCKS5 client until its connection ends. If that cannot be made, `on_failure` runs before the client
    /// is told.
    pub async fn serve_socks(&self, client: TcpStream, on_failure: impl FnOnce(FailedConnection)) -> io::Result<()> {
        self.serve_socks_if(client, |_| std::future::ready(true), on_failure).await
    }

    /// Like [`serve_socks`](Self::serve_socks). A destination that is not wanted is refused before any look-up.
    pub async fn serve_socks_if<F: Future<Output = bool>>(
        &self,
        mut client: TcpStream,
        is_wanted: impl FnOnce(Destination) -> F,
        on_failure: impl FnOnce(FailedConnection),
    ) -> io::Result<()> {
        client.set_nodelay(true)?;
        let destination = socks::read_request(&mut client).await?;
        if !is_wanted(destination.clone()).await {
            return socks::send_reply(&mut client, Reply::NotAllowed).await;
        }
        match self.connect(&destination).await {
            Ok(mut server) => {
                socks::send_reply(&mut client, Reply::Succeeded).await?;
                copy_both_ways(&mut client, &mut server).await
            }
            Err(error) => {
                on_failure(FailedConnection { destination, error });
                socks::send_reply(&mut client, Reply::NotAllowed).await
            }
        }
    }

    /// Connects to a service, with TLS if `is_secure`.
    pub async fn connect_to_service(&self, to: &Destination, is_secure: bool) -> Result<Connection> {
        let stream = self.dial(to, is_secure, Purpose::Service).await?;
        if !is_secure {
            return Ok(Either::Left(stream));
        }
        let name = to.host.trim_matches(['[', ']']).to_owned().try_into().map_err(|cause| cannot_connect(to, cause))?;
        let mut config = tls(true)?;
        config.alpn_protocols.clear();
        let secured = TlsConnector::from(Arc::new(config)).connect(name, stream).await;
        Ok(Either::Right(secured.map_err(|cause| cannot_connect(to, cause))?))
    }

    async fn dial(&self, to: &Destination, is_secure: bool, purpose: Purpose) -> Result<TcpStream> {
        let url = format!("{}://{}:{}/", if is_secure { "https" } else { "http" }, to.host, to.port);
        let mut route = self.route(to, &url, purpose).await?;
        // A route for IPv6 that leads nowhere is commoner than one for IPv4.
        route.addresses.sort_by_key(IpAddr::is_ipv6);
        let pinned: Vec<SocketAddr> = route.addresses.iter().map(|&address| (address, to.port).into()).collect();
        let connecting = async {
            match &route.proxy {
                Some(proxy) => connect_through(proxy, &url).await,
                None => TcpStream::connect(&pinned[..]).await,
            }
        };
        let connected =
            tokio::time::timeout(CONNECT_TIMEOUT, connecting).await.map_err(|_| cannot_connect(to, "timed out"))?;
        let stream = connected.map_err(|cause| cannot_connect(to, cause))?;
        let _ = stream.set_nodelay(true);
        Ok(stream)
    }
}
