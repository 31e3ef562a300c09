//! Plugins: what `plugin_install` has put beside the settings, as `[plugins.NAME]` records it.

mod document;
mod folder;
mod import;
mod install;
mod npm;
mod swap;

use std::collections::BTreeMap;

use serde::Deserialize;
use toolrack_api::{Result, Session, SettingsFile, bail, nearest, server_name};

pub use import::import;
pub(crate) use install::PluginInstall;

/// One `[plugins.NAME]`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Plugin {
    /// Where it came from.
    pub source: String,
    /// Its folders, relative to the settings: `tools/NAME`, `skills/NAME` or `plugins/NAME`.
    pub folders: Vec<String>,
}

/// `[plugins]`.
pub(crate) type Installed = BTreeMap<String, Plugin>;

/// The installed plugins, by name.
pub fn list(session: &Session) -> BTreeMap<String, Plugin> {
    session.with_view(|view| Installed::clone(&view.section()))
}

/// Removes a plugin or an MCP server: its folders, its tables, and the rules about its tools.
pub fn remove(session: &Session, settings_file: &SettingsFile, name: &str) -> Result<()> {
    let (base, installed) = (session.with_view(|view| view.settings_folder().to_owned()), list(session));
    let folders = installed.get(name).map(|plugin| plugin.folders.clone()).unwrap_or_default();
    let drop_ins = crate::drop_in::read_all(&base.join("tools"));
    let (going, staying): (Vec<_>, Vec<_>) =
        drop_ins.iter().partition(|(folder, _)| folders.iter().any(|own| base.join(own) == *folder));
    let names = |tools: Vec<&(_, Result<crate::manifest::Manifest, _>)>| -> Vec<String> {
        let manifests = tools.into_iter().filter_map(|(_, manifest)| manifest.as_ref().ok());
        manifests
            .flat_map(|tool| [tool.name.clone(), format!("group:{}", tool.group.as_deref().unwrap_or("custom"))])
            .collect()
    };
    let (going, staying, family) = (names(going), names(staying), format!("mcp__{}", server_name(name)));
    let mut swap = swap::Swap::new(&base)?;
    folders.iter().try_for_each(|folder| swap.take_away(folder))?;
    let is_gone = |name: &str| {
        let of_server = name
            .trim_start_matches("group:")
            .strip_prefix(&family)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with("__"));
        let is_dropped = going.iter().any(|own| own == name) && !staying.iter().any(|other| other == name);
        of_server
            || (is_dropped && !session.with_view(|view| view.is_built_in_group(name.trim_start_matches("group:"))))
    };
    settings_file.change(|settings| {
        if !document::remove(settings, &["plugins"], name) & !document::remove(settings, &["mcp", "servers"], name) {
            let names: Vec<&str> = installed.keys().map(String::as_str).collect();
            bail!(NotFound, "there is no plugin or MCP server {name:?}. {}", nearest::choices(name, &names));
        }
        document::forget_tools(settings, &is_gone);
        Ok(())
    })?;
    swap.keep();
    Ok(())
}
