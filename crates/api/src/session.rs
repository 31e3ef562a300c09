//! One caller's use of the tools.

use std::sync::Arc;

use serde_json::Value;
use tokio_util::sync::CancellationToken;
use toolrack_fs::Files;
use toolrack_net::Http;

use crate::approval::visible;
use crate::backend::{Backend, Entry, Prompters, view_of};
use crate::{
    Approval, Call, Caller, Context, Definition, Effect, Explanation, Reply, Result, Tier, ToolInfo, View, clip, error,
};

const MAX_DETAIL_BYTES: usize = 20_000;

/// Who has a [`Session`], which decides what they may do with it.
#[derive(Clone)]
pub(crate) enum Holder {
    /// The program that built the toolrack.
    Program,
    /// A tool, which got it from its context.
    Tool(HoldingTool),
}

#[derive(Clone)]
pub(crate) struct HoldingTool {
    pub entry: Arc<Entry>,
    /// The gate has let its call run.
    pub is_running: bool,
    /// The handle that it had then.
    pub http: Http,
    /// The session's calls count as nested this deep.
    pub depth: usize,
    /// Nobody can be asked about the session's calls.
    pub is_scripted: bool,
    /// What they continue.
    pub trace_parent: Option<String>,
}

/// Makes calls through the gate, for one [`Caller`].
///
/// Dropping it cancels the calls that are still running, and ends its jobs and sub-agents.
pub struct Session {
    pub(crate) backend: Arc<dyn Backend>,
    pub(crate) holder: Holder,
    /// Dropping it ends the session.
    pub(crate) is_owner: bool,
}

/// The session that `backend` keeps. Dropping it ends that.
pub fn session_of(backend: Arc<dyn Backend>) -> Session {
    Session { backend, holder: Holder::Program, is_owner: true }
}

/// What keeps `session`, unless a tool holds it.
pub fn backend_of(session: &Session) -> Option<Arc<dyn Backend>> {
    matches!(session.holder, Holder::Program).then(|| session.backend.clone())
}

/// How a child session's rights are fewer than its parent's.
#[derive(Debug, Default)]
pub struct ChildLimits {
    /// The only tools that it has.
    pub tools: Option<Vec<String>>,
    /// It can only look.
    pub read_only: bool,
    /// `security.sub_agent_policy` binds it.
    pub is_sub_agent: bool,
}

/// While this lives, whoever is asked about one call is also asked about a child session's calls.
pub struct PrompterGuard {
    session: Arc<dyn Backend>,
    prompters: Arc<Prompters>,
}

impl Drop for PrompterGuard {
    fn drop(&mut self) {
        self.session.remove_prompters(&self.prompters);
    }
}

/// Calls.
impl Session {
    /// Calls a tool. Dropping the future cancels the call. It needs a Tokio runtime with time and I/O enabled.
    pub async fn call(&self, tool: &str, args: Value) -> Result<Reply> {
        self.run(Call::new(tool, args)).await
    }

    /// Like [`call`](Self::call), with options.
    pub async fn run(&self, mut call: Call) -> Result<Reply> {
        let mut depth = 0;
        call.0.is_from_program = matches!(self.holder, Holder::Program);
        if let Holder::Tool(tool) = &self.holder {
            // Otherwise a tool could approve its own calls.
            call.0.prompters.approver = None;
            call.0.is_scripted |= tool.is_scripted;
            call.0.trace_parent = tool.trace_parent.clone();
            depth = tool.depth;
        }
        self.backend.clone().run(call, self.backend.ended(), depth).await
    }

    /// What the gate would say to a call. Only its `plan` runs.
    pub async fn explain(&self, tool: &str, args: Value) -> Explanation {
        self.backend.clone().explain(Call::new(tool, args)).await
    }

    /// Runs a call that is [only judged](Call::only_judged), and gives a handle that can read the paths which it named.
    pub async fn files_for(&self, mut call: Call) -> Result<Files> {
        let (sender, files) = tokio::sync::oneshot::channel();
        call.0.only_judged.get_or_insert_default();
        call.0.files_go_to = Some(sender);
        self.run(call).await?;
        files.await.map_err(|_| error!(Cancelled, "the call was cancelled"))
    }

    /// Asks a person about something that is no call, and so has no rule. With nobody to ask, the answer is no.
    pub async fn approves(&self, tool: &str, reason: &str, details: &str) -> bool {
        let approval = Approval {
            tool: tool.into(),
            tier: Tier::T3,
            effects: vec![Effect::Agents],
            reason: visible(reason),
            details: visible(&clip(&self.redacted(details), MAX_DETAIL_BYTES)),
            arguments: Value::Null,
            lasting: None,
            offers_workspace: false,
        };
        self.backend.approves(approval).await
    }
}

/// Tools.
impl Session {
    /// The tools to offer a model now: the selected ones, less those of which every call would be denied.
    pub fn tools(&self) -> Vec<Definition> {
        self.backend.tools()
    }

    /// Every tool, with why it is off if it is.
    pub fn inventory(&self) -> Vec<ToolInfo> {
        self.backend.inventory()
    }

    /// Starts the MCP servers that this session may use, so that their tools are known. Gives what went wrong.
    pub async fn discover(&self) -> Vec<String> {
        self.discover_where(|_| true).await
    }

    /// Like [`discover`](Self::discover), for some servers. `wanted` gets a stand-in for all the tools of each.
    pub async fn discover_where(&self, wanted: impl Fn(&Definition) -> bool + Sync) -> Vec<String> {
        if matches!(&self.holder, Holder::Tool(tool) if !tool.is_running) {
            return vec!["no server can start before the gate has allowed the call".into()];
        }
        self.backend.clone().discover(&wanted).await
    }

    /// Whether a tool has this name or alias, on or off.
    pub fn knows(&self, tool: &str) -> bool {
        self.with_view(|view| view.tool(tool).is_ok())
    }

    /// The registered tools for which [`why_unusable`](Self::why_unusable) gives nothing.
    pub fn usable_built_in_tools(&self) -> Vec<Definition> {
        self.backend.usable_built_in_tools()
    }

    /// Why every call of the tool would be refused, if it would.
    pub fn why_unusable(&self, tool: &Definition) -> Option<String> {
        self.backend.why_unusable(tool)
    }

    /// The registered tool of this name, listed or not, if some call of it could run.
    pub fn usable(&self, name: &str) -> Option<Definition> {
        let entry = self.backend.registry().built_in(name)?.clone();
        let tool = Definition { name: name.into(), entry };
        self.why_unusable(&tool).is_none().then_some(tool)
    }

    /// Whether the order of this tool's calls and others may matter.
    pub fn may_change(&self, tool: &str) -> bool {
        self.with_view(|view| view.tool(tool)).is_ok_and(|tool| tool.entry.declared.may_change())
    }

    /// Whether its tools were chosen by name, as with `--tools`. Its listing can then hold those that `discover` finds.
    pub fn is_selective(&self) -> bool {
        self.backend.is_selective()
    }
}

/// Surroundings.
impl Session {
    /// Whom it works for.
    pub fn caller(&self) -> &Caller {
        self.backend.caller()
    }

    /// Looks at the settings as they are now.
    pub fn with_view<T>(&self, look: impl FnOnce(View) -> T) -> T {
        look(view_of(&self.backend.snapshot(), self.backend.registry(), self.backend.chat()))
    }

    /// `text` without the values of the configured secrets.
    pub fn redacted(&self, text: &str) -> String {
        self.with_view(|view| view.redacted(text))
    }

    /// A handle that reaches the [services](crate::Registry::service), and nothing else. If a tool has the session, those
    /// are the services of its group, and during `plan` there are none.
    pub fn services(&self) -> Http {
        match &self.holder {
            Holder::Program => self.backend.services(None),
            Holder::Tool(tool) if tool.is_running => self.backend.services(Some(&tool.entry)),
            Holder::Tool(tool) => tool.http.clone(),
        }
    }

    /// Whether someone can answer `ask_user`.
    pub fn has_asker(&self) -> bool {
        self.backend.prompters().asker.is_some()
    }
}

/// Parents and children.
impl Session {
    fn ancestors(&self) -> impl Iterator<Item = Arc<dyn Backend>> {
        std::iter::successors(self.backend.parent(), |ancestor| ancestor.parent())
    }

    /// How many sessions are above it.
    pub fn generation(&self) -> usize {
        self.ancestors().count()
    }

    /// Whether `other` is above it.
    pub fn descends_from(&self, other: &Self) -> bool {
        self.ancestors().any(|ancestor| Arc::ptr_eq(&ancestor, &other.backend))
    }

    /// Has whoever is asked about the call `cx` also asked about this session's calls, for as long as the guard lives.
    pub fn borrow_prompters(&self, cx: &Context) -> PrompterGuard {
        let prompters = Arc::new(cx.0.prompters.clone());
        self.backend.add_prompters(prompters.clone());
        PrompterGuard { session: self.backend.clone(), prompters }
    }
}

/// Ending.
impl Session {
    /// The same session. Dropping this does not end it.
    pub fn handle(&self) -> Self {
        Self { backend: self.backend.clone(), holder: self.holder.clone(), is_owner: false }
    }

    /// Fires when the session ends. Firing it cancels the session's calls.
    pub fn ended(&self) -> CancellationToken {
        self.backend.ended().clone()
    }

    /// Cancels the running calls and all later ones, and ends the programs that they started.
    pub fn end(&self) {
        self.backend.end();
    }

    /// Like [`end`](Self::end), and waits until the calls that were running are over and in the audit log.
    pub async fn close(&self) {
        self.end();
        self.backend.calls_finished().await;
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.is_owner {
            self.end();
        }
    }
}
