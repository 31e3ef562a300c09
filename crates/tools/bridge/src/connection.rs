//! One connection to a server, over stdio or Streamable HTTP, in whichever era it speaks.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{ClientConfig, Implementation, ProgressNotificationParam, ProgressToken, ProtocolVersion};
use rmcp::service::{
    ClientLifecycleMode, NotificationContext, PeerRequestOptions, RequestHandle, RunningService,
    serve_client_with_lifecycle,
};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{ClientHandler, RoleClient, ServiceError};
use serde_json::{Value, json};
use toolrack_api::exec::{Command, ProcessGroup, StopOnDrop};
use toolrack_api::fs::Roots;
use toolrack_api::net::{BaseUrl, client_for};
use toolrack_api::util::lock;
use toolrack_api::util::variables::expand;
use toolrack_api::{Context, Error, REQUEST_BYTES, Result, bail, clip, error};

use crate::settings::Config;

/// How long a server that has closed its output gets to exit, so that its status and last words are known.
const LAST_WORDS_TIME: Duration = Duration::from_millis(300);

#[derive(Default)]
struct Heard {
    /// The calls that wait, by their progress tokens.
    callers: Mutex<HashMap<ProgressToken, Context>>,
    tools_changed: AtomicBool,
}

struct Handler(Arc<Heard>);

impl ClientHandler for Handler {
    async fn on_progress(&self, report: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        let figures =
            || report.total.map_or(report.progress.to_string(), |total| format!("{} of {total}", report.progress));
        if let Some(cx) = lock(&self.0.callers).get(&report.progress_token) {
            cx.progress(&clip(&report.message.clone().unwrap_or_else(figures), 1000));
        }
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.tools_changed.store(true, SeqCst);
    }

    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.client_info = Implementation::new("toolrack", env!("CARGO_PKG_VERSION"));
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        info
    }
}

/// Why a request brought no result.
pub(crate) enum Failure {
    /// It never reached the server, so it can be sent again.
    Unsent(Error),
    Other(Error),
}

pub(crate) struct Connection {
    service: RunningService<RoleClient, Handler>,
    process: Option<StopOnDrop>,
    heard: Arc<Heard>,
    is_broken: AtomicBool,
}

/// Tells the server when a request is given up.
struct Waiting<'a>(Option<RequestHandle<RoleClient>>, ProgressToken, &'a Heard);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        lock(&self.2.callers).remove(&self.1);
        if let Some((request, runtime)) = self.0.take().zip(tokio::runtime::Handle::try_current().ok()) {
            runtime.spawn(request.cancel(None));
        }
    }
}

/// The innermost cause says the most, and rmcp's outer ones name Rust types and the URL, which may hold a key.
fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let text = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string();
    let text = text.rsplit_once("] error: ").map_or(&*text, |(_, cause)| cause);
    clip(text.split(" for url (").next().unwrap_or(text), 300).into()
}

/// How a server's process ended, with the last that it wrote to stderr.
async fn last_words(process: Option<&StopOnDrop>) -> Option<String> {
    let job = process?.job();
    tokio::time::timeout(LAST_WORDS_TIME, job.until(|status| status.exited)).await.ok()?;
    let (status, said) = (job.status(), job.recent());
    let ended = status.exit_code.map_or("it was ended".into(), |code| format!("it exited with {code}"));
    Some(status.failure.map_or_else(|| format!("{ended}. {}", said.trim()).trim_end().into(), |error| error.message))
}

/// A path or an argument of the settings, with its variables and `~` replaced.
pub(crate) fn spell_path(written: &str, roots: &Roots) -> Result<String> {
    let text = expand(written, &roots.base().display().to_string())?;
    match (text.strip_prefix("~/"), &roots.folders.user_home) {
        (Some(rest), Some(home)) => Ok(home.join(rest).display().to_string()),
        _ => Ok(text),
    }
}

impl Connection {
    /// Nearly every server takes `initialize`, and one that does not says so at once. An old one that is sent
    /// `server/discover` first may crash or never answer.
    pub async fn open(config: &Config, processes: &ProcessGroup, cx: &Context) -> Result<Self> {
        match Self::open_as(ClientLifecycleMode::Initialize, config, processes, cx).await? {
            Ok(connection) => Ok(connection),
            Err(refusal) => {
                let stateless = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
                Self::open_as(stateless, config, processes, cx).await?.map_err(|_| refusal)
            }
        }
    }

    /// The inner error is one that the other era might not meet.
    async fn open_as(
        era: ClientLifecycleMode,
        config: &Config,
        processes: &ProcessGroup,
        cx: &Context,
    ) -> Result<Result<Self>> {
        let (roots, heard) = (cx.scope().roots(), Arc::new(Heard::default()));
        let (workspace, handler) = (roots.base().display().to_string(), Handler(heard.clone()));
        let text = |text: &String| expand(text, &workspace);
        let (served, process) = if let Some(program) = &config.command {
            let path = |written: &String| spell_path(written, roots);
            // Not in the workspace, where `npx` or `python -m` would run a model's files in place of the server's.
            let cwd = roots.folders.config.join(config.cwd.as_ref().map(path).transpose()?.unwrap_or_default());
            let _ = toolrack_api::fs::create_private_dir(&roots.folders.config);
            let args = config.args.iter().map(path).collect::<Result<Vec<_>>>()?;
            let mut command = Command::new(path(program)?, args, &cwd);
            for (name, value) in &config.env {
                command.env.push((name.clone(), text(value)?));
            }
            let (process, input, output) = cx.commands().in_group(processes).start_piped(command).await?;
            let transport = AsyncRwTransport::new_client(output, input);
            (
                serve_client_with_lifecycle(handler, transport.with_max_line_length(REQUEST_BYTES), era).await,
                Some(process),
            )
        } else {
            let Ok(BaseUrl(url)) = text(config.url.as_ref().unwrap_or(&String::new()))?.try_into() else {
                bail!(InvalidArguments, "its url must start with http:// or https://");
            };
            let header = |(name, value): (&String, &String)| {
                let pair = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(text(value)?.trim()).ok());
                pair.ok_or_else(|| {
                    error!(InvalidArguments, "its header {name} has a character that headers cannot hold")
                })
            };
            let headers = config.headers.iter().map(header).collect::<Result<_>>()?;
            let options = StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
            let options = options.max_sse_event_size(REQUEST_BYTES).max_json_response_size(REQUEST_BYTES);
            (
                serve_client_with_lifecycle(
                    handler,
                    StreamableHttpClientTransport::with_client(client_for(&url)?, options),
                    era,
                )
                .await,
                None,
            )
        };
        match served {
            Ok(service) => Ok(Ok(Self { service, process, heard, is_broken: false.into() })),
            Err(refusal) if refusal.is_authorization_required() => {
                bail!(
                    Unavailable,
                    "it wants a key; set headers.Authorization to \"Bearer ${{VARIABLE}}\". OAuth is not supported"
                )
            }
            Err(refusal @ rmcp::service::ClientInitializeError::JsonRpcError(_)) => {
                Ok(Err(error!(Unavailable, "{}", root_cause(&refusal))))
            }
            Err(cause) => match last_words(process.as_ref()).await {
                Some(words) => bail!(Unavailable, "{words}"),
                None => Ok(Err(error!(Unavailable, "{}", root_cause(&cause)))),
            },
        }
    }

    pub fn is_alive(&self) -> bool {
        let has_exited = self.process.as_ref().is_some_and(|process| !process.job().status().running);
        !has_exited && !self.is_broken.load(SeqCst) && !self.service.is_transport_closed()
    }

    /// Whether the server has said that its tools changed, since this was last asked.
    pub fn take_tools_changed(&self) -> bool {
        self.heard.tools_changed.swap(false, SeqCst)
    }

    /// Dropping the future cancels the request at the server. Its progress goes to `caller`.
    pub async fn request(&self, method: &str, params: &Value, caller: Option<&Context>) -> Result<Value, Failure> {
        let request = serde_json::from_value(json!({ "method": method, "params": params }));
        let request = request.map_err(|cause| Failure::Other(error!(InvalidArguments, "{cause}")))?;
        let sent = self.service.send_cancellable_request(request, PeerRequestOptions::no_options()).await;
        let (answer, was_sent) = match sent {
            Ok(handle) => {
                let token = handle.progress_token.clone();
                lock(&self.heard.callers).extend(caller.map(|cx| (token.clone(), cx.clone())));
                let mut waiting = Waiting(None, token, &self.heard);
                let answer = (&mut waiting.0.insert(handle).rx).await;
                waiting.0 = None;
                (answer.unwrap_or(Err(ServiceError::TransportClosed)), true)
            }
            Err(cause) => (Err(cause), false),
        };
        match answer {
            Ok(result) => Ok(json!(result)),
            Err(ServiceError::McpError(refusal)) => Err(Failure::Other(match refusal.code.0 {
                -32002 => error!(NotFound, "{}", refusal.message),
                -32601 => error!(Unsupported, "the server has no {method}"),
                -32602 => error!(InvalidArguments, "{}", refusal.message),
                _ => error!(Failed, "{}", refusal.message),
            })),
            Err(cause) => {
                self.is_broken.store(true, SeqCst);
                let how = last_words(self.process.as_ref()).await.unwrap_or_else(|| root_cause(&cause));
                // A write to a closed pipe has not arrived. A failed HTTP request may have.
                if !was_sent || (self.process.is_some() && matches!(cause, ServiceError::TransportSend(_))) {
                    return Err(Failure::Unsent(error!(Unavailable, "the server is gone: {how}")));
                }
                Err(Failure::Other(error!(
                    Unavailable,
                    "the server broke off, perhaps after acting; the next call connects anew. Cause: {how}"
                )))
            }
        }
    }
}
