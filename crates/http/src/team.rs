//! The callers of one server. Each has an [`App`] and an engine of their own, so nothing needs to be filtered by caller.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use tokio::sync::Semaphore;
use toolrack_api::util::lock;
use toolrack_api::{Result, error};

use crate::Settings;
use crate::api::{Refusal, off_thread, parameter};
use crate::app::App;
use crate::canvas::Canvas;
use crate::identity::{Identity, Role, Tokens};
use crate::metrics::Metrics;

const TIDYING_INTERVAL: Duration = Duration::from_secs(1);
/// A caller who has been idle for so long gives back their index, language servers and sessions.
const IDLE_TIME: Duration = Duration::from_secs(2 * 3600);
/// Of another caller an admin sees the calls and what they are allowed, and not memories or canvases.
const SUPERVISING_ROUTES: [&str; 4] = ["/api/calls", "/api/jobs", "/api/remembered", "/api/events"];

pub(crate) struct Team {
    /// That of whoever has the server's own token.
    pub own: Arc<App>,
    pub metrics: Arc<Metrics>,
    settings: Arc<Settings>,
    console_url: String,
    members: Mutex<HashMap<MemberKey, Member>>,
    last_use: Mutex<Instant>,
}

/// What was opened with one role or token is not handed to another.
#[derive(Clone, PartialEq, Eq, Hash)]
struct MemberKey {
    name: String,
    role: Role,
    token_hash: Option<String>,
}

impl MemberKey {
    fn of(identity: &Identity) -> Self {
        Self { name: identity.name.clone(), role: identity.role, token_hash: identity.token_hash.clone() }
    }
}

struct Member {
    app: Arc<App>,
    last_use: Instant,
    /// How many calls they may make now. It fills up again at the rate of the limit.
    allowance: f64,
}

impl Member {
    /// Gives whether the request is within the limit.
    fn note_request(&mut self, is_call: bool, calls_a_minute: f64) -> bool {
        let earned = self.last_use.elapsed().as_secs_f64() / 60.0 * calls_a_minute;
        self.allowance = (self.allowance + earned).min(calls_a_minute);
        self.last_use = Instant::now();
        if is_call && self.allowance < 1.0 {
            return false;
        }
        self.allowance -= f64::from(u8::from(is_call));
        true
    }

    fn close(&self) {
        self.app.stopping.cancel();
        self.app.close_channels(|_| true);
    }
}

impl Team {
    pub fn new(own: Arc<App>, settings: Arc<Settings>, console_url: String) -> Arc<Self> {
        let metrics = Metrics::observing(&own.engine);
        let last_use = Mutex::new(Instant::now());
        Arc::new(Self { own, metrics, settings, console_url, members: Mutex::default(), last_use })
    }

    /// Those of all callers but the owner, by name.
    pub fn others(&self) -> Vec<Arc<App>> {
        let mut apps: Vec<Arc<App>> = lock(&self.members).values().map(|member| member.app.clone()).collect();
        apps.sort_by(|a, b| (a.caller.name(), &a.id).cmp(&(b.caller.name(), &b.id)));
        apps
    }

    pub fn all(&self) -> Vec<Arc<App>> {
        [vec![self.own.clone()], self.others()].concat()
    }

    pub fn idle_time(&self) -> Duration {
        let is_busy = self.all().iter().any(|app| app.is_busy());
        let mut last_use = lock(&self.last_use);
        if is_busy {
            *last_use = Instant::now();
        }
        last_use.elapsed()
    }

    fn app_for(&self, identity: &Identity, request: &Request) -> Result<Arc<App>, Refusal> {
        let path = request.uri().path();
        // These are about the whole server, and are no use of it.
        if path.starts_with("/api/approvals") || matches!(path, "/metrics" | "/api/idle") {
            return Ok(self.own.clone());
        }
        *lock(&self.last_use) = Instant::now();

        let is_call = request.method() == Method::POST && (path == "/mcp" || path.starts_with("/api/tools/"));
        let own = if identity.is_owner() { self.own.clone() } else { self.members_app(identity, is_call)? };
        if identity.role == Role::Admin
            && SUPERVISING_ROUTES.iter().any(|route| path.starts_with(route))
            && let Some(id) = parameter(request.uri(), "server")
            && let Some(app) = self.all().into_iter().find(|app| app.id == id)
        {
            return Ok(app);
        }
        Ok(own)
    }

    pub fn known_app_of(&self, identity: &Identity) -> Option<Arc<App>> {
        lock(&self.members).get(&MemberKey::of(identity)).map(|member| member.app.clone())
    }

    fn members_app(&self, identity: &Identity, is_call: bool) -> Result<Arc<App>, Refusal> {
        let limit = self.settings.caller_calls_per_minute.get();
        let mut members = lock(&self.members);
        let member = match members.entry(MemberKey::of(identity)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(Member { app: self.new_app(identity)?, last_use: Instant::now(), allowance: limit.into() })
            }
        };
        if !member.note_request(is_call, limit.into()) {
            let advice = "try again shortly, or raise http.caller_calls_per_minute";
            let error = error!(Unavailable, "a caller may make {limit} calls a minute; {advice}");
            return Err(Refusal(StatusCode::TOO_MANY_REQUESTS, error));
        }
        Ok(member.app.clone())
    }

    fn new_app(&self, identity: &Identity) -> Result<Arc<App>> {
        let own_limit = Arc::new(Semaphore::new(self.settings.caller_concurrent_calls.get().into()));
        let app =
            self.own.for_caller(identity, self.own.slots.clone().and(own_limit, "http.caller_concurrent_calls"))?;
        app.engine.state::<Canvas>().set_console(Some(self.console_url.clone()));
        Ok(Arc::new(app))
    }

    /// Ends the jobs and streams of callers who are idle or whose token has been removed. It never returns.
    pub async fn keep_tidy(&self) {
        loop {
            tokio::time::sleep(TIDYING_INTERVAL).await;
            let removed = self.removed_tokens().await.unwrap_or_default();
            let is_over = |key: &MemberKey, member: &mut Member| {
                let is_idle = member.last_use.elapsed() > IDLE_TIME && !member.app.is_busy();
                is_idle || key.token_hash.as_ref().is_some_and(|hash| removed.contains(hash))
            };
            let ended: Vec<_> = lock(&self.members).extract_if(is_over).collect();
            for (_, member) in ended {
                member.close();
            }
        }
    }

    /// The hashes of those that members came with.
    async fn removed_tokens(&self) -> Result<Vec<String>> {
        let mut hashes: Vec<String> = lock(&self.members).keys().filter_map(|key| key.token_hash.clone()).collect();
        if !hashes.is_empty() {
            let tokens = Tokens::of(&self.own.engine)?;
            let stored = off_thread(move || tokens.list()).await?;
            hashes.retain(|hash| stored.iter().all(|token| token.hash != *hash));
        }
        Ok(hashes)
    }

    pub fn close_channels(&self, which: impl Fn(Option<&str>) -> bool) {
        for app in self.all() {
            app.close_channels(&which);
        }
    }
}

/// Hands the request the app that answers it.
pub(crate) async fn dispatch(
    State(team): State<Arc<Team>>,
    Extension(identity): Extension<Arc<Identity>>,
    mut request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let app = team.app_for(&identity, &request)?;
    request.extensions_mut().insert(app);
    request.extensions_mut().insert(team);
    Ok(next.run(request).await)
}
