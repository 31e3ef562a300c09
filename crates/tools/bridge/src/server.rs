//! One configured server: started on first need and again after a crash, with its tools kept current.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::sync::watch;
use toolrack_api::exec::{Isolation, ProcessGroup};
use toolrack_api::fs::Roots;
use toolrack_api::util::{lock, sha256};
use toolrack_api::{Context, Plan, Result, bail, error};

use crate::catalog::{self, Foreign};
use crate::connection::{Connection, Failure};
use crate::settings::Config;

/// `npx` may have to download the server first.
const START_TIME: Duration = Duration::from_secs(120);
const LIST_TIME: Duration = Duration::from_secs(60);
/// A stateless server cannot say that its tools have changed.
const LIST_LIFE: Duration = Duration::from_secs(300);
const MAX_LISTED: usize = 10_000;
const MAX_PAGES: usize = 1000;

type Attempt = watch::Receiver<Option<Result<Arc<Connection>>>>;

struct Known {
    tools: Arc<Vec<Foreign>>,
    /// When they were asked for, and of whom. Those from the disk have neither.
    asked: Option<(Instant, Weak<Connection>)>,
}

pub(crate) struct Server {
    pub name: String,
    /// `mcp__NAME`.
    pub family: String,
    pub config: Config,
    processes: ProcessGroup,
    cache: PathBuf,
    attempt: Mutex<Option<Attempt>>,
    known: Mutex<Option<Known>>,
}

impl Server {
    pub fn new(name: &str, config: Config, processes: ProcessGroup, roots: &Roots) -> Arc<Self> {
        let identity = sha256(format!("{:?}", (&config.command, &config.args, &config.url)).as_bytes());
        let cache = roots.folders.cache.join(format!("mcp/{name}-{identity:.16}.json"));
        let (attempt, known) = Default::default();
        Arc::new(Self { name: name.into(), family: format!("mcp__{name}"), config, processes, cache, attempt, known })
    }

    /// `plan`, with the right to start the server's program.
    pub fn started_by<T>(&self, plan: Plan<T>, roots: &Roots) -> Plan<T> {
        // A command that cannot be spelt out is reported when the server starts.
        let program =
            self.config.command.as_ref().and_then(|written| crate::connection::spell_path(written, roots).ok());
        plan.starts_helper(program, Isolation::Unconfined)
    }

    /// Callers share one attempt, which goes on if they give up.
    async fn connection(&self, cx: &Context) -> Result<Arc<Connection>> {
        let mut attempt = {
            let mut current = lock(&self.attempt);
            let is_good = |attempt: &Attempt| {
                attempt.borrow().as_ref().is_none_or(|made| made.as_ref().is_ok_and(|made| made.is_alive()))
            };
            let attempt = current.take().filter(is_good).unwrap_or_else(|| self.start(cx.clone()));
            current.insert(attempt).clone()
        };
        let made = attempt.wait_for(Option::is_some).await.ok().and_then(|made| made.clone());
        let made = made.unwrap_or_else(|| Err(error!(Cancelled, "toolrack is shutting down")));
        made.map_err(|error| error!(Unavailable, "the MCP server {} did not start: {}", self.name, error.message))
    }

    fn start(&self, cx: Context) -> Attempt {
        let ((outcome, attempt), config, processes) =
            (watch::channel(None), self.config.clone(), self.processes.clone());
        tokio::spawn(async move {
            tokio::select! {
                opened = tokio::time::timeout(START_TIME, Connection::open(&config, &processes, &cx)) => {
                    let opened = opened.unwrap_or_else(|_| Err(error!(Timeout, "it did not answer in {START_TIME:?}")));
                    let _ = outcome.send(Some(opened.map(Arc::new)));
                }
                () = outcome.closed() => {}
            }
        });
        attempt
    }

    pub async fn request(&self, method: &str, params: Value, cx: &Context, caller: Option<&Context>) -> Result<Value> {
        let mut may_retry = true;
        loop {
            let connection = self.connection(cx).await?;
            let only_looks = || method != "tools/call" && !connection.is_alive();
            match connection.request(method, &params, caller).await {
                Ok(result) if result["resultType"] == "input_required" => {
                    bail!(Unsupported, "{} wants to ask the user something, which the bridge cannot pass on", self.name)
                }
                Ok(result) => return Ok(result),
                Err(Failure::Unsent(_)) if may_retry => may_retry = false,
                Err(Failure::Other(_)) if may_retry && only_looks() => may_retry = false,
                Err(Failure::Unsent(error) | Failure::Other(error)) => return Err(error.within(&self.name)),
            }
        }
    }

    /// The `key` of all the pages of a list.
    pub async fn list(&self, method: &str, key: &str, cx: &Context) -> Result<Vec<Value>> {
        let (mut all, mut params) = (Vec::new(), json!({}));
        for _ in 0..MAX_PAGES {
            let mut page = match self.request(method, params.clone(), cx, None).await {
                Err(error) if error.code == toolrack_api::ErrorCode::Unsupported => break,
                page => page?,
            };
            all.append(page.get_mut(key).and_then(Value::as_array_mut).unwrap_or(&mut Vec::new()));
            match page["nextCursor"].as_str() {
                Some(cursor) if !cursor.is_empty() && params["cursor"] != cursor && all.len() < MAX_LISTED => {
                    params["cursor"] = cursor.into()
                }
                _ => break,
            }
        }
        Ok(all)
    }

    /// Its tools as they were last heard of. Nothing starts.
    pub fn known(&self) -> Arc<Vec<Foreign>> {
        lock(&self.known)
            .get_or_insert_with(|| Known { tools: catalog::load(&self.cache).into(), asked: None })
            .tools
            .clone()
    }

    /// Its tools now. They are asked for again if `needed` is not among them.
    pub async fn tools(&self, cx: &Context, needed: Option<&str>) -> Result<Arc<Vec<Foreign>>> {
        let connection = self.connection(cx).await?;
        let has_changed = connection.take_tools_changed();
        if let Some(known) = lock(&self.known).as_mut() {
            known.asked.take_if(|(when, whom)| {
                has_changed || when.elapsed() > LIST_LIFE || whom.as_ptr() != Arc::as_ptr(&connection)
            });
            if known.asked.is_some() && needed.is_none_or(|name| known.tools.iter().any(|tool| tool.name == name)) {
                return Ok(known.tools.clone());
            }
        }
        let late = |_| error!(Timeout, "the MCP server {} did not list its tools in {LIST_TIME:?}", self.name);
        let listed = tokio::time::timeout(LIST_TIME, self.list("tools/list", "tools", cx)).await.map_err(late)??;
        let tools = Arc::new(catalog::named(&self.family, &listed));
        if tools != self.known() {
            catalog::keep(&self.cache, &tools);
        }
        *lock(&self.known) =
            Some(Known { tools: tools.clone(), asked: Some((Instant::now(), Arc::downgrade(&connection))) });
        Ok(tools)
    }
}
