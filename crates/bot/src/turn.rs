//! The agent's run on one message or heartbeat.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;
use tokio::sync::Notify;
use toolrack_agent::{Agent, AgentExt, MAIN, Prompt, Record, Report, Status};
use toolrack_api::util::lock;
use toolrack_api::{ErrorCode, Result, Session, bail, clip, error};

use crate::attachments;
use crate::clock::{self, local_time};
use crate::state::{ChatState, EntryKind, QueueEntry, push_bounded};
use crate::worker::{Conversation, Worker};

/// The answer of a model that has nothing to say.
pub(crate) const NO_REPLY: &str = "NO_REPLY";
const RESUME_TASK: &str = "[toolrack was restarted. Go on with the last message, and repeat nothing that is done.]";
const CHAT_TOOLS: [&str; 7] = [
    "message",
    "message_react",
    "telegram_send_file",
    "telegram_send_photo",
    "telegram_send_voice",
    "contacts_send",
    "todo_update",
];
/// The key in a record's options for the id of the entry that it last took up.
const ENTRY_ID_KEY: &str = "job";

/// A message that takes toolrack down with it must not do so for ever.
const MAX_STARTS: u32 = 5;
const MAX_REMINDERS: usize = 10;
const MAX_REMINDER_BYTES: usize = 1000;
/// After this the date, the rules and the notes are gathered anew.
const MAX_PROMPT_AGE: Duration = Duration::from_secs(3600);
/// The pictures of an album come within this.
const ALBUM_WAIT: Duration = Duration::from_secs(1);
/// Telegram shows for five seconds that the bot is typing.
const TYPING_INTERVAL: Duration = Duration::from_secs(4);

/// The system prompt is kept between messages, since a provider's cache holds only while it stays the same.
pub(crate) struct CachedPrompt {
    prompt: Prompt,
    made_at: Instant,
}

impl Worker {
    /// Runs the agent on the entry, and stores its answer for delivery.
    pub async fn take_turn(&self, conversation: &mut Conversation, entry: &QueueEntry) {
        if entry.album.is_some() {
            tokio::time::sleep(ALBUM_WAIT).await;
        }
        let outcome = self.run_agent(conversation, entry.kind).await;
        let answer = self.answer_for(outcome, entry.kind);

        let reminder = format!("{}: {}", local_time(clock::now()), clip(&answer, MAX_REMINDER_BYTES));
        self.set_answer(&answer, |chat| remember_answer(chat, entry.kind, &answer, &reminder)).await;
    }

    /// What the chat is told of a run. It is empty if there is nothing to tell.
    fn answer_for(&self, outcome: Result<Report>, kind: EntryKind) -> String {
        let reason = match outcome {
            Ok(report) if report.status == Status::Done => {
                let text = report.output_text();
                return if is_no_reply(&text) { String::new() } else { self.bot.host.redacted(&text) };
            }
            Ok(report) if report.status == Status::Cancelled => return "Stopped.".to_owned(),
            Ok(report) => report.error.unwrap_or_default(),
            Err(error) => error.message,
        };

        self.bot.log(format_args!("{}: {reason}", self.active_chat.name));
        if kind == EntryKind::Heartbeat {
            // The next heartbeat tries again, and the chat need not hear of each failure.
            return String::new();
        }
        format!("I could not finish: {}", self.bot.host.redacted(&reason))
    }

    async fn run_agent(&self, conversation: &mut Conversation, kind: EntryKind) -> Result<Report> {
        let mut record = self.load_record(&conversation.session, kind).await?;
        let entry = self.store_start(kind, &record.report.task_id).await;

        // The record takes the entry's id in the same step as its text, so the id tells whether it has that text.
        let is_resumed = record.options[ENTRY_ID_KEY] == entry.id;
        if is_resumed && record.report.status == Status::Done {
            return Ok(record.report);
        }
        if entry.starts > MAX_STARTS {
            bail!(Failed, "toolrack ended {MAX_STARTS} times while it worked on this");
        }
        if !is_resumed && kind == EntryKind::Heartbeat {
            record.messages.clear();
        }
        record.options = json!({ ENTRY_ID_KEY: entry.id });

        let agent = Agent::from_record(conversation.session.handle(), record)?;
        let mut agent = agent.instructions(self.instructions()).offering(&CHAT_TOOLS);

        // A heartbeat has a record of its own, and does not share the conversation's prompt.
        let uses_cached_prompt = kind == EntryKind::Message;
        let mut made_at = Instant::now();
        if uses_cached_prompt
            && let Some(cached) = conversation.prompt.take()
            && cached.made_at.elapsed() < MAX_PROMPT_AGE
        {
            made_at = cached.made_at;
            *agent.prompt() = Some(cached.prompt);
        }

        let report = self.run_unless_stopped(&mut agent, &entry, is_resumed).await;
        if uses_cached_prompt {
            conversation.prompt = agent.prompt().take().map(|prompt| CachedPrompt { prompt, made_at });
        }
        match report {
            Some(report) => Ok(report),
            None => Ok(agent.interrupt().await),
        }
    }

    /// The chat's record for this kind of entry, or a new one if there is none.
    async fn load_record(&self, session: &Session, kind: EntryKind) -> Result<Record> {
        let id = record_id(&mut self.chat_state(), kind).clone();
        if let Some(id) = id {
            match Record::load(session, &id).await {
                Ok(record) => return Ok(record),
                Err(cause) if cause.code == ErrorCode::NotFound => {}
                Err(cause) => return Err(error!(Failed, "{}; /new starts afresh", cause.message).with_source(cause)),
            }
        }
        let agent_name = if kind == EntryKind::Heartbeat { "heartbeat" } else { MAIN };
        Ok(Record::new(session, agent_name))
    }

    /// Stores that the agent starts on the first entry. Gives that entry as it is now, since an album may have grown.
    async fn store_start(&self, kind: EntryKind, task_id: &str) -> QueueEntry {
        self.update_chat(|chat| {
            *record_id(chat, kind) = Some(task_id.to_owned());
            let Some(entry) = chat.queue.front_mut() else {
                return QueueEntry::default();
            };
            entry.starts += 1;
            entry.clone()
        })
        .await
    }

    /// `None` if a command stopped the run.
    async fn run_unless_stopped(&self, agent: &mut Agent, entry: &QueueEntry, is_resumed: bool) -> Option<Report> {
        let stop = Arc::new(Notify::new());
        *lock(&self.signals.stop_agent) = Some(stop.clone());

        let work = async {
            let task = if is_resumed { RESUME_TASK.to_owned() } else { self.task_text(entry).await };
            agent.run(&task).await
        };
        let report = tokio::select! {
            report = work => Some(report),
            () = stop.notified() => None,
            () = self.keep_showing_typing(), if entry.kind == EntryKind::Message => None,
        };

        *lock(&self.signals.stop_agent) = None;
        report
    }

    fn instructions(&self) -> String {
        let zone = jiff::tz::TimeZone::system();
        format!(
            "You are in the {} chat {}. Your final answer is sent there as Markdown; if there is nothing to add, \
             answer {NO_REPLY}. Each message begins with its sender, its id and its time ({}). A heartbeat brings you \
             the open items of todo_update from time to time.",
            if self.active_chat.is_group { "group" } else { "private" },
            self.active_chat.name,
            zone.iana_name().unwrap_or("this machine's zone"),
        )
    }

    /// What the agent is told: the reminders that it does not know of, the entry's text, and where its files are.
    async fn task_text(&self, entry: &QueueEntry) -> String {
        let ChatState { reminders, new_reminders, .. } = self.chat_state();
        // Each heartbeat starts with an empty record, so it knows of none.
        let known = if entry.kind == EntryKind::Heartbeat { 0 } else { reminders.len().saturating_sub(new_reminders) };

        let mut lines = Vec::new();
        for reminder in reminders.iter().skip(known) {
            lines.push(format!("[At a heartbeat you said, {reminder}]"));
        }
        lines.push(entry.text.clone());
        for attachment in &entry.attachments {
            let line = match attachments::fetch(&self.bot, self.service, attachment).await {
                Ok(path) => format!("[Attached: {path}]"),
                Err(error) => format!("[The attachment {:.100} did not arrive: {}]", attachment.name, error.message),
            };
            lines.push(line);
        }
        lines.join("\n")
    }

    /// Never returns.
    async fn keep_showing_typing(&self) {
        loop {
            self.chat().await.show_typing().await;
            tokio::time::sleep(TYPING_INTERVAL).await;
        }
    }
}

/// Where the chat keeps the id of its record for this kind of entry.
fn record_id(chat: &mut ChatState, kind: EntryKind) -> &mut Option<String> {
    if kind == EntryKind::Heartbeat { &mut chat.heartbeat_record } else { &mut chat.conversation_record }
}

/// A model may put quotes or a full stop around it.
fn is_no_reply(answer: &str) -> bool {
    answer.trim_matches(|c: char| !c.is_alphanumeric()) == NO_REPLY
}

/// Keeps the answer for `/again`, and a heartbeat's as a `reminder` for later runs.
fn remember_answer(chat: &mut ChatState, kind: EntryKind, answer: &str, reminder: &str) {
    if kind != EntryKind::Heartbeat {
        chat.new_reminders = 0;
    } else if !answer.is_empty() {
        push_bounded(&mut chat.reminders, reminder.to_owned(), MAX_REMINDERS);
        chat.new_reminders = chat.reminders.len().min(chat.new_reminders + 1);
    }

    if !answer.is_empty() {
        answer.clone_into(&mut chat.last_answer);
    }
}
