//! What a session tells about its tools.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use crate::backend::Entry;
use crate::self_test::Recipe;
use crate::{Effect, Limit, Result, SelfTest, Tier, Verdict, View, bail};

/// A tool as it is offered to a model.
#[derive(Clone)]
pub struct Definition {
    pub(crate) name: String,
    pub(crate) entry: Arc<Entry>,
}

/// `entry`, listed as `name`.
pub fn definition_of(name: impl Into<String>, entry: Arc<Entry>) -> Definition {
    Definition { name: name.into(), entry }
}

/// The tool behind a definition.
pub fn entry_of(definition: &Definition) -> &Arc<Entry> {
    &definition.entry
}

impl Definition {
    pub(crate) fn by_own_name(entry: Arc<Entry>) -> Self {
        Self { name: entry.name().into(), entry }
    }

    /// The name that it is listed under.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it does.
    pub fn description(&self) -> &str {
        &self.entry.declared.description
    }

    /// Its group.
    pub fn group(&self) -> &str {
        &self.entry.group
    }

    /// Whether it is in `group`. A group `a` also holds the groups `a__b`.
    pub fn is_in(&self, group: &str) -> bool {
        self.entry.is_in(group)
    }

    /// The name that it shares with its kin, such as the tools of one MCP server.
    pub fn family(&self) -> Option<&str> {
        self.entry.declared.family.as_deref()
    }

    /// Its other names.
    pub fn aliases(&self) -> &[&'static str] {
        &self.entry.declared.aliases.tool
    }

    /// The other names of its arguments, each with the argument that it means.
    pub fn argument_aliases(&self) -> &[(&'static str, &'static str)] {
        &self.entry.declared.aliases.arguments
    }

    /// Words to find it by, beyond those of its description.
    pub fn keywords(&self) -> &str {
        self.entry.declared.keywords
    }

    /// The JSON Schema of a result's `data`, if the tool declares one.
    pub fn output_schema(&self) -> Option<Value> {
        self.entry.declared.output_schema.map(|schema| schema())
    }

    /// Whether it belongs in the default listing.
    pub fn is_everyday(&self) -> bool {
        self.entry.declared.is_everyday
    }

    /// Why it cannot be called, if it is broken.
    pub fn fault(&self) -> Option<&str> {
        self.entry.declared.fault.as_deref()
    }

    /// The numbers that its table in the settings can change.
    pub fn limits(&self) -> &[Limit] {
        &self.entry.declared.limits
    }

    /// How long a call may run, unless the settings say otherwise.
    pub fn timeout(&self) -> Duration {
        self.entry.declared.timeout
    }

    /// The most that some call does, if that depends on its arguments.
    pub fn most(&self) -> Option<(&[Effect], Tier)> {
        let (effects, tier) = self.entry.declared.most.as_ref()?;
        Some((effects, *tier))
    }

    /// The call by which `toolrack check` proves it.
    pub fn self_test(&self, view: View) -> Result<SelfTest> {
        match self.entry.declared.self_test {
            Some(Recipe::Fixed(make)) => Ok(make()),
            Some(Recipe::BySettings(make)) => make(view),
            None => {
                bail!(Unavailable, "an added tool has no call that is known to be harmless; try it with toolrack call")
            }
        }
    }
}

/// A line of the inventory.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct ToolInfo {
    /// The tool's own name.
    pub name: String,
    /// Its group.
    pub group: String,
    /// What it does.
    pub description: String,
    /// The effects that every call has.
    pub effects: Vec<Effect>,
    /// The lowest tier that a call has.
    pub tier: Tier,
    /// The effects that some call may have.
    pub max_effects: Vec<Effect>,
    /// The highest tier that its arguments can give a call.
    pub max_tier: Tier,
    /// Some call of it could run.
    pub enabled: bool,
    /// It is in the listing.
    pub listed: bool,
    /// Why it is not enabled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Its definition.
    #[serde(skip)]
    pub definition: Definition,
    /// What `tools.NAME.enabled` is, or would be if the settings gave it.
    #[serde(skip)]
    pub is_switched_on: bool,
}

/// The line of a tool that is not listed, as it was declared.
pub fn tool_info(definition: Definition) -> ToolInfo {
    let declared = &definition.entry.declared;
    let (max_effects, max_tier) = declared.most_or_least();
    ToolInfo {
        max_effects: max_effects.to_vec(),
        max_tier,
        name: declared.name.clone(),
        group: definition.group().into(),
        description: declared.description.clone(),
        effects: declared.effects.clone(),
        tier: declared.tier,
        enabled: true,
        listed: false,
        reason: None,
        is_switched_on: declared.is_enabled,
        definition,
    }
}

/// The gate's answer to a call that was not run.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// `Deny` also for a call that is refused for its name or its arguments.
    pub verdict: Verdict,
    /// The call's tier, if the tool is known.
    pub tier: Option<Tier>,
    /// The call's effects.
    pub effects: Vec<Effect>,
    /// Why.
    pub reason: String,
}

/// Puts an [`Explanation`] together.
pub fn explanation(verdict: Verdict, tier: Option<Tier>, effects: Vec<Effect>, reason: String) -> Explanation {
    Explanation { verdict, tier, effects, reason }
}
