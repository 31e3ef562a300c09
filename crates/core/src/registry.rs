//! The tools of a rack, by name and group.

use std::sync::{Arc, OnceLock};

use serde::de::DeserializeOwned;

use crate::schema::Shape;
use crate::settings::Section;
use crate::tool::Erased;
use crate::{Declaration, Error, Result, Tool, aliases, bail, clip, error, nearest};

pub(crate) struct Entry {
    pub group: String,
    pub declaration: Declaration,
    pub tool: Arc<dyn Erased>,
    shape: OnceLock<Shape>,
}

impl Entry {
    pub fn name(&self) -> &str {
        &self.declaration.name
    }

    /// The arguments' shape. It is derived on first use, so that unused tools cost nothing at start.
    pub fn shape(&self) -> &Shape {
        self.shape.get_or_init(|| Shape::of_arguments(&self.tool.json_schema()))
    }
}

/// The tools and settings sections that a rack is built from.
#[derive(Default)]
pub struct Registry {
    pub(crate) entries: Vec<Arc<Entry>>,
    pub(crate) sections: Vec<Section>,
}

impl Registry {
    /// Adds a tool to `group`. Names are checked when the rack is built.
    pub fn add(&mut self, group: &str, tool: impl Tool) -> &mut Self {
        let (declaration, shape) = (tool.declaration(), OnceLock::new());
        self.entries.push(Arc::new(Entry { group: group.into(), declaration, tool: Arc::new(tool), shape }));
        self
    }

    /// Adds the settings table `[name]`, which tools get from [`Context::settings`](crate::Context::settings).
    pub fn section<T: DeserializeOwned + Send + Sync + 'static>(&mut self, name: &'static str) -> &mut Self {
        self.sections.push(Section::of::<T>(name));
        self
    }

    pub(crate) fn check(&self) -> Result<()> {
        let mut seen = std::collections::HashSet::new();
        for name in self.entries.iter().map(|entry| entry.name()) {
            if !(1..=64).contains(&name.len()) || !name.bytes().all(|c| c.is_ascii_alphanumeric() || b"_-".contains(&c))
            {
                bail!(InvalidArguments, "{name:?} is no tool name; use up to 64 letters, digits, _ and -");
            }
            if !seen.insert(name) {
                bail!(Conflict, "two tools are named {name}");
            }
            if let Some(owner) = aliases::tool_named(name).filter(|owner| self.by_own_name(owner).is_some()) {
                bail!(Conflict, "{name} is already another name of the tool {owner}");
            }
        }
        Ok(())
    }

    fn by_own_name(&self, name: &str) -> Option<&Arc<Entry>> {
        self.entries.iter().find(|entry| entry.name() == name)
    }

    /// The tool with this name or alias.
    pub(crate) fn find(&self, name: &str) -> Result<&Arc<Entry>> {
        let aliased = || self.by_own_name(aliases::tool_named(name)?);
        self.by_own_name(name).or_else(aliased).ok_or_else(|| self.unknown(name))
    }

    fn unknown(&self, name: &str) -> Error {
        let own = self.entries.iter().map(|entry| entry.name());
        let all = own.flat_map(|name| aliases::tool_aliases(name).iter().copied().chain([name]));
        let mut near: Vec<&str> = Vec::new();
        for (other, _) in nearest::ranked(name, all) {
            let own = aliases::tool_named(other).filter(|own| self.by_own_name(own).is_some()).unwrap_or(other);
            if near.len() < 3 && !near.contains(&own) {
                near.push(own);
            }
        }
        error!(UnknownTool, "there is no tool {:?}. The nearest are {}", clip(name, 80), near.join(", "))
    }

    pub(crate) fn groups(&self) -> Vec<&str> {
        let mut groups: Vec<&str> = self.entries.iter().map(|entry| entry.group.as_str()).collect();
        groups.sort_unstable();
        groups.dedup();
        groups
    }

    /// The tools of `group`.
    pub(crate) fn group(&self, group: &str) -> Result<Vec<&Arc<Entry>>> {
        let members: Vec<_> = self.entries.iter().filter(|entry| entry.group == group).collect();
        if members.is_empty() {
            bail!(
                InvalidArguments,
                "there is no group {:?}. {}",
                clip(group, 80),
                nearest::choices(group, &self.groups())
            );
        }
        Ok(members)
    }
}
