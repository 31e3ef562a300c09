//! MCP over Streamable HTTP, for a server that does its own routing and checks.

use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::combinators::BoxBody;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio_util::sync::CancellationToken;
use toolrack_api::REQUEST_BYTES;

use crate::server::Handler;
use crate::{McpServer, Slots};

/// After this a client with `initialize` must make it again. Jobs and approvals belong to the channel, and stay.
const IDLE_TIMEOUT: Duration = Duration::from_secs(3600);

/// One session, for any number of clients of any protocol version.
pub struct Endpoint {
    service: StreamableHttpService<Handler, LocalSessionManager>,
    closed: CancellationToken,
}

impl Endpoint {
    /// Each running call takes one of `slots`.
    pub fn new(server: McpServer, slots: Slots) -> Self {
        let closed = CancellationToken::new();
        let handler = server.into_handler(closed.clone(), slots);
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(IDLE_TIMEOUT);
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            // A stateless call that reports no progress needs no event stream.
            .with_json_response(true)
            .with_max_request_body_bytes(REQUEST_BYTES)
            .with_cancellation_token(closed.clone());
        Self { service: StreamableHttpService::new(move || Ok(handler.clone()), sessions.into(), config), closed }
    }

    /// Answers a request whose sender has been checked.
    pub async fn handle<B>(&self, request: http::Request<B>) -> http::Response<BoxBody<Bytes, Infallible>>
    where
        B: http_body::Body<Error: std::fmt::Display> + Send + 'static,
    {
        self.service.handle(request).await
    }

    /// Ends its clients' streams.
    pub fn close(&self) {
        self.closed.cancel();
    }
}
