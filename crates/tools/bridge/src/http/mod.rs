//! MCP's Streamable HTTP transport, through the network guard.
//!
//! `rmcp` decides what to send and when, and [`GuardedClient`] makes the requests: a POST for each message, a GET for a
//! stream of the server's own messages, and a DELETE to end a session.

mod events;
mod responses;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use http::{HeaderName, HeaderValue, StatusCode};
use rmcp::model::ClientJsonRpcMessage;
use rmcp::transport::common::http_header::{HEADER_LAST_EVENT_ID, HEADER_SESSION_ID, JSON_MIME_TYPE};
use rmcp::transport::streamable_http_client::{StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse};
use toolrack_api::Error;
use toolrack_api::net::{Http, Request, Response, Url};

use crate::login::Tokens;
use events::EventStream;
use responses::BodyType;

const ACCEPTED_TYPES: &str = "text/event-stream, application/json";
/// The transport sets these, so the settings cannot.
const RESERVED_HEADERS: [&str; 3] = ["accept", HEADER_SESSION_ID, HEADER_LAST_EVENT_ID];

/// The headers of the settings, and those that `rmcp` adds for the protocol version.
type Headers = HashMap<HeaderName, HeaderValue>;
type TransportError = StreamableHttpError<NetworkError>;

/// A failure of the guard or the network. It shows only the message, since it becomes part of another error.
#[derive(Debug)]
pub(crate) struct NetworkError {
    message: String,
}

impl fmt::Display for NetworkError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for NetworkError {}

fn network_error(error: Error) -> TransportError {
    TransportError::Client(NetworkError { message: error.message })
}

/// Sends to one address, which is a service of the settings.
#[derive(Clone)]
pub(crate) struct GuardedClient {
    http: Http,
    url: Url,
    /// `None` if the settings give the key.
    tokens: Option<Tokens>,
    /// Set once an event was over the limit.
    met_oversized_event: Arc<AtomicBool>,
}

impl GuardedClient {
    pub fn new(http: Http, url: Url, tokens: Option<Tokens>) -> Self {
        Self { http, url, tokens, met_oversized_event: Arc::default() }
    }

    fn request(&self, method: &str, session_id: Option<&str>, headers: &Headers) -> Result<Request, TransportError> {
        let request = Request::new(self.url.clone()).to_service(true).uncompressed();
        let mut request = request.method(method).map_err(network_error)?;
        request = request.header("accept", ACCEPTED_TYPES).map_err(network_error)?;

        for (name, value) in headers {
            if RESERVED_HEADERS.iter().any(|reserved| reserved.eq_ignore_ascii_case(name.as_str())) {
                return Err(TransportError::ReservedHeaderConflict(name.to_string()));
            }
            let value = String::from_utf8_lossy(value.as_bytes());
            request = request.configured_header(name.as_str(), &value).map_err(network_error)?;
        }
        if let Some(id) = session_id {
            request = request.configured_header(HEADER_SESSION_ID, id).map_err(network_error)?;
        }
        Ok(request)
    }

    /// With the token of a sign-in, if there is one. If the server refuses that, it is renewed once.
    async fn send(&self, request: Request) -> Result<Response, TransportError> {
        let Some(tokens) = &self.tokens else { return self.send_with(request, None).await };
        let token = tokens.current().await.map_err(network_error)?;
        let response = self.send_with(request.clone(), token.as_deref()).await?;

        let Some(refused) = token.filter(|_| response.status() == 401) else { return Ok(response) };
        let renewed = tokens.in_place_of(refused).await.map_err(network_error)?;
        self.send_with(request, Some(&renewed)).await
    }

    async fn send_with(&self, mut request: Request, token: Option<&str>) -> Result<Response, TransportError> {
        if let Some(token) = token {
            request = request.secret("authorization", &format!("Bearer {token}")).map_err(network_error)?;
        }
        // Only the configured origin speaks for the server.
        self.http.send(request.within_origin()).await.map_err(network_error)
    }

    fn events_of(&self, response: Response) -> EventStream {
        events::read(response, self.met_oversized_event.clone())
    }
}

/// `rmcp` passes the address that this client already has, and no bearer token, since that is one of the headers.
impl StreamableHttpClient for GuardedClient {
    type Error = NetworkError;

    async fn post_message(
        &self,
        _uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session_id: Option<Arc<str>>,
        _bearer_token: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, TransportError> {
        let request = self.request("POST", session_id.as_deref(), &headers)?;
        let response = self.send(request.body(JSON_MIME_TYPE, serde_json::to_vec(&message)?)).await?;

        let has_session = session_id.is_some();
        responses::check_access(&response, has_session)?;
        let status = responses::status_of(&response);
        if !status.is_success() {
            return responses::read_refusal(response, &message, has_session).await;
        }
        if matches!(status, StatusCode::ACCEPTED | StatusCode::NO_CONTENT) {
            return Ok(StreamableHttpPostResponse::Accepted);
        }

        // A message that is no request should get a 202, but some servers send a 200 with any body or none.
        let needs_answer = matches!(message, ClientJsonRpcMessage::Request(_));
        if !needs_answer && response.header("content-length").as_deref() == Some("0") {
            return Ok(StreamableHttpPostResponse::Accepted);
        }

        match BodyType::of(&response) {
            BodyType::Events => {
                let new_session_id = responses::session_id_of(&response);
                let events = match &message {
                    ClientJsonRpcMessage::Request(request) => events::read_answer(response, request.id.clone()),
                    _ => self.events_of(response),
                };
                Ok(StreamableHttpPostResponse::Sse(events, new_session_id))
            }
            BodyType::Json => responses::read_json(response, &message).await,
            BodyType::Other if needs_answer => Err(responses::unexpected_type(&response)),
            BodyType::Other => Ok(StreamableHttpPostResponse::Accepted),
        }
    }

    async fn get_stream(
        &self,
        _uri: Arc<str>,
        session_id: Option<Arc<str>>,
        last_event_id: Option<String>,
        _bearer_token: Option<String>,
        headers: Headers,
    ) -> Result<EventStream, TransportError> {
        // `rmcp` resumes a stream that failed, and would get the same event for ever. This error makes it stop.
        if self.met_oversized_event.load(Ordering::SeqCst) {
            return Err(TransportError::ServerDoesNotSupportSse);
        }

        let mut request = self.request("GET", session_id.as_deref(), &headers)?;
        if let Some(id) = last_event_id {
            request = request.configured_header(HEADER_LAST_EVENT_ID, &id).map_err(network_error)?;
        }
        let response = self.send(request).await?;

        responses::check_access(&response, session_id.is_some())?;
        let status = responses::status_of(&response);
        if status == StatusCode::METHOD_NOT_ALLOWED {
            return Err(TransportError::ServerDoesNotSupportSse);
        }
        if !status.is_success() {
            return Err(responses::status_error(&response));
        }
        if BodyType::of(&response) == BodyType::Other {
            return Err(responses::unexpected_type(&response));
        }
        Ok(self.events_of(response))
    }

    async fn delete_session(
        &self,
        _uri: Arc<str>,
        session_id: Arc<str>,
        _bearer_token: Option<String>,
        headers: Headers,
    ) -> Result<(), TransportError> {
        let request = self.request("DELETE", Some(&session_id), &headers)?;
        let response = self.send(request).await?;

        // A server need not let its clients end their sessions.
        let status = responses::status_of(&response);
        if status.is_success() || status == StatusCode::METHOD_NOT_ALLOWED {
            return Ok(());
        }
        Err(responses::status_error(&response))
    }
}
