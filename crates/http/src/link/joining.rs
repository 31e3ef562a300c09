//! A toolrack's side of the link: it joins a console whenever one runs.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use hyper::server::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::service::TowerToHyperService;
use tokio::time::{sleep, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};
use toolrack_api::fs::stored;
use toolrack_api::util::sha256;
use toolrack_api::{Caller, NoAnswer};
use toolrack_engine::{Engine, Prompters, SessionState};

use super::{FORMAT, Hello, Invitation, Welcome, folder, invitation_file, receive, send, socket};
use crate::api;
use crate::app::App;
use crate::canvas::Canvas;
use crate::identity::Identity;

const LOOKING_INTERVAL: Duration = Duration::from_secs(1);
/// What waits for a person outlasts a console that is back within this time.
const RESTART_TIME: Duration = Duration::from_secs(10);
/// A console that is suspended must not hold up a start.
const GREETING_TIMEOUT: Duration = Duration::from_millis(500);

/// While this lives, a console shows this toolrack.
pub struct ConsoleLink {
    _stop_on_drop: DropGuard,
}

struct Joiner {
    engine: Arc<Engine>,
    /// It is made when the first console is found.
    app: OnceLock<Arc<App>>,
    kind: String,
    /// The session whose approvals wait in the console, unless its client can ask.
    asking: Option<Arc<SessionState>>,
    /// It has a console of its own, for which its approvals wait too.
    serves_http: bool,
}

/// One connection to a console.
struct Joined {
    stream: socket::Stream,
    secret_of_console: String,
    prompters: Arc<Prompters>,
}

/// Lets `toolrack console` show `engine`. `kind` is for a person, such as `stdio`.
pub async fn link_to_console(engine: Arc<Engine>, kind: &str, asking: Option<Arc<SessionState>>) -> ConsoleLink {
    Joiner { engine, app: OnceLock::new(), kind: kind.into(), asking, serves_http: false }.start().await
}

pub(crate) async fn link_app(app: Arc<App>) -> ConsoleLink {
    let (engine, kind) = (app.engine.clone(), app.kind.clone());
    Joiner { engine, app: app.into(), kind, asking: None, serves_http: true }.start().await
}

impl Joiner {
    /// A console that runs already is joined before this returns, so that the first call can ask there.
    async fn start(self) -> ConsoleLink {
        let mut joined = self.join().await;
        let stop = CancellationToken::new();
        tokio::spawn(stop.clone().run_until_cancelled_owned(async move {
            let mut left_at = None;
            loop {
                if let Some(joined) = joined {
                    self.answer(joined).await;
                    left_at = Some(Instant::now());
                }
                if left_at.take_if(|time| time.elapsed() > RESTART_TIME).is_some() && !self.serves_http {
                    self.app().prompts.dismiss_all(NoAnswer::CannotAsk);
                }
                sleep(LOOKING_INTERVAL).await;
                joined = self.join().await;
            }
        }));
        ConsoleLink { _stop_on_drop: stop.drop_guard() }
    }

    fn app(&self) -> &Arc<App> {
        self.app.get_or_init(|| Arc::new(App::new(self.engine.clone(), self.kind.clone(), self.asking.is_some())))
    }

    async fn join(&self) -> Option<Joined> {
        let folders = self.engine.folders();
        let file = invitation_file(folders);
        let invitation: Invitation = stored::parse(&file, &std::fs::read(&file).ok()?, FORMAT).ok()?;
        let greeting = async {
            let mut stream = socket::connect(&folder(folders), invitation.port).await?;
            send(&mut stream, &Hello { secret: invitation.secret_of_servers, id: self.app().id.clone() }).await?;
            let welcome: Welcome = receive(&mut stream).await?;
            std::io::Result::Ok((stream, welcome))
        };
        let (stream, welcome) = timeout(GREETING_TIMEOUT, greeting).await.ok()?.ok()?;

        let prompters = Arc::new(self.app().prompts.prompters(Caller::local()));
        if let Some(session) = &self.asking {
            session.lend_prompters(&prompters);
        }
        if !self.serves_http {
            self.engine.state::<Canvas>().set_console(Some(format!("{}?server={}", welcome.url, self.app().id)));
        }
        Some(Joined { stream, secret_of_console: invitation.secret_of_console, prompters })
    }

    /// Answers the console until it is gone.
    async fn answer(&self, joined: Joined) {
        let expected = Arc::new(sha256(joined.secret_of_console.as_bytes()));
        let routes = api::routes().layer(Extension(self.app().clone())).layer(Extension(Arc::new(Identity::owner())));
        let routes = routes.layer(axum::middleware::from_fn_with_state(expected, require_secret));
        let server = http2::Builder::new(TokioExecutor::new());
        let _ = server.serve_connection(TokioIo::new(joined.stream), TowerToHyperService::new(routes)).await;

        if let Some(session) = &self.asking {
            session.take_prompters(&joined.prompters);
        }
        if !self.serves_http {
            self.engine.state::<Canvas>().set_console(None);
        }
    }
}

async fn require_secret(State(expected): State<Arc<String>>, request: Request, next: Next) -> Response {
    let given = request.headers().get(header::AUTHORIZATION);
    if given.is_none_or(|secret| sha256(secret.as_bytes()) != *expected) {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    next.run(request).await
}
