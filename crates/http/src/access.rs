//! Who may talk to the server: the token, and the checks that keep other sites' pages out.

use std::fs;
use std::io::Write;
use std::net::IpAddr;
use std::sync::Arc;

use axum::Json;
use axum::extract::{FromRequest, Request, State};
use axum::http::{HeaderMap, HeaderName, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use toolrack_api::fs::{Folders, create_private_dir};
use toolrack_api::{Error, Result, error};

use crate::api::{Body, Refusal};
use crate::identity::{Authenticator, Identity, Rejection};

/// By this a gateway says whom it has let in. It is an [`Identity`] as JSON, in base64.
pub(crate) const IDENTITY_HEADER: HeaderName = HeaderName::from_static("toolrack-identity");
const MAX_SIGN_IN_BYTES: usize = 16 << 10;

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
    authenticator: Authenticator,
    /// Whoever has its token may call for others.
    is_behind_gateway: bool,
    names: Vec<String>,
    /// On more than loopback, where clients name it by an address. Only a name can be rebound by another site.
    takes_addresses: bool,
}

fn text(headers: &HeaderMap, name: header::HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

impl Access {
    pub fn new(authenticator: Authenticator, names: &[String], bound_to: IpAddr, is_behind_gateway: bool) -> Self {
        let mut names = names.to_vec();
        names.extend(authenticator.oidc.as_ref().map(|oidc| oidc.host().into()));
        Self { authenticator, is_behind_gateway, names, takes_addresses: !bound_to.is_loopback() }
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

    async fn identify(&self, headers: &HeaderMap) -> Result<Identity, Rejection> {
        let given = text(headers, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
        let Some((_, token)) = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
            return Err(Rejection::Invalid("there is no token".into()));
        };
        let identity = self.authenticator.identify(token.trim()).await?;
        match text(headers, IDENTITY_HEADER) {
            Some(named) if self.is_behind_gateway && identity.is_owner() => {
                let json = BASE64_STANDARD.decode(named).unwrap_or_default();
                serde_json::from_slice(&json).map_err(|_| Rejection::Invalid("the gateway named nobody".into()))
            }
            _ => Ok(identity),
        }
    }

    fn ask_for_token(&self, reason: &str, had_one: bool) -> Response {
        let mut parameters = Vec::new();
        if let Some(oidc) = &self.authenticator.oidc {
            parameters.extend(had_one.then(|| r#"error="invalid_token""#.to_owned()));
            parameters.push(format!(r#"resource_metadata="{}""#, oidc.metadata_url()));
        }
        let challenge = format!("Bearer {}", parameters.join(", ")).trim().to_owned();
        let error = error!(Denied, "{reason}; send the header Authorization: Bearer TOKEN");
        ([(header::WWW_AUTHENTICATE, challenge)], Refusal(StatusCode::UNAUTHORIZED, error)).into_response()
    }

    async fn sign_in(&self, request: Request) -> Result<Response, Refusal> {
        let Some(oidc) = &self.authenticator.oidc else { return Ok(Json(json!({ "url": null })).into_response()) };
        if request.method() != Method::POST {
            return Ok(Json(json!({ "url": oidc.authorization_url().await? })).into_response());
        }
        // Anyone can send this, so it may not be as large as a call.
        let limited = request.map(|body| axum::body::Body::new(http_body_util::Limited::new(body, MAX_SIGN_IN_BYTES)));
        let Body(code) = Body::from_request(limited, &()).await?;
        Ok(Json(oidc.trade(code).await?).into_response())
    }

    async fn answer(&self, mut request: Request, next: Next) -> Result<Response, Refusal> {
        if let Some(objection) = self.objection(request.headers()) {
            return Err(error!(Denied, "{objection}").into());
        }
        let path = request.uri().path();
        if path == "/api/sign-in" {
            return self.sign_in(request).await;
        }
        if request.method().is_safe() {
            if path == "/healthz" {
                return Ok(Json(json!({ "ok": true })).into_response());
            }
            if let Some(metadata) = self.authenticator.oidc.as_ref().and_then(|oidc| oidc.metadata_at(path)) {
                return Ok(Json(metadata).into_response());
            }
            if let Some(file) = crate::console::file(path) {
                return Ok(file);
            }
        }

        match self.identify(request.headers()).await {
            Ok(identity) => {
                request.extensions_mut().insert(Arc::new(identity));
                Ok(next.run(request).await)
            }
            Err(Rejection::Invalid(reason)) => {
                Ok(self.ask_for_token(&reason, request.headers().contains_key(header::AUTHORIZATION)))
            }
            Err(Rejection::Other(error)) => Err(error.into()),
        }
    }
}

/// Answers what needs no token. Any other request goes on only with an [`Identity`], and before its body is read.
pub(crate) async fn check(State(access): State<Arc<Access>>, request: Request, next: Next) -> Response {
    let mut response = access.answer(request, next).await.into_response();
    for (name, value) in [(header::X_CONTENT_TYPE_OPTIONS, "nosniff"), (header::CACHE_CONTROL, "no-store")] {
        response.headers_mut().entry(name).or_insert(header::HeaderValue::from_static(value));
    }
    response
}
