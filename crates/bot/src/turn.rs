//! The agent's run on one message or heartbeat.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;
use tokio::sync::Notify;
use toolrack_agent::{Agent, MAIN, Record, Report, Status};
use toolrack_api::util::lock;
use toolrack_api::{ErrorCode, Result, Session, bail, clip};
use toolrack_chat::Service;

use crate::hearing::local_time;
use crate::store::{Job, Room, Work};
use crate::worker::Worker;

/// The answer of a model that has nothing to say.
pub(crate) const SILENCE: &str = "NO_REPLY";
const CHAT_TOOLS: [&str; 7] = [
    "message",
    "message_react",
    "telegram_send_file",
    "telegram_send_photo",
    "telegram_send_voice",
    "contacts_send",
    "todo_update",
];
/// A message that takes toolrack down with it must not do so for ever.
const MAX_STARTS: u32 = 5;
const KEPT_REMINDERS: usize = 10;
/// After this the date, the rules and the notes are gathered anew.
const PROMPT_TIME: Duration = Duration::from_secs(3600);
/// The pictures of an album come within this.
const ALBUM_TIME: Duration = Duration::from_secs(1);
/// Telegram shows it for five seconds.
const TYPING_TIME: Duration = Duration::from_secs(4);

fn record_of(room: &mut Room, work: Work) -> &mut Option<String> {
    if work == Work::Heartbeat { &mut room.heartbeat } else { &mut room.conversation }
}

impl Worker {
    pub async fn take_turn(&self, session: &Session, job: &Job) {
        if job.album.is_some() {
            tokio::time::sleep(ALBUM_TIME).await;
        }
        let said = match self.run(session, job.work).await {
            Ok(report) if report.status == Status::Done => Ok(report.output_text()),
            Ok(report) if report.status == Status::Cancelled => Ok("Stopped.".into()),
            Ok(report) => Err(report.error.unwrap_or_default()),
            Err(error) => Err(error.message),
        };
        if let Err(reason) = &said {
            self.bot.log(format_args!("{}: {reason}", self.venue.name));
        }
        let answer = match said {
            Ok(said) if said.trim_matches(|c: char| !c.is_alphanumeric()) == SILENCE => String::new(),
            Ok(said) => self.bot.rack.redacted(&said),
            // The next heartbeat tries again, and the chat need not hear of each failure.
            Err(_) if job.work == Work::Heartbeat => String::new(),
            Err(reason) => format!("I could not finish: {}", self.bot.rack.redacted(&reason)),
        };
        let told = format!("{}: {}", local_time(jiff::Timestamp::now().as_second()), clip(&answer, 1000));
        let remember = |room: &mut Room| {
            match job.work {
                Work::Heartbeat if answer.is_empty() => {}
                Work::Heartbeat => {
                    room.told.push(told.clone());
                    room.told.drain(..room.told.len().saturating_sub(KEPT_REMINDERS));
                    room.untold = room.told.len().min(room.untold + 1);
                }
                _ => room.untold = 0,
            }
            if !answer.is_empty() {
                room.last_answer.clone_from(&answer);
            }
        };
        self.answer(&answer, remember).await;
    }

    async fn run(&self, session: &Session, work: Work) -> Result<Report> {
        let kind = if work == Work::Heartbeat { "heartbeat" } else { MAIN };
        let mut record = match record_of(&mut self.room(), work).as_ref().map(|id| Record::load(session, id)) {
            Some(Err(error)) if error.code != ErrorCode::NotFound => {
                bail!(Failed, "{}; /new starts afresh", error.message)
            }
            loaded => loaded.and_then(Result::ok).unwrap_or_else(|| Record::new(session, kind)),
        };
        let start = |room: &mut Room| {
            *record_of(room, work) = Some(record.report.task_id.clone());
            room.queue.front_mut().into_iter().for_each(|job| job.starts += 1);
            room.queue.front().cloned().unwrap_or_default()
        };
        let job = self.keep(start).await;
        // The record takes the job's id in the same step as its text.
        let was_begun = record.options["job"] == job.id;
        match was_begun {
            true if record.report.status == Status::Done => return Ok(record.report),
            _ if job.starts > MAX_STARTS => bail!(Failed, "toolrack ended {MAX_STARTS} times while it worked on this"),
            false if work == Work::Heartbeat => record.messages.clear(),
            _ => {}
        }
        record.options = json!({ "job": job.id });
        let mut agent =
            Agent::of_record(session.handle(), record)?.instructions(self.instructions()).offering(&CHAT_TOOLS);
        let kept =
            lock(&self.prompt).take_if(|_| work == Work::Message).filter(|(_, made)| made.elapsed() < PROMPT_TIME);
        let made = kept.as_ref().map_or_else(Instant::now, |(_, made)| *made);
        *agent.prompt() = kept.map(|(prompt, _)| prompt);
        let stop = lock(&self.signals.stop).insert(Arc::new(Notify::new())).clone();
        let working = async {
            let task = match was_begun {
                true => {
                    "[toolrack was restarted. Go on with the last message, and repeat nothing that is done.]".into()
                }
                false => self.task(&job).await,
            };
            agent.run(&task).await
        };
        let finished = tokio::select! {
            report = working => Some(report),
            () = stop.notified() => None,
            () = self.show_typing(), if work == Work::Message && self.service == Service::Telegram => None,
        };
        lock(&self.signals.stop).take();
        if work == Work::Message {
            *lock(&self.prompt) = agent.prompt().take().map(|prompt| (prompt, made));
        }
        match finished {
            Some(report) => Ok(report),
            None => Ok(agent.interrupt().await),
        }
    }

    fn instructions(&self) -> String {
        let zone = jiff::tz::TimeZone::system();
        format!(
            "You are in the {} chat {}. Your final answer is sent there as Markdown; if there is nothing to add, \
             answer {SILENCE}. Each message begins with its sender, its id and its time ({}). A heartbeat brings you \
             the open items of todo_update from time to time.",
            if self.venue.is_group { "group" } else { "private" },
            self.venue.name,
            zone.iana_name().unwrap_or("this machine's zone"),
        )
    }

    async fn task(&self, job: &Job) -> String {
        let Room { told, untold, .. } = self.room();
        let unknown = if job.work == Work::Heartbeat { &told[..] } else { &told[told.len().saturating_sub(untold)..] };
        let mut lines: Vec<_> = unknown.iter().map(|said| format!("[At a heartbeat you said, {said}]")).collect();
        lines.push(job.text.clone());
        for attachment in &job.attachments {
            lines.push(match self.fetch(attachment).await {
                Ok(path) => format!("[Attached: {path}]"),
                Err(error) => format!("[The attachment {:.100} did not arrive: {}]", attachment.name, error.message),
            });
        }
        lines.join("\n")
    }

    async fn show_typing(&self) {
        loop {
            let _ = self.chat().await.exchange("sendChatAction", json!({ "action": "typing" }), None).await;
            tokio::time::sleep(TYPING_TIME).await;
        }
    }
}
