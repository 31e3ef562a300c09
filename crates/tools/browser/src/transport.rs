//! Carries DevTools messages over pipes or a WebSocket.
//!
//! The reading tasks hold only a weak handle, so dropping the last `DevTools` handle closes the connection.

use std::sync::{Arc, Weak};

use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::mpsc::{self, UnboundedReceiver};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use toolrack_api::{Error, Result, error};
use url::Url;

use crate::devtools::DevTools;

const PIPE_BUFFER_BYTES: usize = 256 << 10;

type Socket = WebSocketStream<TcpStream>;

/// On a pipe, each message ends in a NUL.
pub(crate) fn over_pipes(
    to_browser: impl AsyncWrite + Unpin + Send + 'static,
    from_browser: impl AsyncRead + Unpin + Send + 'static,
) -> Arc<DevTools> {
    let (sender, outgoing) = mpsc::unbounded_channel();
    let devtools = DevTools::new(sender);
    tokio::spawn(write_to_pipe(outgoing, to_browser));
    tokio::spawn(read_from_pipe(from_browser, Arc::downgrade(&devtools)));
    devtools
}

async fn write_to_pipe(mut outgoing: UnboundedReceiver<String>, mut pipe: impl AsyncWrite + Unpin) {
    while let Some(mut message) = outgoing.recv().await {
        message.push('\0');
        if pipe.write_all(message.as_bytes()).await.is_err() {
            break;
        }
    }
}

async fn read_from_pipe(pipe: impl AsyncRead + Unpin, devtools: Weak<DevTools>) {
    let mut messages = BufReader::with_capacity(PIPE_BUFFER_BYTES, pipe).split(b'\0');
    while let Ok(Some(message)) = messages.next_segment().await {
        let Some(devtools) = devtools.upgrade() else { return };
        devtools.receive(message);
    }
    if let Some(devtools) = devtools.upgrade() {
        devtools.close();
    }
}

pub(crate) async fn over_websocket(url: &Url) -> Result<Arc<DevTools>> {
    let host = url.host_str().unwrap_or_default();
    let port = url.port_or_known_default().unwrap_or(80);
    let stream = TcpStream::connect(format!("{host}:{port}")).await.map_err(cannot_attach)?;
    let _ = stream.set_nodelay(true);

    let unlimited = WebSocketConfig::default().max_message_size(None).max_frame_size(None);
    let handshake = tokio_tungstenite::client_async_with_config(url.as_str(), stream, Some(unlimited));
    let (socket, _response) = handshake.await.map_err(cannot_attach)?;
    let (to_browser, from_browser) = socket.split();

    let (sender, outgoing) = mpsc::unbounded_channel();
    let devtools = DevTools::new(sender);
    tokio::spawn(write_to_socket(outgoing, to_browser));
    tokio::spawn(read_from_socket(from_browser, Arc::downgrade(&devtools)));
    Ok(devtools)
}

fn cannot_attach(cause: impl std::error::Error + Send + Sync + 'static) -> Error {
    error!(Unavailable, "cannot attach to the browser in browser.connect: {cause}").with_source(cause)
}

async fn write_to_socket(mut outgoing: UnboundedReceiver<String>, mut socket: SplitSink<Socket, Message>) {
    while let Some(message) = outgoing.recv().await {
        if socket.send(message.into()).await.is_err() {
            break;
        }
    }
    let _ = socket.close().await;
}

async fn read_from_socket(mut socket: SplitStream<Socket>, devtools: Weak<DevTools>) {
    while let Some(Ok(message)) = socket.next().await {
        let Some(devtools) = devtools.upgrade() else { return };
        devtools.receive(message.into_data().into());
    }
    if let Some(devtools) = devtools.upgrade() {
        devtools.close();
    }
}
