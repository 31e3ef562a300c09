//! Listening to Telegram, by long polling.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use toolrack_api::{Output, ReplyTarget, Result, clip};
use toolrack_chat::{Account, Fault, Service};

use crate::Bot;
use crate::hearing::Heard;
use crate::retry::{Retry, passing};
use crate::store::{Attachment, Offset, State};

const POLL_SECS: u32 = 30;
/// Telegram keeps an update for a day, and after a quiet week counts anew, which an old offset would swallow.
const OFFSET_SECS: i64 = 3 * 86_400;
/// Against a proxy that answers a long poll at once.
const SHORTEST_POLL: Duration = Duration::from_millis(100);
/// Each with its file's name, if it has none.
const FILES: [(&str, &str); 7] = [
    ("photo", "photo.jpg"),
    ("document", "file"),
    ("voice", "voice.ogg"),
    ("audio", "audio.mp3"),
    ("video", "video.mp4"),
    ("video_note", "video.mp4"),
    ("animation", "animation.mp4"),
];
const OTHER_CONTENT: [&str; 6] = ["sticker", "location", "contact", "poll", "dice", "checklist"];

fn words(message: &Value) -> &str {
    message["text"].as_str().or(message["caption"].as_str()).unwrap_or_default()
}

fn name(user: &Value) -> String {
    let handle = user["username"].as_str().map_or_else(|| user["id"].text(), |name| format!("@{name}"));
    format!("{} (tg:{handle})", user["first_name"].as_str().or(user["title"].as_str()).unwrap_or_default())
}

fn attachments(message: &Value) -> Option<Attachment> {
    FILES.iter().find_map(|(key, usual)| {
        // A photo comes in several sizes, the largest last.
        let file = message[key].as_array().and_then(|sizes| sizes.last()).unwrap_or(&message[key]);
        Some(Attachment {
            source: file["file_id"].as_str()?.into(),
            name: file["file_name"].as_str().unwrap_or(usual).into(),
        })
    })
}

fn heard(message: &Value, me: &Value) -> Heard {
    let (typed, handle) = (words(message), format!("@{}", me["username"].text().to_ascii_lowercase()));
    let is_whole = |&(at, _): &(usize, &str)| {
        !typed[at + handle.len()..].starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
    };
    let mention = typed.to_ascii_lowercase().match_indices(&handle).find(is_whole).map(|(at, _)| at);
    let is_topic = message["is_topic_message"] == true;
    // In a topic, a message that answers none points to the one that opened it.
    let earlier = Some(&message["reply_to_message"]).filter(|it| it.is_object() && it["forum_topic_created"].is_null());
    let quoted = |earlier| message["quote"]["text"].as_str().unwrap_or(words(earlier));
    let content = |key: &&str| match (*key, message.get(key)?) {
        ("sticker", sticker) => Some(format!("A sticker: {}", sticker["emoji"].as_str().unwrap_or_default())),
        (_, content) => Some(format!("A {key}: {}", clip(&content.to_string(), 2000))),
    };
    let is_forwarded = message["forward_origin"].is_object();
    let notes = (earlier
        .map(|earlier| format!("In reply to {}: {}", name(&earlier["from"]), clip(quoted(earlier), 1000))))
    .into_iter()
    .chain(is_forwarded.then(|| "This was forwarded, so the words are somebody else's".into()))
    .chain(OTHER_CONTENT.iter().filter_map(content));
    Heard {
        spot: ReplyTarget {
            chat: message["chat"]["id"].text(),
            thread: message["message_thread_id"].as_i64().filter(|_| is_topic).map(|id| id.to_string()),
            message: Some(message["message_id"].text()),
        },
        user: message["from"]["id"].text(),
        name: name(message.get("sender_chat").unwrap_or(&message["from"])),
        text: mention.map_or(typed.into(), |at| [&typed[..at], &typed[at + handle.len()..]].concat()),
        notes: notes.collect(),
        attachments: attachments(message).into_iter().chain(earlier.and_then(attachments)).collect(),
        album: message["media_group_id"].as_str().map(Into::into),
        time: message["date"].as_i64().unwrap_or_default(),
        is_addressed: mention.is_some() || earlier.is_some_and(|earlier| earlier["from"]["id"] == me["id"]),
        is_hearsay: is_forwarded,
    }
}

struct Listener {
    bot: Arc<Bot>,
    account: Account,
    me: Value,
}

impl Listener {
    fn offset(&self) -> Option<i64> {
        let now = jiff::Timestamp::now().as_second();
        let is_valid = |offset: &Offset| self.me["id"] == offset.bot && now.saturating_sub(offset.time) < OFFSET_SECS;
        self.bot.store.read(|state| state.telegram.clone()).filter(is_valid).map(|offset| offset.next)
    }

    /// Gives whether there were any updates.
    async fn poll(&self, seconds: u32) -> Result<bool, Fault> {
        let mut fields = json!({ "timeout": seconds, "allowed_updates": ["message", "callback_query"] });
        self.offset().into_iter().for_each(|offset| fields["offset"] = offset.into());
        let answer = self.account.exchange("getUpdates", &fields, None).await.map_err(|Fault(cause, mut error)| {
            let advice = error.message.contains("HTTP 409").then_some("; stop the other bot, or delete its webhook");
            error.message.extend(advice);
            Fault(cause, error)
        })?;
        let mut had_any = false;
        for update in answer["result"].as_array().into_iter().flatten() {
            if let Some(id) = update["update_id"].as_i64().filter(|&id| Some(id) >= self.offset()) {
                self.take(update, id).map_err(passing)?;
                had_any = true;
            }
        }
        Ok(had_any)
    }

    fn take(&self, update: &Value, id: i64) -> Result<()> {
        let (message, pressed, bot) = (&update["message"], &update["callback_query"], &self.bot);
        let pass = |state: &mut State| {
            let (bot, time) = (self.me["id"].as_i64().unwrap_or_default(), jiff::Timestamp::now().as_second());
            state.telegram = Some(Offset { bot, next: id.saturating_add(1), time });
            true
        };
        let here = message["chat"]["id"].text();
        let to = message["migrate_to_chat_id"].as_i64().map(|new| (here.clone(), new.to_string()));
        let moved = to.or(message["migrate_from_chat_id"].as_i64().map(|old| (old.to_string(), here)));
        if let Some((old, new)) = moved.filter(|(old, _)| bot.admit(Service::Telegram, old).is_some()) {
            bot.log_once(format!("the Telegram group {old} is now {new}, and is heard as before"));
            return bot.store.change(|state| (state.moved.insert(old, new), pass(state))).map(drop);
        }
        let is_for_another_bot = |heard: &Heard| {
            heard.text.starts_with('/')
                && heard
                    .text
                    .split_whitespace()
                    .next()
                    .is_some_and(|word| word.to_lowercase().ends_with("bot") && word.contains('@'))
        };
        if let Some(heard) = message.is_object().then(|| heard(message, &self.me)).filter(|it| !is_for_another_bot(it))
        {
            return bot.hear(Service::Telegram, &heard, pass);
        }
        bot.store.change(pass)?;
        if pressed.is_object() {
            let refusal = bot.decide(Service::Telegram, &pressed["from"]["id"].text(), &pressed["data"].text()).err();
            let fields = json!({ "callback_query_id": pressed["id"], "text": refusal.unwrap_or_default() });
            let account = self.account.clone();
            tokio::spawn(async move { account.exchange("answerCallbackQuery", &fields, None).await });
        }
        Ok(())
    }
}

pub(crate) async fn listen(bot: Arc<Bot>, account: Account) -> Result<()> {
    let nothing = json!({});
    let me = Retry::until_answered(&bot, || account.exchange("getMe", &nothing, None)).await?["result"].take();
    bot.log(format_args!("listening to Telegram as @{}", me["username"].text()));
    let (listener, mut retry, mut seconds) = (Listener { bot, account, me }, Retry::default(), 0);
    loop {
        let started = Instant::now();
        match listener.poll(seconds).await {
            Ok(true) => retry = Retry::default(),
            Ok(false) => {
                (retry, seconds) = (Retry::default(), POLL_SECS);
                listener.bot.set_to_work(Service::Telegram);
                tokio::time::sleep(SHORTEST_POLL.saturating_sub(started.elapsed())).await;
            }
            Err(fault) => retry.after(fault, &listener.bot).await,
        }
    }
}
