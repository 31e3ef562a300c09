//! A request that did not succeed, and what that says about sending it again.

use std::fmt;
use std::time::Duration;

use toolrack_api::Error;

/// Why a request did not succeed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum FailureKind {
    /// The service takes no more requests for this long.
    RateLimited(Duration),
    /// The chat has this id now, as when a Telegram group becomes a supergroup.
    Moved(i64),
    /// The service was not reached, or is out of order.
    Down,
    /// The token is missing or not accepted.
    BadToken,
    /// The service will not do that.
    Refused,
    /// The request went out, and it is not known whether the service acted on it.
    Unconfirmed,
}

/// A request that did not succeed.
#[derive(Debug)]
pub struct Failure {
    /// What a retry loop decides by.
    pub kind: FailureKind,
    /// What a model or the log is told.
    pub error: Error,
}

impl Failure {
    pub(crate) fn new(kind: FailureKind, error: Error) -> Self {
        Self { kind, error }
    }

    /// An error that may go away by itself.
    pub fn temporary(error: Error) -> Self {
        Self::new(FailureKind::Down, error)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

/// The detail of an error that a service's refusal caused.
#[derive(Debug, PartialEq)]
pub(crate) struct Refusal {
    pub http_status: u16,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "HTTP {}", self.http_status)
    }
}

impl std::error::Error for Refusal {}
