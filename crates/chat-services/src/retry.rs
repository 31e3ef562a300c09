//! Waiting between tries, for work that must outlast an outage.

use std::time::Duration;

use toolrack_api::Result;
use toolrack_api::net::Backoff;

use crate::{Failure, FailureKind, Host};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const LONGEST_RATE_LIMIT: Duration = Duration::from_secs(24 * 60 * 60);

/// Pauses that grow. A failure is logged once, not at each try.
pub struct Retry {
    host: Host,
    backoff: Backoff,
    last_logged: String,
}

impl Retry {
    /// Starts with the shortest pause.
    pub fn new(host: &Host) -> Self {
        Self { host: host.clone(), backoff: Backoff::new(FIRST_PAUSE, LONGEST_PAUSE), last_logged: String::new() }
    }

    /// Starts over, after a success.
    pub(crate) fn reset(&mut self) {
        *self = Self::new(&self.host);
    }

    /// Waits until it is time for the next try.
    pub async fn wait_after(&mut self, failure: Failure) {
        if failure.error.message != self.last_logged {
            self.host.log(format_args!("{}; trying again", failure.error.message));
            self.last_logged = failure.error.message;
        }

        // A rate limit can only lengthen the pause, so that a service that keeps asking for none is not flooded.
        let mut pause = self.backoff.next_pause(None).unwrap_or(LONGEST_PAUSE);
        if let FailureKind::RateLimited(limit) = failure.kind {
            pause = pause.max(limit.min(LONGEST_RATE_LIMIT));
        }
        tokio::time::sleep(pause).await;
    }

    /// Tries until it works, unless the service says that it never will. `attempt` must be safe to repeat.
    pub(crate) async fn until_answered<T, F>(mut self, attempt: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        loop {
            let failure = match attempt().await {
                Ok(answer) => return Ok(answer),
                Err(failure) => failure,
            };
            match failure.kind {
                FailureKind::Down | FailureKind::RateLimited(_) | FailureKind::Unconfirmed => {
                    self.wait_after(failure).await;
                }
                FailureKind::Moved(_) | FailureKind::BadToken | FailureKind::Refused => return Err(failure.error),
            }
        }
    }
}
