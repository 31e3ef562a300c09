//! The counterpart of `proxy` in a build without the HTTP client. It lets nothing through.

#![allow(missing_docs, reason = "they are those of `proxy`")]

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex};

use tokio::runtime::Handle;
use toolrack_types::lock;

use crate::AuthProfile;
pub use crate::judge::{Admission, HostJudge, RefusedHost, Relay};

#[derive(Default)]
pub struct Credentials;

impl Credentials {
    pub fn of<'a>(_profiles: impl Iterator<Item = &'a AuthProfile>) -> Self {
        Self
    }

    pub fn variables(&self) -> impl Iterator<Item = &str> {
        std::iter::empty()
    }

    pub fn need_certificates(&self) -> bool {
        false
    }
}

pub fn certificate_bundle() -> io::Result<String> {
    Err(io::ErrorKind::Unsupported.into())
}

pub struct Proxy {
    judge: Arc<dyn HostJudge>,
    refused: Mutex<Option<RefusedHost>>,
}

impl Proxy {
    pub fn new(judge: Arc<dyn HostJudge>, _credentials: Arc<Credentials>, _runtime: Handle) -> Self {
        Self { judge, refused: Mutex::default() }
    }

    pub fn judge(&self) -> &dyn HostJudge {
        &*self.judge
    }

    pub fn may_admit_any(&self) -> bool {
        false
    }

    pub fn credentials(&self) -> &Credentials {
        &Credentials
    }

    pub fn take_refused(&self) -> Vec<RefusedHost> {
        lock(&self.refused).take().into_iter().collect()
    }

    pub fn stop(&self) {}

    pub fn is_stopped(&self) -> bool {
        true
    }

    pub fn listen(&self, _port: TcpListener, _password: Option<String>) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn serve(&self) -> Relay {
        Box::new(drop)
    }

    pub fn serve_names(&self) -> Relay {
        Box::new(drop)
    }

    pub fn open(&self, address: SocketAddr) -> io::Result<Option<Relay>> {
        let reason = "is out of reach, since this toolrack was built without the feature net";
        *lock(&self.refused) = Some(RefusedHost::for_good(&address.into(), reason));
        Err(io::ErrorKind::NetworkUnreachable.into())
    }
}
