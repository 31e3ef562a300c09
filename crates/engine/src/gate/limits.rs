//! The limits on a call: its size, its time, and a tool that panics.

use std::time::Duration;

use serde_json::Value;

use toolrack_api::Pending;
use toolrack_api::backend::context_parts;
use toolrack_api::{Context, REQUEST_BYTES, REQUEST_DEPTH, Result, bail, error};
use tracing::Instrument;

/// Tools that call tools may nest this deep.
pub(super) const MAX_NESTING: usize = 16;

pub(super) fn check(args: &Value, nesting: usize) -> Result<()> {
    if nesting > MAX_NESTING {
        bail!(TooLarge, "calls are nested more than {MAX_NESTING} deep");
    }
    let mut bytes = 0;
    // Each value that is still to be measured, with its depth.
    let mut pending = vec![(args, 1)];
    while let Some((value, depth)) = pending.pop() {
        bytes += 1 + value.as_str().map_or(0, str::len);
        if bytes > REQUEST_BYTES || depth > REQUEST_DEPTH {
            bail!(
                TooLarge,
                "the arguments are over 32 MiB or nested deeper than {REQUEST_DEPTH}; send less in one call"
            );
        }
        if let Value::Array(items) = value {
            pending.extend(items.iter().map(|item| (item, depth + 1)));
        }
        if let Value::Object(members) = value {
            for (key, member) in members {
                bytes += key.len();
                pending.push((member, depth + 1));
            }
        }
    }
    Ok(())
}

/// Runs a tool's code until it ends, panics, runs out of time or is cancelled.
pub(super) async fn guarded<T: Send + 'static>(cx: &Context, timeout: Option<Duration>, work: Pending<T>) -> Result<T> {
    let cancel = cx.files().cancel();
    let timeout = timeout.unwrap_or(Duration::MAX);
    let cx = context_parts(cx);
    let name = cx.entry.name();
    let cancelled = || error!(Cancelled, "the call was cancelled");
    if cancel.token().is_cancelled() {
        return Err(cancelled());
    }
    let mut task = tokio::spawn(work.in_current_span());
    let stopped = tokio::select! {
        biased;
        done = &mut task => return done.map_err(|failure| cx.crashed(failure))?,
        () = cancel.token().cancelled() => cancelled(),
        () = tokio::time::sleep(timeout) => {
            error!(Timeout, "{name} did not finish in {timeout:?}; ask for less, or raise tools.{name}.timeout_secs")
        }
    };
    if cancel.abandon() {
        task.abort();
        return Err(stopped);
    }
    // The change is landing, so an error would be a lie.
    task.await.map_err(|failure| cx.crashed(failure))?
}
