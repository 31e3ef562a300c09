//! `message_react`.

use schemars::JsonSchema;
use serde::Deserialize;
use toolrack_core::{Context, Declaration, Plan, Rendered, Result, Tool};

use crate::chat::{Chat, Service};
use crate::message::SERVICES;

pub(crate) struct MessageReact;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// On Telegram the emoji, on Slack its name
    emoji: String,
    message_id: String,
    /// telegram:CHAT or slack:CHANNEL
    channel: Option<String>,
    /// Telegram's large animation
    is_big: Option<bool>,
}

impl Tool for MessageReact {
    type Args = Args;
    type Prepared = (Chat, Args);
    type Output = Rendered;

    fn declaration(&self) -> Declaration {
        crate::sending("message_react", "React to a chat message with an emoji.")
            .unless(|view| Service::lacking(&SERVICES, view))
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Self::Prepared>> {
        Chat::named(args.channel.as_deref(), &SERVICES, cx)?.plan(args)
    }

    async fn run(&self, (mut chat, args): Self::Prepared, cx: &Context) -> Result<Rendered> {
        chat.react(&args.message_id, &args.emoji, args.is_big == Some(true), cx).await
    }
}
