//! The settings that name tools: rules, channels, hooks and `[tools.NAME]`. Each name becomes the tool's own.

use std::collections::HashMap;
use std::num::{NonZeroU32, NonZeroUsize};
use std::time::Duration;

use toml::Spanned;
use toml::de::DeTable;
use toolrack_api::backend::entry_of;
use toolrack_api::{Limit, Subject, View};
use toolrack_policy::Rule;

use super::ToolSettings;
use super::hooks::WrittenHook;
use super::syntax::{Fault, Parsed, seconds, table, typed, unknown};
use crate::AbsentGroups;
use crate::gate::Hook;
use crate::selection::Selection;

const HOOK_TIMEOUT_SECS: u32 = 10;
const COMMON_TOOL_KEYS: [&str; 4] = ["enabled", "timeout_secs", "tier", "deny_paths"];

pub(super) struct Names<'a> {
    pub view: View<'a>,
    pub absent: &'a AbsentGroups,
}

/// A tool that the settings name.
struct NamedTool {
    name: String,
    subject: Subject,
    /// `None` for a tool of an absent group, whose limits are not known.
    limits: Option<Vec<Limit>>,
}

/// All `[tools.NAME]` tables.
#[derive(Default)]
pub(super) struct ToolTables {
    pub by_name: HashMap<String, ToolSettings>,
    /// What their `deny_paths` amount to.
    pub deny_rules: Vec<Rule>,
}

impl Names<'_> {
    fn tool(&self, name: &str) -> Result<NamedTool, String> {
        match self.view.tool(name) {
            Ok(tool) => Ok(NamedTool {
                name: tool.name().into(),
                subject: entry_of(&tool).declared.subject,
                limits: Some(tool.limits().to_vec()),
            }),
            Err(error) => {
                let (name, subject) = self.absent.tool(name, self.view.settings_folder()).ok_or(error.message)?;
                Ok(NamedTool { name, subject, limits: None })
            }
        }
    }

    pub fn selection(&self, names: &[Spanned<String>]) -> Parsed<Selection> {
        let mut selection = Selection::default();
        for name in names {
            if let Err(error) = selection.add(name.get_ref(), self.view)
                && !self.absent.covers(name.get_ref(), self.view.settings_folder())
            {
                return Err(Fault::at(name, error.message));
            }
        }
        Ok(selection)
    }

    fn rule(&self, text: &str) -> Result<(Rule, Subject), String> {
        let written = Rule::parse(text)?;
        let tool = self.tool(&written.tool)?;
        Ok((rule_for(&tool, written.what())?, tool.subject))
    }

    pub fn allow_rules(&self, texts: &[Spanned<String>]) -> Parsed<Vec<Rule>> {
        let mut rules = Vec::new();
        for text in texts {
            let (rule, _) = self.rule(text.get_ref()).map_err(|message| Fault::at(text, message))?;
            rules.push(rule);
        }
        Ok(rules)
    }

    /// The rules of `deny` or `ask`.
    pub fn guarding_rules(&self, texts: &[Spanned<String>]) -> Parsed<Vec<Rule>> {
        let mut rules = Vec::new();
        for text in texts {
            let fault = |message| Fault::at(text, message);
            let (rule, subject) = self.rule(text.get_ref()).map_err(fault)?;
            match subject {
                Subject::Command => rule.check_as_command().map_err(fault)?,
                Subject::Path => rules.extend(self.behind_links(&rule)),
                Subject::Host | Subject::None => {}
            }
            rules.extend(rule.for_other_command_tools());
            rules.push(rule);
        }
        Ok(rules)
    }

    /// A saved rule whose tool has been removed since allows nothing, so it is no fault.
    pub fn saved_rules(&self, texts: &[String]) -> Vec<Rule> {
        texts.iter().filter_map(|text| self.rule(text).ok()).map(|(rule, _)| rule).collect()
    }

    /// Calls are judged by real paths, so a rule whose path leads through a link needs a twin that names the real one.
    fn behind_links(&self, rule: &Rule) -> Option<Rule> {
        let real = self.view.scope().pattern_behind_links(rule.what()?)?;
        Some(Rule::new(&rule.tool, Some(&real)))
    }

    pub fn hooks(&self, written: &[WrittenHook]) -> Parsed<Vec<Hook>> {
        let mut hooks = Vec::new();
        for WrittenHook { command, tools, timeout_secs } in written {
            let (words, shown) = command.get_ref().words();
            if shown.trim().is_empty() || tools.as_ref().is_some_and(Vec::is_empty) {
                return Err(Fault::at(
                    command,
                    "a hook's command and tools cannot be empty; leave out tools to mean all",
                ));
            }
            let tools = tools.as_deref().map(|names| self.selection(names)).transpose()?;
            hooks.push(Hook { command: words, shown, tools, timeout: seconds(*timeout_secs, HOOK_TIMEOUT_SECS) });
        }
        Ok(hooks)
    }

    pub fn tool_tables(&self, written: DeTable) -> Parsed<ToolTables> {
        let mut tables = ToolTables::default();
        for (name, raw) in written {
            let tool = self.tool(name.get_ref()).map_err(|message| Fault::at(&name, message))?;
            self.tool_table(&tool, table(raw)?, &mut tables)?;
        }
        Ok(tables)
    }

    fn tool_table(&self, tool: &NamedTool, written: DeTable, tables: &mut ToolTables) -> Parsed<()> {
        let settings = tables.by_name.entry(tool.name.clone()).or_default();
        for (key, raw) in written {
            match &**key.get_ref() {
                // The table may stand under several of the tool's names; off under any of them is off.
                "enabled" => settings.enabled = Some(typed::<bool>(raw)? && settings.enabled != Some(false)),
                "timeout_secs" => settings.timeout = Some(Duration::from_secs(typed::<NonZeroU32>(raw)?.get().into())),
                "tier" => settings.tier = Some(typed(raw)?),
                "deny_paths" if tool.subject == Subject::Command => {
                    return Err(Fault::at(
                        &key,
                        "paths are hidden from commands by files.deny_paths; move the list there",
                    ));
                }
                "deny_paths" => {
                    for pattern in typed::<Vec<String>>(raw)? {
                        let rule = rule_for(tool, Some(&pattern)).map_err(|message| Fault::at(&key, message))?;
                        tables.deny_rules.extend(self.behind_links(&rule));
                        tables.deny_rules.push(rule);
                    }
                }
                _ if tool.limits.is_none() && raw.get_ref().is_integer() => {}
                name => {
                    let limits = tool.limits.as_deref().unwrap_or_default();
                    let Some(limit) = limits.iter().find(|limit| limit.key == name) else {
                        let valid: Vec<&str> =
                            COMMON_TOOL_KEYS.into_iter().chain(limits.iter().map(|limit| limit.key)).collect();
                        return Err(Fault::at(&key, unknown("key", name, &valid)));
                    };
                    settings.limits.insert(limit.key, typed::<NonZeroUsize>(raw)?.get());
                }
            }
        }
        Ok(())
    }
}

/// A rule that could never match would guard nothing, so it is a fault.
fn rule_for(tool: &NamedTool, what: Option<&str>) -> Result<Rule, String> {
    let name = &tool.name;
    let rule = Rule::new(name, what);
    match (tool.subject, what) {
        (Subject::Path, _) => rule.with_plain_path(),
        (Subject::None, Some(_)) => Err(format!("a rule can only name {name} as a whole; leave out the brackets")),
        (Subject::Host, Some(host)) if !is_host(host) => {
            Err(format!("a rule about {name} names a host in ASCII, as in {name}(docs.rs)"))
        }
        _ => Ok(rule),
    }
}

fn is_host(text: &str) -> bool {
    let name = text.trim_start_matches("domain:").trim_start_matches("*.");
    !name.starts_with('.') && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._:[]".contains(c))
}
