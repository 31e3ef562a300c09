//! `[telegram]`, `[slack]`, `[line]` and `[heartbeat]`.

use std::num::NonZeroU32;

use serde::Deserialize;
use serde_json::Value;
use toolrack_api::net::BaseUrl;
use toolrack_api::{Output, Registry, View};

/// One service's table.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub(crate) token_env: Option<String>,
    /// Names Slack's app-level token, for Socket Mode.
    pub app_token_env: Option<String>,
    pub(crate) base_url: Option<BaseUrl>,
    allowed_chat_ids: Vec<Value>,
    owner_user_ids: Vec<Value>,
    /// In a group, only what addresses the bot is answered.
    pub mention_only: Option<bool>,
    pub(crate) contacts_in_groups: bool,
}

impl Settings {
    /// The chats that are heard and can be sent to.
    pub fn allowed(&self) -> Vec<String> {
        self.allowed_chat_ids.iter().map(Value::text).collect()
    }

    /// The users who can approve.
    pub fn owners(&self) -> Vec<String> {
        self.owner_user_ids.iter().map(Value::text).collect()
    }
}

/// `[heartbeat]`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Heartbeat {
    /// On unless false.
    pub enabled: Option<bool>,
    /// The time between two.
    pub every_secs: Option<NonZeroU32>,
    /// Where `HEARTBEAT.md` and the items that name no chat are seen to.
    pub chat: Option<String>,
}

/// A type for each service, since tables are kept by type.
#[derive(Default, Deserialize)]
#[serde(transparent)]
struct Table<const SERVICE: u8>(Settings);

type Telegram = Table<0>;
type Slack = Table<1>;
type Line = Table<2>;

pub(crate) fn register(registry: &mut Registry) {
    registry.section::<Telegram>("telegram").section::<Slack>("slack").section::<Line>("line");
    registry.section::<Heartbeat>("heartbeat");
}

/// A chat service.
#[derive(Debug, Clone, Copy, PartialEq)]
#[allow(missing_docs)]
pub enum Service {
    Telegram,
    Slack,
    Line,
}

impl Service {
    pub(crate) const ALL: [Self; 3] = [Self::Telegram, Self::Slack, Self::Line];

    /// As in the settings. It is also the name of its channel.
    pub fn name(self) -> &'static str {
        match self {
            Self::Telegram => "telegram",
            Self::Slack => "slack",
            Self::Line => "line",
        }
    }

    /// The service and the id in `telegram:42`, `tg:42` or `slack:C1`.
    pub fn split(chat: &str) -> Option<(Self, &str)> {
        let (name, id) = chat.trim().split_once(':')?;
        let name = if name == "tg" { "telegram" } else { name };
        Some((Self::ALL.into_iter().find(|service| service.name() == name)?, id))
    }

    /// Its table, if that names a token.
    pub fn settings(self, view: View) -> Option<Settings> {
        let settings = match self {
            Self::Telegram => view.section::<Telegram>().0.clone(),
            Self::Slack => view.section::<Slack>().0.clone(),
            Self::Line => view.section::<Line>().0.clone(),
        };
        Some(settings).filter(|settings| settings.token_env.is_some())
    }

    /// The one whose chat the session answers.
    pub(crate) fn answered(view: View) -> Option<Self> {
        Self::split(&view.venue?.name).map(|(service, _)| service)
    }

    /// Why none of `services` can be used, if so.
    pub(crate) fn lacking(services: &[Self], view: View) -> Option<String> {
        let names: Vec<_> = services.iter().map(|service| format!("[{}]", service.name())).collect();
        let is_none = services.iter().all(|service| service.settings(view).is_none());
        is_none.then(|| format!("no chat service is set up; set token_env under {}", names.join(" or ")))
    }
}
