//! Which tools a session has, and why the others are off.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use toolrack_api::backend::{Entry, definition_of, entry_of, tool_info};
use toolrack_api::{Definition, SchemaFormat, ToolInfo};
use toolrack_policy::Intent;
use toolrack_types::{Effect, Tier};

use crate::SessionState;
use crate::settings::Settings;

/// The most that the default listing takes of a model's context. Added tools are listed while there is room.
const LISTING_BYTES: usize = 14_000;
/// What the protocol puts around the tools.
const LISTING_FRAME_BYTES: usize = 100;

fn listed_size(tool: &Definition) -> usize {
    tool.to_json(SchemaFormat::Mcp).to_string().len() + 1
}

impl SessionState {
    /// Why the tool is switched off. If `is_exempt_from_selection`, it need not be among the chosen tools.
    pub(crate) fn switched_off(
        &self,
        settings: &Settings,
        entry: &Entry,
        is_exempt_from_selection: bool,
    ) -> Option<String> {
        if self.is_persons.load(Relaxed) {
            return None;
        }
        let name = entry.name();
        let switch = entry.names().find_map(|table| Some((table, settings.tools.get(table)?.enabled?)));
        match switch {
            Some((table, false)) => {
                return Some(format!("{name} is disabled by tools.{table}.enabled in the settings"));
            }
            None if !entry.declared.is_enabled => {
                return Some(format!(
                    "{name} is off on this system unless tools.{name}.enabled is true in the settings"
                ));
            }
            _ => {}
        }
        if let Some(id) = self.caller.channel()
            && settings.channels.get(id).is_some_and(|disabled| disabled.has(entry))
        {
            return Some(format!("{name} is disabled by channels.{id}.disabled_tools in the settings"));
        }
        if !is_exempt_from_selection && self.selections().any(|selection| !selection.has(entry)) {
            let among = if self.parent.is_some() { "this agent's tools" } else { "--tools" };
            return Some(format!("{name} is not among {among}"));
        }
        None
    }

    /// What the tool lacks, to be of any use.
    pub(crate) fn unavailable(&self, settings: &Settings, entry: &Entry) -> Option<String> {
        if let Some(fault) = &entry.declared.fault {
            return Some(fault.clone());
        }
        let lacks = entry.declared.lacks?;
        lacks(self.view(settings))
    }

    /// The effects and the tier that every call of the tool has in this session.
    pub(crate) fn least<'a>(&self, entry: &'a Entry) -> (&'a [Effect], Tier) {
        if entry.declared.answers_chat && self.chat.is_some() {
            return (&[Effect::Internal], Tier::T1);
        }
        (&entry.declared.effects, entry.declared.tier)
    }

    /// Why every call of the tool would be refused.
    pub(crate) fn unusable(&self, settings: &Settings, entry: &Entry) -> Option<String> {
        if let Some(reason) = self.switched_off(settings, entry, false).or_else(|| self.unavailable(settings, entry)) {
            return Some(reason);
        }
        let (effects, tier) = self.least(entry);
        let mut least = Intent::new(entry.name(), effects, settings.tier(entry, tier));
        least.family = entry.declared.family.clone();
        self.policy(settings).refuses_all(&least, self.can_ask.load(Relaxed))
    }

    pub(crate) fn listed(&self, settings: &Settings) -> Vec<Definition> {
        let view = self.view(settings);
        if let Some(selection) = self.selections().next() {
            let mut members = selection.members(view);
            members.retain(|tool| self.unusable(settings, entry_of(tool)).is_none());
            return members;
        }

        let if_offered = |entry: &Arc<Entry>| {
            let is_offered = entry.declared.is_everyday && self.unusable(settings, entry).is_none();
            is_offered.then(|| definition_of(entry.name(), entry.clone()))
        };
        let mut listed: Vec<Definition> = self.engine.registry.entries.iter().filter_map(if_offered).collect();
        let additions: Vec<Definition> =
            self.engine.registry.everyday_additions(view).iter().filter_map(if_offered).collect();
        if additions.is_empty() {
            return listed;
        }
        let mut bytes = LISTING_FRAME_BYTES + listed.iter().map(listed_size).sum::<usize>();
        for tool in additions {
            let size = listed_size(&tool);
            if bytes + size <= LISTING_BYTES {
                bytes += size;
                listed.push(tool);
            }
        }
        listed
    }

    pub(crate) fn inventory_under(&self, settings: &Settings) -> Vec<ToolInfo> {
        let listed = self.listed(settings);
        let mut inventory = Vec::new();
        for tool in self.view(settings).tools() {
            let entry = entry_of(&tool).clone();
            let mut info = tool_info(tool);
            info.tier = settings.tier(&entry, info.tier);
            info.reason = self.unusable(settings, &entry);
            info.enabled = info.reason.is_none();
            info.listed = listed.iter().any(|listed| entry_of(listed).name() == entry.name());
            info.is_switched_on = settings.of_tool(&entry, |table| table.enabled).unwrap_or(info.is_switched_on);
            inventory.push(info);
        }
        inventory
    }
}
