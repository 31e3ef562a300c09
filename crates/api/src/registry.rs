//! The tools of a rack, by name and group.

use std::sync::{Arc, OnceLock};

use serde::de::DeserializeOwned;

use crate::schema::Shape;
use crate::settings::Section;
use crate::tool::Erased;
use crate::{Declaration, Error, Result, Source, Tool, View, aliases, bail, clip, error, nearest};

pub(crate) struct Entry {
    pub group: String,
    pub declaration: Declaration,
    pub tool: Arc<dyn Erased>,
    shape: OnceLock<Shape>,
}

impl Entry {
    pub fn new(group: &str, tool: impl Tool) -> Arc<Self> {
        Arc::new(Self {
            group: group.into(),
            declaration: tool.declaration(),
            tool: Arc::new(tool),
            shape: OnceLock::new(),
        })
    }

    /// Its own name, and that of its family.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        [self.name()].into_iter().chain(self.declaration.family.as_deref())
    }

    /// The group `mcp` also holds `mcp__SERVER`.
    pub fn is_in(&self, group: &str) -> bool {
        self.group.eq_ignore_ascii_case(group)
            || self.group.strip_prefix(group).is_some_and(|rest| rest.starts_with("__"))
    }

    pub fn name(&self) -> &str {
        &self.declaration.name
    }

    /// The arguments' shape. It is derived on first use, so that unused tools cost nothing at start.
    pub fn shape(&self) -> &Shape {
        self.shape.get_or_init(|| match &self.declaration.schema {
            Some(schema) => Shape::of_foreign(schema),
            None => Shape::of_arguments(&self.tool.json_schema()),
        })
    }
}

/// The tools and settings sections that a rack is built from.
#[derive(Default)]
pub struct Registry {
    pub(crate) entries: Vec<Arc<Entry>>,
    pub(crate) sections: Vec<Section>,
    pub(crate) sources: Vec<Box<dyn Source>>,
}

impl Registry {
    /// Adds a tool to `group`. Names are checked when the rack is built.
    pub fn add(&mut self, group: &str, tool: impl Tool) -> &mut Self {
        self.entries.push(Entry::new(group, tool));
        self
    }

    /// Adds a source of tools that are found at run time.
    pub fn source(&mut self, source: impl Source) -> &mut Self {
        self.sources.push(Box::new(source));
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
            if !is_tool_name(name) {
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

    /// The registered tool with this name or alias.
    pub(crate) fn built_in(&self, name: &str) -> Option<&Arc<Entry>> {
        self.by_own_name(name).or_else(|| self.by_own_name(aliases::tool_named(name)?))
    }
}

/// Whether every provider takes this as a tool's name.
pub fn is_tool_name(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.bytes().all(|c| c.is_ascii_alphanumeric() || b"_-".contains(&c))
}

impl View<'_> {
    /// The built-in tools, then those that the sources know of.
    pub(crate) fn all(self) -> Vec<Arc<Entry>> {
        let added = self.registry.sources.iter().flat_map(|source| source.tools(self)).map(|added| added.0);
        self.registry.entries.iter().cloned().chain(added).collect()
    }

    /// The tool that a call or a rule with this name is about.
    pub(crate) fn find(self, name: &str) -> Result<Arc<Entry>> {
        let added = || self.registry.sources.iter().find_map(|source| source.find(name, self)).map(|added| added.0);
        self.registry.built_in(name).cloned().or_else(added).ok_or_else(|| self.unknown(name))
    }

    pub(crate) fn unknown(self, name: &str) -> Error {
        let entries = self.all();
        let own = entries.iter().map(|entry| entry.name());
        let all = own.flat_map(|name| aliases::tool_aliases(name).iter().copied().chain([name]));
        let mut near: Vec<&str> = Vec::new();
        for (other, _) in nearest::ranked(name, all) {
            let own = self.registry.built_in(other).map_or(other, |entry| entry.name());
            if near.len() < 3 && !near.contains(&own) {
                near.push(own);
            }
        }
        error!(
            UnknownTool,
            "there is no tool {:?}. The nearest are {}; list_tools finds one by what it does",
            clip(name, 80),
            near.join(", ")
        )
    }

    pub(crate) fn groups(self) -> Vec<String> {
        let families =
            self.registry.sources.iter().flat_map(|source| source.discover(self)).map(|(family, _)| family.0);
        let mut groups: Vec<String> = self.all().into_iter().chain(families).map(|entry| entry.group.clone()).collect();
        groups.sort_unstable();
        groups.dedup();
        groups
    }

    pub(crate) fn require_group(self, group: &str) -> Result<()> {
        if self.is_built_in_group(group) {
            return Ok(());
        }
        let groups = self.groups();
        let groups: Vec<&str> = groups.iter().map(String::as_str).collect();
        if !groups.contains(&group) {
            bail!(InvalidArguments, "there is no group {:?}. {}", clip(group, 80), nearest::choices(group, &groups));
        }
        Ok(())
    }
}

/// The name of an MCP server or a plugin, as it stands in its tools' names. It leaves them room, and has no `__`.
pub fn server_name(name: &str) -> String {
    let plain = crate::portable(name).split('_').filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_");
    match plain.len() {
        1..=32 => plain,
        _ => format!("{:.25}-{:.6}", plain, toolrack_types::sha256(name.as_bytes())),
    }
}
