//! The link between `toolrack console` and each other toolrack of this user.
//!
//! The console listens on a socket in the private state, beside a file with two secrets. A toolrack that finds the file
//! connects, sends one secret, and then answers HTTP/2 on that connection as if it had been called. The console's
//! requests carry the other secret. So a toolrack opens no port, and with no console it only looks for that file.
//!
//! `joining` is a toolrack's side. `hub` and `forwarding` are the console's.

mod forwarding;
mod hub;
mod joining;
mod socket;

use std::path::PathBuf;

pub(crate) use forwarding::{OWN_ID, console_routes};
pub(crate) use hub::Hub;
pub(crate) use joining::link_app;
pub use joining::{ConsoleLink, link_to_console};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use toolrack_api::fs::Folders;

/// It changes if the two sides could no longer understand each other.
const FORMAT: u64 = 1;
const MAX_GREETING_BYTES: u32 = 4096;

/// What the console leaves for toolracks to find.
#[derive(Clone, Serialize, Deserialize)]
struct Invitation {
    format: u64,
    /// Only where there are no sockets with names.
    port: u16,
    secret_of_servers: String,
    secret_of_console: String,
}

/// The first thing that a toolrack sends.
#[derive(Serialize, Deserialize)]
struct Hello {
    secret: String,
    id: String,
}

/// The console's answer.
#[derive(Serialize, Deserialize)]
struct Welcome {
    /// Its address in a browser.
    url: String,
}

fn folder(folders: &Folders) -> PathBuf {
    folders.state.join("console")
}

fn invitation_file(folders: &Folders) -> PathBuf {
    folder(folders).join("link.json")
}

/// Its length comes first, so that the reader takes nothing of what follows.
async fn send(stream: &mut socket::Stream, greeting: &impl Serialize) -> std::io::Result<()> {
    let json = serde_json::to_vec(greeting)?;
    stream.write_all(&[&(json.len() as u32).to_be_bytes(), json.as_slice()].concat()).await
}

async fn receive<T: serde::de::DeserializeOwned>(stream: &mut socket::Stream) -> std::io::Result<T> {
    let length = stream.read_u32().await?.min(MAX_GREETING_BYTES);
    let mut json = vec![0; length as usize];
    stream.read_exact(&mut json).await?;
    Ok(serde_json::from_slice(&json)?)
}
