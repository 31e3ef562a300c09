//! Ending in good order.

use toolrack_api::{Result, error};

/// Completes when the process is told to end.
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (interrupt, terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt()), signal(SignalKind::terminate()))
    };
    #[cfg(windows)]
    let (interrupt, terminate) = (tokio::signal::windows::ctrl_c(), tokio::signal::windows::ctrl_close());
    let deaf = |cause| error!(Failed, "cannot wait for signals: {cause}");
    let (mut interrupt, mut terminate) = (interrupt.map_err(deaf)?, terminate.map_err(deaf)?);
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
    })
}
