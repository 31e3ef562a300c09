//! What becomes of a message from any service: it is dropped, obeyed as a command, or queued for the agent.

use std::sync::Arc;

use toolrack_api::{ReplyTarget, Result, clip, error};
use toolrack_chat::{Account, Service};

use crate::store::{Attachment, Job, State, Work};
use crate::{Bot, is_group};

const MAX_QUEUED: usize = 1000;
const HELP: &str = "Write what you need, and attach files if they help.\n\n\
    /new starts a conversation\n/stop stops the agent\n/again repeats the last answer\n\
    /approve and /deny answer a question to the owner";

#[derive(Default)]
pub(crate) struct Heard {
    pub spot: ReplyTarget,
    pub user: String,
    /// How the model should know the sender.
    pub name: String,
    /// What the sender typed, less the bot's name.
    pub text: String,
    /// What else the message holds or points to, in words.
    pub notes: Vec<String>,
    pub attachments: Vec<Attachment>,
    pub album: Option<String>,
    /// In seconds since 1970.
    pub time: i64,
    /// It names the bot, or answers it.
    pub is_addressed: bool,
    /// Its words are another's, so they command nothing.
    pub is_hearsay: bool,
}

enum Command<'a> {
    Decide(bool, &'a str),
    Stop,
    Queue(Work),
    Help,
}

pub(crate) fn local_time(seconds: i64) -> String {
    let time = jiff::Timestamp::from_second(seconds).unwrap_or_default();
    jiff::tz::TimeZone::system().to_datetime(time).strftime("%a %F %H:%M").to_string()
}

impl Heard {
    fn command(&self) -> Option<Command<'_>> {
        let text = self.text.trim().strip_prefix('/').filter(|_| !self.is_hearsay)?;
        let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        Some(match &*word.to_lowercase() {
            "approve" => Command::Decide(true, rest),
            "deny" => Command::Decide(false, rest),
            "stop" => Command::Stop,
            "new" => Command::Queue(Work::NewConversation),
            "again" => Command::Queue(Work::Repeat),
            "help" | "start" => Command::Help,
            _ => return None,
        })
    }

    fn job(&self) -> Job {
        let name = clip(&self.name, 80).replace(['[', ']', '\n'], " ");
        let id = self.spot.message.as_deref().unwrap_or_default();
        let mut text = format!("[{name}, message {id}, {}]\n{}", local_time(self.time), self.text.trim());
        text.extend(self.notes.iter().map(|note| format!("\n[{note}]")));
        let job = Job::new(Work::Message, self.spot.clone(), text);
        Job { attachments: self.attachments.clone(), album: self.album.clone(), ..job }
    }
}

/// False if too many wait.
fn enqueue(state: &mut State, room: &str, job: Job) -> bool {
    let queue = &mut state.room(room).queue;
    let has_room = queue.len() < MAX_QUEUED;
    match queue.back_mut() {
        Some(last) if job.album.is_some() && last.album == job.album && last.starts == 0 => {
            last.attachments.extend(job.attachments);
            last.text
                .extend(job.text.split_once('\n').map(|(_, caption)| format!("\n{caption}").trim_end().to_owned()));
        }
        _ if has_room => queue.push_back(job),
        _ => return false,
    }
    true
}

impl Bot {
    /// Says something of the bot's own, which is not worth sending again.
    pub fn remark(self: &Arc<Self>, service: Service, spot: &ReplyTarget, text: impl Into<String>) {
        let (bot, chat, text) = (self.clone(), self.chat_at(service, spot), text.into());
        tokio::spawn(async move {
            if let Some(mut chat) = chat
                && let Err(error) = chat.send(&text, None).await
            {
                bot.log(error.message);
            }
        });
    }

    /// Fails while the settings lack the service, as they may during an edit, so that its messages are left with it.
    pub fn account_to_hear(&self, service: Service) -> Result<Account> {
        self.account(service).ok_or_else(|| error!(Unavailable, "[{}] has no token_env", service.name()))
    }

    /// `take` notes in the store that the message has come, in the same step that queues it, and says whether it is new.
    pub fn hear(
        self: &Arc<Self>,
        service: Service,
        heard: &Heard,
        take: impl FnOnce(&mut State) -> bool,
    ) -> Result<()> {
        let Heard { spot, user, .. } = heard;
        let (room, command) = (self.admit(service, &spot.chat), heard.command());
        let account = self.account_to_hear(service)?;
        let is_album = |room: &String| self.store.room(room).queue.back().is_some_and(|job| job.album == heard.album);
        // Telegram's privacy mode does this by itself.
        let is_meant = heard.is_addressed
            || !is_group(service, &spot.chat)
            || !account.settings.mention_only.unwrap_or(service == Service::Slack)
            || (heard.album.is_some() && room.as_ref().is_some_and(is_album));
        let is_empty = heard.text.trim().is_empty() && heard.attachments.is_empty() && heard.notes.is_empty();
        let job = match command {
            Some(Command::Queue(work)) => Some(Job::new(work, spot.clone(), String::new())),
            None if is_meant && (!is_empty || heard.is_addressed) => Some(heard.job()),
            _ => None,
        };
        let queued = |state: &mut State| room.as_ref().zip(job).is_none_or(|(room, job)| enqueue(state, room, job));
        let Some(is_queued) = self.store.change(|state| take(state).then(|| queued(state)))? else { return Ok(()) };
        match (command, room) {
            // An owner may be asked in their own chat, which need not be an allowed one.
            (Some(Command::Decide(is_yes, words)), room) if room.is_some() || self.is_owner(service, user) => {
                if let Err(refusal) = self.decide_in_words(service, heard, is_yes, words) {
                    self.remark(service, spot, refusal);
                }
            }
            (_, None) => self.log_once(format!(
                "ignoring chat {:.40} (user {user:.40}), which is not in {}.allowed_chat_ids",
                spot.chat,
                service.name()
            )),
            (Some(Command::Help), _) => self.remark(service, spot, HELP),
            (Some(Command::Stop), Some(room)) if !self.workers.stop(&room) => {
                self.remark(service, spot, "Nothing is running.");
            }
            (Some(Command::Queue(Work::NewConversation)), Some(room)) => {
                self.workers.stop(&room);
                self.wake(&room);
            }
            _ if !is_queued => self.remark(service, spot, "Too many messages are waiting; send this again later."),
            (_, Some(room)) => self.wake(&room),
        }
        Ok(())
    }
}
