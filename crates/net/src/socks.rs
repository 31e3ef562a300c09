//! The server's side of SOCKS5 (RFC 1928), with no authentication and only `CONNECT`.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::{Destination, parse_url};

pub(crate) const VERSION: u8 = 5;
const NO_AUTHENTICATION: u8 = 0;
const CONNECT: u8 = 1;

// The types of address.
const IPV4: u8 = 1;
const DOMAIN_NAME: u8 = 3;
const IPV6: u8 = 4;

pub(crate) enum Reply {
    Succeeded = 0,
    NotAllowed = 2,
}

/// Answers the client's greeting, and reads where it wants to connect to.
pub(crate) async fn read_request(client: &mut TcpStream) -> io::Result<Destination> {
    let _version = client.read_u8().await?;
    let _authentication_methods = read_length_prefixed(client).await?;
    client.write_all(&[VERSION, NO_AUTHENTICATION]).await?;

    let [VERSION, CONNECT, _reserved, address_type] = read_array(client).await? else {
        return Err(io::ErrorKind::Unsupported.into());
    };
    let mut host = match address_type {
        IPV4 => Ipv4Addr::from(read_array::<4>(client).await?).to_string(),
        DOMAIN_NAME => String::from_utf8_lossy(&read_length_prefixed(client).await?).into_owned(),
        IPV6 => Ipv6Addr::from(read_array::<16>(client).await?).to_string(),
        _ => return Err(io::ErrorKind::Unsupported.into()),
    };
    let port = client.read_u16().await?;

    // It is parsed as a URL, so that it is spelt as the guard expects.
    if host.contains(':') && !host.starts_with('[') {
        host = format!("[{host}]");
    }
    let url = parse_url(&format!("http://{host}:{port}/")).map_err(io::Error::other)?;
    Ok(Destination::from(&url))
}

pub(crate) async fn send_reply(client: &mut TcpStream, reply: Reply) -> io::Result<()> {
    // It ends with the proxy's own address and port, which a client has no use for.
    client.write_all(&[VERSION, reply as u8, 0, IPV4, 0, 0, 0, 0, 0, 0]).await
}

async fn read_array<const N: usize>(client: &mut TcpStream) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    client.read_exact(&mut bytes).await?;
    Ok(bytes)
}

async fn read_length_prefixed(client: &mut TcpStream) -> io::Result<Vec<u8>> {
    let length = client.read_u8().await?;
    let mut bytes = vec![0; length.into()];
    client.read_exact(&mut bytes).await?;
    Ok(bytes)
}
