//! The approvals "for this session" of all sessions, so that a person can see them and take them back.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use serde::Serialize;
use toolrack_types::{Caller, lock};

use crate::gate::Remembered;
use crate::{Engine, SessionState};

/// One approval that lasts for a session.
#[derive(Serialize)]
pub struct SessionApproval {
    /// Such as `session-3`.
    pub id: String,
    /// Whose session it is.
    pub caller: String,
    channel: Option<String>,
    /// What it covers.
    value: String,
}

/// Each session that has some.
#[derive(Default)]
pub(crate) struct ApprovingSessions(Mutex<Vec<(Caller, Weak<Approvals>)>>);

type Approvals = Mutex<Vec<Remembered>>;

impl SessionState {
    pub(crate) fn remember_for_session(&self, mut remembered: Remembered) {
        static NEXT_NUMBER: AtomicU64 = AtomicU64::new(1);
        remembered.id = format!("session-{}", NEXT_NUMBER.fetch_add(1, Relaxed));
        lock(&self.remembered).push(remembered);

        let own = Arc::downgrade(&self.remembered);
        let mut sessions = lock(&self.engine.approving_sessions.0);
        sessions.retain(|(_, approvals)| approvals.strong_count() > 0 && !approvals.ptr_eq(&own));
        sessions.push((self.caller.clone(), own));
    }
}

impl Engine {
    /// What the answers "for this session" and "workspace" allow now.
    pub fn session_approvals(&self) -> Vec<SessionApproval> {
        let mut found = Vec::new();
        for (caller, approvals) in lock(&self.approving_sessions.0).iter() {
            let Some(approvals) = approvals.upgrade() else { continue };
            for remembered in lock(&approvals).iter() {
                found.push(SessionApproval {
                    id: remembered.id.clone(),
                    caller: caller.name().into(),
                    channel: caller.channel().map(Into::into),
                    value: remembered.describe(),
                });
            }
        }
        found
    }

    /// Takes one back, from the next call on.
    pub fn remove_session_approval(&self, id: &str) {
        for (_, approvals) in lock(&self.approving_sessions.0).iter() {
            if let Some(approvals) = approvals.upgrade() {
                lock(&approvals).retain(|remembered| remembered.id != id);
            }
        }
    }
}
