//! The tools, flags and settings that sessions share.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolrack_host::net::Guard;
use toolrack_host::{Folders, Roots, journal};

use crate::registry::Entry;
use crate::settings::{LiveSettings, Settings};
use crate::{AnyApprover, Effect, Registry, Result, SandboxMode, bail, meta, nearest};

/// What is fixed at start: the command line's flags, or the builder's calls.
#[derive(Clone, Default)]
pub struct Launch {
    /// The folder that relative paths are in.
    pub workspace: Option<PathBuf>,
    /// More writable roots.
    pub roots: Vec<PathBuf>,
    /// Holds toolrack's settings, state and cache, in place of the usual folders.
    pub home: Option<PathBuf>,
    /// A settings file that must exist.
    pub settings_file: Option<PathBuf>,
    /// Otherwise read the home's `config.toml`, if there is one.
    pub default_settings: bool,
    /// Effects that need no approval.
    pub open: Vec<Effect>,
    /// Deny all that writes, runs or reaches out.
    pub read_only: bool,
    /// Tools, aliases, `group:NAME` or `all`. `None` lists the everyday tools and lets all run.
    pub only: Option<Vec<String>>,
    /// Overrules `sandbox.mode` in the settings.
    pub sandbox: Option<SandboxMode>,
    /// The person to ask.
    pub approver: Option<Arc<dyn AnyApprover>>,
}

/// The tools behind the gate.
pub struct Rack {
    pub(crate) registry: Registry,
    pub(crate) launch: Launch,
    pub(crate) roots: Arc<Roots>,
    /// The only tools that may run, under the names that they were chosen by.
    pub(crate) selection: Option<Vec<(String, Arc<Entry>)>>,
    settings: LiveSettings,
}

impl Rack {
    /// Checks the names, folders and settings, and settles a change that a killed process left half done.
    pub fn new(mut registry: Registry, launch: Launch) -> Result<Arc<Self>> {
        meta::register(&mut registry);
        registry.check()?;
        let folders = Folders::locate(launch.home.as_deref())?;
        let file = launch.settings_file.as_ref().map(|file| (std::path::absolute(file).unwrap_or(file.clone()), true));
        let file = file.or_else(|| launch.default_settings.then(|| (folders.settings_file(), false)));
        let roots =
            Arc::new(Roots::new(launch.workspace.as_deref(), &launch.roots, folders, launch.settings_file.as_deref())?);
        let settings = LiveSettings::load(file, roots.clone(), &registry, &launch)?;
        let selection = launch.only.as_deref().map(|names| select(&registry, names)).transpose()?;
        // Reading still works, and the next change reports the fault again.
        if let Err(error) = journal::recover(&roots.folders) {
            toolrack_host::warn(error.message);
        }
        Ok(Arc::new(Self { registry, launch, roots, selection, settings }))
    }

    /// toolrack's own folders.
    pub fn folders(&self) -> &Folders {
        &self.roots.folders
    }

    /// The workspace and the other roots.
    pub fn roots(&self) -> &Roots {
        &self.roots
    }

    /// A table of the settings that a tool group registered.
    pub fn section<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.settings().0.section()
    }

    /// The way onto the network for a command that a person typed: any public host that the settings do not bar.
    pub fn network(&self) -> Guard {
        let rules = self.settings().0.network.clone();
        Guard { rules, named: Vec::new(), permits: Arc::new(|_| None), supervisors: Vec::new() }
    }

    /// Whether relative paths are in a workspace rather than in `file_cache_dir`.
    pub fn has_workspace(&self) -> bool {
        self.roots.workspace.is_some()
    }

    /// The own name of the tool that `name` means.
    pub fn tool_name(&self, name: &str) -> Result<&str> {
        self.registry.find(name).map(|entry| entry.name())
    }

    /// Whether the settings have this channel. A near miss is an error, since it would lift the channel's limits.
    pub fn has_channel(&self, id: &str) -> Result<bool> {
        let (settings, _) = self.settings();
        let known = settings.channels.contains_key(id);
        if let Some(meant) = nearest::nearest(id, settings.channels.keys().map(String::as_str)).filter(|_| !known) {
            bail!(
                InvalidArguments,
                "the settings have no channel {id:?}. Did you mean {meant}? If not, add [channels.{id}]"
            );
        }
        Ok(known)
    }

    pub(crate) fn settings_file(&self) -> Option<&Path> {
        self.settings.file()
    }

    pub(crate) fn settings(&self) -> (Arc<Settings>, Option<String>) {
        self.settings.current(&self.registry, &self.launch)
    }
}

fn select(registry: &Registry, names: &[String]) -> Result<Vec<(String, Arc<Entry>)>> {
    let mut names: Vec<&str> = names.iter().map(|name| name.trim()).filter(|name| !name.is_empty()).collect();
    if names.is_empty() {
        names.push("all");
    }
    let own = |entry: &Arc<Entry>| (entry.name().to_owned(), entry.clone());
    let mut selection: Vec<(String, Arc<Entry>)> = Vec::new();
    for name in names {
        let chosen: Vec<_> = match name.strip_prefix("group:") {
            Some(group) => registry.group(group)?.into_iter().map(own).collect(),
            None if name == "all" => registry.entries.iter().map(own).collect(),
            None => vec![(name.to_owned(), registry.find(name)?.clone())],
        };
        let brought: Vec<_> =
            chosen.iter().filter_map(|(_, entry)| registry.find(entry.declaration.brings?).ok()).map(own).collect();
        for one in chosen.into_iter().chain(brought) {
            if !selection.iter().any(|(name, _)| *name == one.0) {
                selection.push(one);
            }
        }
    }
    Ok(selection)
}
