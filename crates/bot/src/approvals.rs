//! The questions that wait for an owner, and the owners' answers to them.

use std::collections::BTreeMap;
use std::sync::Mutex;

use tokio::sync::oneshot;
use toolrack_api::Answer;
use toolrack_api::util::lock;
use toolrack_chat_services::{Button, IncomingMessage, Service};

use crate::bot::Bot;
use crate::clock;

/// One of the answers that an owner can give.
pub(crate) struct Choice {
    pub answer: Answer,
    /// Its word in a command, and in a button's value.
    word: &'static str,
    label: &'static str,
    /// What takes the place of the buttons once it is chosen.
    pub outcome: &'static str,
}

pub(crate) const CHOICES: [Choice; 5] = [
    Choice { answer: Answer::Once, word: "once", label: "Once", outcome: "Allowed once." },
    Choice {
        answer: Answer::Session,
        word: "session",
        label: "This conversation",
        outcome: "Allowed for this conversation.",
    },
    Choice {
        answer: Answer::Workspace,
        word: "workspace",
        label: "Workspace",
        outcome: "Allowed, with all that stays in the workspace.",
    },
    Choice { answer: Answer::Always, word: "always", label: "Always", outcome: "Allowed always." },
    Choice { answer: Answer::No, word: "no", label: "No", outcome: "Denied." },
];

impl Choice {
    /// The button that gives this answer to a question. [`Bot::answer_by_button`] reads its value.
    pub fn button(&self, question_id: &str) -> Button {
        Button { label: self.label, value: format!("{}:{question_id}", self.word) }
    }
}

fn parse_answer(word: &str) -> Option<Answer> {
    CHOICES.iter().find(|choice| choice.word == word).map(|choice| choice.answer)
}

/// `/approve [ID] [session|workspace|always]` or `/deny [ID]`.
#[derive(Clone, Copy)]
pub(crate) struct TypedAnswer<'a> {
    pub is_approval: bool,
    /// What follows the command's name.
    pub arguments: &'a str,
}

/// The questions that wait, by id.
#[derive(Default)]
pub(crate) struct PendingApprovals {
    questions: Mutex<BTreeMap<String, Question>>,
}

struct Question {
    service: Service,
    /// The chat that shows it, once all of it is there to be read.
    chat_id: Option<String>,
    /// In seconds since 1970.
    asked_at: i64,
    answer: oneshot::Sender<Answer>,
}

/// A question that a chat shows.
struct ShownQuestion {
    id: String,
    asked_at: i64,
}

impl PendingApprovals {
    /// Adds a question, and gives where its answer will come.
    pub fn add(&self, id: &str, service: Service) -> oneshot::Receiver<Answer> {
        let (sender, receiver) = oneshot::channel();
        let question = Question { service, chat_id: None, asked_at: clock::now(), answer: sender };
        lock(&self.questions).insert(id.to_owned(), question);
        receiver
    }

    /// From now on, a command in that chat can answer the question without giving its id.
    pub fn set_shown_in(&self, id: &str, chat_id: &str) {
        if let Some(question) = lock(&self.questions).get_mut(id) {
            question.chat_id = Some(chat_id.to_owned());
        }
    }

    pub fn remove(&self, id: &str) {
        lock(&self.questions).remove(id);
    }

    fn shown_in(&self, service: Service, chat_id: &str) -> Vec<ShownQuestion> {
        let mut shown = Vec::new();
        for (id, question) in lock(&self.questions).iter() {
            if question.service == service && question.chat_id.as_deref() == Some(chat_id) {
                shown.push(ShownQuestion { id: id.clone(), asked_at: question.asked_at });
            }
        }
        shown
    }

    /// False if no such question waits on that service.
    fn answer(&self, service: Service, id: &str, answer: Answer) -> bool {
        let mut questions = lock(&self.questions);
        let is_on_this_service = questions.get(id).is_some_and(|question| question.service == service);
        if is_on_this_service && let Some(question) = questions.remove(id) {
            return question.answer.send(answer).is_ok();
        }
        false
    }
}

const NO_SUCH_QUESTION: &str = "No such question is waiting.";

/// Each of these fails with what to tell the user.
impl Bot {
    pub fn answer_by_button(&self, service: Service, user_id: &str, value: &str) -> Result<(), String> {
        self.require_owner(service, user_id)?;

        let (word, id) = value.split_once(':').unwrap_or_default();
        let answer = parse_answer(word).ok_or(NO_SUCH_QUESTION)?;
        self.answer(service, id, answer)
    }

    pub fn answer_by_command(
        &self,
        service: Service,
        message: &IncomingMessage,
        typed: TypedAnswer,
    ) -> Result<(), String> {
        self.require_owner(service, &message.sender_id)?;

        let arguments = typed.arguments.to_lowercase();
        let named_answer = arguments.split_whitespace().find_map(parse_answer);
        let named_id = arguments.split_whitespace().find(|word| parse_answer(word).is_none());

        let answer = if typed.is_approval { named_answer.unwrap_or(Answer::Once) } else { Answer::No };
        if let Some(id) = named_id {
            return self.answer(service, id, answer);
        }

        let question = self.only_question_in(service, &message.target.chat)?;
        if typed.is_approval && message.time < question.asked_at {
            return Err(format!("That was written before this question. To allow it: /approve {}", question.id));
        }
        self.answer(service, &question.id, answer)
    }

    fn only_question_in(&self, service: Service, chat_id: &str) -> Result<ShownQuestion, String> {
        let mut shown = self.approvals.shown_in(service, chat_id);
        if shown.len() > 1 {
            let ids: Vec<_> = shown.into_iter().map(|question| question.id).collect();
            return Err(format!("Several questions wait. Add one's id: {}", ids.join(", ")));
        }
        shown.pop().ok_or_else(|| NO_SUCH_QUESTION.to_owned())
    }

    fn require_owner(&self, service: Service, user_id: &str) -> Result<(), String> {
        if self.is_owner(service, user_id) {
            return Ok(());
        }
        self.log_once(format!("{} user {user_id:.40} tried to answer for an owner", service.name()));
        Err("Only an owner can answer that.".to_owned())
    }

    fn answer(&self, service: Service, id: &str, answer: Answer) -> Result<(), String> {
        if self.approvals.answer(service, id, answer) { Ok(()) } else { Err(NO_SUCH_QUESTION.to_owned()) }
    }
}
