//! `message`.

use std::sync::Mutex;

use schemars::JsonSchema;
use serde::Deserialize;
use toolrack_api::util::lock;
use toolrack_api::{Context, Declaration, Effect, Plan, Result, Tier, Tool, bail};
use toolrack_chat_services::{Chat, Id, Reaction};

use crate::recipients::{find_chat, message_id_or_active};
use crate::self_tests;
use crate::sending::{self, PreparedSend, SendOutput, message_services, missing_setup};

const MAX_REMEMBERED_MESSAGES: usize = 1000;

pub(crate) struct Message;

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Send,
    Reply,
    Edit,
    Delete,
    React,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    action: Action,
    /// telegram:CHAT or slack:CHANNEL; default: the current chat
    channel: Option<String>,
    /// Markdown; for react, the emoji
    content: Option<String>,
    message_id: Option<String>,
}

/// The arguments with their defaults filled in. What the action does not use may be empty.
pub(crate) struct Operation {
    action: Action,
    content: String,
    message_id: String,
}

impl Tool for Message {
    type Args = Args;
    type Prepared = PreparedSend<Operation>;
    type Output = SendOutput;

    fn declaration(&self) -> Declaration {
        let description = "Send, answer, edit, delete or react to a chat message. Long text is split.";
        sending::declaration("message", description, self_tests::message)
            .keywords("telegram slack post notify")
            .available_if(|view| missing_setup(&message_services(), view))
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Self::Prepared>> {
        let action = args.action;
        if action != Action::Delete && args.content.is_none() {
            bail!(InvalidArguments, "this action needs content");
        }
        let chat = find_chat(args.channel.as_deref(), &message_services(), cx)?;

        let message_id = match action {
            Action::Reply | Action::React => message_id_or_active(args.message_id, &chat)?,
            Action::Send | Action::Edit | Action::Delete => args.message_id.unwrap_or_default(),
        };
        let changes_a_message = matches!(action, Action::Edit | Action::Delete);
        if changes_a_message && message_id.is_empty() {
            bail!(InvalidArguments, "this action needs message_id");
        }

        // Where the bot is an admin it can delete what others wrote, and an edit could reword a question to the owner.
        let needs_a_right = changes_a_message && !cx.state::<OwnMessages>().contains(&chat, &message_id);

        let plan = sending::plan(chat, Operation { action, content: args.content.unwrap_or_default(), message_id })?;
        Ok(if needs_a_right { plan.needs(Effect::External, Tier::T2) } else { plan })
    }

    async fn run(&self, prepared: Self::Prepared, cx: &Context) -> Result<SendOutput> {
        let mut chat = prepared.chat(cx);
        let Operation { action, content, message_id } = prepared.payload;
        match action {
            Action::Send => send(chat, &content, None, cx).await,
            Action::Reply => send(chat, &content, Some(&message_id), cx).await,
            Action::Edit => {
                let id = chat.edit(&message_id, &content).await?;
                Ok(SendOutput::new("Edited", &chat, vec![id]))
            }
            Action::Delete => {
                let id = chat.delete(&message_id).await?;
                Ok(SendOutput::new("Deleted", &chat, vec![id]))
            }
            Action::React => {
                let id = chat.react(&message_id, Reaction { emoji: &content, is_big: false }).await?;
                Ok(SendOutput::new("Reacted to", &chat, vec![id]))
            }
        }
    }
}

async fn send(mut chat: Chat, content: &str, reply_to: Option<&str>, cx: &Context) -> Result<SendOutput> {
    let ids = chat.send(content, reply_to).await?;
    cx.state::<OwnMessages>().remember(&chat, &ids);
    Ok(SendOutput::new("Sent", &chat, ids))
}

/// The latest messages that this tool has sent to the chat that its session answers.
#[derive(Default)]
struct OwnMessages {
    latest_first: Mutex<Vec<String>>,
}

impl OwnMessages {
    fn remember(&self, chat: &Chat, ids: &[Id]) {
        if !chat.is_active {
            return;
        }
        let mut remembered = lock(&self.latest_first);
        remembered.splice(..0, ids.iter().map(Id::to_string));
        remembered.truncate(MAX_REMEMBERED_MESSAGES);
    }

    fn contains(&self, chat: &Chat, id: &str) -> bool {
        chat.is_active && lock(&self.latest_first).iter().any(|remembered| remembered == id)
    }
}
