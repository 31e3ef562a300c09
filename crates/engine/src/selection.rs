//! A choice of tools by name: `--tools`, a channel's disabled tools, or those that a hook is for.

use std::collections::HashSet;

use toolrack_api::backend::{Entry, definition_of, entry_of};
use toolrack_api::{Definition, View, clip, nearest};
use toolrack_types::{Result, bail};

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
        if let Some(group) = name.strip_prefix("group:") {
            require_group(group, view)?;
        } else if name != "all" {
            self.own_names.insert(view.tool(name)?.name().into());
        }
        self.written.push(name.into());
        Ok(())
    }

    /// The only tools that may run, with those that they also select. No name means all.
    pub fn only(names: &[String], view: View) -> Result<Self> {
        let mut names: Vec<&str> = names.iter().map(|name| name.trim()).filter(|name| !name.is_empty()).collect();
        if names.is_empty() {
            names.push("all");
        }
        let tools = view.tools();
        let mut selection = Self::default();
        for name in names {
            selection.add(name, view)?;
            for entry in tools.iter().map(entry_of) {
                if let Some(companion) = entry.declared.also_selects
                    && selection.has(entry)
                    && view.tool(companion).is_ok_and(|companion| !selection.has(entry_of(&companion)))
                {
                    selection.add(companion, view)?;
                }
            }
        }
        Ok(selection)
    }

    pub fn has(&self, entry: &Entry) -> bool {
        entry.names().any(|name| self.own_names.contains(name)) || self.written.iter().any(|name| covers(name, entry))
    }

    /// Each chosen tool, under the name that it was chosen by.
    pub fn members(&self, view: View) -> Vec<Definition> {
        let tools = view.tools();
        let mut members = Vec::new();
        for name in &self.written {
            for tool in &tools {
                let entry = entry_of(tool);
                if tool.aliases().contains(&name.as_str()) {
                    members.push(definition_of(name, entry.clone()));
                } else if covers(name, entry) || entry.names().any(|own| own == name) {
                    members.push(tool.clone());
                }
            }
        }
        let mut seen = HashSet::new();
        members.retain(|member| seen.insert(member.name().to_owned()));
        members
    }
}

fn covers(name: &str, entry: &Entry) -> bool {
    name == "all" || name.strip_prefix("group:").is_some_and(|group| entry.is_in(group))
}

fn require_group(group: &str, view: View) -> Result<()> {
    if view.is_built_in_group(group) {
        return Ok(());
    }
    let groups = view.groups();
    let groups: Vec<&str> = groups.iter().map(String::as_str).collect();
    if !groups.contains(&group) {
        bail!(InvalidArguments, "there is no group {:?}. {}", clip(group, 80), nearest::choices(group, &groups));
    }
    Ok(())
}
