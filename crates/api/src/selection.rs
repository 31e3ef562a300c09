//! A choice of tools by name: `--tools`, a channel's disabled tools, or those that a hook is for.

use std::collections::HashSet;
use std::sync::Arc;

use crate::registry::Entry;
use crate::{Result, View};

/// It is asked about each tool in turn, so that it also covers those that turn up later.
#[derive(Debug, Clone, Default)]
pub(crate) struct Selection {
    /// Tools, aliases, `group:NAME` or `all`, in their order.
    pub written: Vec<String>,
    own_names: HashSet<String>,
}

impl Selection {
    /// Fails if nothing has this name.
    pub fn add(&mut self, name: &str, view: View) -> Result<()> {
        match name.strip_prefix("group:") {
            Some(group) => view.require_group(group)?,
            None if name == "all" => {}
            None => _ = self.own_names.insert(view.find(name)?.name().into()),
        }
        self.written.push(name.into());
        Ok(())
    }

    /// The only tools that may run, with those that they bring. No name means all.
    pub fn only(names: &[String], view: View) -> Result<Self> {
        let mut selection = Self::default();
        let names: Vec<&str> = names.iter().map(|name| name.trim()).filter(|name| !name.is_empty()).collect();
        for name in if names.is_empty() { vec!["all"] } else { names } {
            selection.add(name, view)?;
            let chosen = view.registry.entries.iter().filter(|entry| selection.has(entry));
            for brought in chosen.filter_map(|entry| entry.declaration.brings).collect::<HashSet<_>>() {
                if view.registry.built_in(brought).is_some_and(|entry| !selection.has(entry)) {
                    selection.add(brought, view)?;
                }
            }
        }
        Ok(selection)
    }

    pub fn has(&self, entry: &Entry) -> bool {
        entry.names().any(|name| self.own_names.contains(name)) || self.written.iter().any(|name| covers(name, entry))
    }

    /// Each chosen tool, under the name that it was chosen by.
    pub fn members(&self, view: View) -> Vec<(String, Arc<Entry>)> {
        let (all, mut members) = (view.all(), Vec::new());
        for name in &self.written {
            let aliased = view.registry.built_in(name).map(|entry| (name.clone(), entry.clone()));
            let covered = all.iter().filter(|entry| covers(name, entry) || entry.names().any(|own| own == name));
            members.extend(aliased.into_iter().chain(covered.map(|entry| (entry.name().to_owned(), entry.clone()))));
        }
        let mut seen = HashSet::new();
        members.retain(|(name, _)| seen.insert(name.clone()));
        members
    }
}

fn covers(name: &str, entry: &Entry) -> bool {
    name == "all" || name.strip_prefix("group:").is_some_and(|group| entry.is_in(group))
}
