//! The heartbeat: it brings due items into the todo list, and has the agent look at what is open.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use toolrack_api::{Call, ErrorCode, Output, ReplyTarget, Result, Session, clip, without_comments};
use toolrack_chat::{Chat, Heartbeat, Service};

use crate::approvals::is_an_owners_own;
use crate::hearing::local_time;
use crate::store::{Job, State, Work};
use crate::turn::SILENCE;
use crate::{Bot, SERVICES};

const USUAL_SECS: u32 = 1800;
/// The clock is looked at this often, since a timer stands still while the machine sleeps.
const TICK: Duration = Duration::from_secs(1);
const MAX_TASK_BYTES: usize = 30_000;

/// The text without front matter and comments; nothing if that leaves only headings and empty bullets.
fn instructions(text: &str) -> Option<String> {
    let body = text.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---")).map_or(text, |(_, body)| body);
    let body = without_comments(body);
    let says_something = |line: &str| !line.trim_start().starts_with('#') && line.contains(char::is_alphanumeric);
    body.lines().any(says_something).then(|| body.trim().into())
}

impl Bot {
    fn room_named(&self, chat: &str) -> Option<String> {
        Service::split(chat).and_then(|(service, id)| self.admit(service, id))
    }

    /// The settings' choice, or else an owner's own chat, or else the first.
    async fn home(&self, chosen: Option<&str>) -> Result<Option<String>> {
        if let Some(chosen) = chosen {
            return Ok(self.room_named(chosen));
        }
        let mut first = None;
        for account in SERVICES.into_iter().filter_map(|service| self.account(service)).collect::<Vec<_>>() {
            for id in account.settings.allowed() {
                let room = self.admit(account.service, &id);
                if is_an_owners_own(&mut Chat::new(account.clone(), id)).await? {
                    return Ok(room);
                }
                first = first.or(room);
            }
        }
        Ok(first)
    }

    /// A call of the heartbeat's own. What is absent gives nothing.
    async fn look(&self, tool: &str, args: Value) -> Value {
        match Session::new(self.rack.clone(), None).run(Call::new(tool, args).unselected().scripted()).await {
            Ok(reply) => return reply.data,
            Err(error) if error.code == ErrorCode::NotFound => {}
            Err(error) => self.log_once(format!("the heartbeat cannot use {tool}: {}", error.message)),
        }
        Value::Null
    }

    /// For each chat, what to see to. An item stays with its chat, so that it runs with no more than that chat's rights.
    async fn agenda(&self, settings: &Heartbeat) -> BTreeMap<String, String> {
        let home = self.home(settings.chat.as_deref()).await.unwrap_or_else(|error| {
            self.log_once(format!("the heartbeat cannot tell which chat is an owner's: {}", error.message));
            None
        });
        let mut agenda = BTreeMap::<_, String>::new();
        let mut add = |room: Option<String>, text: String| match room {
            Some(room) => agenda.entry(room).or_default().push_str(&text),
            None => self.log_once("the heartbeat leaves out what is for no allowed chat; see heartbeat.chat".into()),
        };
        let file = self.look("read", json!({ "path": "file_state_dir/HEARTBEAT.md" })).await;
        if let Some(text) = file["content"].as_str().and_then(instructions) {
            add(home.clone(), format!("HEARTBEAT.md says:\n{text}\n\n"));
        }
        for item in self.look("todo_update", json!({ "action": "list" })).await["open"].as_array().into_iter().flatten()
        {
            let room = item["chat_id"].as_str().map_or(home.clone(), |chat| self.room_named(chat));
            add(room, format!("{}\n{}", item["entry"].text(), item["notes"].text()));
        }
        agenda
    }
}

fn queue(state: &mut State, room: &str, agenda: &str, now: i64) {
    let text = format!(
        "[Heartbeat, {}. Nobody wrote this. Do what is due below, and complete what you finish with todo_update. \
         If the chat needs to hear nothing new, answer {SILENCE}.]\n{}",
        local_time(now),
        clip(agenda.trim(), MAX_TASK_BYTES)
    );
    let spot = ReplyTarget {
        chat: Service::split(room).map(|(_, id)| id.into()).unwrap_or_default(),
        ..ReplyTarget::default()
    };
    let queue = &mut state.room(room).queue;
    if !queue.iter().any(|job| job.work == Work::Heartbeat) {
        queue.push_back(Job::new(Work::Heartbeat, spot, text));
    }
}

pub(crate) async fn beat(bot: Arc<Bot>) -> Result<()> {
    loop {
        let (settings, now) =
            (bot.rack.with_view(|view| view.section::<Heartbeat>()), jiff::Timestamp::now().as_second());
        let since = bot.store.read(|state| now.abs_diff(state.last_heartbeat));
        if settings.enabled != Some(false) && since >= settings.every_secs.map_or(USUAL_SECS, Into::into).into() {
            let agenda = bot.agenda(&settings).await;
            let begin = |state: &mut State| {
                state.last_heartbeat = now;
                agenda.iter().for_each(|(room, agenda)| queue(state, room, agenda, now));
            };
            bot.keep(begin).await;
            agenda.keys().for_each(|room| bot.wake(room));
        }
        tokio::time::sleep(TICK).await;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_template_alone_says_nothing() {
        assert_eq!(super::instructions("---\nname: x\n---\n# Heartbeat\n<!-- such as\nthis -->\n- [ ]\n"), None);
        assert_eq!(super::instructions("# Do\n<!-- a -->Look --> up\n").as_deref(), Some("# Do\nLook --> up"));
    }
}
