//! The console's side of the link: it takes the toolracks that join, and sends them requests.

use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Body;
use axum::http::{Method, Request, header};
use axum::response::Response;
use hyper::client::conn::http2::{self, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use toolrack_api::fs::{Folders, create_private_dir, folder_lock, stored};
use toolrack_api::util::{lock, random_secret, sha256};
use toolrack_api::{Error, Result, bail, error};

use super::{FORMAT, Hello, Invitation, Welcome, folder, invitation_file, receive, send, socket};

const GREETING_TIMEOUT: Duration = Duration::from_secs(5);
/// Keeps the loop from spinning while `accept` fails, as when no file descriptor is left.
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(50);

/// A toolrack that has joined.
#[derive(Clone)]
pub(super) struct Server {
    pub id: String,
    sender: SendRequest<Body>,
    secret: String,
}

impl Server {
    /// `path` includes the query.
    pub async fn request(&self, method: Method, path: &str, body: Body) -> Result<Response> {
        let request = Request::builder()
            .method(method)
            .uri(format!("http://toolrack{path}"))
            .header(header::AUTHORIZATION, &self.secret)
            .body(body)
            .map_err(|cause| error!(InvalidArguments, "{cause}"))?;
        match self.sender.clone().send_request(request).await {
            Ok(response) => Ok(response.map(Body::new)),
            Err(cause) => Err(error!(Unavailable, "that toolrack has ended").with_source(cause)),
        }
    }
}

pub(crate) struct Hub {
    invitation: Invitation,
    invitation_file: PathBuf,
    /// The console's address, once it has one.
    url: watch::Sender<Option<String>>,
    /// The oldest first.
    servers: Mutex<Vec<Server>>,
    pub(super) closed: CancellationToken,
    /// Keeps a second console out.
    _lock: File,
}

impl Hub {
    pub fn open(folders: &Folders) -> Result<Arc<Self>> {
        let folder = folder(folders);
        let failed = |cause| Error::io(folder.display(), &cause);
        create_private_dir(&folder).map_err(failed)?;
        let folder_lock = folder_lock(&folder).map_err(failed)?;
        if folder_lock.try_lock().is_err() {
            bail!(Conflict, "a console runs already; use that one, or end it first");
        }

        let (listener, port) = socket::listen(&folder).map_err(failed)?;
        let invitation = Invitation {
            format: FORMAT,
            port,
            secret_of_servers: random_secret()?,
            secret_of_console: random_secret()?,
        };
        let invitation_file = invitation_file(folders);
        stored::save(&invitation_file, &invitation)?;

        let hub = Arc::new(Self {
            invitation,
            invitation_file,
            url: watch::Sender::new(None),
            servers: Mutex::default(),
            closed: CancellationToken::new(),
            _lock: folder_lock,
        });
        tokio::spawn(hub.closed.clone().run_until_cancelled_owned(hub.clone().accept(listener)));
        Ok(hub)
    }

    pub fn set_url(&self, url: String) {
        self.url.send_replace(Some(url));
    }

    pub fn close(&self) {
        self.closed.cancel();
        let _ = std::fs::remove_file(&self.invitation_file);
    }

    pub(super) fn servers(&self) -> Vec<Server> {
        let mut servers = lock(&self.servers);
        servers.retain(|server| !server.sender.is_closed());
        servers.clone()
    }

    async fn accept(self: Arc<Self>, listener: socket::Listener) {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => {
                    drop(tokio::spawn(self.closed.clone().run_until_cancelled_owned(self.clone().keep(stream))))
                }
                Err(_) => sleep(PAUSE_AFTER_FAILED_ACCEPT).await,
            }
        }
    }

    /// Lists the toolrack for as long as its connection lasts.
    async fn keep(self: Arc<Self>, mut stream: socket::Stream) -> Option<()> {
        let hello: Hello = timeout(GREETING_TIMEOUT, receive(&mut stream)).await.ok()?.ok()?;
        if sha256(hello.secret.as_bytes()) != sha256(self.invitation.secret_of_servers.as_bytes()) {
            return None;
        }
        let url = self.url.subscribe().wait_for(Option::is_some).await.ok()?.clone()?;
        send(&mut stream, &Welcome { url }).await.ok()?;
        let (sender, connection) = http2::handshake(TokioExecutor::new(), TokioIo::new(stream)).await.ok()?;

        let secret = self.invitation.secret_of_console.clone();
        lock(&self.servers).push(Server { id: hello.id, sender, secret });
        let _ = connection.await;
        Some(())
    }
}
