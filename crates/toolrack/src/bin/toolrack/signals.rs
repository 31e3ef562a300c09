//! The signals that tell a server to stop.

use std::io;

use toolrack::{Error, Result, error};

/// Starts to listen at once. The future completes when the process is told to end.
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (interrupt, terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt()), signal(SignalKind::terminate()))
    };
    #[cfg(windows)]
    let (interrupt, terminate) = (tokio::signal::windows::ctrl_c(), tokio::signal::windows::ctrl_close());

    let mut interrupt = interrupt.map_err(cannot_listen)?;
    let mut terminate = terminate.map_err(cannot_listen)?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

fn cannot_listen(cause: io::Error) -> Error {
    error!(Failed, "cannot wait for signals: {cause}").with_source(cause)
}
