//! Stopping a call, up to its point of no return.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};

use tokio_util::sync::CancellationToken;

use crate::{Result, bail};

const RUNNING: u8 = 0;
const COMMITTED: u8 = 1;
const ABANDONED: u8 = 2;

/// The stop signal of one call.
///
/// A timeout must not be reported for a change that then lands. So the gate [abandons](Self::abandon) a call and the
/// work [commits](Self::commit) to it, and only the first of the two succeeds.
#[derive(Debug, Clone, Default)]
pub struct Cancel {
    token: CancellationToken,
    state: Arc<AtomicU8>,
}

impl Cancel {
    /// A signal that also fires when `parent` does.
    pub fn under(parent: &CancellationToken) -> Self {
        Self { token: parent.child_token(), state: Arc::default() }
    }

    /// Fires when the call should stop.
    pub fn token(&self) -> &CancellationToken {
        &self.token
    }

    /// Whether the gate has given the call up. Cheap enough for an inner loop.
    pub fn is_abandoned(&self) -> bool {
        self.state.load(SeqCst) == ABANDONED
    }

    /// Fails once the gate has given the call up.
    pub fn check(&self) -> Result<()> {
        if self.is_abandoned() {
            bail!(Cancelled, "the call was cancelled");
        }
        Ok(())
    }

    /// Gives the call up. False if it has committed, in which case its result is worth waiting for.
    pub fn abandon(&self) -> bool {
        self.token.cancel();
        self.state.compare_exchange(RUNNING, ABANDONED, SeqCst, SeqCst) != Err(COMMITTED)
    }

    /// Passes the point of no return, unless the call was given up first.
    pub fn commit(&self) -> Result<()> {
        let _ = self.state.compare_exchange(RUNNING, COMMITTED, SeqCst, SeqCst);
        self.check()
    }
}
