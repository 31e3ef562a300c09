//! A Slack message, from an event or from the history.

use serde_json::Value;
use toolrack_api::{Output, ReplyTarget, Result, clip};
use toolrack_chat::Service;

use super::Listener;
use crate::hearing::Heard;
use crate::is_group;
use crate::store::{Attachment, State};

const KEPT_THREADS: usize = 20;

/// A message's id is its time.
pub(super) fn seconds(ts: &str) -> f64 {
    ts.parse().unwrap_or_default()
}

impl Listener {
    /// It can come several times: as a message, as a mention, sent again, and from the history.
    pub(super) fn hear(&self, channel: &str, message: &Value) -> Result<()> {
        let is_a_persons = matches!(message["type"].as_str(), Some("message" | "app_mention"))
            && matches!(message["subtype"].as_str(), None | Some("file_share" | "thread_broadcast" | "me_message"))
            && message["bot_id"].is_null();
        let (Some(user), Some(ts)) = (message["user"].as_str(), message["ts"].as_str()) else { return Ok(()) };
        if !is_a_persons || user == self.me {
            return Ok(());
        }
        let (room, mention) = (self.bot.admit(Service::Slack, channel), format!("<@{}>", self.me));
        let typed = message["text"].as_str().unwrap_or_default();
        let text = typed.replace(&mention, "").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
        // In a channel the answer opens a thread.
        let thread = message["thread_ts"].as_str().or(is_group(Service::Slack, channel).then_some(ts));
        let has_thread = |room: &String| self.bot.store.room(room).threads.iter().any(|known| Some(&**known) == thread);
        let file = |file: &Value| {
            let source = file["url_private_download"].as_str().or(file["url_private"].as_str())?.into();
            Some(Attachment { name: file["name"].as_str().unwrap_or("file").into(), source })
        };
        let shared = |shared: &Value| Some(format!("Shared with it: {}", clip(shared["text"].as_str()?, 2000)));
        let heard = Heard {
            spot: ReplyTarget { chat: channel.into(), thread: thread.map(Into::into), message: Some(ts.into()) },
            user: user.into(),
            name: format!("<@{user}>"),
            text,
            notes: message["attachments"].as_array().into_iter().flatten().filter_map(shared).collect(),
            attachments: message["files"].as_array().into_iter().flatten().filter_map(file).collect(),
            time: seconds(&message["ts"].text()) as i64,
            is_addressed: typed.contains(&mention) || room.as_ref().is_some_and(has_thread),
            ..Heard::default()
        };
        let take = |state: &mut State| {
            let Some(room) = room.as_ref().map(|name| state.room(name)) else { return true };
            let is_ours = heard.is_addressed || !is_group(Service::Slack, channel);
            if let Some(thread) = thread.filter(|_| is_ours) {
                room.threads.retain(|known| known != thread);
                room.threads.push(thread.into());
                room.threads.drain(..room.threads.len().saturating_sub(KEPT_THREADS));
            }
            room.read_to.get_or_insert(ts.into());
            room.seen.insert(ts.into())
        };
        self.bot.hear(Service::Slack, &heard, take)
    }
}
