//! How long to wait before trying again.

use std::time::Duration;

/// Pauses that double from one try to the next. Every retry loop in toolrack uses it.
///
/// ```
/// use std::time::Duration;
/// # use toolrack_net::Backoff;
///
/// let mut backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(30)).retries(2);
/// assert_eq!(backoff.next_pause(None), Some(Duration::from_secs(1)));
/// assert_eq!(backoff.next_pause(Some(Duration::from_secs(7))), Some(Duration::from_secs(7)));
/// assert_eq!(backoff.next_pause(None), None);
/// ```
#[derive(Debug, Clone)]
pub struct Backoff {
    next: Duration,
    longest: Duration,
    longest_asked: Duration,
    retries_left: Option<usize>,
}

impl Backoff {
    /// Pauses from `first` up to `longest`, without end.
    pub fn new(first: Duration, longest: Duration) -> Self {
        Self { next: first, longest, longest_asked: Duration::MAX, retries_left: None }
    }

    /// Gives up after this many pauses.
    pub fn retries(mut self, count: usize) -> Self {
        self.retries_left = Some(count);
        self
    }

    /// Gives up if a server asks for a longer pause than this.
    pub fn longest_asked(mut self, pause: Duration) -> Self {
        self.longest_asked = pause;
        self
    }

    /// The pause before the next try, or `None` to give up. `asked` is what the server wants, which takes its place.
    pub fn next_pause(&mut self, asked: Option<Duration>) -> Option<Duration> {
        if let Some(left) = &mut self.retries_left {
            *left = left.checked_sub(1)?;
        }
        let own = self.next;
        self.next = own.saturating_mul(2).min(self.longest);
        match asked {
            Some(pause) if pause > self.longest_asked => None,
            Some(pause) => Some(pause),
            None => Some(own),
        }
    }
}
