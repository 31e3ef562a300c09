//! How long an action in a tab may take.

use std::time::Duration;

use tokio::time::Instant;

use crate::args::{Action, Args};

/// For an element to become ready.
const DEFAULT_ELEMENT_TIMEOUT: Duration = Duration::from_secs(5);
/// For a page to load, a script to run, or a snapshot or a picture to be taken.
const DEFAULT_PAGE_TIMEOUT: Duration = Duration::from_secs(20);
/// What an action on an element gets beyond the wait for it.
const ACTING_TIME: Duration = Duration::from_secs(10);
/// Kept back from the call's time, to stop a script that holds the page.
const CLEAN_UP_TIME: Duration = Duration::from_secs(3);
/// The cap on a timeout is never lower than this, however little time the call has.
const LOWEST_CAP: Duration = Duration::from_secs(1);

pub(crate) struct Deadlines {
    /// The `timeout` argument, with its default and its cap applied.
    pub timeout: Duration,
    /// When to stop waiting for the target.
    pub element: Instant,
    /// When to give up the whole action.
    pub action: Instant,
}

impl Deadlines {
    /// `call_timeout` is when the gate would drop the call. That must not come first, since a script that holds the
    /// page would then go on.
    pub fn starting_now(args: &Args, call_timeout: Duration) -> Self {
        let requested = args.timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let cap = call_timeout.saturating_sub(ACTING_TIME + CLEAN_UP_TIME).max(LOWEST_CAP);
        let now = Instant::now();

        let element_timeout = requested.unwrap_or(DEFAULT_ELEMENT_TIMEOUT).min(cap);
        let element = now + element_timeout;
        if works_on_whole_page(args.action) {
            let timeout = requested.unwrap_or(DEFAULT_PAGE_TIMEOUT).min(cap);
            Self { timeout, element, action: now + timeout }
        } else {
            Self { timeout: element_timeout, element, action: element + ACTING_TIME }
        }
    }
}

fn works_on_whole_page(action: Action) -> bool {
    matches!(
        action,
        Action::OpenTab
            | Action::Navigate
            | Action::Back
            | Action::Forward
            | Action::Reload
            | Action::Evaluate
            | Action::Screenshot
            | Action::Snapshot
    )
}
