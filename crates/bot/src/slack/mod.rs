//! Listening to Slack, by Socket Mode.

mod history;
mod messages;

use std::sync::Arc;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use toolrack_api::net::{Connection, Url};
use toolrack_api::{Output, ReplyTarget, Result, error};
use toolrack_chat::{Account, Fault, Service};

use crate::Bot;
use crate::hearing::Heard;
use crate::retry::{Retry, passing};

/// After this much silence comes a ping, and after as much again the connection counts as dead.
const SILENCE: Duration = Duration::from_secs(15);

struct Listener {
    bot: Arc<Bot>,
    account: Account,
    /// The bot's user id.
    me: String,
}

fn broken(cause: impl std::fmt::Display) -> Fault {
    passing(error!(Unavailable, "the connection to Slack broke: {cause}"))
}

impl Listener {
    async fn connect(&self) -> Result<WebSocketStream<Connection>, Fault> {
        let opened = self.account.as_app().exchange("apps.connections.open", &json!({}), None).await;
        let opened = opened.map_err(|Fault(cause, error)| Fault(cause, error.within("with app_token_env")))?;
        let may_be_plain = self.account.address("/").is_ok_and(|url| url.scheme() == "http");
        let url = Url::parse(&opened["url"].text()).ok().filter(|url| url.scheme() == "wss" || may_be_plain);
        let url = url.ok_or_else(|| broken("it gave no wss address"))?;
        let connecting = async {
            let network = self.bot.rack.network();
            let stream = network.connect_to_service(&(&url).into(), url.scheme() == "wss").await.map_err(passing)?;
            tokio_tungstenite::client_async(url.as_str(), stream).await.map_err(broken)
        };
        Ok(timeout(SILENCE * 2, connecting).await.map_err(broken)??.0)
    }

    /// Ends well when Slack asks for a new connection.
    async fn follow(&self, mut socket: WebSocketStream<Connection>, retry: &mut Retry) -> Result<(), Fault> {
        let mut is_pinged = false;
        loop {
            let Ok(frame) = timeout(SILENCE, socket.next()).await else {
                if std::mem::replace(&mut is_pinged, true) {
                    return Err(broken("it has gone silent"));
                }
                socket.send(Message::Ping(Default::default())).await.map_err(broken)?;
                continue;
            };
            is_pinged = false;
            let Message::Text(text) = frame.ok_or_else(|| broken("it was closed"))?.map_err(broken)? else { continue };
            let envelope: Value = serde_json::from_str(&text).unwrap_or_default();
            match envelope["type"].as_str().unwrap_or_default() {
                "hello" => {
                    self.catch_up().await.map_err(passing)?;
                    self.bot.set_to_work(Service::Slack);
                    *retry = Retry::default();
                }
                "disconnect" if envelope["reason"] == "link_disabled" => return Err(broken("Socket Mode is off")),
                "disconnect" => return Ok(()),
                kind => self.take(kind, &envelope["payload"]).map_err(passing)?,
            }
            if let Some(id) = envelope.get("envelope_id") {
                socket.send(json!({ "envelope_id": id }).to_string().into()).await.map_err(broken)?;
            }
        }
    }

    fn take(&self, kind: &str, payload: &Value) -> Result<()> {
        match kind {
            "events_api" => self.hear(&payload["event"]["channel"].text(), &payload["event"]),
            "slash_commands" if payload["command"].is_string() => {
                let spot = ReplyTarget { chat: payload["channel_id"].text(), ..ReplyTarget::default() };
                let text = format!("{} {}", payload["command"].text(), payload["text"].as_str().unwrap_or_default());
                let (user, time) = (payload["user_id"].text(), jiff::Timestamp::now().as_second());
                let heard =
                    Heard { spot, name: user.clone(), user, text, time, is_addressed: true, ..Heard::default() };
                self.bot.hear(Service::Slack, &heard, |_| true)
            }
            "interactive" if payload["type"] == "block_actions" => {
                let (user, choice) = (payload["user"]["id"].text(), payload["actions"][0]["value"].text());
                if let Err(refusal) = self.bot.decide(Service::Slack, &user, &choice) {
                    let mut fields = json!({ "channel": payload["channel"]["id"], "user": user, "text": refusal });
                    payload["message"].get("thread_ts").into_iter().for_each(|ts| fields["thread_ts"] = ts.clone());
                    let account = self.account.clone();
                    tokio::spawn(async move { account.exchange("chat.postEphemeral", &fields, None).await });
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

pub(crate) async fn listen(bot: Arc<Bot>, account: Account) -> Result<()> {
    let nothing = json!({});
    let me = Retry::until_answered(&bot, || account.exchange("auth.test", &nothing, None)).await?;
    let (listener, mut retry) = (Listener { bot, account, me: me["user_id"].text() }, Retry::default());
    let mut socket = Ok(Retry::until_answered(&listener.bot, || listener.connect()).await?);
    listener.bot.log(format_args!("listening to Slack as @{}", me["user"].text()));
    loop {
        let ended = async { listener.follow(socket?, &mut retry).await }.await;
        match ended {
            Ok(()) => tokio::time::sleep(Duration::from_millis(100)).await,
            Err(fault) => retry.after(fault, &listener.bot).await,
        }
        socket = listener.connect().await;
    }
}
