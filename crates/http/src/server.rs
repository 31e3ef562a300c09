//! Starting and stopping.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::serve::ListenerExt;
use tokio::net::{TcpListener, ToSocketAddrs};
use toolrack_api::util::variables::secret;
use toolrack_api::{NoAnswer, Result, bail, error};
use toolrack_engine::Engine;

use crate::access::{self, Access};
use crate::app::App;
use crate::canvas::Canvas;
use crate::link::{self, ConsoleLink, Hub};
use crate::{Settings, api, console};

const MIN_TOKEN_BYTES: usize = 8;
/// How long running calls get to finish once the server is told to stop, and then to be answered.
const LAST_CALLS_TIMEOUT: Duration = Duration::from_secs(5);
const LAST_ANSWERS_TIME: Duration = Duration::from_millis(100);

/// Serves the tools over HTTP: MCP at `/mcp`, the JSON API, and the console.
#[must_use]
pub struct HttpServer {
    engine: Arc<Engine>,
    token: Option<String>,
    ask: bool,
    structured: bool,
    channel: Option<String>,
    /// It shows the other toolracks.
    is_console: bool,
}

/// A server that has its port, and has not begun to answer.
pub struct Listening {
    listener: TcpListener,
    address: SocketAddr,
    own_token: Option<String>,
    access: Arc<Access>,
    app: Arc<App>,
    /// Only `toolrack console` has one.
    hub: Option<Arc<Hub>>,
}

/// A server of the tools of `engine`.
pub fn server_of(engine: Arc<Engine>) -> HttpServer {
    HttpServer { engine, token: None, ask: false, structured: false, channel: None, is_console: false }
}

/// `toolrack console`. While no other toolrack runs, it shows `engine`.
pub fn console_of(engine: Arc<Engine>) -> HttpServer {
    HttpServer { is_console: true, ..server_of(engine) }
}

impl HttpServer {
    /// The token that clients must send. By default that in `TOOLRACK_TOKEN`, or else one that toolrack makes and keeps.
    pub fn token(mut self, token: impl Into<String>) -> Self {
        self.token = Some(token.into());
        self
    }

    /// Has approvals and questions wait in the console, unless an MCP client can ask its own user.
    pub fn ask(mut self, ask: bool) -> Self {
        self.ask = ask;
        self
    }

    /// Adds the whole envelope to each MCP result as `structuredContent`.
    pub fn structured(mut self, structured: bool) -> Self {
        self.structured = structured;
        self
    }

    /// The channel of requests that name none.
    pub fn channel(mut self, id: impl Into<String>) -> Self {
        self.channel = Some(id.into());
        self
    }

    /// Takes the address, such as `127.0.0.1:7432`.
    pub async fn bind(self, address: impl ToSocketAddrs) -> Result<Listening> {
        let Self { engine, token, ask, structured, channel, is_console } = self;
        let settings = engine.with_view(|view| view.section::<Settings>());
        let given = match (token, &settings.token_env) {
            (Some(token), _) => Some(token),
            (None, Some(variable)) => Some(secret(variable)?),
            (None, None) => secret("TOOLRACK_TOKEN").ok(),
        };
        let own_token = given.is_none().then(|| access::stored_token(engine.folders())).transpose()?;
        let token = given.or(own_token.clone()).unwrap_or_default();
        if token.len() < MIN_TOKEN_BYTES || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            bail!(InvalidArguments, "the token must be {MIN_TOKEN_BYTES} or more ASCII characters, with no space");
        }
        engine.reload_settings();
        let unusable =
            |cause| error!(Unavailable, "cannot listen there: {cause}; give another address, such as 127.0.0.1:7433");
        // This comes first, so that whoever finds the port open finds the console for toolracks too.
        let hub = if is_console { Some(Hub::open(engine.folders())?) } else { None };
        let listener = TcpListener::bind(address).await.map_err(unusable)?;
        let address = listener.local_addr().map_err(unusable)?;
        let access = Arc::new(Access::new(&token, &settings.allowed_hosts, address.ip()));
        let kind = if is_console { "no agent runs".into() } else { format!("HTTP on {address}") };
        let mut app = App { structured, default_channel: channel, ..App::new(engine, kind, ask) };
        if is_console {
            app.id = link::OWN_ID.into();
        }
        let app = Arc::new(app);
        let listening = Listening { listener, address, own_token, access, app, hub };
        if let Some(hub) = &listening.hub {
            hub.set_url(listening.url());
        }
        Ok(listening)
    }
}

impl Listening {
    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The console's address, with no token.
    pub fn url(&self) -> String {
        let host = if self.address.ip().is_unspecified() {
            format!("localhost:{}", self.address.port())
        } else {
            self.address.to_string()
        };
        format!("http://{host}/")
    }

    /// The token, if it is the one that toolrack made. Keep it from the tools.
    pub fn own_token(&self) -> Option<&str> {
        self.own_token.as_deref()
    }

    /// Answers until `stop` completes. Calls then get five seconds, and all that they started is ended.
    pub async fn serve(self, stop: impl Future<Output = ()>) -> Result<()> {
        let url = self.url();
        let Self { listener, access, app, hub, .. } = self;
        let all_slots = app.slots.available_permits() as u32;
        let stopping = app.stopping.clone();
        app.engine.state::<Canvas>().set_console(Some(url));
        let mut routes = api::routes().with_state(app.clone());
        let mut _link: Option<ConsoleLink> = None;
        match &hub {
            Some(hub) => routes = link::console_routes(hub.clone(), routes),
            None => _link = Some(link::link_app(app.clone()).await),
        }
        let routes = routes.fallback(console::file).layer(axum::middleware::from_fn_with_state(access, access::check));
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let serving = axum::serve(listener, routes).with_graceful_shutdown(stopping.cancelled_owned());
        let winding_up = async {
            stop.await;
            app.stopping.cancel();
            app.prompts.dismiss_all(NoAnswer::ServerStopped);
            let _ = tokio::time::timeout(LAST_CALLS_TIMEOUT, app.slots.acquire_many(all_slots)).await;
            tokio::time::sleep(LAST_ANSWERS_TIME).await;
            app.close_channels(|_| true);
            // A client that keeps its connection open must not keep the server.
            tokio::time::sleep(LAST_ANSWERS_TIME * 5).await;
            Ok(())
        };
        let served = tokio::select! { served = serving.into_future() => served, ended = winding_up => ended };
        app.close_channels(|_| true);
        if let Some(hub) = hub {
            hub.close();
        }
        served.map_err(|cause| error!(Failed, "the server stopped: {cause}"))
    }
}
