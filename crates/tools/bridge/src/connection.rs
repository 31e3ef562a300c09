//! One connection to a server, over stdio or Streamable HTTP, in whichever protocol version it speaks.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rmcp::model::{ClientRequest, ErrorCode as RpcCode, ErrorData, ProgressToken, ProtocolVersion, ServerResult};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, PeerRequestOptions, RequestHandle, RunningService,
    serve_client_with_lifecycle,
};
use rmcp::{RoleClient, ServiceError};
use serde_json::{Value, json};
use toolrack_api::exec::{ProcessGroup, StopOnDrop};
use toolrack_api::{Context, Error, Result, clip, error};

use crate::launcher::Launcher;
use crate::notifications::NotificationHandler;
use crate::settings::Config;
use crate::size::TOO_LARGE;

/// How long a server that has closed its output gets to exit, so that its status and the end of its stderr are known.
const EXIT_TIMEOUT: Duration = Duration::from_millis(300);
const MAX_CAUSE_BYTES: usize = 300;

pub(crate) struct Connection {
    service: RunningService<RoleClient, NotificationHandler>,
    /// `None` for a server on HTTP.
    process: Option<StopOnDrop>,
    is_broken: AtomicBool,
}

/// Why a connection could not be opened.
enum OpenFailure {
    /// The server did not take this handshake, but may take the other.
    Handshake(Error),
    Fatal(Error),
}

/// Why a request brought no result.
pub(crate) struct RequestFailure {
    pub error: Error,
    /// If not, the request can be sent again.
    pub may_have_arrived: bool,
}

/// Opening.
impl Connection {
    /// Nearly every server takes `initialize`, and one that does not says so at once. An old one that is sent
    /// `server/discover` first may crash or never answer.
    pub async fn open(config: &Config, processes: &ProcessGroup, launcher: &Launcher) -> Result<Self> {
        let first_refusal = match Self::open_with(ClientLifecycleMode::Initialize, config, processes, launcher).await {
            Ok(connection) => return Ok(connection),
            Err(OpenFailure::Fatal(error)) => return Err(error),
            Err(OpenFailure::Handshake(error)) => error,
        };

        let discover = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
        match Self::open_with(discover, config, processes, launcher).await {
            Ok(connection) => Ok(connection),
            Err(OpenFailure::Fatal(error)) => Err(error),
            Err(OpenFailure::Handshake(_)) => Err(first_refusal),
        }
    }

    async fn open_with(
        handshake: ClientLifecycleMode,
        config: &Config,
        processes: &ProcessGroup,
        launcher: &Launcher,
    ) -> Result<Self, OpenFailure> {
        let handler = NotificationHandler::new(&config.name);
        let mut process = None;

        let served = if let Some(program) = &config.command {
            let (started, transport) =
                launcher.start_program(program, config, processes).await.map_err(OpenFailure::Fatal)?;
            process = Some(started);
            serve_client_with_lifecycle(handler, transport, handshake).await
        } else {
            let transport = launcher.http_transport(config).map_err(OpenFailure::Fatal)?;
            serve_client_with_lifecycle(handler, transport, handshake).await
        };

        match served {
            Ok(service) => Ok(Self { service, process, is_broken: AtomicBool::new(false) }),
            Err(cause) => Err(open_failure(cause, config, process.as_ref()).await),
        }
    }
}

async fn open_failure(cause: ClientInitializeError, config: &Config, process: Option<&StopOnDrop>) -> OpenFailure {
    if cause.is_authorization_required() {
        return OpenFailure::Fatal(error!(
            Unavailable,
            "it wants a key or a sign-in; run toolrack plugin login {}, or set headers.Authorization to \
             \"Bearer ${{VARIABLE}}\"",
            config.name
        ));
    }

    let has_answered = matches!(cause, ClientInitializeError::JsonRpcError(_));
    if !has_answered && let Some(report) = exit_report(process).await {
        return OpenFailure::Fatal(error!(Unavailable, "{report}"));
    }
    OpenFailure::Handshake(error!(Unavailable, "{}", root_cause(&cause)))
}

/// Using.
impl Connection {
    pub fn is_alive(&self) -> bool {
        let has_exited = self.process.as_ref().is_some_and(|process| !process.job().status().running);
        !has_exited && !self.is_broken.load(Ordering::SeqCst) && !self.service.is_transport_closed()
    }

    pub fn handler(&self) -> &NotificationHandler {
        self.service.service()
    }

    /// What the sandbox has kept its program from since this was last asked.
    pub fn take_sandbox_note(&self) -> Option<String> {
        crate::obstacles::note_about(self.process.as_ref()?.job())
    }

    /// Whether the server has said that its tools changed, since this was last asked.
    pub fn take_tools_changed(&self) -> bool {
        self.service.service().take_tools_changed()
    }

    /// Dropping the future cancels the request at the server. Its progress goes to `caller`.
    pub async fn request(
        &self,
        method: &str,
        params: &Value,
        caller: Option<&Context>,
    ) -> Result<Value, RequestFailure> {
        let request: ClientRequest = match serde_json::from_value(json!({ "method": method, "params": params })) {
            Ok(request) => request,
            Err(cause) => {
                let error = error!(InvalidArguments, "{cause}").with_source(cause);
                return Err(RequestFailure { error, may_have_arrived: false });
            }
        };

        let handle = match self.service.send_cancellable_request(request, PeerRequestOptions::no_options()).await {
            Ok(handle) => handle,
            Err(cause) => return Err(self.give_up(&cause, false).await),
        };

        match PendingRequest::new(handle, self.service.service(), caller).answer().await {
            Ok(result) => Ok(json!(result)),
            Err(ServiceError::McpError(refusal)) => {
                Err(RequestFailure { error: error_of_refusal(&refusal, method), may_have_arrived: true })
            }
            Err(ServiceError::ResponseTooLarge { .. }) => {
                Err(RequestFailure { error: error!(TooLarge, "{TOO_LARGE}"), may_have_arrived: true })
            }
            Err(cause) => {
                // A write to a closed pipe has not arrived. A failed HTTP request may have.
                let is_closed_pipe = self.process.is_some() && matches!(cause, ServiceError::TransportSend(_));
                Err(self.give_up(&cause, !is_closed_pipe).await)
            }
        }
    }

    /// Marks the connection as broken, and says why.
    async fn give_up(&self, cause: &ServiceError, may_have_arrived: bool) -> RequestFailure {
        self.is_broken.store(true, Ordering::SeqCst);

        let reason = match exit_report(self.process.as_ref()).await {
            Some(report) => report,
            None => root_cause(cause),
        };
        let error = if may_have_arrived {
            error!(
                Unavailable,
                "the server broke off, perhaps after acting; the next call connects anew. Cause: {reason}"
            )
        } else {
            error!(Unavailable, "the server is gone: {reason}")
        };
        RequestFailure { error, may_have_arrived }
    }
}

/// A request that has been sent. Dropping it before its answer tells the server that it is given up.
struct PendingRequest<'a> {
    /// `None` once the answer has come.
    handle: Option<RequestHandle<RoleClient>>,
    progress_token: ProgressToken,
    handler: &'a NotificationHandler,
}

impl<'a> PendingRequest<'a> {
    fn new(handle: RequestHandle<RoleClient>, handler: &'a NotificationHandler, caller: Option<&Context>) -> Self {
        let progress_token = handle.progress_token.clone();
        if let Some(caller) = caller {
            handler.add_caller(progress_token.clone(), caller.clone());
        }
        Self { handle: Some(handle), progress_token, handler }
    }

    async fn answer(mut self) -> Result<ServerResult, ServiceError> {
        let Some(handle) = &mut self.handle else { return Err(ServiceError::TransportClosed) };
        let received = (&mut handle.rx).await;
        self.handle = None;
        received.unwrap_or(Err(ServiceError::TransportClosed))
    }
}

impl Drop for PendingRequest<'_> {
    fn drop(&mut self) {
        self.handler.remove_caller(&self.progress_token);
        if let Some(handle) = self.handle.take()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(handle.cancel(None));
        }
    }
}

fn error_of_refusal(refusal: &ErrorData, method: &str) -> Error {
    let message = &refusal.message;
    match refusal.code {
        RpcCode::RESOURCE_NOT_FOUND => error!(NotFound, "{message}"),
        RpcCode::METHOD_NOT_FOUND => error!(Unsupported, "the server has no {method}"),
        RpcCode::INVALID_PARAMS => error!(InvalidArguments, "{message}"),
        _ if message == TOO_LARGE => error!(TooLarge, "{message}"),
        _ => error!(Failed, "{message}"),
    }
}

/// The innermost cause says the most, and rmcp's outer ones name Rust types.
fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let mut innermost = error;
    while let Some(source) = innermost.source() {
        innermost = source;
    }

    // Some of rmcp's errors have their cause only in their text, after `Transport [TYPE] error: `.
    let text = innermost.to_string();
    let cause = match text.rsplit_once("] error: ") {
        Some((_, cause)) => cause,
        None => &text,
    };
    clip(cause, MAX_CAUSE_BYTES).into()
}

/// How a server's process ended, with the last that it wrote to stderr. `None` if there is none, or it still runs.
async fn exit_report(process: Option<&StopOnDrop>) -> Option<String> {
    let job = process?.job();
    tokio::time::timeout(EXIT_TIMEOUT, job.until(|status| status.exited)).await.ok()?;

    let status = job.status();
    if let Some(failure) = status.failure {
        return Some(failure.message);
    }
    let ending = match status.exit_code {
        Some(code) => format!("it exited with {code}"),
        None => "it was ended".into(),
    };
    let report =
        format!("{ending}. {}\n{}", job.recent().trim(), crate::obstacles::note_about(job).unwrap_or_default());
    Some(report.trim_end().into())
}
