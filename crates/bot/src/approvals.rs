//! Asking a chat's owner whether a call may run.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tokio::sync::oneshot;
use toolrack_api::util::{lock, random_name};
use toolrack_api::{ActiveChat, Answer, Approval, Approver, NoAnswer, Output, Result};
use toolrack_chat::{Chat, Service, pieces};

use crate::hearing::Heard;
use crate::{Bot, is_group};

/// Within Slack's limit for a section, with room for the outcome.
const PART_UNITS: usize = 2900;
/// Each answer's word in a command or a button, its label, and how it is reported.
const ANSWERS: [(Answer, &str, &str, &str); 4] = [
    (Answer::Once, "once", "Once", "Allowed once."),
    (Answer::Session, "session", "This conversation", "Allowed for this conversation."),
    (Answer::Always, "always", "Always", "Allowed always."),
    (Answer::No, "no", "No", "Denied."),
];

struct Question {
    service: Service,
    /// Where it was put, once all of it is there to be read.
    chat: Option<String>,
    /// In seconds since 1970.
    time: i64,
    answer: oneshot::Sender<Answer>,
}

#[derive(Default)]
pub(crate) struct Waiting(Mutex<BTreeMap<String, Question>>);

impl Bot {
    pub fn is_owner(&self, service: Service, user: &str) -> bool {
        self.account(service).is_some_and(|account| account.settings.owners().iter().any(|owner| owner == user))
    }

    /// `/approve [ID] [session|always]` or `/deny [ID]`. Fails with what to tell the sender.
    pub fn decide_in_words(&self, service: Service, heard: &Heard, is_yes: bool, words: &str) -> Result<(), String> {
        let (chat, user) = (&heard.spot.chat, &heard.user);
        let is_answer = |word: &&str| ANSWERS.iter().any(|(_, known, ..)| known == word);
        let words = words.to_lowercase();
        let (answers, ids): (Vec<_>, Vec<_>) = words.split_whitespace().partition(is_answer);
        let is_here = |question: &Question| question.service == service && question.chat.as_ref() == Some(chat);
        let here: Vec<_> = lock(&self.approvals.0)
            .iter()
            .filter(|(_, it)| is_here(it))
            .map(|(id, it)| (id.clone(), it.time))
            .collect();
        let id = match (ids.first(), &here[..]) {
            (Some(id), _) => *id,
            (None, [(id, asked)]) if is_yes && heard.time < *asked && self.is_owner(service, user) => {
                return Err(format!("That was written before this question. To allow it: /approve {id}"));
            }
            (None, [(id, _)]) => id,
            (None, [_, _, ..]) if self.is_owner(service, user) => {
                let ids: Vec<_> = here.iter().map(|(id, _)| &**id).collect();
                return Err(format!("Several questions wait. Add one's id: {}", ids.join(", ")));
            }
            (None, _) => "",
        };
        let answer = if is_yes { answers.first().unwrap_or(&"once") } else { "no" };
        self.decide(service, user, &format!("{answer}:{id}"))
    }

    /// `choice` is a button's value. Fails with what to tell the sender.
    pub fn decide(&self, service: Service, user: &str, choice: &str) -> Result<(), String> {
        if !self.is_owner(service, user) {
            self.log_once(format!("{} user {user:.40} tried to answer for an owner", service.name()));
            return Err("Only an owner can answer that.".into());
        }
        let (word, id) = choice.split_once(':').unwrap_or_default();
        let answer = ANSWERS.iter().find(|(_, known, ..)| *known == word).map(|(answer, ..)| *answer);
        let mut waiting = lock(&self.approvals.0);
        let is_open = waiting.get(id).is_some_and(|question| question.service == service);
        let sent = answer.filter(|_| is_open).and_then(|answer| waiting.remove(id)?.answer.send(answer).ok());
        sent.ok_or_else(|| "No such question is waiting.".into())
    }
}

/// Text that is shown as it is, with buttons of `(label, value)`.
fn literal(service: Service, text: &str, buttons: &[(&str, String)]) -> Value {
    if service == Service::Telegram {
        let button = |(label, value): &(&str, String)| json!({ "text": label, "callback_data": value });
        let mut fields = json!({ "text": text });
        if !buttons.is_empty() {
            let rows: Vec<Value> = buttons.chunks(2).map(|row| row.iter().map(button).collect()).collect();
            fields["reply_markup"] = json!({ "inline_keyboard": rows });
        }
        return fields;
    }
    let plain = |text: &str| json!({ "type": "plain_text", "text": text, "emoji": false });
    let button = |(label, value): &(&str, String)| json!({ "type": "button", "text": plain(label), "action_id": value, "value": value });
    let mut blocks = vec![json!({ "type": "section", "text": plain(text) })];
    if !buttons.is_empty() {
        blocks.push(json!({ "type": "actions", "elements": buttons.iter().map(button).collect::<Value>() }));
    }
    json!({ "text": "A call needs an owner's approval", "blocks": blocks })
}

/// When it is dropped, by an answer or by the gate's giving up, its buttons give way to the outcome.
struct Asked {
    bot: Arc<Bot>,
    id: String,
    /// The chat, id and text of the message with the buttons.
    shown: Option<(Chat, String, String)>,
    outcome: &'static str,
}

impl Drop for Asked {
    fn drop(&mut self) {
        lock(&self.bot.approvals.0).remove(&self.id);
        if let Some((mut chat, message, text)) = self.shown.take() {
            let fields = literal(chat.service(), &format!("{text}\n\n{}", self.outcome), &[]);
            tokio::spawn(async move { chat.about(&message, ["editMessageText", "chat.update"], fields).await });
        }
    }
}

pub(crate) async fn is_an_owners_own(chat: &mut Chat) -> Result<bool> {
    let owners = chat.account.settings.owners();
    let partner = match chat.service() {
        service if owners.is_empty() || is_group(service, &chat.id) => return Ok(false),
        Service::Slack if chat.id.starts_with('D') => {
            chat.call("conversations.info", json!({}), None).await?["channel"]["user"].text()
        }
        _ => chat.id.clone(),
    };
    Ok(owners.contains(&partner))
}

pub(crate) struct Owner {
    pub bot: Arc<Bot>,
    pub service: Service,
    pub venue: Arc<ActiveChat>,
}

impl Owner {
    /// The chat itself, unless that is somebody else's private one.
    async fn chat_to_ask(&self) -> Result<Option<Chat>> {
        let Some(mut chat) = self.bot.chat_at(self.service, &self.venue.spot()) else { return Ok(None) };
        if !self.venue.is_group && !is_an_owners_own(&mut chat).await? {
            let Some(owner) = chat.account.settings.owners().into_iter().next() else { return Ok(None) };
            self.bot.remark(self.service, &self.venue.spot(), "That needs approval, so I have asked my owner.");
            (chat.id, chat.thread) = (owner, None);
        }
        Ok(Some(chat))
    }

    async fn ask(&self, approval: &Approval) -> Result<Answer> {
        let Some(mut chat) = self.chat_to_ask().await? else { return Ok(Answer::Unanswered(NoAnswer::CannotAsk)) };
        let (id, (answer, answered)) = (random_name('a'), oneshot::channel());
        let question = Question { service: self.service, chat: None, time: jiff::Timestamp::now().as_second(), answer };
        lock(&self.bot.approvals.0).insert(id.clone(), question);
        let mut asked = Asked { bot: self.bot.clone(), id: id.clone(), shown: None, outcome: "No longer waiting." };
        let lasts = |answer| approval.lasting.is_some() || matches!(answer, Answer::Once | Answer::No);
        let offered = ANSWERS.iter().filter(|(answer, ..)| lasts(*answer));
        let buttons: Vec<_> = offered.map(|(_, word, label, _)| (*label, format!("{word}:{id}"))).collect();
        let text = format!("{}\nIt is for {}. /approve {id} or /deny {id}", approval.message(), self.venue.name);
        let (parts, (method, message_id)) = (pieces(&text, PART_UNITS), chat.sending());
        for part in &parts {
            let (text, is_last) = (&text[part.clone()], Some(part) == parts.last());
            if let Some(question) = lock(&self.bot.approvals.0).get_mut(&id).filter(|_| is_last) {
                question.chat = Some(chat.id.clone());
            }
            let sent =
                chat.call(method, literal(self.service, text, if is_last { &buttons } else { &[] }), None).await?;
            // Slack takes a user's id for their direct messages, and answers with the id of those.
            chat.id = sent["channel"].as_str().unwrap_or(&chat.id).into();
            asked.shown = sent.pointer(message_id).map(|message| (chat.clone(), message.text(), text.into()));
        }
        lock(&self.bot.approvals.0).entry(id).and_modify(|question| question.chat = Some(chat.id));
        let answer = match answered.await {
            Ok(answer) if lasts(answer) => answer,
            Ok(_) => Answer::Once,
            Err(_) => return Ok(Answer::Unanswered(NoAnswer::ServerStopped)),
        };
        asked.outcome = ANSWERS.iter().find(|(known, ..)| *known == answer).map_or("", |(.., outcome)| outcome);
        Ok(answer)
    }
}

impl Approver for Owner {
    async fn approve(&self, approval: Approval) -> Answer {
        self.ask(&approval).await.unwrap_or_else(|error| {
            self.bot.log(format_args!("cannot ask an owner for {}: {}", self.venue.name, error.message));
            Answer::Unanswered(NoAnswer::CannotAsk)
        })
    }
}
