//! The heartbeat: it brings due items into the todo list, and has the agent look at what is open.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use toolrack_api::{ErrorCode, ReplyTarget, Result, clip, without_comments};
use toolrack_chat_services::{Chat, Heartbeat, Service};

use crate::approver::is_private_chat_with_owner;
use crate::bot::Bot;
use crate::clock::{self, local_time};
use crate::state::{EntryKind, QueueEntry, State};
use crate::turn::NO_REPLY;

const DEFAULT_INTERVAL_SECS: u32 = 1800;
/// The clock is looked at this often, since a timer stands still while the machine sleeps.
const CLOCK_CHECK_INTERVAL: Duration = Duration::from_secs(1);
const MAX_AGENDA_BYTES: usize = 30_000;

/// What the agent should look at, by the name of the chat in which it should.
type Agendas = BTreeMap<String, String>;

/// What is used of the result of `read`.
#[derive(Deserialize)]
struct FileContents {
    content: String,
}

/// What is used of the result of `todo_update`.
#[derive(Deserialize)]
struct TodoList {
    open: Vec<TodoItem>,
}

#[derive(Deserialize)]
struct TodoItem {
    entry: String,
    notes: String,
    chat_id: Option<String>,
}

/// Never returns. It has a `Result` so that it can run among the listeners.
pub(crate) async fn run(bot: Arc<Bot>) -> Result<()> {
    loop {
        let settings = bot.tools.heartbeat_settings();
        let now = clock::now();
        let last_heartbeat = bot.store.read(|state| state.last_heartbeat);
        if is_due(&settings, last_heartbeat, now) {
            beat(&bot, &settings, now).await;
        }
        tokio::time::sleep(CLOCK_CHECK_INTERVAL).await;
    }
}

fn is_due(settings: &Heartbeat, last_heartbeat: i64, now: i64) -> bool {
    let is_enabled = settings.enabled.unwrap_or(true);
    let interval_secs = settings.every_secs.map_or(DEFAULT_INTERVAL_SECS, NonZeroU32::get);
    is_enabled && now.abs_diff(last_heartbeat) >= u64::from(interval_secs)
}

async fn beat(bot: &Arc<Bot>, settings: &Heartbeat, now: i64) {
    let agendas = gather_agendas(bot, settings).await;
    bot.update(|state| {
        state.last_heartbeat = now;
        for (chat_name, agenda) in &agendas {
            enqueue(state, chat_name, agenda, now);
        }
    })
    .await;

    for chat_name in agendas.keys() {
        bot.wake_worker(chat_name);
    }
}

/// Queues a heartbeat, unless the chat still has one waiting.
fn enqueue(state: &mut State, chat_name: &str, agenda: &str, now: i64) {
    let queue = &mut state.chat_mut(chat_name).queue;
    if queue.iter().any(|entry| entry.kind == EntryKind::Heartbeat) {
        return;
    }

    let text = format!(
        "[Heartbeat, {}. Nobody wrote this. Do what is due below, and complete what you finish with todo_update. \
         If the chat needs to hear nothing new, answer {NO_REPLY}.]\n{}",
        local_time(now),
        clip(agenda.trim(), MAX_AGENDA_BYTES)
    );
    let mut target = ReplyTarget::default();
    if let Some((_, chat_id)) = Service::parse_chat_name(chat_name) {
        target.chat = chat_id.to_owned();
    }
    queue.push_back(QueueEntry::new(EntryKind::Heartbeat, target, text));
}

/// An item stays with its chat, so that it runs with no more than that chat's rights.
async fn gather_agendas(bot: &Bot, settings: &Heartbeat) -> Agendas {
    let default_chat = match default_chat(bot, settings).await {
        Ok(chat_name) => chat_name,
        Err(error) => {
            bot.log_once(format!("the heartbeat cannot tell which chat is an owner's: {}", error.message));
            None
        }
    };

    let mut agendas = Agendas::new();
    let mut add = |chat_name: Option<String>, text: String| match chat_name {
        Some(chat_name) => agendas.entry(chat_name).or_default().push_str(&text),
        None => bot.log_once("the heartbeat leaves out what is for no allowed chat; see heartbeat.chat".into()),
    };

    let file: Option<FileContents> = call_tool(bot, "read", json!({ "path": "file_state_dir/HEARTBEAT.md" })).await;
    if let Some(file) = file
        && let Some(text) = instructions(&file.content)
    {
        add(default_chat.clone(), format!("HEARTBEAT.md says:\n{text}\n\n"));
    }

    let todos: Option<TodoList> = call_tool(bot, "todo_update", json!({ "action": "list" })).await;
    if let Some(todos) = todos {
        for item in todos.open {
            let chat_name = match &item.chat_id {
                Some(written_name) => allowed_chat(bot, written_name),
                None => default_chat.clone(),
            };
            add(chat_name, format!("{}\n{}", item.entry, item.notes));
        }
    }
    agendas
}

/// The chat for what names none: the settings' choice, or else an owner's own chat, or else the first allowed one.
async fn default_chat(bot: &Bot, settings: &Heartbeat) -> Result<Option<String>> {
    if let Some(chosen) = &settings.chat {
        return Ok(allowed_chat(bot, chosen));
    }

    let mut first_allowed = None;
    for &service in &bot.services {
        let Some(account) = bot.account(service) else {
            continue;
        };
        for id in account.settings.allowed_chats() {
            let chat_name = bot.allowed_chat_name(service, &id);
            if is_private_chat_with_owner(&mut Chat::new(account.clone(), id)).await? {
                return Ok(chat_name);
            }
            if first_allowed.is_none() {
                first_allowed = chat_name;
            }
        }
    }
    Ok(first_allowed)
}

/// The stored name of a chat that a person wrote, such as `tg:42`, if the settings allow the chat.
fn allowed_chat(bot: &Bot, written_name: &str) -> Option<String> {
    let (service, id) = Service::parse_chat_name(written_name)?;
    bot.allowed_chat_name(service, id)
}

/// The data of a call's result. A failure is logged, unless it is only that a file does not exist.
async fn call_tool<T: DeserializeOwned>(bot: &Bot, tool: &str, args: Value) -> Option<T> {
    match bot.tools.call(tool, args).await {
        Ok(reply) => serde_json::from_value(reply.data).ok(),
        Err(error) => {
            if error.code != ErrorCode::NotFound {
                bot.log_once(format!("the heartbeat cannot use {tool}: {}", error.message));
            }
            None
        }
    }
}

/// The text without front matter and comments. `None` if that leaves only headings and empty bullets.
fn instructions(markdown: &str) -> Option<String> {
    let body = without_comments(without_front_matter(markdown));
    let says_something = |line: &str| !line.trim_start().starts_with('#') && line.contains(char::is_alphanumeric);
    if body.lines().any(says_something) { Some(body.trim().to_owned()) } else { None }
}

fn without_front_matter(markdown: &str) -> &str {
    if let Some(rest) = markdown.strip_prefix("---\n")
        && let Some((_, body)) = rest.split_once("\n---")
    {
        return body;
    }
    markdown
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_template_alone_says_nothing() {
        assert_eq!(super::instructions("---\nname: x\n---\n# Heartbeat\n<!-- such as\nthis -->\n- [ ]\n"), None);
        assert_eq!(super::instructions("# Do\n<!-- a -->Look --> up\n").as_deref(), Some("# Do\nLook --> up"));
    }
}
