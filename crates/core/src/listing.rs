//! Which tools a session has, and why the others are off.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde::Serialize;
use toolrack_policy::Intent;

use crate::registry::Entry;
use crate::session::Shared;
use crate::settings::Settings;
use crate::{Effect, Limit, Probe, Tier};

/// A tool as it is offered to a model.
#[derive(Clone)]
pub struct Definition {
    pub(crate) name: String,
    pub(crate) entry: Arc<Entry>,
}

impl Definition {
    /// The name that it is listed under.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it does.
    pub fn description(&self) -> &str {
        &self.entry.declaration.description
    }

    #[doc(hidden)]
    pub fn is_everyday(&self) -> bool {
        self.entry.declaration.everyday
    }

    #[doc(hidden)]
    pub fn limits(&self) -> &[Limit] {
        &self.entry.declaration.limits
    }

    #[doc(hidden)]
    pub fn timeout(&self) -> Duration {
        self.entry.declaration.timeout
    }

    #[doc(hidden)]
    pub fn most(&self) -> Option<(&[Effect], Tier)> {
        self.entry.declaration.most.as_ref().map(|(effects, tier)| (&effects[..], *tier))
    }

    #[doc(hidden)]
    pub fn probe(&self) -> Option<Probe> {
        self.entry.declaration.probe.map(|probe| probe())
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
}

impl Settings {
    /// The tier of a call that would be `own`. A setting replaces it, but cannot lower T4.
    pub(crate) fn tier(&self, entry: &Entry, own: Tier) -> Tier {
        self.tools.get(entry.name()).and_then(|tool| tool.tier).filter(|_| own != Tier::T4).unwrap_or(own)
    }

    pub(crate) fn timeout(&self, entry: &Entry) -> Duration {
        self.tools.get(entry.name()).and_then(|tool| tool.timeout).unwrap_or(entry.declaration.timeout)
    }
}

impl Shared {
    /// Why the tool is switched off. An action of a selected multiplexer need not be selected itself.
    pub(crate) fn switched_off(&self, settings: &Settings, entry: &Arc<Entry>, as_action: bool) -> Option<String> {
        let name = entry.name();
        match settings.tools.get(name).and_then(|tool| tool.enabled) {
            Some(false) => return Some(format!("{name} is disabled by tools.{name}.enabled in the settings")),
            None if !entry.declaration.enabled => {
                return Some(format!(
                    "{name} is off on this system unless tools.{name}.enabled is true in the settings"
                ));
            }
            _ => {}
        }
        if let Some(id) = &self.channel
            && settings.channels.get(id).is_some_and(|disabled| disabled.contains(name))
        {
            return Some(format!("{name} is disabled by channels.{id}.disabled_tools in the settings"));
        }
        let selection = self.rack.selection.as_ref().filter(|_| !as_action)?;
        (!selection.iter().any(|(_, chosen)| Arc::ptr_eq(chosen, entry)))
            .then(|| format!("{name} is not among --tools"))
    }

    /// Why every call of the tool would be denied.
    pub(crate) fn unusable(&self, settings: &Settings, entry: &Arc<Entry>) -> Option<String> {
        let least = Intent::new(entry.name(), &entry.declaration.effects, settings.tier(entry, entry.declaration.tier));
        self.switched_off(settings, entry, false)
            .or_else(|| settings.policy.refuses_all(&least, self.can_ask.load(Relaxed)))
    }

    pub(crate) fn listed(&self, settings: &Settings) -> Vec<Definition> {
        let everyday = self.rack.registry.entries.iter().filter(|entry| entry.declaration.everyday);
        let everyday = || everyday.map(|entry| (entry.name().to_owned(), entry.clone())).collect();
        let chosen = self.rack.selection.clone().unwrap_or_else(everyday).into_iter();
        chosen
            .filter(|(_, entry)| self.unusable(settings, entry).is_none())
            .map(|(name, entry)| Definition { name, entry })
            .collect()
    }

    pub(crate) fn inventory(&self, settings: &Settings) -> Vec<ToolInfo> {
        let info = |entry: &Arc<Entry>| {
            let (declared, reason) = (&entry.declaration, self.unusable(settings, entry));
            ToolInfo {
                name: declared.name.clone(),
                group: entry.group.clone(),
                description: declared.description.clone(),
                effects: declared.effects.clone(),
                tier: settings.tier(entry, declared.tier),
                enabled: reason.is_none(),
                listed: reason.is_none() && (declared.everyday || self.rack.selection.is_some()),
                reason,
                definition: Definition { name: declared.name.clone(), entry: entry.clone() },
            }
        };
        self.rack.registry.entries.iter().map(info).collect()
    }
}
