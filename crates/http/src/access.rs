//! Who may talk to the server: the token, and the checks that keep other sites' pages out.

use std::fs;
use std::io::Write;
use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use toolrack_api::fs::{Folders, create_private_dir};
use toolrack_api::util::sha256;
use toolrack_api::{Error, Result, error};

use crate::api::Refusal;

/// The token that is kept in the private state, made on first need.
pub(crate) fn stored_token(folders: &Folders) -> Result<String> {
    let file = folders.token_file();
    let read = || fs::read_to_string(&file).map(|token| token.trim().to_owned());
    if let Some(token) = read().ok().filter(|token| !token.is_empty()) {
        return Ok(token);
    }
    let secret = toolrack_api::util::random_secret()?;
    let make = || {
        create_private_dir(&folders.state)?;
        // Two servers that start together must end up with the same token.
        let _lock = toolrack_api::fs::lock_folder(&folders.state);
        let mut opened = toolrack_api::fs::private_options().append(true).create(true).open(&file)?;
        if read()?.is_empty() {
            opened.write_all(secret.as_bytes())?;
        }
        read()
    };
    make().map_err(|cause| Error::io(file.display(), &cause))
}

pub(crate) struct Access {
    /// Hashes are compared, so that the time taken says nothing about the token.
    token_hash: String,
    names: Vec<String>,
    /// On more than loopback, where clients name it by an address. Only a name can be rebound by another site.
    takes_addresses: bool,
}

fn text(headers: &HeaderMap, name: header::HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

impl Access {
    pub fn new(token: &str, names: &[String], bound_to: IpAddr) -> Self {
        Self { token_hash: sha256(token.as_bytes()), names: names.to_vec(), takes_addresses: !bound_to.is_loopback() }
    }

    /// The port is not looked at, since a tunnel may change it.
    fn is_own_host(&self, host: &str) -> bool {
        let name = match host.rsplit_once(':') {
            Some((name, port)) if port.parse::<u16>().is_ok() => name,
            _ => host,
        };
        if let Ok(address) = name.trim_matches(['[', ']']).parse::<IpAddr>()
            && (address.is_loopback() || self.takes_addresses)
        {
            return true;
        }
        name.eq_ignore_ascii_case("localhost") || self.names.iter().any(|own| own.eq_ignore_ascii_case(name))
    }

    fn objection(&self, headers: &HeaderMap) -> Option<&'static str> {
        let host = text(headers, header::HOST).unwrap_or_default();
        if !self.is_own_host(host) {
            return Some("this Host is not the server's; http.allowed_hosts adds names");
        }
        match text(headers, header::ORIGIN)?.split_once("://") {
            Some(("http" | "https", site)) if site.eq_ignore_ascii_case(host) => None,
            _ => Some("pages of other origins may not call this server"),
        }
    }

    fn has_token(&self, headers: &HeaderMap) -> bool {
        let given = text(headers, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
        given.is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer") && sha256(token.trim().as_bytes()) == self.token_hash
        })
    }
}

/// Runs before any body is read.
pub(crate) async fn check(State(access): State<Arc<Access>>, request: Request, next: Next) -> Response {
    let path = request.uri().path();
    let is_public = request.method().is_safe() && (path == "/healthz" || crate::console::has(path));
    let mut response = match access.objection(request.headers()) {
        Some(objection) => Refusal(StatusCode::FORBIDDEN, error!(Denied, "{objection}")).into_response(),
        None if is_public || access.has_token(request.headers()) => next.run(request).await,
        None => {
            let refusal =
                Refusal(StatusCode::UNAUTHORIZED, error!(Denied, "send the header Authorization: Bearer TOKEN"));
            ([(header::WWW_AUTHENTICATE, "Bearer")], refusal).into_response()
        }
    };
    for (name, value) in [(header::X_CONTENT_TYPE_OPTIONS, "nosniff"), (header::CACHE_CONTROL, "no-store")] {
        response.headers_mut().entry(name).or_insert(header::HeaderValue::from_static(value));
    }
    response
}
