//! What a command's proxy asks the gate.

use std::net;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use crate::{Destination, Http};

/// A connection that the guard did not let through.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RefusedHost {
    /// Where it was to go.
    pub to: Destination,
    /// Why it did not, as the end of a sentence that starts with the host.
    pub reason: String,
    /// A call that names the host would be put to a person.
    pub can_be_asked_for: bool,
}

impl RefusedHost {
    /// A refusal that no call can change.
    pub fn for_good(to: &Destination, reason: impl Into<String>) -> Self {
        Self { to: to.clone(), reason: reason.into(), can_be_asked_for: false }
    }

    /// A refusal for want of an approval.
    pub fn for_now(to: &Destination, reason: impl Into<String>) -> Self {
        Self { to: to.clone(), reason: reason.into(), can_be_asked_for: true }
    }
}

/// The verdict on a host: a handle that reaches it, or the refusal.
pub type Admission = Result<Http, RefusedHost>;

/// The gate's side of a [`Proxy`](crate::proxy::Proxy).
pub trait HostJudge: Send + Sync {
    /// Judges a connection, and may ask a person.
    fn admit(self: Arc<Self>, to: Destination) -> Pin<Box<dyn Future<Output = Admission> + Send>>;

    /// A handle for `to` if the settings or an earlier answer allow it.
    fn admit_unasked(&self, to: &Destination) -> Option<Http>;

    /// The host names that the settings or the call allow although they are private.
    fn private_names(&self) -> Vec<String>;

    /// False if every host will be refused.
    fn may_admit_any(&self) -> bool;

    /// How long the command has waited for a person so far.
    fn time_spent_asking(&self) -> Duration;
}

/// Takes the other end of a connection that a command has made.
pub type Relay = Box<dyn FnOnce(net::TcpStream) + Send>;
