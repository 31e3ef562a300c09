//! `toolrack gateway`: each request goes to its caller's own toolrack, which Kubernetes runs.
//!
//! `pods` starts and stops those through the `cluster`. The pod checks the caller's role, as any server does. Only what
//! concerns all callers is `gathered` from every pod.

mod cluster;
mod gathered;
mod pods;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::Response;
use axum::routing::{any, get, post};
use axum::{Extension, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use tokio::time::{Instant, sleep};
use toolrack_api::util::variables::secret;
use toolrack_api::util::{lock, warn};
use toolrack_api::{REQUEST_BYTES, Result, bail, error};
use toolrack_engine::Engine as ToolEngine;

use self::cluster::Cluster;
use self::pods::{Pods, ReadyPod, name_for};
use crate::access::IDENTITY_HEADER;
use crate::api::{Refusal, no_such_route, off_thread};
use crate::client::root_cause;
use crate::identity::{Identity, Tokens};

const MIN_SECRET_BYTES: usize = 32;
const STARTING_INTERVAL: Duration = Duration::from_millis(250);
/// Kubernetes may give a stopped pod's address to another, so it is soon looked up again.
const ADDRESS_TIME: Duration = Duration::from_secs(2);
const MAX_IDLE_CHECK_INTERVAL: Duration = Duration::from_secs(60);
/// The caller's own token above all stays here.
const PASSED_HEADERS: [&str; 5] = ["accept", "content-type", "last-event-id", "traceparent", "tracestate"];

/// `[http.gateway]`.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// Where the callers' pods run.
    namespace: String,
    /// Each pod's token follows from this secret.
    secret_env: Option<String>,
    idle_secs: u32,
    start_timeout_secs: u32,
    /// The folder with `token` and `ca.crt`.
    service_account: PathBuf,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            namespace: "toolrack-agents".into(),
            secret_env: None,
            idle_secs: 1800,
            start_timeout_secs: 120,
            service_account: "/var/run/secrets/kubernetes.io/serviceaccount".into(),
        }
    }
}

pub(crate) struct Gateway {
    pods: Pods,
    idle_time: Duration,
    start_timeout: Duration,
    /// Each with when it was looked up.
    known: Mutex<HashMap<String, (ReadyPod, Instant)>>,
}

/// A request whose body has been read, so that it can be sent again.
struct Passed {
    identity: Arc<Identity>,
    method: Method,
    path_and_query: String,
    headers: HeaderMap,
    body: Bytes,
}

impl Passed {
    async fn of(identity: Arc<Identity>, request: Request) -> Result<Self> {
        let (head, body) = request.into_parts();
        let body = to_bytes(body, REQUEST_BYTES).await.map_err(|_| error!(TooLarge, "the request is over 32 MiB"))?;
        let mut passed = Self::reading(identity, head.uri.path_and_query().map_or("/", |path| path.as_str()));
        for (name, value) in &head.headers {
            if PASSED_HEADERS.contains(&name.as_str()) || name.as_str().starts_with("mcp-") {
                passed.headers.append(name, value.clone());
            }
        }
        Ok(Self { method: head.method, body, ..passed })
    }

    fn reading(identity: Arc<Identity>, path: &str) -> Self {
        Self {
            identity,
            method: Method::GET,
            path_and_query: path.into(),
            headers: HeaderMap::new(),
            body: Bytes::new(),
        }
    }
}

impl Gateway {
    pub fn new(settings: &Settings) -> Result<Arc<Self>> {
        let cluster = Cluster::new(settings)?;
        let secret = secret(settings.secret_env.as_deref().unwrap_or("TOOLRACK_GATEWAY_SECRET"))?;
        if secret.len() < MIN_SECRET_BYTES {
            bail!(InvalidArguments, "the gateway's secret must have {MIN_SECRET_BYTES} characters or more");
        }
        Ok(Arc::new(Self {
            pods: Pods::new(cluster, &secret),
            idle_time: Duration::from_secs(settings.idle_secs.max(1).into()),
            start_timeout: Duration::from_secs(settings.start_timeout_secs.into()),
            known: Mutex::default(),
        }))
    }

    pub fn routes(self: &Arc<Self>) -> Router {
        Router::new()
            .route("/metrics", get(gathered::metrics))
            .route("/api/overview", get(gathered::overview))
            .route("/api/approvals", get(gathered::approvals))
            .route("/api/approvals/{id}", post(gathered::answer))
            .route("/api/{*rest}", any(to_own_pod))
            .route("/mcp", any(to_own_pod))
            .fallback(no_such_route)
            .with_state(self.clone())
    }

    async fn send(&self, pod: &ReadyPod, request: &Passed) -> reqwest::Result<reqwest::Response> {
        let url = format!("http://{}{}", pod.address, request.path_and_query);
        let identity = BASE64_STANDARD.encode(serde_json::json!(*request.identity).to_string());
        let sending = self.pods.cluster.client.request(request.method.clone(), url).headers(request.headers.clone());
        let sending = sending.bearer_auth(self.pods.token_of(&pod.name)).header(IDENTITY_HEADER, identity);
        sending.body(request.body.clone()).send().await
    }

    async fn ready_pod(&self, name: &str) -> Result<Option<ReadyPod>> {
        let known = lock(&self.known).get(name).cloned();
        if let Some((pod, _)) = known.filter(|(_, time)| time.elapsed() < ADDRESS_TIME) {
            return Ok(Some(pod));
        }
        let pod = self.pods.ready(name).await?;
        let mut known = lock(&self.known);
        known.retain(|_, (_, time)| time.elapsed() < ADDRESS_TIME);
        known.extend(pod.clone().map(|pod| (name.into(), (pod, Instant::now()))));
        Ok(pod)
    }

    /// Starts the caller's pod if need be. A request is sent again only if no pod can have acted on it.
    async fn forward(&self, request: &Passed) -> Result<reqwest::Response> {
        let name = name_for(&request.identity.name);
        let deadline = Instant::now() + self.start_timeout;
        while Instant::now() < deadline {
            match self.ready_pod(&name).await? {
                Some(pod) => match self.send(&pod, request).await {
                    Ok(response) if response.status() != StatusCode::UNAUTHORIZED => return Ok(response),
                    Err(cause) if !cause.is_connect() => {
                        let cause = root_cause(&cause);
                        bail!(Unavailable, "your toolrack stopped ({cause}); check whether the call took effect");
                    }
                    _ => drop(lock(&self.known).remove(&name)),
                },
                // A client's stream would otherwise wake the pod as soon as it was stopped.
                None if request.method != Method::POST && request.path_and_query.starts_with("/mcp") => {
                    bail!(NotFound, "the session has ended")
                }
                None => self.pods.wake(&request.identity.name).await?,
            }
            sleep(STARTING_INTERVAL).await;
        }
        bail!(Unavailable, "your toolrack is not ready yet; try again, or have an admin look at the pod {name}-0")
    }

    /// Also those of callers whose token has been removed. It never returns.
    pub async fn stop_idle_pods(&self, engine: &ToolEngine) {
        loop {
            sleep((self.idle_time / 4).min(MAX_IDLE_CHECK_INTERVAL)).await;
            if let Err(error) = self.stop_those_idle_now(engine).await {
                warn(format_args!("idle pods were not stopped: {}", error.message));
            }
        }
    }

    async fn stop_those_idle_now(&self, engine: &ToolEngine) -> Result<()> {
        #[derive(Deserialize)]
        struct Idle {
            seconds: u64,
        }
        let asking = Passed::reading(Arc::new(Identity::owner()), "/api/idle");
        let pods = self.pods.all_ready().await?;
        let tokens = Tokens::of(engine)?;
        // While the database is away, nobody counts as removed.
        let names: Option<HashSet<String>> =
            off_thread(move || Ok(tokens.list()?.into_iter().map(|token| token.name).collect())).await.ok();
        for pod in pods {
            let needs_token = pod.caller != asking.identity.name && !pod.caller.starts_with("oidc:");
            let is_removed = needs_token && names.as_ref().is_some_and(|names| !names.contains(&pod.caller));
            let is_idle = match self.text_from(&pod, &asking).await {
                Some((StatusCode::OK, text)) => {
                    serde_json::from_str(&text).is_ok_and(|idle: Idle| idle.seconds >= self.idle_time.as_secs())
                }
                // The secret has changed. The pod's next start gives it a new token.
                Some((StatusCode::UNAUTHORIZED, _)) => true,
                _ => false,
            };
            if is_idle || is_removed {
                self.pods.stop(&pod.name).await?;
            }
        }
        Ok(())
    }
}

async fn to_own_pod(
    State(gateway): State<Arc<Gateway>>,
    Extension(identity): Extension<Arc<Identity>>,
    request: Request,
) -> Result<Response, Refusal> {
    let response = gateway.forward(&Passed::of(identity, request).await?).await?;
    let mut response = axum::http::Response::from(response).map(Body::new);
    // A pod runs its caller's code, and so may not set cookies or the like for this site.
    let headers = std::mem::take(response.headers_mut());
    for (name, value) in &headers {
        if [header::CONTENT_TYPE, header::RETRY_AFTER].contains(name) || name.as_str().starts_with("mcp-") {
            response.headers_mut().append(name, value.clone());
        }
    }
    Ok(response)
}
