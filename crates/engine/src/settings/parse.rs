//! From the file's text to [`Settings`].

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, ValueDeserializer};
use toolrack_api::backend::{RegistryParts, Snapshot, view_of};
use toolrack_exec::{SandboxRules, ShellRules};
use toolrack_fs::{PathRules, Roots, Scope};
use toolrack_net::proxy::Credentials;
use toolrack_net::{AuthProfile, NetworkRules};
use toolrack_policy::Policy;
use toolrack_policy::Rule;
use toolrack_types::{Effect, Secrets, Tier};

use super::Settings;
use super::hooks::Hooks;
use super::names::Names;
use super::references::{Services, collect_secret_variables};
use super::saved::{Saved, WorkspaceApprovals};
use super::syntax::{Fault, Parsed, seconds, table, typed, unknown};
use crate::Launch;

const OWN_TABLES: [&str; 10] =
    ["tools", "channels", "security", "approvals", "hooks", "files", "shell", "sandbox", "network", "auth_profiles"];
const APPROVAL_TIMEOUT_SECS: u32 = 300;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Security {
    open: Vec<Effect>,
    auto_approve_up_to: Option<Tier>,
    deny_above: Option<Tier>,
    sub_agent_policy: Thresholds,
    approval_timeout_secs: Option<NonZeroU32>,
    allow: Vec<Spanned<String>>,
    ask: Vec<Spanned<String>>,
    deny: Vec<Spanned<String>>,
    /// Like every key that ends in `_env`, it is read by `collect_secret_variables`.
    #[serde(rename = "secret_env")]
    _secret_env: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Thresholds {
    auto_approve_up_to: Option<Tier>,
    deny_above: Option<Tier>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Channel {
    #[serde(rename = "label")]
    _label: String,
    disabled_tools: Vec<Spanned<String>>,
}

/// The file's tables, each read by itself.
#[derive(Default)]
struct Tables<'a> {
    tools: DeTable<'a>,
    channels: BTreeMap<String, Channel>,
    security: Security,
    approvals: BTreeMap<PathBuf, WorkspaceApprovals>,
    hooks: Hooks,
    files: PathRules,
    shell: ShellRules,
    sandbox: SandboxRules,
    network: NetworkRules,
    auth_profiles: BTreeMap<String, AuthProfile>,
    of_groups: HashMap<TypeId, Arc<dyn Any + Send + Sync>>,
}

/// Gives the settings, or "line N: what is wrong".
pub(super) fn parse(
    text: &str,
    registry: &RegistryParts,
    launch: &Launch,
    roots: &Arc<Roots>,
    file: Option<&Path>,
) -> Result<Settings, String> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let folder = match file.and_then(Path::parent) {
        Some(folder) => toolrack_fs::canonical(folder).unwrap_or(folder.into()),
        None => roots.folders.config.clone(),
    };
    settings(text, registry, launch, roots, folder).map_err(|fault| {
        let line = 1 + text.bytes().take(fault.at).filter(|&byte| byte == b'\n').count();
        format!("line {line}: {}", fault.message)
    })
}

fn read_tables<'a>(
    document: DeTable<'a>,
    registry: &RegistryParts,
    launch: &Launch,
    services: &mut Services,
) -> Parsed<Tables<'a>> {
    let mut tables = Tables::default();
    for (key, raw) in document {
        match &**key.get_ref() {
            "tools" => tables.tools = table(raw)?,
            "channels" => tables.channels = typed(raw)?,
            "security" => tables.security = typed(raw)?,
            "approvals" => tables.approvals = typed(raw)?,
            "hooks" if launch.is_trial => {}
            "hooks" => tables.hooks = typed(raw)?,
            "files" => tables.files = typed(raw)?,
            "shell" => tables.shell = typed(raw)?,
            "sandbox" => tables.sandbox = typed(raw)?,
            "network" => tables.network = typed(raw)?,
            "auth_profiles" => tables.auth_profiles = typed(raw)?,
            name => match registry.sections.iter().find(|section| section.name == name) {
                Some(section) => {
                    services.add(&section.group, raw.get_ref());
                    tables.of_groups.insert(section.kind, (section.parse)(ValueDeserializer::from(raw))?);
                }
                None if launch.absent.tables.contains(&name) => {}
                None => {
                    let mut valid = OWN_TABLES.to_vec();
                    valid.extend(registry.sections.iter().map(|section| section.name));
                    for absent in &launch.absent.tables {
                        if !valid.contains(absent) {
                            valid.push(absent);
                        }
                    }
                    return Err(Fault::at(&key, unknown("key", name, &valid)));
                }
            },
        }
    }
    Ok(tables)
}

fn settings(
    text: &str,
    registry: &RegistryParts,
    launch: &Launch,
    roots: &Arc<Roots>,
    folder: PathBuf,
) -> Parsed<Settings> {
    let document = DeTable::parse(text)?.into_inner();
    let mut secret_variables = Vec::new();
    collect_secret_variables(&document, false, &mut secret_variables);
    let mut services = Services::new(&registry.services);
    let mut tables = read_tables(document, registry, launch, &mut services)?;

    let saved = tables.approvals.remove(roots.base()).unwrap_or_default();
    tables.files.roots.extend(saved.roots);
    tables.files.read_roots.extend(saved.read_roots);
    tables.network.allow_private.extend(saved.allow_private);
    // As denied paths they also bind commands and servers, whose reads the gate does not see.
    for rule in tables.security.deny.iter().filter_map(|written| Rule::parse(written.get_ref()).ok()) {
        let pattern = rule.what().filter(|pattern| rule.tool == "read" && !pattern.starts_with('!'));
        tables.files.denied_by_rules.extend(pattern.and_then(|pattern| pattern.to_owned().try_into().ok()));
    }
    if let Some(mode) = launch.sandbox {
        tables.sandbox.mode = mode;
    }
    if launch.is_trial {
        tables.sandbox.leave_no_trace();
    }

    let own_token = std::fs::read_to_string(roots.folders.token_file()).ok();
    let command_credentials = Arc::new(Credentials::of(tables.auth_profiles.values()));
    let snapshot = Arc::new(Snapshot {
        scope: Arc::new(Scope::new(roots.clone(), tables.files)),
        sections: tables.of_groups,
        folder,
        secrets: Arc::new(Secrets::from_environment(secret_variables, own_token)),
        auth_profiles: tables.auth_profiles,
        options: launch.options.clone(),
        is_trial: launch.is_trial,
    });

    // The names of tools come last, since which tools there are depends on the other tables.
    let names = Names { view: view_of(&snapshot, registry, None), absent: &launch.absent };
    let tools = names.tool_tables(tables.tools)?;
    let security = tables.security;
    let saved_rules = names.saved_rules(&saved.allow);
    let saved = Saved::new(saved_rules.len(), saved.hosts, saved.env_files, &saved.definitions);
    for token in &tables.shell.deny_tokens {
        Rule::check_token(token).map_err(|message| Fault { at: text.find(token).unwrap_or(0), message })?;
    }
    let usual = Policy::default();
    let policy = Policy {
        open: [&launch.open[..], &security.open].concat(),
        read_only: launch.read_only,
        auto_approve_up_to: security.auto_approve_up_to.unwrap_or(usual.auto_approve_up_to),
        deny_above: security.deny_above.unwrap_or(usual.deny_above),
        allow: [names.allow_rules(&security.allow)?, saved_rules].concat(),
        ask: names.guarding_rules(&security.ask)?,
        deny: [names.guarding_rules(&security.deny)?, tools.deny_rules].concat(),
        deny_tokens: tables.shell.deny_tokens.clone(),
        ..usual
    };
    let mut channels = HashMap::new();
    for (id, channel) in tables.channels {
        channels.insert(id, names.selection(&channel.disabled_tools)?);
    }
    let for_sub_agents = security.sub_agent_policy;

    Ok(Settings {
        tools: tools.by_name,
        channels,
        before_hooks: names.hooks(&tables.hooks.before)?,
        after_hooks: names.hooks(&tables.hooks.after)?,
        policy,
        sub_agent_tiers: (
            for_sub_agents.auto_approve_up_to.unwrap_or(Tier::T0),
            for_sub_agents.deny_above.unwrap_or(Tier::T2),
        ),
        approval_timeout: seconds(security.approval_timeout_secs, APPROVAL_TIMEOUT_SECS),
        shell: tables.shell.into(),
        sandbox: tables.sandbox.into(),
        network: tables.network.into(),
        command_credentials,
        saved,
        services,
        snapshot,
    })
}
