//! One run of a script on QuickJS. It blocks its thread, and its calls run on the async ones.

use std::rc::Rc;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rquickjs::context::EvalOptions;
use rquickjs::{Ctx, Function, Persistent, Runtime};
use serde_json::{Value, json};
use toolrack_api::{Cancel, Context, Error, Result, bail, error};

use crate::host::{CallResult, Host};
use crate::rejections::Rejections;
use crate::thrown::Thrown;
use crate::{FILE_NAME, MEMORY_BYTES};

/// A quarter of the thread's.
const STACK_BYTES: usize = 512 << 10;
/// How often a waiting script looks whether it must stop.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// How a script ended, and what it did until then.
pub(crate) struct Report {
    pub outcome: Result<Value>,
    pub calls: usize,
    pub logs: Vec<String>,
}

/// Runs `code` as the body of an async function, until it and all its calls have ended.
pub(crate) fn run(code: &str, timeout: Duration, cx: &Context) -> Report {
    let (sender, results) = mpsc::channel();
    let engine = Engine {
        host: Host::new(cx.clone(), sender),
        results,
        rejections: Rejections::default(),
        stop: StopCondition { cancel: cx.files().cancel().clone(), timeout, deadline: Instant::now() + timeout },
    };

    let outcome = engine.run(code);
    let mut state = engine.host.state.take();
    if outcome.is_ok() {
        state.logs.extend(engine.rejections.line());
    }
    if let Some(number) = state.first_cut_call {
        state.logs.push(format!("[call {number} gave only a part: its data has truncated]"));
    }
    Report { outcome, calls: state.calls, logs: state.logs }
}

/// When a script must stop before it is done.
#[derive(Clone)]
struct StopCondition {
    cancel: Cancel,
    timeout: Duration,
    deadline: Instant,
}

impl StopCondition {
    fn check(&self) -> Result<()> {
        self.cancel.check()?;
        if Instant::now() >= self.deadline {
            bail!(Timeout, "the script did not finish in {:?}; raise timeout", self.timeout);
        }
        Ok(())
    }
}

/// The prelude's `settle`, kept from one use of the context to the next.
type Settle = Persistent<Function<'static>>;

struct Engine {
    host: Rc<Host>,
    results: mpsc::Receiver<CallResult>,
    rejections: Rejections,
    stop: StopCondition,
}

impl Engine {
    fn run(&self, code: &str) -> Result<Value> {
        let runtime = Runtime::new().map_err(did_not_start)?;
        let context = rquickjs::Context::full(&runtime).map_err(did_not_start)?;

        runtime.set_memory_limit(MEMORY_BYTES);
        runtime.set_max_stack_size(STACK_BYTES);
        self.rejections.follow(&runtime);
        let stop = self.stop.clone();
        runtime.set_interrupt_handler(Some(Box::new(move || stop.check().is_err())));

        // It is declared after the runtime, since it must be dropped before it.
        let settle = context.with(|js| self.start(&js, code))?;
        self.run_event_loop(&context, &settle)
    }

    /// Runs the script up to its first `await`.
    fn start(&self, js: &Ctx, code: &str) -> Result<Settle> {
        let prelude = self.host.install(js).map_err(|_| self.failure(js))?;
        let script = self.compile(js, code)?;
        prelude.start.call::<_, ()>((script,)).map_err(|_| self.failure(js))?;
        Ok(Persistent::save(js, prelude.settle))
    }

    fn compile<'js>(&self, js: &Ctx<'js>, code: &str) -> Result<Function<'js>> {
        let mut options = EvalOptions::default();
        options.filename = Some(FILE_NAME.into());
        options.strict = false;

        // The code starts on the first line, so that its line numbers stay right.
        let source = format!("(async function () {{{code}\n}})");
        match js.eval_with_options(source, options) {
            Ok(script) => Ok(script),
            Err(_) => {
                self.stop.check()?;
                bail!(InvalidArguments, "{}", Thrown::catch(js).into_error().message)
            }
        }
    }

    fn run_event_loop(&self, context: &rquickjs::Context, settle: &Settle) -> Result<Value> {
        loop {
            self.run_ready_jobs(context)?;

            // A call that the script did not wait for still lands, rather than being cut off at some point.
            let has_pending_calls = self.host.state.borrow().pending_calls > 0;
            if !has_pending_calls {
                return self.take_outcome();
            }

            if let Ok(call) = self.results.recv_timeout(POLL_INTERVAL) {
                self.host.note_end(&call);
                context.with(|js| settle_call(&js, settle, call).map_err(|_| self.failure(&js)))?;
            }
        }
    }

    /// Runs the script's promise jobs until none is left. One that throws does not end the others.
    fn run_ready_jobs(&self, context: &rquickjs::Context) -> Result<()> {
        loop {
            self.stop.check()?;
            let is_drained = context.with(|js| js.drain_jobs().is_ok());
            if is_drained {
                return self.stop.check();
            }
        }
    }

    fn take_outcome(&self) -> Result<Value> {
        match self.host.state.borrow_mut().outcome.take() {
            Some(outcome) => outcome,
            None => bail!(Failed, "the script waits for a promise that nothing can settle, or ran out of memory"),
        }
    }

    /// Why a call into the engine failed. Stopping a script also shows as an exception, so that is looked at first.
    fn failure(&self, js: &Ctx) -> Error {
        match self.stop.check() {
            Err(stopped) => stopped,
            Ok(()) => Thrown::catch(js).into_error(),
        }
    }
}

/// Resolves or rejects the promise that `callTool` gave for this call.
fn settle_call(js: &Ctx, settle: &Settle, call: CallResult) -> rquickjs::Result<()> {
    let json = match &call.result {
        Ok(reply) => reply.data.to_string(),
        Err(error) => json!(error).to_string(),
    };
    let settle = settle.clone().restore(js)?;
    settle.call((call.id, call.result.is_ok(), json))
}

fn did_not_start(cause: rquickjs::Error) -> Error {
    error!(Failed, "the script engine did not start: {cause}").with_source(cause)
}
