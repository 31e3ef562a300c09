//! From TOML to [`Settings`]. Every fault names its line, and an unknown key the nearest valid one.

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::num::{NonZeroU32, NonZeroUsize};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};
use toolrack_host::process::{SandboxRules, ShellRules};
use toolrack_host::{PathRules, Roots, Scope};
use toolrack_policy::{Policy, Rule};

use super::{Settings, ToolSettings};
use crate::redact::Secrets;
use crate::registry::Entry;
use crate::{Effect, Launch, Registry, Subject, Tier, nearest};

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
struct Channel {
    #[serde(rename = "label")]
    _label: String,
    disabled_tools: Vec<Spanned<String>>,
}

/// Gives the settings, or "line N: what is wrong".
pub(super) fn parse(text: &str, registry: &Registry, launch: &Launch, roots: &Arc<Roots>) -> Result<Settings, String> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    Parser { registry }.settings(text, launch, roots).map_err(|Fault(at, message)| {
        format!("line {}: {message}", text.bytes().take(at).filter(|&byte| byte == b'\n').count() + 1)
    })
}

struct Parser<'a> {
    registry: &'a Registry,
}

impl Parser<'_> {
    fn settings(&self, text: &str, launch: &Launch, roots: &Arc<Roots>) -> Parsed<Settings> {
        let document = DeTable::parse(text)?.into_inner();
        let mut variables = Vec::new();
        secret_variables(&document, &mut variables);
        let (mut tools, mut channels, mut sections) = (HashMap::new(), HashMap::new(), HashMap::new());
        let (mut security, mut paths, mut denied_paths) = (Security::default(), PathRules::default(), Vec::new());
        let (mut shell, mut sandbox) = (ShellRules::default(), SandboxRules::default());
        let (mut network, mut auth_profiles) = Default::default();
        for (key, raw) in document {
            match &**key.get_ref() {
                "tools" => {
                    for (name, raw) in table(raw)? {
                        let entry = self.tool(name.get_ref(), name.span().start)?;
                        let settings = tools.entry(entry.name().to_owned()).or_default();
                        tool_table(entry, table(raw)?, settings, &mut denied_paths)?;
                    }
                }
                "channels" => {
                    for (id, channel) in typed::<BTreeMap<String, Channel>>(raw)? {
                        channels.insert(id, self.tool_set(&channel.disabled_tools)?);
                    }
                }
                "security" => security = typed(raw)?,
                "files" => paths = typed(raw)?,
                "network" => network = Arc::new(typed(raw)?),
                "auth_profiles" => auth_profiles = typed(raw)?,
                "shell" => shell = typed(raw)?,
                "sandbox" => sandbox = typed(raw)?,
                name => {
                    let known = &self.registry.sections;
                    let Some(section) = known.iter().find(|section| section.name == name) else {
                        let names =
                            ["tools", "channels", "security", "files", "shell", "sandbox", "network", "auth_profiles"]
                                .into_iter()
                                .chain(known.iter().map(|s| s.name));
                        return Err(Fault(key.span().start, unknown("key", name, &names.collect::<Vec<_>>())));
                    };
                    sections.insert(section.kind, (section.parse)(raw)?);
                }
            }
        }
        let usual = Policy::default();
        let policy = Policy {
            open: [&launch.open[..], &security.open].concat(),
            read_only: launch.read_only,
            auto_approve_up_to: security.auto_approve_up_to.unwrap_or(usual.auto_approve_up_to),
            deny_above: security.deny_above.unwrap_or(usual.deny_above),
            allow: self.rules(&security.allow)?,
            ask: self.rules(&security.ask)?,
            deny: [self.rules(&security.deny)?, denied_paths].concat(),
            deny_tokens: shell.deny_tokens.clone(),
        };
        let (scope, secrets) = (Arc::new(Scope::new(roots.clone(), paths)), Secrets::from_environment(variables));
        sandbox.mode = launch.sandbox.unwrap_or(sandbox.mode);
        let approval_timeout = Duration::from_secs(security.approval_timeout_secs.map_or(300, NonZeroU32::get).into());
        Ok(Settings {
            tools,
            channels,
            policy,
            approval_timeout,
            scope,
            shell: shell.into(),
            sandbox: sandbox.into(),
            network,
            auth_profiles,
            secrets,
            sections,
        })
    }

    fn tool(&self, name: &str, at: usize) -> Parsed<&Entry> {
        self.registry.find(name).map(|entry| &**entry).map_err(|error| Fault(at, error.message))
    }

    fn tool_set(&self, names: &[Spanned<String>]) -> Parsed<HashSet<String>> {
        let mut set = HashSet::new();
        for name in names {
            let at = name.span().start;
            match name.get_ref().strip_prefix("group:") {
                Some(group) => {
                    let members = self.registry.group(group).map_err(|error| Fault(at, error.message))?;
                    set.extend(members.iter().map(|entry| entry.name().to_owned()));
                }
                None => set.extend([self.tool(name.get_ref(), at)?.name().to_owned()]),
            }
        }
        Ok(set)
    }

    fn rules(&self, texts: &[Spanned<String>]) -> Parsed<Vec<Rule>> {
        let rule = |text: &Spanned<String>| {
            let at = text.span().start;
            let rule = Rule::parse(text.get_ref()).map_err(|message| Fault(at, message))?;
            rule_for(self.tool(&rule.tool, at)?, rule.what(), at)
        };
        texts.iter().map(rule).collect()
    }
}

/// A rule that could never match would guard nothing, so it is a fault.
fn rule_for(entry: &Entry, what: Option<&str>, at: usize) -> Parsed<Rule> {
    let rule = Rule::new(entry.name(), what);
    match entry.declaration.subject {
        Subject::Path => rule.check_as_path().map_err(|message| Fault(at, message))?,
        Subject::None if what.is_some() => {
            return Err(Fault(at, format!("a rule can only name {} as a whole; leave out the brackets", entry.name())));
        }
        Subject::Host if what.is_some_and(|host| host.contains(['/', ' ']) || !host.is_ascii()) => {
            return Err(Fault(at, format!("a rule about {0} names a host in ASCII, as in {0}(docs.rs)", entry.name())));
        }
        Subject::Command | Subject::Host | Subject::None => {}
    }
    Ok(rule)
}

fn tool_table(entry: &Entry, table: DeTable, settings: &mut ToolSettings, denied: &mut Vec<Rule>) -> Parsed<()> {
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
                    denied.push(rule_for(entry, Some(&pattern), at)?);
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

/// Every key that ends in `_env` names one or more variables that hold secrets.
fn secret_variables(table: &DeTable, found: &mut Vec<String>) {
    for (key, value) in table {
        match value.get_ref() {
            DeValue::Table(inner) => secret_variables(inner, found),
            _ if !key.get_ref().ends_with("_env") => {}
            DeValue::Array(names) => {
                found.extend(names.iter().filter_map(|name| Some(name.get_ref().as_str()?.to_owned())))
            }
            name => found.extend(name.as_str().map(Into::into)),
        }
    }
}
