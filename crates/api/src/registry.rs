//! Groups, and the registry that they add their tools to.

use std::any::{Any, TypeId};
use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use serde::de::DeserializeOwned;
use toml::de::ValueDeserializer;
use toolrack_types::sha256;

use crate::backend::{AnyMiddleware, AnyTool, Declared, DiscoveryWork};
use crate::schema::Shape;
use crate::{Added, Middleware, Plan, Result, Source, Tool, View, bail, portable};

/// A set of tools with their settings and middleware. Add it with `Builder::group`.
///
/// ```
/// use toolrack_api::{Declaration, Effect, Group, Registry, Tier, tool_fn};
///
/// #[derive(Default, serde::Deserialize)]
/// #[serde(default, deny_unknown_fields)]
/// struct Settings {
///     greeting: String,
/// }
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Args {
///     name: String,
/// }
///
/// struct Manners;
///
/// impl Group for Manners {
///     fn name(&self) -> &str {
///         "manners"
///     }
///
///     fn register(&self, registry: &mut Registry) {
///         let declaration = Declaration::new("greet", "Greet someone.").effect(Effect::Read, Tier::T0).alias("hello");
///         registry.section::<Settings>("manners");
///         registry.tool(tool_fn(declaration, |args: Args, cx| async move {
///             Ok(format!("{} {}", cx.settings::<Settings>().greeting, args.name))
///         }));
///     }
/// }
/// ```
pub trait Group {
    /// Its name in `group:NAME` and in the inventory.
    fn name(&self) -> &str;

    /// Adds what it has. This runs at every start, so it should open and compile nothing.
    fn register(&self, registry: &mut Registry);
}

/// What a toolrack is built from.
#[derive(Default)]
pub struct Registry {
    parts: RegistryParts,
    /// The group that is registering now.
    group: String,
}

/// The insides of a [`Registry`].
#[derive(Default)]
#[allow(missing_docs, reason = "each is described at the method of `Registry` that fills it")]
pub struct RegistryParts {
    pub entries: Vec<Arc<Entry>>,
    pub sections: Vec<Section>,
    pub sources: Vec<Box<dyn Source>>,
    pub middleware: Vec<Arc<dyn AnyMiddleware>>,
    pub services: Vec<Service>,
    pub similarity: Option<Box<dyn crate::Similarity>>,
    pub unknown_tool_hint: Option<&'static str>,
}

/// Takes a registry apart.
pub fn registry_parts(registry: Registry) -> RegistryParts {
    registry.parts
}

impl Registry {
    /// Adds all that `group` has.
    pub fn group(&mut self, group: &(impl Group + ?Sized)) -> &mut Self {
        let outer = std::mem::replace(&mut self.group, group.name().into());
        group.register(self);
        self.group = outer;
        self
    }

    /// Adds a tool to the group that is registering. Names are checked when the toolrack is built.
    pub fn tool(&mut self, tool: impl Tool) -> &mut Self {
        self.parts.entries.push(Entry::new(&self.group, tool));
        self
    }

    /// Adds a tool to the group of this name.
    pub fn tool_in(&mut self, group: &str, tool: impl Tool) -> &mut Self {
        self.parts.entries.push(Entry::new(group, tool));
        self
    }

    /// Adds a source of tools that are found at run time.
    pub fn source(&mut self, source: impl Source) -> &mut Self {
        self.parts.sources.push(Box::new(source));
        self
    }

    /// Adds the settings table `[name]`, which tools get from [`Context::settings`](crate::Context::settings).
    ///
    /// With `#[serde(deny_unknown_fields)]` a misspelt key stops the start, and the error names its line. The value of a
    /// key that ends in `_env` is the name of a variable, and that variable's value is redacted everywhere.
    pub fn section<T: DeserializeOwned + Send + Sync + 'static>(&mut self, name: &'static str) -> &mut Self {
        let parse: ParseSection = |table| Ok(Arc::new(T::deserialize(table)?));
        self.parts.sections.push(Section { group: self.group.clone(), name, kind: TypeId::of::<T>(), parse });
        self
    }

    /// Adds middleware, which runs around the calls of every group.
    pub fn middleware(&mut self, middleware: impl Middleware) -> &mut Self {
        self.parts.middleware.push(Arc::new(middleware));
        self
    }

    /// Names the default address of a service, such as `https://api.example.com` or `https://*.example.com`.
    ///
    /// A running tool of this group may reach it with `Request::to_service`, even if its plan named no host. Every URL that
    /// the user writes in the group's table of settings is a service too.
    pub fn service(&mut self, url: impl Into<String>) -> &mut Self {
        self.parts.services.push(Service { group: self.group.clone(), url: url.into() });
        self
    }

    /// Has [`Context::similarities`](crate::Context::similarities) answered by this, in place of any earlier one.
    pub fn similarity(&mut self, similarity: impl crate::Similarity) -> &mut Self {
        self.parts.similarity = Some(Box::new(similarity));
        self
    }

    /// Says how to find a tool, for the end of the error about an unknown one.
    pub fn unknown_tool_hint(&mut self, hint: &'static str) -> &mut Self {
        self.parts.unknown_tool_hint = Some(hint);
        self
    }
}

impl RegistryParts {
    /// The registered tool with this name or alias.
    pub fn built_in(&self, name: &str) -> Option<&Arc<Entry>> {
        let by_own_name = self.entries.iter().find(|entry| entry.name() == name);
        by_own_name.or_else(|| self.entries.iter().find(|entry| entry.declared.aliases.tool.contains(&name)))
    }

    /// Fails if a name is malformed or is used twice.
    pub fn check(&self) -> Result<()> {
        let mut seen = HashSet::new();
        for entry in &self.entries {
            if !seen.insert(entry.name()) {
                bail!(Conflict, "two tools are named {}", entry.name());
            }
        }
        for entry in &self.entries {
            for alias in &entry.declared.aliases.tool {
                if !seen.insert(alias) {
                    bail!(Conflict, "{alias} is already another name of the tool {}", entry.name());
                }
            }
        }
        if let Some(name) = seen.iter().find(|name| !is_tool_name(name)) {
            bail!(InvalidArguments, "{name:?} is no tool name; use up to 64 letters, digits, _ and -");
        }
        for (at, section) in self.sections.iter().enumerate() {
            if self.sections[..at].iter().any(|earlier| earlier.name == section.name && earlier.kind != section.kind) {
                bail!(Conflict, "two groups have the settings table [{}]", section.name);
            }
        }
        Ok(())
    }

    /// The tools of the sources that may have some for the default listing.
    pub fn everyday_additions(&self, view: View) -> Vec<Arc<Entry>> {
        let sources = self.sources.iter().filter(|source| source.has_everyday_tools());
        sources.flat_map(|source| source.tools(view)).map(|Added(entry)| entry).collect()
    }

    /// The work by which the sources would learn of more tools, each with its stand-in.
    pub fn discoveries(&self, view: View) -> Vec<(Arc<Entry>, Plan<DiscoveryWork>)> {
        let all = self.sources.iter().flat_map(|source| source.discover(view));
        all.map(|discovery| (discovery.stand_in.0, discovery.plan)).collect()
    }
}

type ParseSection = fn(ValueDeserializer) -> Result<Arc<dyn Any + Send + Sync>, toml::de::Error>;

/// A table of the settings that belongs to a group.
pub struct Section {
    /// The group.
    pub group: String,
    /// The table's name.
    pub name: &'static str,
    /// The type that it is read into.
    pub kind: TypeId,
    /// Reads it.
    pub parse: ParseSection,
}

/// An address that the tools of one group may reach.
#[derive(Clone)]
pub struct Service {
    /// The group.
    pub group: String,
    /// The address.
    pub url: String,
}

/// A tool with what it declared.
pub struct Entry {
    /// Its group.
    pub group: String,
    /// What it declared.
    pub declared: Declared,
    /// The tool.
    pub tool: Arc<dyn AnyTool>,
    shape: OnceLock<Shape>,
}

impl Entry {
    /// `tool`, as one of `group`.
    pub fn new(group: &str, tool: impl Tool) -> Arc<Self> {
        Arc::new(Self {
            group: group.into(),
            declared: tool.declaration().0,
            tool: Arc::new(tool),
            shape: OnceLock::new(),
        })
    }

    /// Its own name.
    pub fn name(&self) -> &str {
        &self.declared.name
    }

    /// Its own name, and that of its family.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        [self.name()].into_iter().chain(self.declared.family.as_deref())
    }

    /// Whether it is in `group`. A group `a` also holds the groups `a__b`.
    pub fn is_in(&self, group: &str) -> bool {
        self.group.eq_ignore_ascii_case(group)
            || self.group.strip_prefix(group).is_some_and(|rest| rest.starts_with("__"))
    }

    /// The arguments' shape. It is derived on first use, so that unused tools cost nothing at start.
    pub(crate) fn shape(&self) -> &Shape {
        self.shape.get_or_init(|| match &self.declared.input_schema {
            Some(schema) => Shape::of_foreign(schema),
            None => Shape::of_arguments(&self.tool.json_schema()).unlist(&self.declared.aliases.unlisted),
        })
    }
}

/// Whether every provider takes this as a tool's name.
pub fn is_tool_name(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.bytes().all(|c| c.is_ascii_alphanumeric() || b"_-".contains(&c))
}

/// The name of an MCP server or a plugin, as it stands in its tools' names. It leaves them room, and has no `__`.
pub fn server_name(name: &str) -> String {
    let portable = portable(name);
    let parts: Vec<&str> = portable.split('_').filter(|part| !part.is_empty()).collect();
    let plain = parts.join("_");
    match plain.len() {
        1..=32 => plain,
        _ => format!("{:.25}-{:.6}", plain, sha256(name.as_bytes())),
    }
}
