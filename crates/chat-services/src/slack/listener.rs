//! Listening to Slack, by Socket Mode.

use std::fmt::Display;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message as Frame;
use toolrack_api::net::{Connection, Destination, Url};
use toolrack_api::{Result, error};

use super::requests::{Acknowledgement, PostEphemeral};
use super::responses::{Envelope, EventPayload, Identity, Interaction, SocketAddress};
use crate::wire::{NoFields, decode, encode};
use crate::{Account, ApiCall, Failure, Inbox, Retry};

/// After this much silence comes a ping, and after as much again the connection counts as dead.
const MAX_SILENCE: Duration = Duration::from_secs(15);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const RECONNECT_PAUSE: Duration = Duration::from_millis(100);

type Socket = WebSocketStream<Connection>;

pub(super) async fn listen(account: Account, inbox: Box<dyn Inbox>) -> Result<()> {
    let me: Identity = account.query(|| ApiCall::json("auth.test", &NoFields {})).await?;
    let listener = Listener { account, inbox, bot_user_id: me.user_id.to_string() };
    let host = &listener.account.host;

    // A refusal ends the bot only at the start. Later ones are waited out.
    let first_socket = Retry::new(host).until_answered(|| listener.connect()).await?;
    host.log(format_args!("listening to Slack as @{}", me.user));

    let mut retry = Retry::new(host);
    let mut connection = Ok(first_socket);
    loop {
        let ended = match connection {
            Ok(socket) => listener.read_until_disconnect(socket, &mut retry).await,
            Err(failure) => Err(failure),
        };
        match ended {
            Ok(()) => tokio::time::sleep(RECONNECT_PAUSE).await,
            Err(failure) => retry.wait_after(failure).await,
        }
        connection = listener.connect().await;
    }
}

pub(super) struct Listener {
    pub account: Account,
    pub inbox: Box<dyn Inbox>,
    pub bot_user_id: String,
}

impl Listener {
    async fn connect(&self) -> Result<Socket, Failure> {
        let url = self.socket_url().await?;
        timeout(CONNECT_TIMEOUT, self.open_socket(&url)).await.map_err(broken)?
    }

    /// Asks where to connect, which takes the app-level token.
    async fn socket_url(&self) -> Result<Url, Failure> {
        let mut app = self.account.clone();
        app.settings.token_env.clone_from(&self.account.settings.app_token_env);

        let address: SocketAddress = match app.send(ApiCall::json(super::OPEN_SOCKET, &NoFields {})).await {
            Ok(response) => decode(response),
            Err(failure) => return Err(Failure::new(failure.kind, failure.error.within("with app_token_env"))),
        };

        let may_be_unencrypted = self.account.url("/").is_ok_and(|url| url.scheme() == "http");
        match Url::parse(&address.url) {
            Ok(url) if url.scheme() == "wss" || may_be_unencrypted => Ok(url),
            _ => Err(broken("it gave no wss address")),
        }
    }

    async fn open_socket(&self, url: &Url) -> Result<Socket, Failure> {
        let network = &self.account.network;
        let uses_tls = url.scheme() == "wss";
        let stream = network.connect_to_service(&Destination::from(url), uses_tls).await.map_err(Failure::temporary)?;
        let (socket, _response) = tokio_tungstenite::client_async(url.as_str(), stream).await.map_err(broken)?;
        Ok(socket)
    }

    /// Handles what comes on one connection. It ends with `Ok` when Slack asks for a new one.
    async fn read_until_disconnect(&self, mut socket: Socket, retry: &mut Retry) -> Result<(), Failure> {
        loop {
            let envelope = next_envelope(&mut socket).await?;
            match envelope.kind.as_str() {
                "hello" => {
                    self.catch_up().await.map_err(Failure::temporary)?;
                    self.inbox.caught_up();
                    retry.reset();
                }
                "disconnect" if envelope.reason == "link_disabled" => return Err(broken("Socket Mode is off")),
                "disconnect" => return Ok(()),
                "events_api" => {
                    let EventPayload { event } = decode(envelope.payload);
                    self.receive_message(&event.channel.to_string(), &event).await.map_err(Failure::temporary)?;
                }
                "slash_commands" => self.receive_command(decode(envelope.payload)).await.map_err(Failure::temporary)?,
                "interactive" => self.handle_interaction(decode(envelope.payload)),
                _ => {}
            }

            // What the envelope held is stored by now.
            if let Some(envelope_id) = envelope.envelope_id {
                let acknowledgement = encode(&Acknowledgement { envelope_id }).to_string();
                socket.send(Frame::text(acknowledgement)).await.map_err(broken)?;
            }
        }
    }

    fn handle_interaction(&self, interaction: Interaction) {
        if interaction.kind != "block_actions" {
            return;
        }
        let user = interaction.user.id.to_string();
        let button = interaction.actions.into_iter().next().unwrap_or_default();

        if let Err(refusal) = self.inbox.press_button(&user, &button.value) {
            let notice = PostEphemeral {
                channel: interaction.channel.id,
                user,
                text: refusal,
                thread_ts: interaction.message.thread_ts,
            };
            self.account.send_in_background(ApiCall::json("chat.postEphemeral", &notice));
        }
    }
}

/// Waits for the next frame of text, and meanwhile checks that the connection is alive.
async fn next_envelope(socket: &mut Socket) -> Result<Envelope, Failure> {
    let mut is_ping_unanswered = false;
    loop {
        let Ok(received) = timeout(MAX_SILENCE, socket.next()).await else {
            if is_ping_unanswered {
                return Err(broken("it has gone silent"));
            }
            socket.send(Frame::Ping(Default::default())).await.map_err(broken)?;
            is_ping_unanswered = true;
            continue;
        };

        match received {
            Some(Ok(Frame::Text(text))) => return Ok(decode(serde_json::from_str(&text).unwrap_or_default())),
            Some(Ok(_)) => is_ping_unanswered = false,
            Some(Err(cause)) => return Err(broken(cause)),
            None => return Err(broken("it was closed")),
        }
    }
}

/// The cause is not kept as a source, since it may hold the socket's address, which is a secret.
fn broken(cause: impl Display) -> Failure {
    Failure::temporary(error!(Unavailable, "the connection to Slack broke: {cause}"))
}
