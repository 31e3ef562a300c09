//! From TOML to [`Settings`]. Every fault names its line, and an unknown key the nearest valid one.

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, HashMap};
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};
use toolrack_exec::{SandboxRules, ShellRules};
use toolrack_fs::{PathRules, Roots, Scope};
use toolrack_net::NetworkRules;
use toolrack_policy::{Policy, Rule};
use toolrack_types::Secrets;

use super::hooks::{Hooks, Written};
use super::saved::WorkspaceApprovals;
use super::{Settings, ToolSettings};
use crate::gate::Hook;
use crate::registry::Entry;
use crate::selection::Selection;
use crate::{Effect, Launch, Registry, Subject, Tier, View, nearest};
use toolrack_types::variables::{sounds_secret, variables_in};

type Raw<'a> = Spanned<DeValue<'a>>;
type Parsed<T> = Result<T, Fault>;

/// A byte offset in the file, and what is wrong there.
struct Fault(usize, String);

impl From<toml::de::Error> for Fault {
    fn from(error: toml::de::Error) -> Self {
        let message = error.message();
        let mut quoted = message.split('`').skip(1).step_by(2);
        let what = [("unknown field", "key"), ("unknown variant", "value")]
            .into_iter()
            .find(|(lead, _)| message.starts_with(lead));
        let message = match (what, quoted.next()) {
            (Some((_, what)), Some(wrong)) => unknown(what, wrong, &quoted.collect::<Vec<_>>()),
            _ => message.to_owned(),
        };
        Self(error.span().map_or(0, |span| span.start), message)
    }
}

fn unknown(what: &str, wrong: &str, valid: &[&str]) -> String {
    format!("unknown {what} {wrong:?}. {}", nearest::choices(wrong, valid))
}

fn typed<T: DeserializeOwned>(raw: Raw) -> Parsed<T> {
    Ok(T::deserialize(ValueDeserializer::from(raw))?)
}

fn table(raw: Raw) -> Parsed<DeTable> {
    let at = raw.span().start;
    match raw.into_inner() {
        DeValue::Table(table) => Ok(table),
        other => Err(Fault(at, format!("expected a table, not {}", other.type_str()))),
    }
}

/// A table of the settings that belongs to a tool group.
pub(crate) struct Section {
    name: &'static str,
    kind: TypeId,
    parse: fn(Raw) -> Parsed<Arc<dyn Any + Send + Sync>>,
}

impl Section {
    pub fn of<T: DeserializeOwned + Send + Sync + 'static>(name: &'static str) -> Self {
        Self { name, kind: TypeId::of::<T>(), parse: |raw| Ok(Arc::new(typed::<T>(raw)?)) }
    }
}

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
    /// Like every key that ends in `_env`, it is read by `secret_variables`.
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

/// Gives the settings, or "line N: what is wrong".
pub(super) fn parse(
    text: &str,
    registry: &Registry,
    launch: &Launch,
    roots: &Arc<Roots>,
    file: Option<&Path>,
) -> Result<Settings, String> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let folder = file
        .and_then(Path::parent)
        .map_or(roots.folders.config.clone(), |folder| toolrack_fs::canonical(folder).unwrap_or(folder.into()));
    settings(text, registry, launch, roots, folder).map_err(|Fault(at, message)| {
        format!("line {}: {message}", text.bytes().take(at).filter(|&byte| byte == b'\n').count() + 1)
    })
}

const OWN_TABLES: [&str; 10] =
    ["tools", "channels", "security", "approvals", "hooks", "files", "shell", "sandbox", "network", "auth_profiles"];

fn settings(text: &str, registry: &Registry, launch: &Launch, roots: &Arc<Roots>, folder: PathBuf) -> Parsed<Settings> {
    let document = DeTable::parse(text)?.into_inner();
    let mut variables = Vec::new();
    secret_variables(&document, false, &mut variables);
    let (mut tool_tables, mut channels, mut sections) =
        (DeTable::new(), BTreeMap::<String, Channel>::new(), HashMap::new());
    let (mut security, mut paths, mut hooks) = (Security::default(), PathRules::default(), Hooks::default());
    let (mut shell, mut sandbox) = (ShellRules::default(), SandboxRules::default());
    let mut network = NetworkRules::default();
    let mut auth_profiles = BTreeMap::new();
    let mut approvals = BTreeMap::<PathBuf, WorkspaceApprovals>::new();
    for (key, raw) in document {
        match &**key.get_ref() {
            "hooks" | "embeddings" if launch.is_trial => {}
            "tools" => tool_tables = table(raw)?,
            "channels" => channels = typed(raw)?,
            "security" => security = typed(raw)?,
            "hooks" => hooks = typed(raw)?,
            "files" => paths = typed(raw)?,
            "approvals" => approvals = typed(raw)?,
            "network" => network = typed(raw)?,
            "auth_profiles" => auth_profiles = typed(raw)?,
            "shell" => shell = typed(raw)?,
            "sandbox" => sandbox = typed(raw)?,
            name => {
                let Some(section) = registry.sections.iter().find(|section| section.name == name) else {
                    let names = OWN_TABLES.into_iter().chain(registry.sections.iter().map(|section| section.name));
                    return Err(Fault(key.span().start, unknown("key", name, &names.collect::<Vec<_>>())));
                };
                sections.insert(section.kind, (section.parse)(raw)?);
            }
        }
    }
    let saved = approvals.remove(roots.base()).unwrap_or_default();
    paths.roots.extend(saved.roots);
    paths.read_roots.extend(saved.read_roots);
    network.allow_private.extend(saved.allow_private);
    sandbox.mode = launch.sandbox.unwrap_or(sandbox.mode);
    if launch.is_trial {
        sandbox.leave_no_trace();
    }
    let unnamed = Settings {
        tools: HashMap::new(),
        channels: HashMap::new(),
        before_hooks: Vec::new(),
        after_hooks: Vec::new(),
        folder,
        model_flag: launch.model.clone(),
        policy: Policy::default(),
        sub_agent_tiers: (
            security.sub_agent_policy.auto_approve_up_to.unwrap_or(Tier::T0),
            security.sub_agent_policy.deny_above.unwrap_or(Tier::T2),
        ),
        approval_timeout: seconds(security.approval_timeout_secs, 300),
        scope: Arc::new(Scope::new(roots.clone(), paths)),
        shell: shell.into(),
        sandbox: sandbox.into(),
        network: network.into(),
        auth_profiles,
        secrets: Secrets::from_environment(variables, std::fs::read_to_string(roots.folders.token_file()).ok()).into(),
        sections,
    };

    // The names of tools come last, since which tools there are depends on the other tables.
    let (names, mut tools, mut denied_paths) =
        (Names(View { settings: &unnamed, registry, venue: None }), HashMap::new(), Vec::new());
    for (name, raw) in tool_tables {
        let entry = names.tool(name.get_ref(), name.span().start)?;
        tool_table(
            &entry,
            table(raw)?,
            &unnamed.scope,
            tools.entry(entry.name().to_owned()).or_default(),
            &mut denied_paths,
        )?;
    }
    let policy = Policy {
        open: [&launch.open[..], &security.open].concat(),
        read_only: launch.read_only,
        auto_approve_up_to: security.auto_approve_up_to.unwrap_or(unnamed.policy.auto_approve_up_to),
        deny_above: security.deny_above.unwrap_or(unnamed.policy.deny_above),
        allow: [names.rules(&security.allow)?, names.saved_rules(&saved.allow)].concat(),
        ask: names.guarding_rules(&security.ask)?,
        deny: [names.guarding_rules(&security.deny)?, denied_paths].concat(),
        deny_tokens: unnamed.shell.deny_tokens.clone(),
        ..Policy::default()
    };
    let channel = |(id, channel): (String, Channel)| Ok((id, names.selection(&channel.disabled_tools)?));
    let channels = channels.into_iter().map(channel).collect::<Parsed<_>>()?;
    let (before_hooks, after_hooks) = (names.hooks(&hooks.before)?, names.hooks(&hooks.after)?);
    Ok(Settings { tools, channels, policy, before_hooks, after_hooks, ..unnamed })
}

fn seconds(given: Option<NonZeroU32>, default: u32) -> Duration {
    Duration::from_secs(given.map_or(default, NonZeroU32::get).into())
}

/// Turns what names tools into their own names.
struct Names<'a>(View<'a>);

impl Names<'_> {
    fn tool(&self, name: &str, at: usize) -> Parsed<Arc<Entry>> {
        self.0.find(name).map_err(|error| Fault(at, error.message))
    }

    fn selection(&self, names: &[Spanned<String>]) -> Parsed<Selection> {
        let mut selection = Selection::default();
        for name in names {
            selection.add(name.get_ref(), self.0).map_err(|error| Fault(name.span().start, error.message))?;
        }
        Ok(selection)
    }

    fn rules(&self, texts: &[Spanned<String>]) -> Parsed<Vec<Rule>> {
        let rule = |text: &Spanned<String>| {
            let at = text.span().start;
            let rule = Rule::parse(text.get_ref()).map_err(|message| Fault(at, message))?;
            rule_for(&*self.tool(&rule.tool, at)?, rule.what(), at)
        };
        texts.iter().map(rule).collect()
    }

    /// Like `rules`, for `deny` and `ask`.
    fn guarding_rules(&self, texts: &[Spanned<String>]) -> Parsed<Vec<Rule>> {
        let mut rules = Vec::new();
        for (rule, text) in self.rules(texts)?.into_iter().zip(texts) {
            let at = text.span().start;
            match self.tool(&rule.tool, at)?.declaration.subject {
                Subject::Command => rule.check_as_command().map_err(|message| Fault(at, message))?,
                Subject::Path => rules.extend(behind_links(&rule, self.0.scope())),
                Subject::Host | Subject::None => {}
            }
            rules.push(rule);
        }
        Ok(rules)
    }

    /// A saved rule whose tool has been removed since allows nothing, so it is no fault.
    fn saved_rules(&self, texts: &[String]) -> Vec<Rule> {
        let rule = |text: &String| {
            let rule = Rule::parse(text).ok()?;
            rule_for(&*self.0.find(&rule.tool).ok()?, rule.what(), 0).ok()
        };
        texts.iter().filter_map(rule).collect()
    }

    fn hooks(&self, written: &[Written]) -> Parsed<Vec<Hook>> {
        let hook = |Written { command, tools, timeout_secs }: &Written| {
            let (words, shown) = command.get_ref().words();
            if shown.trim().is_empty() || tools.as_ref().is_some_and(Vec::is_empty) {
                return Err(Fault(
                    command.span().start,
                    "a hook's command and tools cannot be empty; leave out tools to mean all".into(),
                ));
            }
            let tools = tools.as_deref().map(|names| self.selection(names)).transpose()?;
            Ok(Hook { command: words, shown, tools, timeout: seconds(*timeout_secs, 10) })
        };
        written.iter().map(hook).collect()
    }
}

/// Calls are judged by real paths, so a rule whose path leads through a link needs a twin that names the real one.
fn behind_links(rule: &Rule, scope: &Scope) -> Option<Rule> {
    let real = scope.pattern_behind_links(rule.what()?)?;
    Some(Rule::new(&rule.tool, Some(&real)))
}

/// A rule that could never match would guard nothing, so it is a fault.
fn rule_for(entry: &Entry, what: Option<&str>, at: usize) -> Parsed<Rule> {
    let mut rule = Rule::new(entry.name(), what);
    match entry.declaration.subject {
        Subject::Path => rule = rule.with_plain_path().map_err(|message| Fault(at, message))?,
        Subject::None if what.is_some() => {
            return Err(Fault(at, format!("a rule can only name {} as a whole; leave out the brackets", entry.name())));
        }
        Subject::Host if what.is_some_and(|host| !is_host(host)) => {
            return Err(Fault(at, format!("a rule about {0} names a host in ASCII, as in {0}(docs.rs)", entry.name())));
        }
        Subject::Command | Subject::Host | Subject::None => {}
    }
    Ok(rule)
}

fn is_host(text: &str) -> bool {
    let name = text.trim_start_matches("domain:").trim_start_matches("*.");
    !name.starts_with('.') && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._:[]".contains(c))
}

fn tool_table(
    entry: &Entry,
    table: DeTable,
    scope: &Scope,
    settings: &mut ToolSettings,
    denied: &mut Vec<Rule>,
) -> Parsed<()> {
    let limits = &entry.declaration.limits;
    for (key, raw) in table {
        let at = key.span().start;
        match &**key.get_ref() {
            // The table may stand under several of the tool's names; off under any of them is off.
            "enabled" => settings.enabled = Some(typed::<bool>(raw)? && settings.enabled != Some(false)),
            "timeout_secs" => settings.timeout = Some(Duration::from_secs(typed::<NonZeroU32>(raw)?.get().into())),
            "tier" => settings.tier = Some(typed(raw)?),
            "deny_paths" => {
                if entry.declaration.subject == Subject::Command {
                    return Err(Fault(
                        at,
                        "paths are hidden from commands by files.deny_paths; move the list there".into(),
                    ));
                }
                for pattern in typed::<Vec<String>>(raw)? {
                    let rule = rule_for(entry, Some(&pattern), at)?;
                    denied.extend(behind_links(&rule, scope));
                    denied.push(rule);
                }
            }
            key => {
                let Some(limit) = limits.iter().find(|limit| limit.key == key) else {
                    let keys = ["enabled", "timeout_secs", "tier", "deny_paths"]
                        .into_iter()
                        .chain(limits.iter().map(|l| l.key));
                    return Err(Fault(at, unknown("key", key, &keys.collect::<Vec<_>>())));
                };
                settings.limits.insert(limit.key, typed::<NonZeroUsize>(raw)?.get());
            }
        }
    }
    Ok(())
}

/// Every key that ends in `_env` names variables that hold secrets. So does a `${NAME}` in a header, or with a name
/// such as a secret has.
fn secret_variables(table: &DeTable, in_headers: bool, found: &mut Vec<String>) {
    for (key, value) in table {
        let (key, value) = (key.get_ref(), value.get_ref());
        if let DeValue::Table(inner) = value {
            secret_variables(inner, key == "headers", found);
        }
        let items = value.as_array().into_iter().flat_map(|items| items.iter().map(Spanned::get_ref));
        for text in items.chain([value]).filter_map(DeValue::as_str) {
            let is_secret = |name: &&str| in_headers || sounds_secret(key) || sounds_secret(name);
            let named = variables_in(text).map(|reference| reference.name).filter(is_secret);
            found.extend(named.chain(key.ends_with("_env").then_some(text)).map(Into::into));
        }
    }
}
