//! Limits on how many calls run at once.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use toolrack_api::{Result, error};

/// The limits that a call counts towards, each with the setting that raises it. By default there is none.
#[derive(Clone, Default)]
pub struct Slots(Vec<(Arc<Semaphore>, &'static str)>);

impl Slots {
    /// These limits and one more.
    #[must_use]
    pub fn and(mut self, limit: Arc<Semaphore>, setting: &'static str) -> Self {
        self.0.push((limit, setting));
        self
    }

    /// The call counts for as long as it keeps what this gives.
    pub fn take(&self) -> Result<Vec<OwnedSemaphorePermit>> {
        let mut taken = Vec::new();
        for (limit, setting) in &self.0 {
            let too_busy = |_| error!(Unavailable, "too many calls are running; try again shortly, or raise {setting}");
            taken.push(limit.clone().try_acquire_owned().map_err(too_busy)?);
        }
        Ok(taken)
    }
}
