//! A look at the settings and the tools of one moment.

use std::any::TypeId;
use std::path::Path;
use std::sync::Arc;

use toolrack_fs::Scope;

use crate::backend::{Entry, RegistryParts, Snapshot};
use crate::{ActiveChat, Definition, Error, Result, clip, error, nearest};

/// How many tools an error about an unknown one suggests.
const SUGGESTIONS: usize = 3;

/// The settings and the tools of one moment. It gives no rights.
#[derive(Clone, Copy)]
pub struct View<'a> {
    snapshot: &'a Snapshot,
    registry: &'a RegistryParts,
    chat: Option<&'a ActiveChat>,
}

/// Puts a view together.
pub fn view_of<'a>(snapshot: &'a Snapshot, registry: &'a RegistryParts, chat: Option<&'a ActiveChat>) -> View<'a> {
    View { snapshot, registry, chat }
}

/// Settings.
impl<'a> View<'a> {
    /// The table that a group registered with this type, or else the type's default.
    pub fn section<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let section = self.snapshot.sections.get(&TypeId::of::<T>()).cloned();
        section.and_then(|section| section.downcast().ok()).unwrap_or_default()
    }

    /// What the builder's `option` set under this name, as `model` is set by `--model`.
    pub fn option(&self, name: &str) -> Option<&'a str> {
        self.snapshot.options.get(name).map(String::as_str)
    }

    /// Whether this is a run of `toolrack check`, in which a call should set nothing off beside its own work.
    pub fn is_trial(&self) -> bool {
        self.snapshot.is_trial
    }

    /// The roots and path rules.
    pub fn scope(&self) -> &'a Scope {
        &self.snapshot.scope
    }

    /// The folder that the settings file is in, or would be.
    pub fn settings_folder(&self) -> &'a Path {
        &self.snapshot.folder
    }

    /// The chat that the session answers.
    pub fn chat(&self) -> Option<&'a ActiveChat> {
        self.chat
    }

    /// `text` without the values of the configured secrets.
    pub fn redacted(&self, text: &str) -> String {
        let mut text = text.to_owned();
        self.snapshot.secrets.text(&mut text);
        text
    }
}

/// Tools.
impl View<'_> {
    /// Whether a registered tool has this name or alias. Those of a [`Source`](crate::Source) do not count.
    pub fn is_built_in(&self, name: &str) -> bool {
        self.registry.built_in(name).is_some()
    }

    /// Whether a registered tool is in this group.
    pub fn is_built_in_group(&self, group: &str) -> bool {
        self.registry.entries.iter().any(|entry| entry.group == group)
    }

    /// The tool that a call or a rule with this name is about.
    pub fn tool(&self, name: &str) -> Result<Definition> {
        if let Some(entry) = self.registry.built_in(name) {
            return Ok(Definition::by_own_name(entry.clone()));
        }
        for source in &self.registry.sources {
            if let Some(added) = source.find(name, *self) {
                return Ok(Definition::by_own_name(added.0));
            }
        }
        Err(self.unknown_tool(name))
    }

    /// The registered tools. Unlike [`tools`](Self::tools), it reads no file.
    pub fn built_in_tools(&self) -> Vec<Definition> {
        self.registry.entries.iter().cloned().map(Definition::by_own_name).collect()
    }

    /// The registered tools, then those that the sources know of.
    pub fn tools(&self) -> Vec<Definition> {
        let mut entries: Vec<Arc<Entry>> = self.registry.entries.clone();
        for source in &self.registry.sources {
            entries.extend(source.tools(*self).into_iter().map(|added| added.0));
        }
        entries.into_iter().map(Definition::by_own_name).collect()
    }

    /// The names of all groups, sorted.
    pub fn groups(&self) -> Vec<String> {
        let mut groups: Vec<String> = self.tools().iter().map(|tool| tool.group().into()).collect();
        for source in &self.registry.sources {
            groups.extend(source.discover(*self).iter().map(|discovery| discovery.stand_in.0.group.clone()));
        }
        groups.sort_unstable();
        groups.dedup();
        groups
    }

    /// The error for a name that no tool has, with the nearest ones.
    pub fn unknown_tool(&self, name: &str) -> Error {
        let tools = self.tools();
        let mut all_names = Vec::new();
        for tool in &tools {
            all_names.extend(tool.aliases());
            all_names.push(tool.name());
        }
        let mut nearest_names: Vec<&str> = Vec::new();
        for (other, _) in nearest::ranked(name, all_names) {
            let own = self.registry.built_in(other).map_or(other, |entry| entry.name());
            if nearest_names.len() < SUGGESTIONS && !nearest_names.contains(&own) {
                nearest_names.push(own);
            }
        }
        let hint = self.registry.unknown_tool_hint.map(|hint| format!("; {hint}")).unwrap_or_default();
        error!(UnknownTool, "there is no tool {:?}. The nearest are {}{hint}", clip(name, 80), nearest_names.join(", "))
    }
}
