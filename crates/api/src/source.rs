//! Tools that are found while toolrack runs, such as drop-ins and those of other MCP servers.

use std::sync::Arc;

use crate::backend::Entry;
use crate::{Context, Pending, Plan, Tool, View};

/// A tool that a source offers.
#[derive(Clone)]
pub struct Added(pub(crate) Arc<Entry>);

impl Added {
    /// `tool`, as one of `group`.
    pub fn new(group: &str, tool: impl Tool) -> Self {
        Self(Entry::new(group, tool))
    }

    /// Its name.
    pub fn name(&self) -> &str {
        self.0.name()
    }
}

/// Work that learns of more tools, given a context.
pub type DiscoveryWork = Box<dyn FnOnce(Context) -> Pending<()> + Send>;

/// Work by which a source would learn of more tools, such as starting a server.
pub struct Discovery {
    pub(crate) stand_in: Added,
    pub(crate) plan: Plan<DiscoveryWork>,
}

impl Discovery {
    /// `stand_in` is judged in place of the tools that are not known yet. If the session could call it, `work` runs with
    /// the helpers that `plan` names.
    pub fn new<F, R>(stand_in: Added, plan: Plan<()>, work: F) -> Self
    where
        F: FnOnce(Context) -> R + Send + 'static,
        R: Future<Output = crate::Result<()>> + Send + 'static,
    {
        let work: DiscoveryWork = Box::new(|cx| Box::pin(work(cx)));
        Self { stand_in, plan: plan.map(|()| work) }
    }
}

/// Where tools come from at run time. Only the work of [`discover`](Self::discover) may start anything.
pub trait Source: Send + Sync + 'static {
    /// The tools that it knows of now.
    fn tools(&self, view: View) -> Vec<Added>;

    /// Whether any of them may be in the default listing. If not, the listing does not wait for them.
    fn has_everyday_tools(&self) -> bool;

    /// What a call or a rule with this name is about. It may be a tool that only the call can confirm.
    fn find(&self, name: &str, view: View) -> Option<Added> {
        self.tools(view).into_iter().find(|tool| tool.name() == name)
    }

    /// The work by which it would learn of more tools.
    fn discover(&self, view: View) -> Vec<Discovery> {
        let _ = view;
        Vec::new()
    }
}
