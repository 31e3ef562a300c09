//! Counting and tracing calls. An observer is told nothing of a call's arguments or result.

use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use toolrack_types::{Caller, ErrorCode};

use crate::Engine;

/// Something that is told of every call.
pub trait Observer: Send + Sync {
    /// A call begins, perhaps as a part of a trace.
    fn start(&self, trace_parent: Option<&str>) -> Box<dyn Observation>;
}

/// One call, for one observer.
pub trait Observation: Send {
    /// What the calls that this one makes continue.
    fn trace_parent(&self) -> Option<String> {
        None
    }

    /// The call has ended.
    fn end(self: Box<Self>, call: &EndedCall);
}

/// What an observer learns.
pub struct EndedCall<'a> {
    /// `unknown` if there is no such tool, since the name is then any text that a model wrote.
    pub tool: &'a str,
    /// Whom it was made for.
    pub caller: &'a Caller,
    /// `None` if it succeeded.
    pub error: Option<ErrorCode>,
    /// With any wait for a person.
    pub duration: Duration,
}

#[derive(Default)]
pub(crate) struct Observers(RwLock<Vec<Arc<dyn Observer>>>);

impl Observers {
    pub fn start(&self, trace_parent: Option<&str>) -> Vec<Box<dyn Observation>> {
        let observers = self.0.read().unwrap_or_else(PoisonError::into_inner);
        observers.iter().map(|observer| observer.start(trace_parent)).collect()
    }
}

impl Engine {
    /// Tells `observer` of every call from now on, of whichever caller.
    pub fn observe(&self, observer: Arc<dyn Observer>) {
        self.observers.0.write().unwrap_or_else(PoisonError::into_inner).push(observer);
    }
}
