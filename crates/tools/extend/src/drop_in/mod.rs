//! The tools in `tools/NAME/` beside the settings. They are read for each request, so a change needs no restart.

pub(crate) mod manifest;
mod tool;

use std::path::{Path, PathBuf};

use toolrack_api::fs::{Access, canonical};
use toolrack_api::{Added, Source, Standing, Tier, View, portable};

use manifest::Manifest;
use tool::{BrokenDropIn, DropIn};

/// The source of the drop-in tools.
pub(crate) struct DropIns;

/// A folder that has a manifest.
pub(crate) struct ToolFolder {
    pub path: PathBuf,
    /// The error says what is wrong with it.
    pub manifest: Result<Manifest, String>,
}

/// The folders of all drop-in tools, sorted by name.
pub(crate) fn tool_folders(settings_folder: &Path) -> Vec<ToolFolder> {
    let Ok(entries) = settings_folder.join("tools").read_dir() else { return Vec::new() };

    let mut folders = Vec::new();
    for entry in entries.flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        }
        let path = entry.path();
        let file = path.join(manifest::FILE);
        if let Ok(metadata) = file.metadata() {
            folders.push(ToolFolder { path, manifest: Manifest::read(&file, &metadata) });
        }
    }
    folders.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    folders
}

impl Source for DropIns {
    fn tools(&self, view: View) -> Vec<Added> {
        let mut folders = tool_folders(view.settings_folder());
        // A broken tool must not take the name of one that works.
        folders.sort_by_key(|folder| folder.manifest.is_err());

        let mut tools: Vec<Added> = Vec::new();
        for ToolFolder { path, manifest } in folders {
            let is_taken = |name: &str| view.is_built_in(name) || tools.iter().any(|tool| tool.name() == name);
            let tool = match manifest {
                Ok(manifest) if is_taken(&manifest.name) => {
                    broken_tool(&path, &format!("another tool is called {}", manifest.name), is_taken)
                }
                Ok(manifest) => working_tool(path, manifest, view),
                Err(fault) => broken_tool(&path, &fault, is_taken),
            };
            tools.push(tool);
        }
        tools
    }

    fn has_everyday_tools(&self) -> bool {
        true
    }
}

fn working_tool(folder: PathBuf, mut manifest: Manifest, view: View) -> Added {
    let folder = canonical(&folder).unwrap_or(folder);
    // A manifest that a model could write must not be a way round --allow-process.
    if view.scope().standing_of(&folder, true, Access::Write) == Standing::Inside {
        manifest.raise_tier(Tier::T3);
    }
    let group = manifest.group().to_owned();
    Added::new(&group, DropIn { folder, manifest })
}

/// A broken tool keeps its name and group if they can be made out, so that settings which name them stay valid.
fn broken_tool(folder: &Path, fault: &str, is_taken: impl Fn(&str) -> bool) -> Added {
    let file = folder.join(manifest::FILE);
    let folder_name = portable(&folder.file_name().unwrap_or_default().to_string_lossy());

    let name = match manifest::salvage_name(&file, "name") {
        Some(name) if !is_taken(&name) => name,
        _ if !is_taken(&folder_name) => folder_name,
        // Cut so that the whole is still short enough for a tool's name.
        _ => format!("{folder_name:.56}-broken"),
    };
    let group = manifest::salvage_name(&file, "group");

    let tool = BrokenDropIn { name, reason: format!("{} is broken: {fault}", file.display()) };
    Added::new(group.as_deref().unwrap_or(manifest::DEFAULT_GROUP), tool)
}
