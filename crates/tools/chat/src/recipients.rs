//! The chats that a call may send to, and which of them it means.

use toolrack_api::{Context, Result, View, bail};
use toolrack_chat_services::{Account, Chat, Service};

const MAX_CHATS_IN_ERROR: usize = 20;

/// The service of the chat that the session answers, and the id in its name. A chat that has moved keeps its first id there.
pub(crate) fn active_service_and_id(view: View<'_>) -> Option<(Service, &str)> {
    Service::parse_chat_name(&view.chat()?.name)
}

/// The chat that the session answers, if it is on one of `services`.
fn current_chat(services: &[Service], cx: &Context) -> Option<Chat> {
    let (service, _) = active_service_and_id(cx.view())?;
    if !services.contains(&service) {
        return None;
    }
    let account = Account::for_call(service, cx)?;
    let target = cx.view().chat()?.reply_target();
    Some(Chat { account, id: target.chat, thread: target.thread, is_active: true, active_message: target.message })
}

/// The chats that a call may send to, the current one first.
pub(crate) fn allowed_chats(services: &[Service], cx: &Context) -> Vec<Chat> {
    let mut chats = Vec::new();

    // The current chat has two names if it has moved, and must not be listed again under either.
    let mut current_names = Vec::new();
    if let Some(active) = cx.view().chat() {
        current_names.push(active.name.clone());
    }
    if let Some(current) = current_chat(services, cx) {
        current_names.push(current.to_string());
        chats.push(current);
    }

    for &service in services {
        let Some(account) = Account::for_call(service, cx) else {
            continue;
        };
        for id in account.settings.allowed_chats() {
            if !current_names.contains(&service.chat_name(&id)) {
                chats.push(Chat::new(account.clone(), id));
            }
        }
    }
    chats
}

/// The allowed chat that `name` means. With no name, that is the current chat or the only one.
pub(crate) fn find_chat(name: Option<&str>, services: &[Service], cx: &Context) -> Result<Chat> {
    let name = name.map(str::trim).filter(|name| !name.is_empty());
    let allowed = allowed_chats(services, cx);
    if allowed.is_empty() {
        bail!(Denied, "the settings allow no chat; list some in allowed_chat_ids");
    }

    let mut candidates: Vec<_> = allowed.iter().collect();
    if let Some(name) = name {
        candidates.retain(|chat| is_named(chat, name, cx.view()));
        if candidates.is_empty() {
            bail!(Denied, "{name:.80} is not in allowed_chat_ids: {}", list_names(&allowed));
        }
    }

    match candidates[..] {
        [only] => Ok(only.clone()),
        [first, ..] if first.is_active => Ok(first.clone()),
        _ => bail!(InvalidArguments, "name the chat, as one of {}", list_names(&allowed)),
    }
}

/// `name` is `SERVICE:ID`, or either of those alone.
fn is_named(chat: &Chat, name: &str, view: View) -> bool {
    if name == chat.service().name() {
        return true;
    }
    let (service, id) = Service::parse_chat_name(name).unwrap_or((chat.service(), name));
    let is_its_id = service == chat.service() && id == chat.id;
    let is_its_first_id = chat.is_active && active_service_and_id(view) == Some((service, id));
    is_its_id || is_its_first_id
}

fn list_names(chats: &[Chat]) -> String {
    let names: Vec<_> = chats.iter().take(MAX_CHATS_IN_ERROR).map(Chat::to_string).collect();
    names.join(", ")
}

/// The message that a call names, or else the one that is being answered.
pub(crate) fn message_id_or_active(message_id: Option<String>, chat: &Chat) -> Result<String> {
    if let Some(id) = message_id
        && !id.is_empty()
    {
        return Ok(id);
    }
    match &chat.active_message {
        Some(id) => Ok(id.clone()),
        None => bail!(InvalidArguments, "this needs message_id"),
    }
}
