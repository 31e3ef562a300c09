//! One configured server: started on first need and again after a crash, with its tools kept current.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::timeout;
use toolrack_api::exec::{Isolation, ProcessGroup};
use toolrack_api::fs::Roots;
use toolrack_api::util::{lock, sha256};
use toolrack_api::{Context, ErrorCode, Plan, Result, bail, error};

use crate::catalog::{self, CatalogEntry};
use crate::connection::{Connection, RequestFailure};
use crate::launcher::{Launcher, expand_path, url_of};
use crate::login::Tokens;
use crate::messages::{self, InputRequired, ListKind, Page};
use crate::settings::Config;

/// The one method that the bridge sends which may change something.
pub(crate) const CALL_TOOL: &str = "tools/call";

/// `npx` may have to download the server first.
const START_TIMEOUT: Duration = Duration::from_secs(120);
const LIST_TIMEOUT: Duration = Duration::from_secs(60);
/// A stateless server cannot say that its tools have changed.
const MAX_CATALOG_AGE: Duration = Duration::from_secs(300);
const MAX_LISTED_ITEMS: usize = 10_000;
/// How often a stateless server may come back with questions during one request.
const MAX_QUESTION_ROUNDS: usize = 10;
const UNASKED_NOTE: &str = "[the server asked the user a question, which could not be put to anybody]";
const MAX_PAGES: usize = 1000;

/// An attempt to start the server. It holds `None` while that is under way.
type StartAttempt = watch::Receiver<Option<Result<Arc<Connection>>>>;

struct Catalog {
    tools: Arc<Vec<CatalogEntry>>,
    /// `None` if the tools came from the disk, or are known to be out of date.
    listing: Option<Listing>,
}

/// When the tools were listed, and by which run of the server.
struct Listing {
    time: Instant,
    connection: Weak<Connection>,
}

impl Listing {
    fn holds_for(&self, connection: &Arc<Connection>) -> bool {
        self.time.elapsed() <= MAX_CATALOG_AGE && self.connection.as_ptr() == Arc::as_ptr(connection)
    }
}

pub(crate) struct Server {
    pub name: String,
    /// `mcp__NAME`.
    pub family: String,
    pub config: Config,
    processes: ProcessGroup,
    cache_file: PathBuf,
    latest_start: Mutex<Option<StartAttempt>>,
    /// `None` until it is first needed.
    catalog: Mutex<Option<Catalog>>,
}

impl Server {
    pub fn new(name: &str, config: Config, processes: ProcessGroup, roots: &Roots) -> Self {
        // Another program or address under the same name has other tools.
        let identity = format!("{:?}", (&config.command, &config.args, &config.url));
        let hash = sha256(identity.as_bytes());
        Self {
            name: name.into(),
            family: format!("mcp__{name}"),
            config,
            processes,
            cache_file: roots.folders.cache.join(format!("mcp/{name}-{hash:.16}.json")),
            latest_start: Mutex::new(None),
            catalog: Mutex::new(None),
        }
    }

    /// Whether `name` is that of the whole server, or could be that of one of its tools.
    pub fn owns(&self, name: &str) -> bool {
        match name.strip_prefix(&self.family) {
            Some(rest) => rest.is_empty() || rest.starts_with("__"),
            None => false,
        }
    }
}

/// Starting.
impl Server {
    /// `plan`, with the right to start the server's program.
    pub fn allow_start<T>(&self, plan: Plan<T>, roots: &Roots) -> Plan<T> {
        let program = match &self.config.command {
            // A command that cannot be expanded is reported when the server starts.
            Some(written) => expand_path(written, roots).ok(),
            None => None,
        };
        plan.starts_helper(program, if self.config.sandbox { Isolation::Service } else { Isolation::Unconfined })
    }

    /// The open connection, or a new one.
    async fn connection(&self, launcher: &Launcher) -> Result<Arc<Connection>> {
        let mut attempt = self.join_or_start(launcher);
        let outcome = match attempt.wait_for(Option::is_some).await {
            Ok(outcome) => outcome.clone(),
            Err(_) => None,
        };
        let cause = match outcome {
            Some(Ok(connection)) => return Ok(connection),
            Some(Err(cause)) => cause,
            None => error!(Cancelled, "toolrack is shutting down"),
        };
        Err(error!(Unavailable, "the MCP server {} did not start: {}", self.name, cause.message).with_source(cause))
    }

    /// Callers share one attempt, which goes on if they give up.
    fn join_or_start(&self, launcher: &Launcher) -> StartAttempt {
        let mut latest = lock(&self.latest_start);
        if let Some(attempt) = &*latest
            && is_pending_or_alive(attempt)
        {
            return attempt.clone();
        }
        let attempt = self.start(launcher.clone());
        *latest = Some(attempt.clone());
        attempt
    }

    fn start(&self, launcher: Launcher) -> StartAttempt {
        let (sender, attempt) = watch::channel(None);
        let config = self.config.clone();
        let processes = self.processes.clone();

        tokio::spawn(async move {
            let opened = tokio::select! {
                opened = timeout(START_TIMEOUT, Connection::open(&config, &processes, &launcher)) => opened,
                // The server has been dropped, and nobody waits for it.
                () = sender.closed() => return,
            };
            let outcome = match opened {
                Ok(outcome) => outcome.map(Arc::new),
                Err(_) => Err(error!(Timeout, "it did not answer in {START_TIMEOUT:?}")),
            };
            let _ = sender.send(Some(outcome));
        });
        attempt
    }
}

fn is_pending_or_alive(attempt: &StartAttempt) -> bool {
    match &*attempt.borrow() {
        None => true,
        Some(Ok(connection)) => connection.is_alive(),
        Some(Err(_)) => false,
    }
}

/// Requests.
impl Server {
    /// Sends a request for the call `cx`, which is told of its progress.
    pub async fn request(&self, method: &str, params: &Value, cx: &Context) -> Result<Value> {
        let result = self.send(method, params, &Launcher::of(cx), Some(cx)).await;
        let roots = cx.scope().roots();
        if let Ok(url) = url_of(&self.config, roots) {
            Tokens::of(&self.name, &url, cx.http(), roots).redact_in(cx).await;
        }
        result
    }

    /// If the connection is lost, this tries once more, unless the server could then act twice.
    async fn send(&self, method: &str, params: &Value, launcher: &Launcher, caller: Option<&Context>) -> Result<Value> {
        let mut connection = self.connection(launcher).await?;
        let mut outcome = connection.request(method, params, caller).await;

        if let Err(RequestFailure { may_have_arrived, .. }) = outcome {
            let is_lost_read = method != CALL_TOOL && !connection.is_alive();
            if !may_have_arrived || is_lost_read {
                connection = self.connection(launcher).await?;
                outcome = connection.request(method, params, caller).await;
            }
        }

        let mut result = outcome.map_err(|failure| failure.error.within(&self.name))?;
        for _ in 0..MAX_QUESTION_ROUNDS {
            if result["resultType"] != "input_required" {
                break;
            }
            let params = self.with_answers(params, messages::parse(result), &connection, caller).await?;
            result = connection
                .request(method, &params, caller)
                .await
                .map_err(|failure| failure.error.within(&self.name))?;
        }

        if connection.handler().take_unasked_question()
            && let Some(content) = result["content"].as_array_mut()
        {
            content.push(json!({ "type": "text", "text": UNASKED_NOTE }));
        }
        if method == CALL_TOOL
            && let Some(note) = connection.take_sandbox_note()
            && result["isError"] == true
            && let Some(content) = result["content"].as_array_mut()
        {
            content.push(json!({ "type": "text", "text": note }));
        }
        if result["resultType"] == "input_required" {
            bail!(Failed, "{} asks the user again and again, and has no answer that it takes", self.name);
        }
        Ok(result)
    }

    /// A stateless server ends a request with its questions, and gets the request again with their answers.
    async fn with_answers(
        &self,
        params: &Value,
        asked: InputRequired,
        connection: &Connection,
        caller: Option<&Context>,
    ) -> Result<Value> {
        let mut params = params.clone();
        for (key, request) in asked.input_requests {
            if request.method != "elicitation/create" {
                bail!(Unsupported, "{} needs {:.80}, which toolrack does not offer", self.name, request.method);
            }
            params["inputResponses"][key] = connection.handler().answer(&request.params, caller).await;
        }
        if let Some(state) = asked.request_state {
            params["requestState"] = state.into();
        }
        Ok(params)
    }

    /// The items on all the pages of a list. A server that has no such list has no items.
    pub async fn list(&self, kind: ListKind, launcher: &Launcher) -> Result<Vec<Value>> {
        let mut items = Vec::new();
        let mut params = json!({});
        for _ in 0..MAX_PAGES {
            let mut page: Page = match self.send(kind.method, &params, launcher, None).await {
                Ok(result) => messages::parse(result),
                Err(error) if error.code == ErrorCode::Unsupported => break,
                Err(error) => return Err(error),
            };
            items.extend(page.take_items(kind));

            let cursor = page.next_cursor.unwrap_or_default();
            let next_params = json!({ "cursor": cursor });
            if cursor.is_empty() || next_params == params || items.len() >= MAX_LISTED_ITEMS {
                break;
            }
            params = next_params;
        }
        Ok(items)
    }
}

/// The catalog.
impl Server {
    /// Its tools as they were last listed, perhaps in an earlier run. Nothing starts, but the disk may be read.
    pub fn last_known_tools(&self) -> Arc<Vec<CatalogEntry>> {
        let mut slot = lock(&self.catalog);
        let catalog =
            slot.get_or_insert_with(|| Catalog { tools: Arc::new(catalog::load(&self.cache_file)), listing: None });
        catalog.tools.clone()
    }

    /// Its tools now. They are listed again if `needed` is not among them.
    pub async fn tools(self: &Arc<Self>, launcher: &Launcher, needed: Option<&str>) -> Result<Arc<Vec<CatalogEntry>>> {
        let connection = self.connection(launcher).await?;
        if let Some(tools) = self.current_tools(&connection)
            && needed.is_none_or(|name| tools.iter().any(|tool| tool.name == name))
        {
            return Ok(tools);
        }

        let Ok(listed) = timeout(LIST_TIMEOUT, self.list(messages::TOOLS, launcher)).await else {
            bail!(Timeout, "the MCP server {} did not list its tools in {LIST_TIMEOUT:?}", self.name);
        };
        let tools = Arc::new(catalog::build(&self.family, listed?));
        self.update_cache_file(tools.clone()).await;

        let listing = Listing { time: Instant::now(), connection: Arc::downgrade(&connection) };
        *lock(&self.catalog) = Some(Catalog { tools: tools.clone(), listing: Some(listing) });
        Ok(tools)
    }

    /// The tools that `connection` has listed, unless they may have changed since.
    fn current_tools(&self, connection: &Arc<Connection>) -> Option<Arc<Vec<CatalogEntry>>> {
        let has_changed = connection.take_tools_changed();
        let mut slot = lock(&self.catalog);
        let catalog = slot.as_mut()?;

        if has_changed || !catalog.listing.as_ref()?.holds_for(connection) {
            catalog.listing = None;
            return None;
        }
        Some(catalog.tools.clone())
    }

    /// A failure is ignored, since the file is only a cache.
    async fn update_cache_file(self: &Arc<Self>, tools: Arc<Vec<CatalogEntry>>) {
        let server = self.clone();
        let updating = tokio::task::spawn_blocking(move || {
            if tools != server.last_known_tools() {
                let _ = catalog::save(&server.cache_file, &tools);
            }
        });
        let _ = updating.await;
    }
}
