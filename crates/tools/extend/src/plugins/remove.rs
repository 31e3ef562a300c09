//! Taking a plugin out again.

use std::collections::HashSet;
use std::path::Path;

use toolrack_api::{Result, Session, SettingsFile, bail, nearest, server_name};

use super::document::{self, PLUGINS, SERVERS};
use super::swap::Swap;
use crate::drop_in::tool_folders;

/// Removes a plugin or an MCP server: its folders, its tables, and the rules about its tools.
pub fn remove(session: &Session, settings_file: &SettingsFile, name: &str) -> Result<()> {
    let settings_folder = session.with_view(|view| view.settings_folder().to_owned());
    let installed = super::list(session);
    let folders: &[String] = match installed.get(name) {
        Some(plugin) => &plugin.folders,
        None => &[],
    };

    let server_family = format!("mcp__{}", server_name(name));
    let mut drop_in_names = names_only_in(folders, &settings_folder);
    drop_in_names.retain(|name| !session.with_view(|view| view.is_built_in_group(without_group_prefix(name))));
    let is_gone = |name: &str| is_in_family(name, &server_family) || drop_in_names.contains(name);

    let mut swap = Swap::new(&settings_folder)?;
    for folder in folders {
        swap.take_out(folder)?;
    }

    settings_file.change(|settings| {
        let was_plugin = document::remove(settings, PLUGINS, name);
        let was_server = document::remove(settings, SERVERS, name);
        if !was_plugin && !was_server {
            let names: Vec<&str> = installed.keys().map(String::as_str).collect();
            bail!(NotFound, "there is no plugin or MCP server {name:?}. {}", nearest::choices(name, &names));
        }
        document::forget_tools(settings, &is_gone);
        Ok(())
    })?;
    swap.commit();
    Ok(())
}

/// The names and the `group:NAME`s of the drop-in tools in `folders`, less those that another drop-in tool has too.
fn names_only_in(folders: &[String], settings_folder: &Path) -> HashSet<String> {
    let mut inside = HashSet::new();
    let mut outside = HashSet::new();
    for tool in tool_folders(settings_folder) {
        let Ok(manifest) = &tool.manifest else { continue };
        let is_inside = folders.iter().any(|folder| settings_folder.join(folder) == tool.path);
        let names = if is_inside { &mut inside } else { &mut outside };
        names.insert(manifest.name.clone());
        names.insert(format!("group:{}", manifest.group()));
    }
    inside.retain(|name| !outside.contains(name));
    inside
}

/// Whether `name` means the server `family` or one of its tools.
fn is_in_family(name: &str, family: &str) -> bool {
    match without_group_prefix(name).strip_prefix(family) {
        Some(rest) => rest.is_empty() || rest.starts_with("__"),
        None => false,
    }
}

fn without_group_prefix(name: &str) -> &str {
    name.trim_start_matches("group:")
}
