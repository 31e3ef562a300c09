//! `[telegram]`, `[slack]`, `[line]` and `[heartbeat]`.

use std::marker::PhantomData;
use std::num::NonZeroU32;

use serde::Deserialize;
use serde_json::Value;
use toolrack_api::net::BaseUrl;
use toolrack_api::{Registry, View};

use crate::wire::unquoted;
use crate::{ChatService, Service};

/// One service's table.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The environment variable that holds the bot's token.
    pub(crate) token_env: Option<String>,
    /// The one that holds Slack's app-level token, for Socket Mode.
    pub(crate) app_token_env: Option<String>,
    pub(crate) base_url: Option<BaseUrl>,
    // An id may be written as a number or as a string.
    allowed_chat_ids: Vec<Value>,
    owner_user_ids: Vec<Value>,
    /// In a group, only what addresses the bot is answered.
    pub mention_only: Option<bool>,
    /// Whether `contacts_send` can be used from a group.
    pub contacts_in_groups: bool,
}

impl Settings {
    /// The ids of the chats that the bot listens to and that can be sent to.
    pub fn allowed_chats(&self) -> Vec<String> {
        self.allowed_chat_ids.iter().map(unquoted).collect()
    }

    /// The ids of the users who can approve a call.
    pub fn owners(&self) -> Vec<String> {
        self.owner_user_ids.iter().map(unquoted).collect()
    }
}

/// `[heartbeat]`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Heartbeat {
    /// On unless false.
    pub enabled: Option<bool>,
    /// The time between two heartbeats.
    pub every_secs: Option<NonZeroU32>,
    /// The chat for `HEARTBEAT.md`, and for the todo items that name none.
    pub chat: Option<String>,
}

/// The table of the service `S`. The registry keeps tables by type, so each service needs a type of its own.
#[derive(Default, Deserialize)]
#[serde(transparent, bound = "")]
pub(crate) struct Table<S> {
    settings: Settings,
    #[serde(skip)]
    service: PhantomData<S>,
}

impl<S: ChatService + Default> Table<S> {
    pub fn register(registry: &mut Registry) {
        registry.section::<Self>(S::default().name());
    }

    pub fn read(view: View) -> Settings {
        view.section::<Self>().settings.clone()
    }
}

/// Adds each service's table, and `[heartbeat]`, to the settings. It also names the services' own addresses.
pub fn register_settings(registry: &mut Registry) {
    for service in Service::ALL {
        service.register_table(registry);
        registry.service(service.default_base_url());
    }
    registry.service(crate::slack::FILES_URL);
    registry.section::<Heartbeat>("heartbeat");
}
