//! A plain connection through the guard, for a client that speaks its own protocol.

use std::io;
use std::net::SocketAddr;

use hyper_util::client::proxy::matcher::Intercept;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_util::either::Either;

use super::client::{CONNECT_TIME, tls};
use super::{Destination, Guard};
use crate::{Result, error};

const MAX_HEAD_BYTES: usize = 16 << 10;

/// A stream, plain or with TLS.
pub type Connection = Either<TcpStream, TlsStream<TcpStream>>;

async fn through(proxy: &Intercept, Destination { host, port }: &Destination) -> io::Result<TcpStream> {
    let uri = Some(proxy.uri())
        .filter(|uri| uri.scheme_str() == Some("http"))
        .ok_or(io::Error::other("only an http:// proxy can be used"))?;
    let mut stream =
        TcpStream::connect(format!("{}:{}", uri.host().unwrap_or_default(), uri.port_u16().unwrap_or(80))).await?;
    let credentials = proxy
        .basic_auth()
        .and_then(|value| value.to_str().ok())
        .map(|value| format!("Proxy-Authorization: {value}\r\n"));
    let request =
        format!("CONNECT {host}:{port} HTTP/1.1\r\nHost: {host}:{port}\r\n{}\r\n", credentials.unwrap_or_default());
    stream.write_all(request.as_bytes()).await?;
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") && head.len() < MAX_HEAD_BYTES {
        head.push(stream.read_u8().await?);
    }
    match String::from_utf8_lossy(&head).split(' ').nth(1) {
        Some("200") => Ok(stream),
        status => Err(io::Error::other(format!("the system's proxy answers {:.20}", status.unwrap_or_default()))),
    }
}

impl Guard {
    /// Connects to one of the admitted addresses of `to`, or through the system's proxy.
    pub async fn connect(&self, to: &Destination) -> Result<TcpStream> {
        self.dial(to, to.port == 443, false).await
    }

    /// Connects to an address that a service of the settings has given, with TLS if `is_secure`.
    pub async fn connect_trusted(&self, to: &Destination, is_secure: bool) -> Result<Connection> {
        let stream = self.dial(to, is_secure, true).await?;
        if !is_secure {
            return Ok(Either::Left(stream));
        }
        let failed = |cause: &dyn std::fmt::Display| error!(Unavailable, "cannot connect to {to}: {cause}");
        let name = to.host.trim_matches(['[', ']']).to_owned().try_into().map_err(|cause| failed(&cause))?;
        let mut config = tls(true)?;
        config.alpn_protocols.clear();
        let secured = TlsConnector::from(std::sync::Arc::new(config)).connect(name, stream).await;
        secured.map(Either::Right).map_err(|cause| failed(&cause))
    }

    async fn dial(&self, to: &Destination, is_secure: bool, is_trusted: bool) -> Result<TcpStream> {
        let url = format!("{}://{}:{}/", if is_secure { "https" } else { "http" }, to.host, to.port);
        let (mut addresses, proxy) = self.route(to, &url, is_trusted).await?;
        // A route for IPv6 that leads nowhere is commoner than one for IPv4.
        addresses.sort_by_key(std::net::IpAddr::is_ipv6);
        let pinned: Vec<SocketAddr> = addresses.into_iter().map(|address| (address, to.port).into()).collect();
        let connecting = async {
            match &proxy {
                Some(proxy) => through(proxy, to).await,
                None => TcpStream::connect(&pinned[..]).await,
            }
        };
        let connected =
            tokio::time::timeout(CONNECT_TIME, connecting).await.unwrap_or(Err(io::ErrorKind::TimedOut.into()));
        connected
            .inspect(|stream| drop(stream.set_nodelay(true)))
            .map_err(|cause| error!(Unavailable, "cannot connect to {to}: {cause}"))
    }
}
