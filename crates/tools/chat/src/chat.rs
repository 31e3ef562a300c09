//! A chat, and which one a call means.

use std::fmt;

use toolrack_api::{Context, Effect, Plan, Result, Tier, bail};

use crate::{Account, Service};

/// A chat on a service.
#[derive(Clone)]
pub struct Chat {
    /// Who sends.
    pub account: Account,
    /// The service's id for it.
    pub id: String,
    /// The thread or topic that messages go to.
    pub thread: Option<String>,
    /// The agent is answering it, so sending there needs no right.
    pub is_answered: bool,
    /// The message that is being answered.
    pub(crate) message: Option<String>,
}

impl fmt::Display for Chat {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        write!(to, "{}:{}", self.service().name(), self.id)
    }
}

impl Chat {
    /// The chat with this id, whether or not the settings allow it.
    pub fn new(account: Account, id: String) -> Self {
        Self { account, id, thread: None, is_answered: false, message: None }
    }

    /// Its service.
    pub fn service(&self) -> Service {
        self.account.service
    }

    /// The chat that the call's session answers.
    fn current(cx: &Context) -> Option<Self> {
        let (spot, account) = (cx.view().venue?.spot(), Account::of_call(Service::answered(cx.view())?, cx)?);
        Some(Self { account, id: spot.chat, thread: spot.thread, is_answered: true, message: spot.message })
    }

    /// Those that a call may send to, the current one first.
    pub(crate) fn allowed(services: &[Service], cx: &Context) -> Vec<Self> {
        let of =
            |account: Account| account.settings.allowed().into_iter().map(move |id| Self::new(account.clone(), id));
        let current = Self::current(cx).filter(|chat| services.contains(&chat.service()));
        let current_names = [current.as_ref().map(Self::to_string), cx.view().venue.map(|venue| venue.name.clone())];
        let listed = services.iter().filter_map(|&service| Account::of_call(service, cx)).flat_map(of);
        current.into_iter().chain(listed.filter(|chat| !current_names.contains(&Some(chat.to_string())))).collect()
    }

    /// The one that `named` means: `SERVICE:ID` or an id alone. With neither, the current chat or the only one.
    pub(crate) fn named(named: Option<&str>, services: &[Service], cx: &Context) -> Result<Self> {
        let named = named.map(str::trim).filter(|named| !named.is_empty());
        let is_meant = |chat: &&Self| {
            let first_name = cx.view().venue.filter(|_| chat.is_answered).and_then(|venue| Service::split(&venue.name));
            named.is_none_or(|named| {
                let meant = Service::split(named).unwrap_or((chat.service(), named));
                named == chat.service().name() || meant == (chat.service(), &*chat.id) || Some(meant) == first_name
            })
        };
        let all = Self::allowed(services, cx);
        let listed = all.iter().take(20).map(Self::to_string).collect::<Vec<_>>().join(", ");
        match (&all.iter().filter(is_meant).collect::<Vec<_>>()[..], &named) {
            ([chat, others @ ..], _) if chat.is_answered || others.is_empty() => Ok((*chat).clone()),
            ([], Some(named)) if !all.is_empty() => bail!(Denied, "{named:.80} is not in allowed_chat_ids: {listed}"),
            ([], _) => bail!(Denied, "the settings allow no chat; list some in allowed_chat_ids"),
            _ => bail!(InvalidArguments, "name the chat, as one of {listed}"),
        }
    }

    /// The message that a call names, or else the one that is being answered.
    pub(crate) fn message_meant(&self, named: Option<String>) -> Result<String> {
        match named.filter(|id| !id.is_empty()).or(self.message.clone()) {
            Some(id) => Ok(id),
            None => bail!(InvalidArguments, "this needs message_id"),
        }
    }

    /// A plan that sends there.
    pub(crate) fn plan<T>(self, with: T) -> Result<Plan<(Self, T)>> {
        let (to, is_answered) = ((&self.account.address("/")?).into(), self.is_answered);
        let plan = Plan::new((self, with));
        Ok(if is_answered { plan } else { plan.contacts_service(to, true).needs(Effect::External, Tier::T2) })
    }
}
