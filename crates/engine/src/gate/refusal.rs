//! Why a call that needed an approval did not get one: a word for the audit log, and a message with the way on.

use std::time::Duration;

use toolrack_api::{Error, NoAnswer, error};

#[derive(Debug, Clone, Copy)]
pub(super) enum Refusal {
    /// A person chose no.
    ByPerson,
    Unanswered(NoAnswer),
    TimedOut(Duration),
    /// The caller gave the call up.
    Cancelled,
    /// toolrack was not told to ask, or nobody waits for this task.
    NobodyToAsk,
    /// A script made the call.
    InScript,
}

impl Refusal {
    /// The value of `approval` in the audit log.
    pub fn name(self) -> &'static str {
        match self {
            Self::ByPerson => "no",
            Self::Unanswered(NoAnswer::ClientDeclined) => "client declined",
            Self::Unanswered(NoAnswer::CannotAsk) => "client cannot ask",
            Self::Unanswered(NoAnswer::ServerStopped) => "server stopped",
            Self::Unanswered(_) => "unanswered",
            Self::TimedOut(_) => "none in time",
            Self::Cancelled => "cancelled",
            Self::NobodyToAsk | Self::InScript => "nobody to ask",
        }
    }

    /// `reason` says why the gate asked, and names the flag or setting that would allow the call, if there is one.
    pub fn error(self, reason: &str) -> Error {
        let what_happened = match self {
            Self::ByPerson => {
                return error!(
                    Denied,
                    "a person refused this call; do not retry it or work around it without asking them"
                );
            }
            Self::Cancelled => return error!(Cancelled, "the call was cancelled while it waited for approval"),
            Self::Unanswered(NoAnswer::ClientDeclined) => {
                "The client declined the approval form, perhaps without showing it, so nobody chose an answer. \
                 Tell the user: they can have the client show forms, or do this themselves"
                    .into()
            }
            Self::Unanswered(NoAnswer::CannotAsk) => "The client cannot ask a person. \
                 Tell the user: they can run `toolrack console` and approve there when you call again, or do this themselves"
                .into(),
            Self::Unanswered(NoAnswer::ServerStopped) => {
                "The server stopped, or ended this session, before anyone answered; make the call again once you are connected".into()
            }
            Self::Unanswered(NoAnswer::ApproverFailed) => "The program's approver failed, or gave none of no, once, session, workspace and always".into(),
            Self::Unanswered(_) => "Nobody chose an answer; tell the user".into(),
            Self::TimedOut(limit) => format!(
                "Time ran out: nobody answered within {limit:?}. \
                 Call again when the user is there, or have them raise security.approval_timeout_secs"
            ),
            Self::NobodyToAsk => "There is nobody to ask: toolrack needs --ask, and a client that can ask".into(),
            Self::InScript => "A script cannot ask; make this call by itself".into(),
        };
        error!(Denied, "{reason}. {what_happened}")
    }
}
