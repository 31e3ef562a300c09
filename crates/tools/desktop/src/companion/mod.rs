//! The macOS companion app: JSON-RPC on a Unix socket, with one line out and one back on each connection.

mod request;
mod response;

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use toolrack_api::{Context, Error, Output, Result, bail, error};

use self::request::Request;
pub(crate) use self::response::windows_in;
use self::response::{Response, ResultFields, fields_of};
use crate::args::{Action, Args};
use crate::output::{ActionData, DesktopOutput};
use crate::{Settings, picture};

const MAX_RESPONSE_BYTES: u64 = 64 << 20;
/// Relative to the user's home.
const DEFAULT_SOCKETS: [&str; 2] = [".aleph/run/desktop-bridge.sock", ".aleph/bridge.sock"];

/// The companion's socket, if the settings name one or it is in its usual place.
pub(crate) fn socket(cx: &Context) -> Option<PathBuf> {
    let home = cx.scope().roots().folders.user_home.clone().unwrap_or_default();
    if let Some(configured) = &cx.settings::<Settings>().companion_socket {
        let path = configured.strip_prefix("~").unwrap_or(configured);
        return Some(home.join(path));
    }
    DEFAULT_SOCKETS.iter().map(|path| home.join(path)).find(|path| path.exists())
}

pub(crate) async fn perform(socket: &Path, mut args: Args, cx: &Context) -> Result<DesktopOutput> {
    // The companion's `ocr` takes no region, so it is given a picture of that.
    if args.action == Action::Ocr && args.image_base64.is_none() && args.region.is_some() {
        let screenshot = Args { action: Action::Screenshot, region: args.region, ..Args::default() };
        let result = call(socket, &screenshot).await?.unwrap_or_default();
        args.image_base64 = fields_of::<ResultFields>(&result).image_base64;
    }

    let Some(result) = call(socket, &args).await? else {
        let reason = format!("the companion app is not running at {}; start it", socket.display());
        return Ok(DesktopOutput::no_desktop(&reason));
    };

    let fields: ResultFields = fields_of(&result);
    if let Some(encoded) = &fields.image_base64
        && let Ok(bytes) = BASE64_STANDARD.decode(encoded)
    {
        return picture::save_and_show(bytes, cx).await;
    }

    let text = match fields.text.or(fields.tree) {
        Some(text) => text.text(),
        None if result.is_null() => "Done.".to_owned(),
        None => result.text(),
    };
    Ok(DesktopOutput::new(text, ActionData::Companion(into_object(result, args.action))))
}

/// A tool's data is an object, so any other result is put into one.
fn into_object(result: Value, action: Action) -> Map<String, Value> {
    if let Value::Object(object) = result {
        return object;
    }
    let key = if action == Action::WindowList { "windows" } else { "value" };
    Map::from_iter([(key.to_owned(), result)])
}

/// Returns the method's result, or `None` if the app is not running.
async fn call(socket: &Path, args: &Args) -> Result<Option<Value>> {
    let Ok(mut stream) = connect(socket).await else { return Ok(None) };

    let mut request = serde_json::to_vec(&Request::new(args)).map_err(broken_exchange)?;
    request.push(b'\n');
    stream.write_all(&request).await.map_err(broken_exchange)?;

    let mut line = Vec::new();
    let mut reader = BufReader::new(stream.take(MAX_RESPONSE_BYTES));
    reader.read_until(b'\n', &mut line).await.map_err(broken_exchange)?;
    let json: Value = serde_json::from_slice(&line).map_err(broken_exchange)?;

    let response: Response = fields_of(&json);
    if let Some(message) = response.error_message() {
        bail!(Failed, "the companion app says: {message:.500}");
    }
    Ok(Some(response.result))
}

fn broken_exchange(cause: impl std::error::Error + Send + Sync + 'static) -> Error {
    error!(Failed, "the companion app's answer broke off or is not JSON: {cause}").with_source(cause)
}

#[cfg(unix)]
async fn connect(socket: &Path) -> std::io::Result<tokio::net::UnixStream> {
    tokio::net::UnixStream::connect(socket).await
}

#[cfg(windows)]
async fn connect(pipe: &Path) -> std::io::Result<tokio::net::windows::named_pipe::NamedPipeClient> {
    tokio::net::windows::named_pipe::ClientOptions::new().open(pipe)
}
