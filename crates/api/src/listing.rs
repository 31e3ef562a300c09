//! Which tools a session has, and why the others are off.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde::Serialize;
use toolrack_policy::Intent;

use crate::probe::Recipe;
use crate::registry::Entry;
use crate::session::SessionState;
use crate::settings::{Settings, ToolSettings};
use crate::{Effect, Limit, Result, SchemaFormat, SelfTest, Tier, View, bail};

/// The most that the default listing takes of a model's context. Added tools are listed while there is room.
const LISTING_BYTES: usize = 14_000;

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
    pub fn self_test(&self, view: View) -> Result<SelfTest> {
        match self.entry.declaration.probe {
            Some(Recipe::Fixed(probe)) => Ok(probe()),
            Some(Recipe::BySettings(probe)) => probe(view),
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
    #[serde(skip)]
    is_switched_on: bool,
}

impl ToolInfo {
    /// What `tools.NAME.enabled` is, or would be if the settings gave it.
    #[doc(hidden)]
    pub fn is_switched_on(&self) -> bool {
        self.is_switched_on
    }
}

impl Settings {
    /// From the tool's own table, or else its family's.
    fn of_tool<T>(&self, entry: &Entry, key: impl Fn(&ToolSettings) -> Option<T>) -> Option<T> {
        entry.names().find_map(|name| key(self.tools.get(name)?))
    }

    /// The tier of a call that would be `own`. A setting replaces it, but cannot lower T4.
    pub(crate) fn tier(&self, entry: &Entry, own: Tier) -> Tier {
        self.of_tool(entry, |tool| tool.tier).filter(|_| own != Tier::T4).unwrap_or(own)
    }

    pub(crate) fn timeout(&self, entry: &Entry) -> Duration {
        self.of_tool(entry, |tool| tool.timeout).unwrap_or(entry.declaration.timeout)
    }
}

impl SessionState {
    /// Why the tool is switched off. An action of a selected multiplexer need not be selected itself.
    pub(crate) fn switched_off(&self, settings: &Settings, entry: &Arc<Entry>, as_action: bool) -> Option<String> {
        let name = entry.name();
        match entry.names().find_map(|table| Some((table, settings.tools.get(table)?.enabled?))) {
            Some((table, false)) => {
                return Some(format!("{name} is disabled by tools.{table}.enabled in the settings"));
            }
            None if !entry.declaration.enabled => {
                return Some(format!(
                    "{name} is off on this system unless tools.{name}.enabled is true in the settings"
                ));
            }
            _ => {}
        }
        if let Some(id) = &self.channel
            && settings.channels.get(id).is_some_and(|disabled| disabled.has(entry))
        {
            return Some(format!("{name} is disabled by channels.{id}.disabled_tools in the settings"));
        }
        let among = if self.descent.is_some() { "this agent's tools" } else { "--tools" };
        (!as_action && self.selections().any(|only| !only.has(entry))).then(|| format!("{name} is not among {among}"))
    }

    /// What the tool lacks, to be of any use.
    pub(crate) fn unavailable(&self, settings: &Settings, entry: &Entry) -> Option<String> {
        entry.declaration.fault.clone().or_else(|| entry.declaration.lacks?(self.view(settings)))
    }

    pub(crate) fn view<'a>(&'a self, settings: &'a Settings) -> View<'a> {
        View { venue: self.venue.as_deref(), ..self.rack.view(settings) }
    }

    /// The effects and the tier that every call of the tool has in this session.
    pub(crate) fn least<'a>(&self, entry: &'a Entry) -> (&'a [Effect], Tier) {
        match &entry.declaration {
            declared if declared.answers_chat && self.venue.is_some() => (&[Effect::Internal], Tier::T1),
            declared => (&declared.effects, declared.tier),
        }
    }

    /// Why every call of the tool would be refused.
    pub(crate) fn unusable(&self, settings: &Settings, entry: &Arc<Entry>) -> Option<String> {
        let (effects, tier) = self.least(entry);
        let least = Intent::new(entry.name(), effects, settings.tier(entry, tier));
        let least = Intent { family: entry.declaration.family.clone(), ..least };
        self.switched_off(settings, entry, false)
            .or_else(|| self.unavailable(settings, entry))
            .or_else(|| self.policy(settings).refuses_all(&least, self.can_ask.load(Relaxed)))
    }

    pub(crate) fn listed(&self, settings: &Settings) -> Vec<Definition> {
        let view = self.rack.view(settings);
        let usable = |(name, entry): (String, Arc<Entry>)| {
            self.unusable(settings, &entry).is_none().then_some(Definition { name, entry })
        };
        if let Some(selection) = self.selections().next() {
            return selection.members(view).into_iter().filter_map(usable).collect();
        }
        let everyday = |entry: Arc<Entry>| {
            Some((entry.name().to_owned(), entry)).filter(|(_, entry)| entry.declaration.everyday).and_then(usable)
        };
        let mut listed: Vec<_> = view.registry.entries.iter().cloned().filter_map(everyday).collect();
        let offered = view.registry.sources.iter().filter(|source| source.has_everyday_tools());
        let size = |tool: &Definition| tool.to_json(SchemaFormat::Mcp).to_string().len() + 1;
        let mut taken = None;
        for added in offered.flat_map(|source| source.tools(view)).map(|added| added.0).filter_map(everyday) {
            let taken = taken.get_or_insert_with(|| listed.iter().map(size).sum::<usize>() + 100);
            if *taken + size(&added) <= LISTING_BYTES {
                *taken += size(&added);
                listed.push(added);
            }
        }
        listed
    }

    pub(crate) fn inventory(&self, settings: &Settings) -> Vec<ToolInfo> {
        let listed = self.listed(settings);
        let info = |entry: &Arc<Entry>| {
            let (declared, reason) = (&entry.declaration, self.unusable(settings, entry));
            ToolInfo {
                name: declared.name.clone(),
                group: entry.group.clone(),
                description: declared.description.clone(),
                effects: declared.effects.clone(),
                tier: settings.tier(entry, declared.tier),
                enabled: reason.is_none(),
                listed: listed.iter().any(|tool| tool.entry.name() == entry.name()),
                reason,
                is_switched_on: settings.of_tool(entry, |tool| tool.enabled).unwrap_or(declared.enabled),
                definition: Definition { name: declared.name.clone(), entry: entry.clone() },
            }
        };
        self.rack.view(settings).all().iter().map(info).collect()
    }
}
