//! The macOS companion app: JSON-RPC on a Unix socket, with one line out and one back on each connection.

use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use toolrack_api::{Context, Illustrated, Output, Result, bail, error};

use crate::desktop::{Action, Args};

const MAX_ANSWER_BYTES: u64 = 64 << 20;

/// The parameters of each method, as `theirs` or `theirs=ours`.
fn parameters(action: Action) -> &'static str {
    match action {
        Action::Screenshot => "region",
        Action::Ocr => "image_base64",
        Action::AxTree => "app_bundle_id=app",
        Action::Snapshot => "app_bundle_id=app max_depth include_non_interactive",
        Action::Click | Action::DoubleClick => "ref x y button",
        Action::Hover => "ref x y",
        Action::Scroll => "ref x y delta_x delta_y",
        Action::Drag => "start_ref=ref start_x=x start_y=y end_ref end_x end_y duration_ms",
        Action::TypeText => "ref text",
        Action::KeyCombo => "keys",
        Action::Paste => "text",
        Action::LaunchApp => "bundle_id=app",
        Action::FocusWindow => "window_id",
        Action::WindowList => "",
    }
}

#[cfg(unix)]
async fn connect(socket: &Path) -> std::io::Result<tokio::net::UnixStream> {
    tokio::net::UnixStream::connect(socket).await
}

#[cfg(windows)]
async fn connect(pipe: &Path) -> std::io::Result<tokio::net::windows::named_pipe::NamedPipeClient> {
    tokio::net::windows::named_pipe::ClientOptions::new().open(pipe)
}

/// `None` if the app is not running.
async fn call(socket: &Path, args: &Args) -> Result<Option<Value>> {
    let Ok(mut stream) = connect(socket).await else { return Ok(None) };
    let given = json!(args);
    let pairs = parameters(args.action).split_whitespace().map(|name| name.split_once('=').unwrap_or((name, name)));
    let params: Map<_, _> = pairs
        .filter(|(_, ours)| !given[ours].is_null())
        .map(|(theirs, ours)| (theirs.into(), given[ours].clone()))
        .collect();
    let request = json!({ "jsonrpc": "2.0", "id": "1", "method": format!("desktop.{}", given["action"].text()), "params": params });
    let (mut line, broken) = (Vec::new(), |cause: &dyn std::fmt::Display| {
        error!(Failed, "the companion app's answer broke off or is not JSON: {cause}")
    });
    stream.write_all(format!("{request}\n").as_bytes()).await.map_err(|cause| broken(&cause))?;
    BufReader::new(stream.take(MAX_ANSWER_BYTES)).read_until(b'\n', &mut line).await.map_err(|cause| broken(&cause))?;
    let answer: Value = serde_json::from_slice(&line).map_err(|cause| broken(&cause))?;
    if let Some(refusal) = answer.get("error").filter(|refusal| !refusal.is_null()) {
        bail!(Failed, "the companion app says: {:.500}", refusal.get("message").unwrap_or(refusal).text());
    }
    Ok(Some(answer["result"].clone()))
}

pub(crate) async fn perform(socket: &Path, mut args: Args, cx: &Context) -> Result<Illustrated> {
    if args.action == Action::Ocr && args.image_base64.is_none() && args.region.is_some() {
        let taken = call(socket, &Args { action: Action::Screenshot, ..args.clone() }).await?.unwrap_or_default();
        args.image_base64 = taken["image_base64"].as_str().map(Into::into);
    }
    args.keys = args.keys.map(|keys| crate::keyboard::split(&keys).map(Into::into).collect());
    let Some(result) = call(socket, &args).await? else {
        return Ok(crate::absent(&format!("the companion app is not running at {}; start it", socket.display())));
    };
    if let Some(bytes) = result["image_base64"].as_str().and_then(|encoded| BASE64_STANDARD.decode(encoded).ok()) {
        return crate::local::picture(bytes, cx).await;
    }
    let text = if result.is_null() {
        "Done.".into()
    } else {
        result.get("text").or(result.get("tree")).unwrap_or(&result).text()
    };
    let key = if args.action == Action::WindowList { "windows" } else { "value" };
    Ok(crate::says(text, if result.is_object() { result } else { json!({ key: result }) }))
}
