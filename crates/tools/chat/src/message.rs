//! `message`.

use std::sync::Mutex;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use toolrack_api::util::lock;
use toolrack_api::{Context, Declaration, Effect, Output, Plan, Rendered, Result, Tier, Tool, bail};

use crate::{Chat, Service};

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
    /// telegram:CHAT or slack:CHANNEL; default: the current chat
    channel: Option<String>,
    /// Markdown; for react, the emoji
    content: Option<String>,
    message_id: Option<String>,
}

/// The latest messages that this tool has sent to the chat that its session answers.
#[derive(Default)]
struct Sent(Mutex<Vec<String>>);

impl Sent {
    const KEPT: usize = 1000;

    fn add(&self, chat: &Chat, ids: &Value) {
        let mut sent = lock(&self.0);
        sent.splice(..0, ids.as_array().filter(|_| chat.is_answered).into_iter().flatten().map(Value::text));
        sent.truncate(Self::KEPT);
    }

    fn has(&self, chat: &Chat, id: &str) -> bool {
        chat.is_answered && lock(&self.0).iter().any(|sent| sent == id)
    }
}

impl Tool for Message {
    type Args = Args;
    type Prepared = (Chat, Args);
    type Output = Rendered;

    fn declaration(&self) -> Declaration {
        crate::sending(
            "message",
            "Send, answer, edit, delete or react to a chat message. Long text is split.",
            crate::probes::message,
        )
        .keywords("telegram slack post notify")
        .available_if(|view| Service::lacking(&SERVICES, view))
    }

    async fn plan(&self, mut args: Args, cx: &Context) -> Result<Plan<Self::Prepared>> {
        if args.action != Action::Delete && args.content.is_none() {
            bail!(InvalidArguments, "this action needs content");
        }
        let chat = Chat::named(args.channel.as_deref(), &SERVICES, cx)?;
        match args.action {
            Action::Reply | Action::React => args.message_id = Some(chat.message_meant(args.message_id)?),
            Action::Edit | Action::Delete if args.message_id.as_deref().is_none_or(str::is_empty) => {
                bail!(InvalidArguments, "this action needs message_id")
            }
            _ => {}
        }
        // Where the bot is an admin it can delete what others wrote, and an edit could reword a question to the owner.
        let is_more_than_answering = matches!(args.action, Action::Edit | Action::Delete)
            && !cx.state::<Sent>().has(&chat, args.message_id.as_deref().unwrap_or_default());
        let plan = chat.plan(args)?;
        Ok(if is_more_than_answering { plan.needs(Effect::External, Tier::T2) } else { plan })
    }

    async fn run(&self, (mut chat, args): Self::Prepared, cx: &Context) -> Result<Rendered> {
        let (content, id) = (args.content.unwrap_or_default(), args.message_id.unwrap_or_default());
        match args.action {
            Action::Send | Action::Reply => {
                let sent = chat.send(&content, (args.action == Action::Reply).then_some(&id)).await?;
                cx.state::<Sent>().add(&chat, &sent.data["message_ids"]);
                Ok(sent)
            }
            Action::Edit => chat.edit(&id, &content).await,
            Action::Delete => chat.delete(&id).await,
            Action::React => chat.react(&id, &content, false).await,
        }
    }
}
