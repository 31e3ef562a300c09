//! `message`.

use schemars::JsonSchema;
use serde::Deserialize;
use toolrack_core::{Context, Declaration, Plan, Rendered, Result, Tool, bail};

use crate::chat::{Chat, Service};

pub(crate) const SERVICES: [Service; 2] = [Service::Telegram, Service::Slack];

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
    /// telegram:CHAT or slack:CHANNEL
    channel: Option<String>,
    /// Markdown; for react, the emoji
    content: Option<String>,
    message_id: Option<String>,
}

impl Tool for Message {
    type Args = Args;
    type Prepared = (Chat, Args);
    type Output = Rendered;

    fn declaration(&self) -> Declaration {
        crate::sending("message", "Send, answer, edit, delete or react to a chat message. Long text is split.")
            .keywords("telegram slack post notify")
            .unless(|view| Service::lacking(&SERVICES, view))
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Self::Prepared>> {
        if args.action != Action::Send && args.message_id.as_deref().is_none_or(str::is_empty) {
            bail!(InvalidArguments, "this action needs message_id");
        }
        if args.action != Action::Delete && args.content.is_none() {
            bail!(InvalidArguments, "this action needs content");
        }
        Chat::named(args.channel.as_deref(), &SERVICES, cx)?.plan(args)
    }

    async fn run(&self, (mut chat, args): Self::Prepared, cx: &Context) -> Result<Rendered> {
        let (content, id) = (args.content.unwrap_or_default(), args.message_id.unwrap_or_default());
        match args.action {
            Action::Send => chat.send(&content, None, cx).await,
            Action::Reply => chat.send(&content, Some(&id), cx).await,
            Action::Edit => chat.edit(&id, &content, cx).await,
            Action::Delete => chat.delete(&id, cx).await,
            Action::React => chat.react(&id, &content, false, cx).await,
        }
    }
}
