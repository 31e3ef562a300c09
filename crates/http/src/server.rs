//! Starting and stopping.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::middleware::from_fn_with_state;
use axum::routing::get;
use axum::serve::ListenerExt;
use tokio::net::{TcpListener, ToSocketAddrs};
use tokio::sync::Semaphore;
use toolrack_api::util::variables::secret;
use toolrack_api::{NoAnswer, Result, bail, error};
use toolrack_engine::Engine;
use toolrack_mcp::Slots;

use crate::access::{self, Access};
use crate::app::App;
use crate::canvas::Canvas;
use crate::gateway::Gateway;
use crate::identity::{Authenticator, Oidc};
use crate::link::{self, ConsoleLink, Hub};
use crate::team::{self, Team};
use crate::{Settings, api, metrics};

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
    purpose: Purpose,
}

/// What a server is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// `toolrack serve --http`.
    Tools,
    /// The same in a pod, where the gateway has its token and says who is calling.
    ToolsBehindGateway,
    /// `toolrack console`. While no other toolrack runs, it shows its own engine.
    Console,
    /// `toolrack gateway`, which runs no tool itself.
    Gateway,
}

/// A server that has its port, and has not begun to answer.
pub struct Listening {
    listener: TcpListener,
    address: SocketAddr,
    own_token: Option<String>,
    access: Arc<Access>,
    app: Arc<App>,
    settings: Arc<Settings>,
    /// One for each call that may run.
    slots: Arc<Semaphore>,
    /// Only `toolrack console` has one.
    hub: Option<Arc<Hub>>,
    gateway: Option<Arc<Gateway>>,
}

/// A server with the tools and the settings of `engine`.
pub fn server_of(engine: Arc<Engine>, purpose: Purpose) -> HttpServer {
    HttpServer { engine, token: None, ask: false, structured: false, channel: None, purpose }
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
        let Self { engine, token, ask, structured, channel, purpose } = self;
        let is_console = purpose == Purpose::Console;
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
        let oidc = settings.oidc.clone().filter(|_| !is_console).map(Oidc::new).transpose()?;
        let authenticator = Authenticator::new(&token, engine.clone(), oidc, !is_console);
        // A store that cannot be named should stop the start, and not each call.
        engine.with_view(toolrack_store::Database::of)?;
        let gateway = if purpose == Purpose::Gateway { Some(Gateway::new(&settings.gateway)?) } else { None };
        let unusable =
            |cause| error!(Unavailable, "cannot listen there: {cause}; give another address, such as 127.0.0.1:7433");
        // This comes first, so that whoever finds the port open finds the console for toolracks too.
        let hub = if is_console { Some(Hub::open(engine.folders())?) } else { None };
        let listener = TcpListener::bind(address).await.map_err(unusable)?;
        let address = listener.local_addr().map_err(unusable)?;
        let access = Arc::new(Access::new(
            authenticator,
            &settings.allowed_hosts,
            address.ip(),
            purpose == Purpose::ToolsBehindGateway,
        ));
        let slots = Arc::new(Semaphore::new(settings.max_concurrent_calls.get().into()));
        let kind = if is_console { "no agent runs".into() } else { format!("HTTP on {address}") };
        let mut app = App { structured, default_channel: channel, ..App::new(engine, kind, ask) };
        app.slots = Slots::default().and(slots.clone(), "http.max_concurrent_calls");
        if is_console {
            app.id = link::OWN_ID.into();
        }
        let app = Arc::new(app);
        let listening = Listening { listener, address, own_token, access, app, settings, slots, hub, gateway };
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
        let Self { listener, access, app, settings, slots, hub, gateway, .. } = self;
        let all_slots = slots.available_permits() as u32;
        let stopping = app.stopping.clone();
        app.engine.state::<Canvas>().set_console(Some(url.clone()));
        app.engine.send_waiting_audit_lines();
        let team = Team::new(app.clone(), settings, url);

        let mut routes = api::routes().route("/metrics", get(metrics::show));
        routes = routes.route_layer(from_fn_with_state(team.clone(), team::dispatch));
        let mut _link: Option<ConsoleLink> = None;
        match (&hub, &gateway) {
            (Some(hub), _) => routes = link::console_routes(hub.clone(), routes).fallback(api::no_such_route),
            (_, Some(gateway)) => routes = gateway.routes(),
            _ => {
                routes = routes.fallback(api::no_such_route);
                _link = Some(link::link_app(app.clone()).await);
            }
        }
        let routes = routes.layer(from_fn_with_state(access, access::check));
        let tidying = async {
            match &gateway {
                Some(gateway) => gateway.stop_idle_pods(&team.own.engine).await,
                None => team.keep_tidy().await,
            }
        };
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let serving = axum::serve(listener, routes).with_graceful_shutdown(stopping.cancelled_owned());
        let winding_up = async {
            stop.await;
            app.stopping.cancel();
            app.prompts.dismiss_all(NoAnswer::ServerStopped);
            let _ = tokio::time::timeout(LAST_CALLS_TIMEOUT, slots.acquire_many(all_slots)).await;
            tokio::time::sleep(LAST_ANSWERS_TIME).await;
            team.close_channels(|_| true);
            // A client that keeps its connection open must not keep the server.
            tokio::time::sleep(LAST_ANSWERS_TIME * 5).await;
            Ok(())
        };
        let served = tokio::select! {
            served = serving.into_future() => served,
            ended = winding_up => ended,
            () = tidying => Ok(()),
        };
        team.close_channels(|_| true);
        if let Some(hub) = hub {
            hub.close();
        }
        served.map_err(|cause| error!(Failed, "the server stopped: {cause}"))
    }
}
