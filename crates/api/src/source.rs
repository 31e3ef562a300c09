//! Tools that are found while toolrack runs, such as drop-ins and those of other MCP servers.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use toolrack_exec::Conditions;
use toolrack_fs::Scope;

use crate::registry::Entry;
use crate::session::SessionState;
use crate::settings::Settings;
use crate::tool::Pending;
use crate::{Registry, Tool, error};

/// One source that hangs must not keep the others' tools from a model. It goes on in the background.
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(5);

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

/// The settings of one moment, for a source or for a declaration's condition.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) registry: &'a Registry,
    /// The chat that the session answers.
    pub venue: Option<&'a crate::ActiveChat>,
}

impl<'a> View<'a> {
    /// A table that a group registered.
    pub fn section<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.settings.section()
    }

    /// The roots and path rules.
    pub fn scope(&self) -> &'a Scope {
        &self.settings.scope
    }

    /// The settings that a program starts under.
    pub fn conditions(&self) -> Conditions {
        self.settings.conditions()
    }

    /// What `--model` names.
    pub fn model_flag(&self) -> Option<&'a str> {
        self.settings.model_flag.as_deref()
    }

    /// The folder that the settings file is in, or would be.
    pub fn settings_folder(&self) -> &'a Path {
        &self.settings.folder
    }

    /// Whether a built-in tool is in this group.
    pub fn is_built_in_group(&self, group: &str) -> bool {
        self.registry.entries.iter().any(|entry| entry.group == group)
    }

    /// Whether a built-in tool has this name or alias.
    pub fn is_built_in(&self, name: &str) -> bool {
        self.registry.built_in(name).is_some()
    }
}

/// Where tools come from at run time. Only `discover` may start anything.
pub trait Source: Send + Sync + 'static {
    /// The tools that it knows of now.
    fn tools(&self, view: View) -> Vec<Added>;

    /// Whether any of them may be in the default listing. If not, the listing does not wait for them.
    fn has_everyday_tools(&self) -> bool;

    /// What a call or a rule with this name is about. It may be a tool that only the call can confirm.
    fn find(&self, name: &str, view: View) -> Option<Added> {
        self.tools(view).into_iter().find(|tool| tool.name() == name)
    }

    /// The work by which it would learn of more tools, each with a stand-in for those that the gate can judge.
    fn discover(&self, view: View) -> Vec<(Added, Pending<()>)> {
        let _ = view;
        Vec::new()
    }
}

impl SessionState {
    /// Has the sources learn of the tools that this session could call, in the groups that are `wanted`. Gives what
    /// stood in the way.
    pub(crate) async fn discover(&self, settings: &Settings, wanted: impl Fn(&Entry) -> bool) -> Vec<String> {
        let (view, mut notes, mut running) = (self.rack.view(settings), Vec::new(), Vec::new());
        for (Added(family), work) in view.registry.sources.iter().flat_map(|source| source.discover(view)) {
            // A rule or --tools may open just one of the family.
            let named = settings
                .policy
                .allow
                .iter()
                .map(|rule| &rule.tool)
                .chain(self.selections().flat_map(|only| &only.written));
            let members = named.filter(|name| name.starts_with(family.name())).filter_map(|name| view.find(name).ok());
            let mut members = members.filter(|member| member.declaration.family == family.declaration.family);
            match self.unusable(settings, &family) {
                _ if !wanted(&family) => {}
                Some(reason) if members.all(|member| self.unusable(settings, &member).is_some()) => notes.push(reason),
                _ => running.push((family, tokio::spawn(work))),
            }
        }
        let deadline = tokio::time::Instant::now() + DISCOVERY_TIMEOUT;
        for (family, task) in running {
            let late = error!(Timeout, "{} has not named its tools yet; ask again later", family.name());
            let outcome = tokio::time::timeout_at(deadline, task).await.ok().and_then(Result::ok).unwrap_or(Err(late));
            notes.extend(outcome.err().map(|error| error.message));
        }
        notes
    }
}
