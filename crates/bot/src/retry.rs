//! Waiting between tries.

use std::time::Duration;

use toolrack_api::{Error, Result};
use toolrack_chat::{Cause, Fault};

use crate::Bot;
use crate::store::State;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// Pauses that grow. The log hears of a fault once, not at each try.
#[derive(Default)]
pub(crate) struct Retry {
    pause: Duration,
    last: String,
}

impl Retry {
    pub async fn after(&mut self, Fault(cause, error): Fault, bot: &Bot) {
        if error.message != self.last {
            bot.log(format_args!("{}; trying again", error.message));
            self.last = error.message;
        }
        self.pause = (self.pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        let asked = if let Cause::Limited(seconds) = cause { seconds.min(86_400) } else { 0 };
        tokio::time::sleep(self.pause.max(Duration::from_secs(asked))).await;
    }

    /// Tries until it works, unless the service says that it never will.
    pub async fn until_answered<T, F: Future<Output = Result<T, Fault>>>(
        bot: &Bot,
        attempt: impl Fn() -> F,
    ) -> Result<T> {
        let mut retry = Self::default();
        loop {
            match attempt().await {
                Err(fault @ Fault(Cause::Down | Cause::Limited(_) | Cause::Unknown, _)) => {
                    retry.after(fault, bot).await
                }
                outcome => return Ok(outcome?),
            }
        }
    }
}

/// An error that may pass.
pub(crate) fn passing(error: Error) -> Fault {
    Fault(Cause::Down, error)
}

impl Bot {
    /// Changes the store, waiting for as long as the disk is full.
    pub async fn keep<T>(&self, change: impl Fn(&mut State) -> T) -> T {
        let mut retry = Retry::default();
        loop {
            match self.store.change(&change) {
                Ok(outcome) => return outcome,
                Err(error) => retry.after(passing(error), self).await,
            }
        }
    }
}
