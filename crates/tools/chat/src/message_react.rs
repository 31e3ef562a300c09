//! `message_react`.

use schemars::JsonSchema;
use serde::Deserialize;
use toolrack_api::{Context, Declaration, Plan, Rendered, Result, Tool};

use crate::message::SERVICES;
use crate::{Chat, Service};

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

impl Tool for MessageReact {
    type Args = Args;
    type Prepared = (Chat, (String, Args));
    type Output = Rendered;

    fn declaration(&self) -> Declaration {
        crate::sending("message_react", "React to a chat message with an emoji.", crate::probes::reaction)
            .available_if(|view| Service::lacking(&SERVICES, view))
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Self::Prepared>> {
        let chat = Chat::named(args.channel.as_deref(), &SERVICES, cx)?;
        let id = chat.message_meant(args.message_id.clone())?;
        chat.plan((id, args))
    }

    async fn run(&self, (mut chat, (id, args)): Self::Prepared, _: &Context) -> Result<Rendered> {
        chat.react(&id, &args.emoji, args.is_big == Some(true)).await
    }
}
