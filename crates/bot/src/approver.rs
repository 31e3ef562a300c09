//! Asking a chat's owner whether a call may run.

use std::sync::Arc;

use toolrack_api::util::random_name;
use toolrack_api::{ActiveChat, Answer, Approval, Approver, NoAnswer, Result};
use toolrack_chat_services::{Button, Chat, Id, Service, split_text};

use crate::approvals::CHOICES;
use crate::bot::Bot;

/// Within Slack's limit for a section, with room for the outcome.
const MAX_PART_UNITS: usize = 2900;

/// Puts the questions of one chat's session to an owner.
pub(crate) struct OwnerApprover {
    pub bot: Arc<Bot>,
    pub service: Service,
    pub active_chat: Arc<ActiveChat>,
}

impl Approver for OwnerApprover {
    async fn approve(&self, approval: Approval) -> Answer {
        match self.ask(&approval).await {
            Ok(answer) => answer,
            Err(error) => {
                self.bot.log(format_args!("cannot ask an owner for {}: {}", self.active_chat.name, error.message));
                Answer::Unanswered(NoAnswer::CannotAsk)
            }
        }
    }
}

impl OwnerApprover {
    async fn ask(&self, approval: &Approval) -> Result<Answer> {
        let Some(chat) = self.chat_to_ask().await? else {
            return Ok(Answer::Unanswered(NoAnswer::CannotAsk));
        };

        let id = random_name('a');
        let answered = self.bot.approvals.add(&id, self.service);
        let offered = CHOICES.iter().filter(|choice| is_offered(choice.answer, approval));
        let buttons: Vec<_> = offered.map(|choice| choice.button(&id)).collect();
        let text = format!("{}\nIt is for {}. /approve {id} or /deny {id}", approval.message(), self.active_chat.name);

        let mut prompt = PromptGuard { bot: self.bot.clone(), id, last_part: None, outcome: "No longer waiting." };
        prompt.show(chat, &text, &buttons).await?;

        let answer = match answered.await {
            Ok(answer) if is_offered(answer, approval) => answer,
            Ok(_) => Answer::Once,
            Err(_) => return Ok(Answer::Unanswered(NoAnswer::ServerStopped)),
        };
        if let Some(choice) = CHOICES.iter().find(|choice| choice.answer == answer) {
            prompt.outcome = choice.outcome;
        }
        Ok(answer)
    }

    /// The chat itself, unless that is somebody else's private one.
    async fn chat_to_ask(&self) -> Result<Option<Chat>> {
        let target = self.active_chat.reply_target();
        let Some(mut chat) = self.bot.chat_to_answer(self.service, &target) else {
            return Ok(None);
        };
        if self.active_chat.is_group || is_private_chat_with_owner(&mut chat).await? {
            return Ok(Some(chat));
        }

        let Some(first_owner) = chat.account.settings.owners().into_iter().next() else {
            return Ok(None);
        };
        self.bot.send_notice(self.service, &target, "That needs approval, so I have asked my owner.");
        Ok(Some(Chat { id: first_owner, thread: None, ..chat }))
    }
}

/// An answer that is remembered is offered only if the gate has something to remember.
fn is_offered(answer: Answer, approval: &Approval) -> bool {
    approval.answers().contains(&answer)
}

pub(crate) async fn is_private_chat_with_owner(chat: &mut Chat) -> Result<bool> {
    let service = chat.service();
    let owners = chat.account.settings.owners();
    if owners.is_empty() || service.is_group(&chat.id) {
        return Ok(false);
    }
    let user_id = service.private_chat_user(chat).await?;
    Ok(owners.contains(&user_id))
}

/// A question in a chat. When it is dropped, after an answer or because the gate gave up, the question is withdrawn and
/// its buttons are replaced by the outcome.
struct PromptGuard {
    bot: Arc<Bot>,
    id: String,
    last_part: Option<SentPart>,
    outcome: &'static str,
}

struct SentPart {
    chat: Chat,
    message_id: String,
    text: String,
}

impl PromptGuard {
    /// Sends the question in as many messages as it takes, with the buttons on the last.
    async fn show(&mut self, mut chat: Chat, text: &str, buttons: &[Button]) -> Result<()> {
        let ranges = split_text(text, MAX_PART_UNITS);
        for range in &ranges {
            let is_last = Some(range) == ranges.last();
            if is_last {
                // An answer can come before the service has responded.
                self.bot.approvals.set_shown_in(&self.id, &chat.id);
            }

            let part = &text[range.clone()];
            let body = chat.service().approval_prompt(part, if is_last { buttons } else { &[] })?;
            let sent = chat.send_body(&body, None).await?;

            if let Some(chat_id) = sent.chat_id {
                chat.id = chat_id;
            }
            self.last_part = match sent.id {
                Id::Missing => None,
                id => Some(SentPart { chat: chat.clone(), message_id: id.to_string(), text: part.to_owned() }),
            };
        }

        // Sending may have changed the chat's id.
        self.bot.approvals.set_shown_in(&self.id, &chat.id);
        Ok(())
    }
}

impl Drop for PromptGuard {
    fn drop(&mut self) {
        self.bot.approvals.remove(&self.id);
        if let Some(part) = self.last_part.take() {
            tokio::spawn(part.replace_buttons_with(self.outcome));
        }
    }
}

impl SentPart {
    async fn replace_buttons_with(mut self, outcome: &'static str) -> Result<()> {
        let body = self.chat.service().approval_prompt(&format!("{}\n\n{outcome}", self.text), &[])?;
        self.chat.edit_body(&self.message_id, &body).await?;
        Ok(())
    }
}
