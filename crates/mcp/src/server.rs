//! Answering MCP requests from a session.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, DiscoverResult, ErrorData, Implementation, InitializeRequestParams,
    InitializeResult, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter,
};
use rmcp::service::{NotificationContext, RequestContext, ServerInitializeError, SubscriptionContext};
use rmcp::{Peer, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use toolrack_api::{Definition, Result, SchemaFormat, Session, error};

use crate::backlog::Backlog;
use crate::calls::{Calls, note_client};
use crate::stdio::Stdio;
use crate::{Slots, instructions};

/// After the input ends, calls get this long to answer, so that requests can be piped in.
const LAST_CALLS_TIMEOUT: Duration = Duration::from_secs(2);
/// After the last call has ended, its answer gets this long to reach the output.
const LAST_ANSWERS_TIME: Duration = Duration::from_millis(50);
/// How often an idle server looks whether the settings have changed its listing.
const LISTING_CHECK: Duration = Duration::from_secs(2);

/// Serves one session over MCP.
#[must_use]
pub struct McpServer {
    session: Session,
    structured: bool,
    ask: bool,
}

impl McpServer {
    /// A server for `session`.
    pub fn new(session: Session) -> Self {
        Self { session, structured: false, ask: false }
    }

    /// Adds the whole envelope to each result as `structuredContent`. Some clients then hide the text.
    pub fn structured(mut self, structured: bool) -> Self {
        self.structured = structured;
        self
    }

    /// Has the client ask its user about calls that need an approval, by MCP's elicitation.
    pub fn ask(mut self, ask: bool) -> Self {
        self.ask = ask;
        self
    }

    pub(crate) fn into_handler(self, closed: CancellationToken, slots: Slots) -> Handler {
        // A session that a tool hands over stays as its owner set it up.
        if let Ok(state) = toolrack_engine::SessionState::of(&self.session) {
            state.serve(self.ask);
        }
        let session = Arc::new(self.session);
        Handler {
            calls: Arc::new(Calls::new(session.clone(), self.structured, self.ask, slots, closed.clone())),
            session,
            closed,
            backlog: None,
        }
    }

    /// Serves on stdin and stdout until one of them closes, then ends the session. Nothing else may print to stdout.
    pub async fn serve_stdio(self) -> Result<()> {
        self.serve_stdio_until(std::future::pending()).await
    }

    /// Like [`serve_stdio`](Self::serve_stdio), and also stops when `stop` completes.
    pub async fn serve_stdio_until(self, stop: impl Future<Output = ()>) -> Result<()> {
        let closed = CancellationToken::new();
        let (backlog, broken) = (Arc::new(Backlog::default()), CancellationToken::new());
        let transport = Stdio::start(backlog.clone(), closed.clone(), broken.clone());
        let transport = transport.map_err(|cause| error!(Failed, "cannot use stdio: {cause}"))?;
        let flushed = transport.flushed();
        let handler = Handler { backlog: Some(backlog), ..self.into_handler(closed.clone(), Slots::default()) };
        let session = handler.session.clone();
        let serve = async {
            match handler.serve(transport).await {
                Ok(service) => {
                    service.waiting().await.map(drop).map_err(|cause| error!(Failed, "the server stopped: {cause}"))
                }
                Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
                Err(cause) => Err(error!(Failed, "the MCP handshake failed: {cause}")),
            }
        };
        let end_in_time = async {
            closed.cancelled().await;
            tokio::time::sleep(LAST_CALLS_TIMEOUT).await;
            session.end();
            std::future::pending().await
        };
        let stop_on_request = async {
            broken.run_until_cancelled(stop).await;
            closed.cancel();
            let _ = tokio::time::timeout(LAST_CALLS_TIMEOUT, session.close()).await;
            tokio::time::sleep(LAST_ANSWERS_TIME).await;
            Ok(())
        };
        let served = tokio::select! {
            served = serve => served,
            stopped = stop_on_request => stopped,
            never = end_in_time => never,
        };
        let _ = tokio::time::timeout(LAST_CALLS_TIMEOUT, session.close()).await;
        let _ = tokio::time::timeout(LAST_CALLS_TIMEOUT, flushed).await;
        served
    }
}

#[derive(Clone)]
pub(crate) struct Handler {
    session: Arc<Session>,
    calls: Arc<Calls>,
    closed: CancellationToken,
    /// Over HTTP, each connection holds its own client back.
    backlog: Option<Arc<Backlog>>,
}

impl Handler {
    /// Runs `notify` after each change of the listing, until it fails or the client is gone.
    async fn watch_listing<F: Future<Output = bool>>(&self, peer: &Peer<RoleServer>, notify: impl Fn() -> F) {
        // The schemas are made only when two listings are compared, since a start would have to wait for them.
        let as_json =
            |tools: &[Definition]| -> Vec<Value> { tools.iter().map(|tool| tool.to_json(SchemaFormat::Mcp)).collect() };
        let mut listed = self.session.tools();
        loop {
            let slept = self.closed.run_until_cancelled(tokio::time::sleep(LISTING_CHECK)).await;
            if slept.is_none() || peer.is_transport_closed() {
                return;
            }
            let current = self.session.tools();
            if as_json(&current) != as_json(&listed) && !notify().await {
                return;
            }
            listed = current;
        }
    }
}

impl ServerHandler for Handler {
    /// Each stateless request asks for this, so it leaves the instructions to the two requests that show them.
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build();
        ServerConfig::new(capabilities).with_server_info(Implementation::new("toolrack", env!("CARGO_PKG_VERSION")))
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        context.peer.set_peer_info(request.clone());
        Ok(self.negotiate_initialize(&request)?.with_instructions(instructions::of(&self.session)))
    }

    async fn discover(&self, _: RequestContext<RoleServer>) -> Result<DiscoverResult, ErrorData> {
        let info = self.get_info().with_instructions(instructions::of(&self.session));
        Ok(DiscoverResult::from_server_info(self.supported_protocol_versions().into_owned(), info))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        note_client(&self.session, context.client_info().as_ref());
        if self.session.is_selective() {
            self.session.discover().await;
        }
        let mut tools = Vec::new();
        for tool in self.session.tools() {
            let mut json = tool.to_json(SchemaFormat::Mcp);
            // Claude Code would show the model only its name. The listing has the everyday tools, and no others.
            json["_meta"]["anthropic/alwaysLoad"] = true.into();
            let listed = serde_json::from_value(json);
            tools.push(listed.map_err(|cause| ErrorData::internal_error(cause.to_string(), None))?);
        }
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let _turn = match &self.backlog {
            Some(backlog) => context.ct.run_until_cancelled(backlog.wait_for_turn()).await,
            None => None,
        };
        self.calls.answer(request, context).await
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        note_client(&self.session, context.peer.peer_info().as_ref().map(|peer| &peer.client_info));
        let handler = self.clone();
        tokio::spawn(async move {
            handler
                .watch_listing(&context.peer, || async { context.peer.notify_tool_list_changed().await.is_ok() })
                .await
        });
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let watch = self.watch_listing(&context.request_context().peer, || async {
            let _ = context.sink().notify_tool_list_changed().await;
            true
        });
        context.request_context().ct.run_until_cancelled(watch).await;
        Ok(())
    }
}
