//! `[telegram]`, `[slack]` and `[line]`, and the chats that those allow.

use std::fmt;

use serde::Deserialize;
use serde_json::Value;
use toolrack_core::{Context, Output, Plan, Result, View, bail};
use toolrack_host::net::{BaseUrl, Url};

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    token_env: Option<String>,
    base_url: Option<BaseUrl>,
    allowed_chat_ids: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(transparent)]
pub(crate) struct Telegram(Settings);

#[derive(Default, Deserialize)]
#[serde(transparent)]
pub(crate) struct Slack(Settings);

#[derive(Default, Deserialize)]
#[serde(transparent)]
pub(crate) struct Line(Settings);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Service {
    Telegram,
    Slack,
    Line,
}

impl Service {
    pub const ALL: [Self; 3] = [Self::Telegram, Self::Slack, Self::Line];

    pub fn name(self) -> &'static str {
        match self {
            Self::Telegram => "telegram",
            Self::Slack => "slack",
            Self::Line => "line",
        }
    }

    fn settings(self, view: View) -> Option<Settings> {
        let settings = match self {
            Self::Telegram => view.section::<Telegram>().0.clone(),
            Self::Slack => view.section::<Slack>().0.clone(),
            Self::Line => view.section::<Line>().0.clone(),
        };
        Some(settings).filter(|settings| settings.token_env.is_some())
    }

    /// Why none of `services` can be used, if so.
    pub fn lacking(services: &[Self], view: View) -> Option<String> {
        let names: Vec<_> = services.iter().map(|service| format!("[{}]", service.name())).collect();
        let is_none = services.iter().all(|service| service.settings(view).is_none());
        is_none.then(|| format!("no chat service is set up; set token_env under {}", names.join(" or ")))
    }
}

/// A chat that the settings allow.
#[derive(Clone)]
pub(crate) struct Chat {
    pub service: Service,
    pub id: String,
    settings: Settings,
}

impl fmt::Display for Chat {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        write!(to, "{}:{}", self.service.name(), self.id)
    }
}

impl Chat {
    pub fn allowed(services: &[Service], cx: &Context) -> Vec<Self> {
        let of = |&service: &Service| {
            let settings = service.settings(cx.view()).unwrap_or_default();
            let ids = settings.allowed_chat_ids.clone();
            ids.into_iter().map(move |id| Self { service, id: id.text(), settings: settings.clone() })
        };
        services.iter().flat_map(of).collect()
    }

    /// The one that `named` means: `SERVICE:ID`, an id alone, or nothing if only one chat is allowed.
    pub fn named(named: Option<&str>, services: &[Service], cx: &Context) -> Result<Self> {
        let named = named.map(str::trim).filter(|named| !named.is_empty());
        let named = named.map(|named| named.strip_prefix("tg:").map_or(named.into(), |id| format!("telegram:{id}")));
        let all = Self::allowed(services, cx);
        let is_meant = |chat: &&Self| {
            named.as_deref().is_none_or(|named| [&*chat.to_string(), &chat.id, chat.service.name()].contains(&named))
        };
        let listed = all.iter().take(20).map(Self::to_string).collect::<Vec<_>>().join(", ");
        match (&all.iter().filter(is_meant).collect::<Vec<_>>()[..], &named) {
            ([chat], _) => Ok((*chat).clone()),
            ([], Some(named)) if !all.is_empty() => bail!(Denied, "{named:.80} is not in allowed_chat_ids: {listed}"),
            ([], _) => bail!(Denied, "the settings allow no chat; list some in allowed_chat_ids"),
            _ => bail!(InvalidArguments, "name the chat, as one of {listed}"),
        }
    }

    pub fn token(&self) -> Result<String> {
        toolrack_host::variables::secret(self.settings.token_env.as_deref().unwrap_or_default())
    }

    pub fn address(&self, path: &str) -> Result<Url> {
        let usual = match self.service {
            Service::Telegram => "https://api.telegram.org",
            Service::Slack => "https://slack.com/api",
            Service::Line => "https://api.line.me",
        };
        BaseUrl::endpoint(self.settings.base_url.as_ref(), usual, path)
    }

    /// A plan that contacts its service.
    pub fn plan<T>(self, with: T) -> Result<Plan<(Self, T)>> {
        let to = (&self.address("/")?).into();
        Ok(Plan::new((self, with)).contacts_service(to, true))
    }
}
