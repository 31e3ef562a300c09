//! The answers "always". The settings file keeps them under `[approvals."WORKSPACE"]`, and each binds that workspace only.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike};
use toolrack_fs::{Access, Folder};
use toolrack_net::HostPattern;
use toolrack_types::sha256;

use crate::gate::Remembered;
use toolrack_api::{Result, error};

const TABLE: &str = "approvals";
const ID_LENGTH: usize = 6;

/// What was saved for one workspace.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct WorkspaceApprovals {
    pub allow: Vec<String>,
    pub roots: Vec<Folder>,
    pub read_roots: Vec<Folder>,
    pub allow_private: Vec<HostPattern>,
}

/// One rule, folder or address that an answer "always" saved.
#[derive(Debug, Clone, Serialize)]
pub struct SavedApproval {
    /// A short name for it, which stays the same for as long as it is saved.
    pub id: String,
    /// The only workspace in which it holds.
    pub workspace: String,
    /// The list that it is in: `allow`, `roots`, `read_roots` or `allow_private`.
    pub list: String,
    /// The rule, folder or address.
    pub value: String,
}

/// All saved approvals, by workspace.
pub(crate) fn list_approvals(settings: serde_json::Value) -> Result<Vec<SavedApproval>> {
    #[derive(Deserialize)]
    struct File {
        #[serde(default)]
        approvals: BTreeMap<String, BTreeMap<String, Vec<String>>>,
    }
    let file = File::deserialize(settings).map_err(|cause| error!(InvalidArguments, "[{TABLE}]: {cause}"))?;
    let mut saved = Vec::new();
    for (workspace, lists) in file.approvals {
        for (list, values) in lists {
            for value in values {
                let mut id = sha256(format!("{workspace}\0{list}\0{value}").as_bytes());
                id.truncate(ID_LENGTH);
                saved.push(SavedApproval { id, workspace: workspace.clone(), list: list.clone(), value });
            }
        }
    }
    Ok(saved)
}

fn inner_table<'a>(outer: &'a mut dyn TableLike, key: &str) -> Result<&'a mut dyn TableLike> {
    let mut empty = Table::new();
    empty.set_implicit(true);
    let inner = outer.entry(key).or_insert(Item::Table(empty));
    inner.as_table_like_mut().ok_or_else(|| error!(InvalidArguments, "{key} in the settings is not a table"))
}

/// Saves the rules, folders and addresses of an answer "always".
pub(crate) fn save_approval(document: &mut DocumentMut, workspace: &str, allowed: &Remembered) -> Result<()> {
    let mut entries = Vec::new();
    for rule in &allowed.rules {
        entries.push(("allow", rule.to_string()));
    }
    for (folder, access) in &allowed.folders {
        let list = if *access == Access::Write { "roots" } else { "read_roots" };
        entries.push((list, folder.display().to_string()));
    }
    for address in &allowed.private {
        entries.push(("allow_private", format!("{}:{}", address.host, address.port)));
    }

    let lists = inner_table(inner_table(document.as_table_mut(), TABLE)?, workspace)?;
    for (name, value) in entries {
        let list = lists.entry(name).or_insert(toml_edit::value(Array::new())).as_array_mut();
        let list = list.ok_or_else(|| error!(InvalidArguments, "{name} in [{TABLE}] is not a list"))?;
        if !list.iter().any(|known| known.as_str() == Some(&value)) {
            list.push(value);
        }
    }
    Ok(())
}

/// Removes one, and the list and the tables that are then empty.
pub(crate) fn remove_approval(document: &mut DocumentMut, approval: &SavedApproval) -> Result<()> {
    let workspaces = inner_table(document.as_table_mut(), TABLE)?;
    let lists = inner_table(workspaces, &approval.workspace)?;
    if let Some(list) = lists.get_mut(&approval.list).and_then(Item::as_array_mut) {
        list.retain(|value| value.as_str() != Some(&approval.value));
        if list.is_empty() {
            lists.remove(&approval.list);
        }
    }
    if lists.is_empty() {
        workspaces.remove(&approval.workspace);
    }
    if workspaces.is_empty() {
        document.remove(TABLE);
    }
    Ok(())
}
