//! `message_react`.

use schemars::JsonSchema;
use serde::Deserialize;
use toolrack_api::{Context, Declaration, Plan, Result, Tool};
use toolrack_chat_services::Reaction;

use crate::recipients::{find_chat, message_id_or_active};
use crate::self_tests;
use crate::sending::{self, PreparedSend, SendOutput, message_services, missing_setup};

pub(crate) struct MessageReact;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// On Telegram the emoji, on Slack its name
    emoji: String,
    /// Default: the message that is being answered
    message_id: Option<String>,
    /// telegram:CHAT or slack:CHANNEL; default: the current chat
    channel: Option<String>,
    /// Telegram's large animation
    is_big: Option<bool>,
}

pub(crate) struct PreparedReaction {
    message_id: String,
    emoji: String,
    is_big: bool,
}

impl Tool for MessageReact {
    type Args = Args;
    type Prepared = PreparedSend<PreparedReaction>;
    type Output = SendOutput;

    fn declaration(&self) -> Declaration {
        sending::declaration("message_react", "React to a chat message with an emoji.", self_tests::reaction)
            .available_if(|view| missing_setup(&message_services(), view))
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Self::Prepared>> {
        let chat = find_chat(args.channel.as_deref(), &message_services(), cx)?;
        let message_id = message_id_or_active(args.message_id, &chat)?;
        sending::plan(chat, PreparedReaction { message_id, emoji: args.emoji, is_big: args.is_big.unwrap_or(false) })
    }

    async fn run(&self, prepared: Self::Prepared, cx: &Context) -> Result<SendOutput> {
        let mut chat = prepared.chat(cx);
        let PreparedReaction { message_id, emoji, is_big } = prepared.payload;
        let id = chat.react(&message_id, Reaction { emoji: &emoji, is_big }).await?;
        Ok(SendOutput::new("Reacted to", &chat, vec![id]))
    }
}
