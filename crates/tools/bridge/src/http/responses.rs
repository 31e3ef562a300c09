//! What a server's HTTP statuses and bodies mean to `rmcp`.

use std::pin::pin;

use futures_util::StreamExt;
use http::StatusCode;
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, ErrorData, RequestId, ServerJsonRpcMessage};
use rmcp::transport::common::http_header::{EVENT_STREAM_MIME_TYPE, JSON_MIME_TYPE};
use rmcp::transport::streamable_http_client::{
    AuthRequiredError, HttpStatusError, InsufficientScopeError, StreamableHttpPostResponse,
};
use toolrack_api::net::Response;
use toolrack_api::{ErrorCode, REQUEST_BYTES};

use super::{TransportError, network_error};
use crate::size::{has_too_many_values, refusal};

/// How much is read of a body that only explains a failure.
const MAX_EXPLANATION_BYTES: usize = 64 << 10;

#[derive(PartialEq)]
pub(super) enum BodyType {
    Json,
    Events,
    Other,
}

impl BodyType {
    pub fn of(response: &Response) -> Self {
        let header = response.header("content-type").unwrap_or_default();
        let media_type = header.split(';').next().unwrap_or_default();
        match media_type.trim().to_ascii_lowercase().as_str() {
            JSON_MIME_TYPE => Self::Json,
            EVENT_STREAM_MIME_TYPE => Self::Events,
            _ => Self::Other,
        }
    }
}

pub(super) fn status_of(response: &Response) -> StatusCode {
    StatusCode::from_u16(response.status()).unwrap_or(StatusCode::BAD_GATEWAY)
}

pub(super) fn session_id_of(response: &Response) -> Option<String> {
    response.header("mcp-session-id")
}

pub(super) fn status_error(response: &Response) -> TransportError {
    HttpStatusError::new(response.status(), response.header("retry-after")).into()
}

pub(super) fn unexpected_type(response: &Response) -> TransportError {
    TransportError::UnexpectedContentType(response.header("content-type"))
}

/// Fails if the server asks for a key or a better one, or has forgotten the session. For that, `rmcp` opens a new one.
pub(super) fn check_access(response: &Response, has_session: bool) -> Result<(), TransportError> {
    match (status_of(response), response.header("www-authenticate")) {
        (StatusCode::UNAUTHORIZED, Some(challenge)) => {
            Err(TransportError::AuthRequired(AuthRequiredError::new(challenge)))
        }
        (StatusCode::FORBIDDEN, Some(challenge)) => {
            Err(TransportError::InsufficientScope(InsufficientScopeError::new(challenge, None)))
        }
        (StatusCode::NOT_FOUND, _) if has_session => Err(TransportError::SessionExpired),
        _ => Ok(()),
    }
}

/// The message in a successful response. It may be missing unless `sent` is a request.
pub(super) async fn read_json(
    mut response: Response,
    sent: &ClientJsonRpcMessage,
) -> Result<StreamableHttpPostResponse, TransportError> {
    let body = match whole_body(&mut response).await {
        Err(TransportError::ResponseBodyTooLarge { .. }) => {
            return Ok(StreamableHttpPostResponse::Json(refusal(id_of(sent).cloned()), None));
        }
        body => body?,
    };
    match serde_json::from_slice(&body) {
        Ok(message) => Ok(StreamableHttpPostResponse::Json(as_answer_to(sent, message), session_id_of(&response))),
        Err(_) if id_of(sent).is_none() => Ok(StreamableHttpPostResponse::Accepted),
        Err(cause) => {
            let reason = format!("it is no JSON-RPC message: {cause}: {:.256}", String::from_utf8_lossy(&body));
            Err(TransportError::UnexpectedServerResponse(reason.into()))
        }
    }
}

/// Reads a response to `sent` whose status is no success. A JSON-RPC error in it is still the server's answer.
pub(super) async fn read_refusal(
    mut response: Response,
    sent: &ClientJsonRpcMessage,
    has_session: bool,
) -> Result<StreamableHttpPostResponse, TransportError> {
    let status = status_of(&response);
    let is_json = BodyType::of(&response) == BodyType::Json;
    if status == StatusCode::TOO_MANY_REQUESTS || (status.is_server_error() && !is_json) {
        return Err(status_error(&response));
    }
    // The status of these must show, whatever their body is.
    if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
        return Err(explained_error(status, &start_of_body(response).await));
    }
    if !is_json {
        let body = start_of_body(response).await;
        check_session(status, has_session, &body)?;
        return match discover_id(sent, status, has_session) {
            Some(id) => Ok(discover_refusal(id, status, &body)),
            None => Err(explained_error(status, &body)),
        };
    }

    let body = match whole_body(&mut response).await {
        Ok(body) => body,
        Err(_) if status.is_server_error() => return Err(status_error(&response)),
        Err(error) => return Err(error),
    };
    if let Some(id) = discover_id(sent, status, has_session) {
        return Ok(discover_refusal(id, status, &body));
    }
    check_session(status, has_session, &body)?;
    match serde_json::from_slice(&body) {
        // A 400 that is not about the request itself may be about the session, so the next call opens another.
        Ok(ServerJsonRpcMessage::Error(refusal))
            if status == StatusCode::BAD_REQUEST && has_session && refusal.id.as_ref() != id_of(sent) =>
        {
            Err(explained_error(status, refusal.error.message.as_bytes()))
        }
        Ok(answer @ ServerJsonRpcMessage::Error(_)) => {
            Ok(StreamableHttpPostResponse::Json(as_answer_to(sent, answer), session_id_of(&response)))
        }
        _ if status.is_server_error() => Err(status_error(&response)),
        _ => Err(explained_error(status, &body)),
    }
}

/// Many servers answer a session that they do not know with 400, and not with 404.
fn check_session(status: StatusCode, has_session: bool, body: &[u8]) -> Result<(), TransportError> {
    let said = String::from_utf8_lossy(body).to_lowercase();
    if has_session
        && status == StatusCode::BAD_REQUEST
        && (said.contains("session") || said.contains("not initialized"))
    {
        return Err(TransportError::SessionExpired);
    }
    Ok(())
}

fn id_of(sent: &ClientJsonRpcMessage) -> Option<&RequestId> {
    match sent {
        ClientJsonRpcMessage::Request(request) => Some(&request.id),
        _ => None,
    }
}

/// An error from a server's HTTP layer has no id or one of its own, and its request would wait for ever.
fn as_answer_to(sent: &ClientJsonRpcMessage, message: ServerJsonRpcMessage) -> ServerJsonRpcMessage {
    match message {
        ServerJsonRpcMessage::Error(refusal) => ServerJsonRpcMessage::error(refusal.error, id_of(sent).cloned()),
        other => other,
    }
}

/// The id of `sent`, if it is the `server/discover` of a handshake and `status` says that the server does not take it.
fn discover_id(sent: &ClientJsonRpcMessage, status: StatusCode, has_session: bool) -> Option<RequestId> {
    let ClientJsonRpcMessage::Request(request) = sent else { return None };
    let is_handshake = !has_session && matches!(request.request, ClientRequest::DiscoverRequest(_));
    if is_handshake && status.is_client_error() { Some(request.id.clone()) } else { None }
}

/// A refusal of `server/discover` as a JSON-RPC error, from which `rmcp` learns which protocol versions to try.
///
/// It gets the request's `id`, since a server that refuses in its HTTP layer sends another or none.
fn discover_refusal(id: RequestId, status: StatusCode, body: &[u8]) -> StreamableHttpPostResponse {
    let error = match serde_json::from_slice(body) {
        Ok(ServerJsonRpcMessage::Error(answer)) => answer.error,
        _ => ErrorData::invalid_request(explanation(status, body), None),
    };
    StreamableHttpPostResponse::Json(ServerJsonRpcMessage::error(error, Some(id)), None)
}

fn explained_error(status: StatusCode, body: &[u8]) -> TransportError {
    TransportError::UnexpectedServerResponse(explanation(status, body).into())
}

fn explanation(status: StatusCode, body: &[u8]) -> String {
    let start = body.get(..MAX_EXPLANATION_BYTES).unwrap_or(body);
    format!("HTTP {status}: {}", String::from_utf8_lossy(start))
}

async fn whole_body(response: &mut Response) -> Result<Vec<u8>, TransportError> {
    match response.bytes(REQUEST_BYTES).await {
        Ok(body) if !has_too_many_values(&body) => Ok(body),
        Err(error) if error.code != ErrorCode::TooLarge => Err(network_error(error)),
        _ => Err(TransportError::ResponseBodyTooLarge { max_size: REQUEST_BYTES }),
    }
}

/// Enough of the body to explain a failure, or as much as came before it broke off.
async fn start_of_body(response: Response) -> Vec<u8> {
    let mut chunks = pin!(response.into_stream());
    let mut start = Vec::new();
    while start.len() < MAX_EXPLANATION_BYTES
        && let Some(Ok(chunk)) = chunks.next().await
    {
        start.extend_from_slice(&chunk);
    }
    start
}
