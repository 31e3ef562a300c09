//! The SOCKS5 proxy through which all the browser's connections go. It gets names, so it judges and resolves them itself.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::{CancellationToken, DropGuard};
use toolrack_api::net::{Destination, Http, parse_url};
use toolrack_api::util::lock;
use toolrack_api::{Error, Result};

const MAX_FAILURES: usize = 200;

struct Shared {
    guard: Mutex<Http>,
    /// Since they were last taken.
    failures: Mutex<Vec<(Destination, Error)>>,
}

pub(crate) struct Proxy {
    pub address: String,
    shared: Arc<Shared>,
    _running: DropGuard,
}

async fn bytes<const N: usize>(client: &mut TcpStream) -> io::Result<[u8; N]> {
    let mut read = [0; N];
    client.read_exact(&mut read).await.map(|_| read)
}

async fn counted(client: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut read = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut read).await.map(|_| read)
}

/// RFC 1928, with no authentication and only `CONNECT`.
async fn destination(client: &mut TcpStream) -> io::Result<Destination> {
    let _greeting = (client.read_u8().await?, counted(client).await?);
    client.write_all(&[5, 0]).await?;
    let host = match bytes(client).await? {
        [5, 1, _, 1] => Ipv4Addr::from(bytes::<4>(client).await?).to_string(),
        [5, 1, _, 3] => String::from_utf8_lossy(&counted(client).await?).into(),
        [5, 1, _, 4] => Ipv6Addr::from(bytes::<16>(client).await?).to_string(),
        _ => return Err(io::ErrorKind::Unsupported.into()),
    };
    // As a URL, so that it is spelt as the guard expects.
    let host = if host.contains(':') && !host.starts_with('[') { format!("[{host}]") } else { host };
    Ok((&parse_url(&format!("http://{host}:{}/", client.read_u16().await?)).map_err(io::Error::other)?).into())
}

async fn relay(mut client: TcpStream, shared: Arc<Shared>) -> io::Result<()> {
    let (_, to) = (client.set_nodelay(true), destination(&mut client).await?);
    let (guard, reply) = (lock(&shared.guard).clone(), |code| [5, code, 0, 1, 0, 0, 0, 0, 0, 0]);
    match guard.connect(&to).await {
        Ok(mut server) => {
            client.write_all(&reply(0)).await?;
            tokio::io::copy_bidirectional_with_sizes(&mut client, &mut server, 64 << 10, 64 << 10).await.map(drop)
        }
        Err(error) => {
            {
                let mut failures = lock(&shared.failures);
                let is_new = failures.len() < MAX_FAILURES && failures.iter().all(|(known, _)| *known != to);
                failures.extend(is_new.then_some((to, error)));
            }
            client.write_all(&reply(2)).await
        }
    }
}

impl Proxy {
    pub async fn start(guard: Http) -> Result<Self> {
        let failed = |cause| Error::io("the browser's proxy", &cause);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(failed)?;
        let address = format!("socks5://{}", listener.local_addr().map_err(failed)?);
        let (shared, running) = (
            Arc::new(Shared { guard: guard.naming_only(None).into(), failures: Mutex::default() }),
            CancellationToken::new(),
        );
        let (for_relays, stopped) = (shared.clone(), running.clone());
        tokio::spawn(running.clone().run_until_cancelled_owned(async move {
            loop {
                match listener.accept().await {
                    Ok((client, _)) => {
                        _ = tokio::spawn(stopped.clone().run_until_cancelled_owned(relay(client, for_relays.clone())))
                    }
                    Err(_) => tokio::time::sleep(std::time::Duration::from_millis(50)).await,
                }
            }
        }));
        Ok(Self { address, shared, _running: running.drop_guard() })
    }

    /// Takes the rights of the latest call. Only what a call has asked for by its `url` counts as allowed by name.
    pub fn follow(&self, guard: Http, asked_for: Option<Destination>) {
        let mut current = lock(&self.shared.guard);
        *current = guard.naming_only(asked_for.as_ref()).with_hosts_of(&current);
    }

    pub fn take_failures(&self) -> Vec<(Destination, Error)> {
        std::mem::take(&mut lock(&self.shared.failures))
    }
}
