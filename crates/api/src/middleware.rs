//! Code that runs around every call.

use std::sync::Arc;

use serde_json::Value;

use crate::fs::Access;
use crate::{Context, Effect, Pending, Place, Reply, Result, Tier};

/// A call that the gate has not denied.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CallInfo {
    /// The tool's own name, by whichever name it was called.
    pub tool: String,
    /// The arguments, under their own names and in their declared types.
    pub arguments: Value,
    /// The call's effects.
    pub effects: Vec<Effect>,
    /// The call's tier.
    pub tier: Tier,
    /// The paths that its plan said it would read.
    pub planned_reads: Vec<Place>,
    /// The paths that its plan said it would change.
    pub planned_changes: Vec<Place>,
    /// The paths that it changed, as the undo journal has them. It is empty before the call.
    pub changed_paths: Vec<Place>,
    /// The id of that change, for [`Files::past_change`](crate::fs::Files::past_change).
    pub change_id: Option<String>,
}

/// Puts a [`CallInfo`] together.
pub fn call_info(
    tool: &str,
    arguments: Value,
    effects: Vec<Effect>,
    tier: Tier,
    paths: &[(Place, Access)],
) -> CallInfo {
    let with_access = |wanted: Access| {
        let named = paths.iter().filter(|(_, access)| *access == wanted);
        named.map(|(place, _)| place.clone()).collect()
    };
    CallInfo {
        tool: tool.into(),
        arguments,
        effects,
        tier,
        planned_reads: with_access(Access::Read),
        planned_changes: with_access(Access::Write),
        changed_paths: Vec::new(),
        change_id: None,
    }
}

/// A remark that is added to the text of a result, in brackets on a line of its own.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note {
    /// What the model reads.
    pub text: String,
}

impl Note {
    /// A note that says `text`.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into() }
    }
}

/// Runs around every call that the gate has not denied. It can refuse a call or add a note, and never allow one.
///
/// The handles of its context can read files inside the roots, and no more. Each method has 30 seconds.
///
/// ```
/// use toolrack_api::{CallInfo, Context, Middleware, Note, Reply, Result};
///
/// struct RemindOfTests;
///
/// impl Middleware for RemindOfTests {
///     async fn after(&self, call: &CallInfo, _: &Result<Reply>, _: &Context) -> Vec<Note> {
///         if call.changed_paths.is_empty() { Vec::new() } else { vec![Note::new("run the tests before you finish")] }
///     }
/// }
/// ```
pub trait Middleware: Send + Sync + 'static {
    /// False spares every call the time that [`before`](Self::before) takes to start.
    fn wants_before(&self) -> bool {
        true
    }

    /// False spares this call the time that [`after`](Self::after) takes to start. It must not block, and
    /// [`CallInfo::changed_paths`] is still empty.
    fn wants_after(&self, call: &CallInfo, cx: &Context) -> bool {
        let _ = (call, cx);
        true
    }

    /// Runs before a person is asked, and before the tool. An error refuses the call, and becomes its result.
    fn before(&self, call: &CallInfo, cx: &Context) -> impl Future<Output = Result<()>> + Send {
        let _ = (call, cx);
        async { Ok(()) }
    }

    /// Runs after the tool, whether or not that succeeded.
    fn after(&self, call: &CallInfo, result: &Result<Reply>, cx: &Context) -> impl Future<Output = Vec<Note>> + Send {
        let _ = (call, result, cx);
        async { Vec::new() }
    }
}

/// A [`Middleware`] of any type.
#[allow(missing_docs, reason = "they are those of `Middleware`")]
pub trait AnyMiddleware: Send + Sync {
    fn wants_before(&self) -> bool;
    fn wants_after(&self, call: &CallInfo, cx: &Context) -> bool;
    fn before(self: Arc<Self>, call: Arc<CallInfo>, cx: Context) -> Pending<()>;
    fn after(self: Arc<Self>, call: Arc<CallInfo>, result: Arc<Result<Reply>>, cx: Context) -> Pending<Vec<Note>>;
}

impl<M: Middleware> AnyMiddleware for M {
    fn wants_before(&self) -> bool {
        Middleware::wants_before(self)
    }

    fn wants_after(&self, call: &CallInfo, cx: &Context) -> bool {
        Middleware::wants_after(self, call, cx)
    }

    fn before(self: Arc<Self>, call: Arc<CallInfo>, cx: Context) -> Pending<()> {
        Box::pin(async move { Middleware::before(&*self, &call, &cx).await })
    }

    fn after(self: Arc<Self>, call: Arc<CallInfo>, result: Arc<Result<Reply>>, cx: Context) -> Pending<Vec<Note>> {
        Box::pin(async move { Ok(Middleware::after(&*self, &call, &result, &cx).await) })
    }
}
