//! The routes. Every refusal is an error envelope.

mod activity;
mod changeable;
mod changes;
mod channels;
mod memories;
mod overview;
mod remembered;
mod settings;
mod tools;

use std::sync::Arc;

use axum::body::{Bytes, HttpBody};
use axum::extract::{FromRequest, FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, delete, get, post, put};
use axum::{Extension, Json, Router};
use serde::de::DeserializeOwned;
use serde_json::Value;
use toolrack_api::util::check_json_size;
use toolrack_api::{Error, ErrorCode, REQUEST_BYTES, Reply, Verdict, envelope, error};

pub use self::tools::definitions_in;
use crate::app::{App, Channel};
use crate::identity::{Identity, Role};
use crate::team::Team;

/// The caller's own, or one that an admin looks at.
type Shared = Extension<Arc<App>>;
type Calling = Extension<Arc<Identity>>;
/// There is none over the link to `toolrack console`.
type InTeam = Option<Extension<Arc<Team>>>;
type Answered = Result<Json<Value>, Refusal>;

/// Each request must come with an [`App`] and an [`Identity`].
pub(crate) fn routes() -> Router {
    let for_users = Router::new()
        .route("/mcp", any(mcp))
        .route("/api/tools", get(tools::list))
        .route("/api/tools/{name}", get(tools::describe))
        .route("/api/tools/{name}/execute", post(tools::execute))
        .route("/api/tools/{name}/explain", post(tools::explain))
        .route("/api/definitions/{format}", get(tools::definitions))
        .route("/api/channels", get(channels::list))
        .route("/api/approvals", get(overview::approvals))
        .route("/api/approvals/{id}", post(overview::answer))
        .route("/api/events", get(overview::events))
        .route("/api/overview", get(overview::show))
        .route("/api/log", get(activity::log))
        .route("/api/calls", get(activity::calls))
        .route("/api/calls/{id}", get(activity::call))
        .route("/api/jobs", get(activity::jobs))
        .route("/api/jobs/{id}/stop", post(activity::stop))
        .route("/api/remembered", get(remembered::list))
        .route("/api/remembered/{id}", delete(remembered::revoke))
        .route("/api/changes", get(changes::list))
        .route("/api/changes/{id}", get(changes::show))
        .route("/api/memories", get(memories::list))
        .route("/api/memories/{id}", get(memories::show).put(memories::pin).delete(memories::forget))
        .route("/api/canvas", get(overview::canvases))
        .route("/api/canvas/{id}", get(overview::canvas));
    let for_approvers = Router::new()
        .route("/api/changes/{id}/undo", post(changes::undo))
        .route("/api/changes/{id}/redo", post(changes::redo))
        .route("/api/changes/{id}/rewind", post(changes::rewind));
    let for_admins = Router::new()
        .route("/api/tools", put(settings::set_disabled))
        .route("/api/channels", post(channels::create))
        .route("/api/channels/{id}", put(channels::change).delete(channels::delete))
        .route("/api/settings/agent", get(settings::show).put(settings::merge))
        .route("/api/idle", get(overview::idle));

    for_users
        .merge(for_approvers.route_layer(from_fn_with_state(Role::Approver, require)))
        .merge(for_admins.route_layer(from_fn_with_state(Role::Admin, require)))
}

async fn require(
    State(role): State<Role>,
    Extension(identity): Calling,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    identity.require(role)?;
    Ok(next.run(request).await)
}

pub(crate) async fn no_such_route() -> Refusal {
    error!(NotFound, "there is no such route; see docs/http.md").into()
}

/// Makes a call for a button in the console. Those who may not approve get no more than their agent would, and nobody gets
/// what the channel of their token denies.
async fn call_for_button(app: &App, identity: &Identity, tool: &str, arguments: Value) -> toolrack_api::Result<Reply> {
    let may_approve = identity.role >= Role::Approver;
    if !may_approve || identity.channel(None)?.is_some() {
        let explanation = app.channel(identity.channel(None)?)?.session.explain(tool, arguments.clone()).await;
        if explanation.verdict == Verdict::Deny || (explanation.verdict != Verdict::Allow && !may_approve) {
            return Err(error!(Denied, "{}", explanation.reason));
        }
    }
    app.call_as_person(tool, arguments).await
}

async fn mcp(InChannel(channel): InChannel, request: Request) -> Result<Response, Refusal> {
    let (head, body) = request.into_parts();
    let body = axum::body::Body::from(json_bytes(body).await?);
    Ok(channel.mcp.handle(Request::from_parts(head, body)).await.into_response())
}

pub(crate) struct Refusal(pub StatusCode, pub Error);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = match error.code {
            ErrorCode::InvalidArguments => StatusCode::BAD_REQUEST,
            ErrorCode::Denied => StatusCode::FORBIDDEN,
            ErrorCode::NotFound | ErrorCode::UnknownTool => StatusCode::NOT_FOUND,
            ErrorCode::Conflict => StatusCode::CONFLICT,
            ErrorCode::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            ErrorCode::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self(status, error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self(status, error) = self;
        let retry = (status == StatusCode::TOO_MANY_REQUESTS).then_some([(header::RETRY_AFTER, "1")]);
        (status, retry, Json(envelope(&Err(error)))).into_response()
    }
}

/// A body that is within the limits.
async fn json_bytes(body: axum::body::Body) -> toolrack_api::Result<Bytes> {
    let too_large = || error!(TooLarge, "the request is over 32 MiB, or broke off; send less in one call");
    if body.size_hint().lower() > REQUEST_BYTES as u64 {
        return Err(too_large());
    }
    let bytes = axum::body::to_bytes(body, REQUEST_BYTES).await.map_err(|_| too_large())?;
    check_json_size(&bytes)?;
    Ok(bytes)
}

/// A JSON body, whatever its declared type: `curl -d` declares a form. An empty one is `{}`.
pub(crate) struct Body<T>(pub T);

impl<T: DeserializeOwned> FromRequest<()> for Body<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, (): &()) -> Result<Self, Refusal> {
        let bytes = json_bytes(request.into_body()).await?;
        let mut json = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes);
        if json.trim_ascii().is_empty() {
            json = b"{}";
        }
        let body = serde_json::from_slice(json)
            .map_err(|cause| error!(InvalidArguments, "the body: {:.300}", cause.to_string()))?;
        Ok(Self(body))
    }
}

/// The channel that `?channel=` names.
struct InChannel(Arc<Channel>);

impl FromRequestParts<()> for InChannel {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, (): &()) -> Result<Self, Refusal> {
        let (Some(app), Some(identity)) = (parts.extensions.get::<Arc<App>>(), parts.extensions.get::<Arc<Identity>>())
        else {
            return Err(error!(Denied, "the caller is not known").into());
        };
        let mut named = None;
        // A misspelt parameter would lift the channel's limits.
        for (key, value) in url::form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes()) {
            if key != "server" && (key != "channel" || named.replace(value).is_some()) {
                return Err(error!(InvalidArguments, "the only query parameter is channel").into());
            }
        }
        Ok(Self(app.channel(identity.channel(named.as_deref())?)?))
    }
}

/// Runs work that blocks off the async threads.
pub(crate) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> toolrack_api::Result<T> + Send + 'static,
) -> toolrack_api::Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|cause| error!(Failed, "{cause}"))?
}

/// The value of a parameter in the query, unless it is missing or empty.
pub(crate) fn parameter(uri: &Uri, name: &str) -> Option<String> {
    let mut pairs = url::form_urlencoded::parse(uri.query()?.as_bytes());
    let (_, value) = pairs.find(|(key, value)| key == name && !value.trim().is_empty())?;
    Some(value.into_owned())
}
