//! The requests that the proxy reads as HTTP: those addressed to it, and those to a host that has a credential.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;

use hyper::body::{Body as _, Incoming};
use hyper::header::{self, HeaderMap};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode, Version};
use hyper_util::rt::TokioIo;
use reqwest::Body;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use toolrack_types::{Error, ErrorCode, Result, bail, base64};
use url::Url;

use super::{Shared, authority, mask};
use crate::http::Purpose;
use crate::{Destination, client, parse_url};

/// The headers that are about one connection, and are not passed on.
const OF_THE_CONNECTION: [&str; 7] =
    ["connection", "keep-alive", "proxy-connection", "proxy-authorization", "te", "transfer-encoding", "upgrade"];

/// Serves a client that knows that it talks to a proxy.
pub(super) async fn serve_proxy_requests(
    shared: Arc<Shared>,
    client: TcpStream,
    password: Option<String>,
) -> io::Result<()> {
    let login = password.map(|password| format!("Basic {}", base64(format!("toolrack:{password}").as_bytes())));
    let service = service_fn(move |request: Request<Incoming>| {
        let given = request.headers().get(header::PROXY_AUTHORIZATION);
        let is_let_in = login.as_ref().is_none_or(|login| given.is_some_and(|given| given == login));
        let shared = shared.clone();
        async move {
            if !is_let_in {
                return Ok::<_, Infallible>(demand_for_password());
            }
            Ok(answer_as_proxy(shared, request).await.unwrap_or_else(failure))
        }
    });
    let connection = http1::Builder::new().half_close(true).serve_connection(TokioIo::new(client), service);
    connection.with_upgrades().await.map_err(io::Error::other)
}

async fn answer_as_proxy(shared: Arc<Shared>, request: Request<Incoming>) -> Result<Response<Body>> {
    if request.method() != Method::CONNECT {
        let url = parse_url(&request.uri().to_string())?;
        return forward(&shared, url, request).await;
    }

    let to = Destination::from(&parse_url(&format!("http://{}/", request.uri()))?);
    let upstream = shared.open_host(&to).await?;
    shared.clone().spawn(async move {
        let client = hyper::upgrade::on(request).await.map_err(io::Error::other)?;
        shared.carry(TokioIo::new(client), upstream).await
    });
    Ok(Response::new(Body::default()))
}

/// Serves a client that takes the connection for one to `to` itself.
pub(super) async fn serve_intercepted<C>(shared: Arc<Shared>, client: C, to: Destination) -> io::Result<()>
where
    C: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let scheme = shared.credentials.scheme_at(&to).unwrap_or("http");
    let origin = format!("{scheme}://{}:{}", to.host, to.port);
    if scheme == "https" {
        let client = authority::acceptor_for(&to.host)?.accept(client).await?;
        return serve_origin(shared, client, origin).await;
    }
    serve_origin(shared, client, origin).await
}

async fn serve_origin(
    shared: Arc<Shared>,
    client: impl AsyncRead + AsyncWrite + Unpin,
    origin: String,
) -> io::Result<()> {
    let service = service_fn(move |request: Request<Incoming>| {
        let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
        let url = parse_url(&format!("{origin}/{}", path.strip_prefix('/').unwrap_or(path)));
        let shared = shared.clone();
        async move {
            let answer = match url {
                Ok(url) => forward(&shared, url, request).await,
                Err(error) => Err(error),
            };
            Ok::<_, Infallible>(answer.unwrap_or_else(failure))
        }
    });
    let connection = http1::Builder::new().half_close(true).serve_connection(TokioIo::new(client), service);
    connection.await.map_err(io::Error::other)
}

/// Sends one request on. A redirect goes back to the program, which asks again.
async fn forward(shared: &Arc<Shared>, url: Url, request: Request<Incoming>) -> Result<Response<Body>> {
    let to = Destination::from(&url);
    let http = shared.admit(&to).await?;
    let route = http.route(&to, url.as_str(), Purpose::Request).await;
    let route = route.inspect_err(|error| shared.note_if_denied(&to, error))?;
    let client = http.permit.connections.pool.client(&url, &route)?;

    let (parts, body) = request.into_parts();
    let mut headers = parts.headers;
    remove_connection_headers(&mut headers);
    // Another name in it could reach another site at the same address.
    headers.remove(header::HOST);

    let credential = shared.credentials.for_url(&url);
    if let Some(credential) = credential {
        if parts.method == Method::TRACE {
            bail!(Denied, "TRACE would send the credential back");
        }
        headers.insert(credential.header.name.clone(), credential.header.value.clone());
        // The answer must be plain for an echo of the secret to be found in it.
        headers.remove(header::ACCEPT_ENCODING);
    }

    let mut outgoing = reqwest::Request::new(parts.method, url);
    *outgoing.headers_mut() = headers;
    if !body.is_end_stream() {
        *outgoing.body_mut() = Some(Body::wrap(body));
    }
    let answer = client.execute(outgoing).await.map_err(|error| client::failure(&to, &error))?;

    let mut answer = Response::<Body>::from(answer);
    *answer.version_mut() = Version::HTTP_11;
    remove_connection_headers(answer.headers_mut());
    for secret in credential.iter().flat_map(|credential| &credential.secrets) {
        answer = mask::without_secret(answer, secret.as_bytes());
    }
    Ok(answer)
}

fn remove_connection_headers(headers: &mut HeaderMap) {
    for name in OF_THE_CONNECTION {
        headers.remove(name);
    }
}

fn failure(error: Error) -> Response<Body> {
    let mut response = Response::new(Body::from(format!("toolrack's sandbox: {}\n", error.message)));
    *response.status_mut() = match error.code {
        ErrorCode::Denied => StatusCode::FORBIDDEN,
        ErrorCode::InvalidArguments => StatusCode::BAD_REQUEST,
        _ => StatusCode::BAD_GATEWAY,
    };
    response
}

fn demand_for_password() -> Response<Body> {
    let mut response = Response::new(Body::default());
    *response.status_mut() = StatusCode::PROXY_AUTHENTICATION_REQUIRED;
    let challenge = header::HeaderValue::from_static("Basic realm=\"toolrack\"");
    response.headers_mut().insert(header::PROXY_AUTHENTICATE, challenge);
    response
}
