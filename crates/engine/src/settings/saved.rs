//! The answers "always". The settings file keeps them under `[approvals."WORKSPACE"]`, and each binds that workspace only.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike};
use toolrack_fs::{Access, Folder};
use toolrack_net::HostPattern;
use toolrack_types::sha256;

use crate::gate::{AllowedHosts, PinnedDefinition, Remembered};
use toolrack_api::{Result, error};

const TABLE: &str = "approvals";
const DEFINITIONS: &str = "definitions";
const ID_LENGTH: usize = 6;

/// What was saved for one workspace.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct WorkspaceApprovals {
    pub allow: Vec<String>,
    pub roots: Vec<Folder>,
    pub read_roots: Vec<Folder>,
    pub allow_private: Vec<HostPattern>,
    pub hosts: Vec<AllowedHosts>,
    pub env_files: Vec<PathBuf>,
    /// Each is a tool in `allow`, a space, and the digest of the definition that was approved.
    pub definitions: Vec<String>,
}

/// The saved approvals of this workspace that the gate looks at by themselves.
pub(crate) struct Saved {
    /// How many of the policy's `allow` rules are saved ones. They come last.
    pub rule_count: usize,
    pub hosts: Vec<AllowedHosts>,
    pub env_files: Vec<PathBuf>,
    pub definitions: Vec<PinnedDefinition>,
}

impl Saved {
    pub(super) fn new(
        rule_count: usize,
        hosts: Vec<AllowedHosts>,
        env_files: Vec<PathBuf>,
        written: &[String],
    ) -> Self {
        let mut definitions = Vec::new();
        for (tool, digest) in written.iter().filter_map(|text| text.split_once(' ')) {
            definitions.push(PinnedDefinition { tool: tool.into(), digest: digest.into() });
        }
        Self { rule_count, hosts, env_files, definitions }
    }
}

/// One rule, folder or address that an answer "always" saved.
#[derive(Debug, Clone, Serialize)]
pub struct SavedApproval {
    /// A short name for it, which stays the same for as long as it is saved.
    pub id: String,
    /// The only workspace in which it holds.
    pub workspace: String,
    /// The list that it is in: `allow`, `roots`, `read_roots`, `allow_private`, `hosts` or `env_files`.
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
        for (list, values) in lists.into_iter().filter(|(list, _)| list != DEFINITIONS) {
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
    for hosts in &allowed.hosts {
        entries.push(("hosts", hosts.to_string()));
    }
    for file in &allowed.env_files {
        entries.push(("env_files", file.display().to_string()));
    }

    let lists = inner_table(inner_table(document.as_table_mut(), TABLE)?, workspace)?;
    if let Some(PinnedDefinition { tool, digest }) = &allowed.definition {
        remove_definition(lists, tool);
        entries.push((DEFINITIONS, format!("{tool} {digest}")));
    }
    for (name, value) in entries {
        let list = lists.entry(name).or_insert(toml_edit::value(Array::new())).as_array_mut();
        let list = list.ok_or_else(|| error!(InvalidArguments, "{name} in [{TABLE}] is not a list"))?;
        if !list.iter().any(|known| known.as_str() == Some(&value)) {
            list.push(value);
        }
    }
    Ok(())
}

/// Removes the approval of a whole tool.
pub(crate) fn end_approval_of(document: &mut DocumentMut, workspace: &str, tool: &str) -> Result<()> {
    let approval =
        SavedApproval { id: String::new(), workspace: workspace.into(), list: "allow".into(), value: tool.into() };
    remove_approval(document, &approval)
}

fn remove_definition(lists: &mut dyn TableLike, tool: &str) {
    remove_from(lists, DEFINITIONS, |text| text.split(' ').next() == Some(tool));
}

/// The list goes too if it is then empty.
fn remove_from(lists: &mut dyn TableLike, name: &str, is_removed: impl Fn(&str) -> bool) {
    if let Some(list) = lists.get_mut(name).and_then(Item::as_array_mut) {
        list.retain(|value| !value.as_str().is_some_and(&is_removed));
        if list.is_empty() {
            lists.remove(name);
        }
    }
}

/// Removes one, and the list and the tables that are then empty.
pub(crate) fn remove_approval(document: &mut DocumentMut, approval: &SavedApproval) -> Result<()> {
    let workspaces = inner_table(document.as_table_mut(), TABLE)?;
    let lists = inner_table(workspaces, &approval.workspace)?;
    remove_from(lists, &approval.list, |value| value == approval.value);
    if approval.list == "allow" {
        remove_definition(lists, &approval.value);
    }
    if lists.is_empty() {
        workspaces.remove(&approval.workspace);
    }
    if workspaces.is_empty() {
        document.remove(TABLE);
    }
    Ok(())
}
