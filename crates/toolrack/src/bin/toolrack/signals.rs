//! The signals that tell toolrack to stop.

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

/// For a command that is no server: SIGTERM, and SIGINT if `on_interrupt`, end it only between changes to files.
///
/// It listens on a thread of its own, since the main one may be waiting for input.
#[cfg(unix)]
pub fn exit_between_changes(on_interrupt: bool) -> Result<()> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut kinds = vec![SignalKind::terminate()];
    if on_interrupt {
        kinds.push(SignalKind::interrupt());
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().map_err(cannot_listen)?;
    for kind in kinds {
        let _in_runtime = runtime.enter();
        let mut arrivals = signal(kind).map_err(cannot_listen)?;
        runtime.spawn(async move {
            arrivals.recv().await;
            toolrack_engine::stop_changes();
            // As a shell reports an end by this signal.
            std::process::exit(128 + kind.as_raw_value());
        });
    }
    let listen = move || runtime.block_on(std::future::pending::<()>());
    std::thread::Builder::new().name("signals".into()).spawn(listen).map_err(cannot_listen)?;
    Ok(())
}

/// Windows ends a process without asking. The next start completes or reverts its change.
#[cfg(not(unix))]
pub fn exit_between_changes(_: bool) -> Result<()> {
    Ok(())
}

fn cannot_listen(cause: io::Error) -> Error {
    error!(Failed, "cannot wait for signals: {cause}").with_source(cause)
}
