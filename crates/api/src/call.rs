//! One call, with its options.

use std::sync::Arc;

use serde_json::Value;
use tokio::sync::oneshot;
use toolrack_fs::Files;

use crate::approval::AnyApprover;
use crate::{Answers, Approver, Asker, Question};

/// Receives what a tool reports while it runs.
pub type Progress = Arc<dyn Fn(&str) + Send + Sync>;

/// Who can be asked.
#[derive(Clone, Default)]
pub struct Prompters {
    /// For approvals.
    pub approver: Option<Arc<dyn AnyApprover>>,
    /// For a model's questions.
    pub asker: Option<Asker>,
}

impl Prompters {
    /// These, with `others` for whoever is missing.
    pub fn or(self, others: &Self) -> Self {
        Self {
            approver: self.approver.or_else(|| others.approver.clone()),
            asker: self.asker.or_else(|| others.asker.clone()),
        }
    }
}

/// A call with its options, for [`Session::run`](crate::Session::run).
#[must_use]
pub struct Call(pub(crate) CallParts);

/// The insides of a [`Call`].
pub struct CallParts {
    /// Any of the tool's names.
    pub tool: String,
    /// The arguments, as they were sent.
    pub args: Value,
    /// Gets the tool's reports.
    pub progress: Option<Progress>,
    /// Who is asked, in place of the session's.
    pub prompters: Prompters,
    /// Nobody is asked.
    pub is_scripted: bool,
    /// See [`Call::unselected`].
    pub is_unselected: bool,
    /// The program that built the toolrack made it, and not a tool.
    pub is_from_program: bool,
    /// If given, the call does not run, and this is what a person is shown.
    pub only_judged: Option<String>,
    /// Gets the handle for reading what an allowed call named.
    pub files_go_to: Option<oneshot::Sender<Files>>,
    /// The W3C `traceparent` that its span continues.
    pub trace_parent: Option<String>,
}

/// Takes a call apart.
pub fn call_parts(call: Call) -> CallParts {
    call.0
}

/// The call as a part of the trace that a W3C `traceparent` names.
pub fn in_trace(mut call: Call, trace_parent: Option<String>) -> Call {
    call.0.trace_parent = trace_parent;
    call
}

/// Puts a call together.
pub fn call_of(parts: CallParts) -> Call {
    Call(parts)
}

impl Call {
    /// A call of `tool`, by any of its names.
    pub fn new(tool: impl Into<String>, args: Value) -> Self {
        Self(CallParts {
            tool: tool.into(),
            args,
            progress: None,
            prompters: Prompters::default(),
            is_scripted: false,
            is_unselected: false,
            is_from_program: false,
            only_judged: None,
            files_go_to: None,
            trace_parent: None,
        })
    }

    /// The person to ask about this call, in place of the builder's. It has no effect on a call that a tool makes.
    pub fn approver(mut self, approver: impl Approver) -> Self {
        self.0.prompters.approver = Some(Arc::new(approver));
        self
    }

    /// The person who answers `ask_user` during this call, in place of the builder's.
    pub fn asker<R: Future<Output = Answers> + Send + 'static>(
        mut self,
        ask: impl Fn(Vec<Question>) -> R + Send + Sync + 'static,
    ) -> Self {
        self.0.prompters.asker = Some(crate::asker(ask));
        self
    }

    /// Receives what the tool reports while it runs.
    pub fn on_progress(mut self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.0.progress = Some(Arc::new(listener));
        self
    }

    /// Nobody is asked about this call or those inside it. If it needs an approval, it is denied.
    pub fn scripted(mut self) -> Self {
        self.0.is_scripted = true;
        self
    }

    /// The tool need not be among the session's chosen ones. If a tool makes the call, that holds only for one that is
    /// [`callable_unselected`](crate::Declaration::callable_unselected).
    pub fn unselected(mut self) -> Self {
        self.0.is_unselected = true;
        self
    }

    /// The call passes the gate and then does nothing. A person who is asked sees `details`.
    pub fn only_judged(mut self, details: String) -> Self {
        self.0.only_judged = Some(details);
        self
    }
}
