//! One run of a script on QuickJS. It blocks its thread, and its calls run on the async ones.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rquickjs::context::EvalOptions;
use rquickjs::{Coerced, Ctx, Exception, Function, Persistent, Runtime};
use serde_json::{Value, json};
use toolrack_api::{Call, Context, Error, Reply, Result, clip, error};

pub(crate) const MAX_CALLS: usize = 200;
const MEMORY_BYTES: usize = 64 << 20;
/// A quarter of the thread's.
const STACK_BYTES: usize = 512 << 10;
const MAX_LOG_BYTES: usize = 12_000;
const FILE_NAME: &str = "code.js";
/// How often a waiting script looks whether it has been cancelled.
const LOOK_UP: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(crate) struct Run {
    pub calls: usize,
    pub logs: Vec<String>,
    unanswered: usize,
    /// Arguments leave the engine's heap, so they are counted apart.
    sent_bytes: usize,
    logged_bytes: usize,
    outcome: Option<Result<Value>>,
}

/// `failure` has what the script threw: its `message`, `stack`, and `code` if a tool failed.
fn thrown(failure: &Value) -> Error {
    let message = failure["message"].as_str().unwrap_or_default();
    if matches!(message, "null" | "InternalError: out of memory") {
        return error!(TooLarge, "the script needs more than {} MiB; keep less at once", MEMORY_BYTES >> 20);
    }
    let line = failure["stack"]
        .as_str()
        .and_then(|stack| stack.split_once(&format!("{FILE_NAME}:"))?.1.split([':', ')', '\n']).next());
    let at = line.map(|line| format!("line {line}: ")).unwrap_or_default();
    match failure["code"].as_str().and_then(|name| name.parse().ok()) {
        Some(code) => Error::new(code, format!("{at}{}", clip(message.trim_start_matches("Error: "), 4000))),
        None if message.contains("is not defined") => {
            error!(Failed, "{at}{message:.500}; the only globals beyond the language's are callTool and console")
        }
        None => error!(Failed, "{at}{}", clip(message, 4000)),
    }
}

fn caught(js: &Ctx) -> Error {
    let value = js.catch();
    let (stack, message) =
        (value.as_exception().and_then(Exception::stack), value.get::<Coerced<String>>().map(|text| text.0));
    thrown(&json!({ "message": message.unwrap_or("null".into()), "stack": stack }))
}

struct Engine {
    run: Rc<RefCell<Run>>,
    cx: Context,
    answers: mpsc::Sender<(usize, Result<Reply>)>,
}

impl Engine {
    /// Gives the prelude's `start` and `settle`.
    fn install<'js>(&self, js: &Ctx<'js>) -> rquickjs::Result<Vec<Function<'js>>> {
        let (run, cx, answers) = (self.run.clone(), self.cx.clone(), self.answers.clone());
        let send = Function::new(js.clone(), move |js: Ctx<'js>, tool: String, args: String| {
            let mut run = run.borrow_mut();
            run.sent_bytes += args.len();
            if run.calls == MAX_CALLS || run.sent_bytes > MEMORY_BYTES {
                let limit =
                    format!("a script can make {MAX_CALLS} calls, with {} MiB of arguments", MEMORY_BYTES >> 20);
                let error = Exception::from_message(js.clone(), &limit)?;
                error.set("code", "too_large")?;
                return Err(error.throw());
            }
            (run.calls, run.unanswered) = (run.calls + 1, run.unanswered + 1);
            let (id, cx, answers) = (run.calls, cx.clone(), answers.clone());
            let args = serde_json::from_str(&args).map_err(|cause| error!(InvalidArguments, "the arguments: {cause}"));
            tokio::spawn(async move {
                let result = async { cx.run(Call::new(&tool, args?).scripted()).await }.await;
                let _ = answers.send((id, result.map_err(|error| error.within(clip(&tool, 80)))));
            });
            Ok(id)
        })?;
        let (run, cx) = (self.run.clone(), self.cx.clone());
        let log = Function::new(js.clone(), move |line: String| {
            let mut run = run.borrow_mut();
            if let Some(room @ 1..) = MAX_LOG_BYTES.checked_sub(run.logged_bytes) {
                cx.progress(&clip(&line, room));
                run.logs.push(clip(&line, room).into());
                run.logged_bytes += line.len() + 1;
                let is_full = run.logged_bytes >= MAX_LOG_BYTES;
                run.logs.extend(is_full.then(|| "[the log is full; return what you need]".into()));
            }
        })?;
        let run = self.run.clone();
        let finish = Function::new(js.clone(), move |ok: bool, json: String| {
            let value = serde_json::from_str(&json).map_err(|cause| error!(Failed, "the returned value: {cause}"));
            run.borrow_mut().outcome = Some(value.and_then(|value| if ok { Ok(value) } else { Err(thrown(&value)) }));
        })?;
        js.eval::<Function, _>(include_str!("prelude.js"))?.call((send, log, finish))
    }
}

/// Runs `code` as the body of an async function, until it and all its calls have ended.
pub(crate) fn run(code: &str, timeout: Duration, cx: &Context) -> (Result<Value>, Run) {
    let ((answers, answered), deadline, cancel) =
        (mpsc::channel(), Instant::now() + timeout, cx.files().cancel().clone());
    let engine = Engine { run: Rc::default(), cx: cx.clone(), answers };
    let stop = move || match cancel.check() {
        Ok(()) if Instant::now() >= deadline => {
            Some(error!(Timeout, "the script did not finish in {timeout:?}; raise timeout"))
        }
        checked => checked.err(),
    };
    let drive = |runtime: Runtime, context: rquickjs::Context| {
        runtime.set_memory_limit(MEMORY_BYTES);
        runtime.set_max_stack_size(STACK_BYTES);
        let should_stop = stop.clone();
        runtime.set_interrupt_handler(Some(Box::new(move || should_stop().is_some())));
        let failed = |js: &Ctx| stop().unwrap_or_else(|| caught(js));
        let settle = context.with(|js| {
            let Ok([start, settle]) = <[Function; 2]>::try_from(engine.install(&js).map_err(|_| failed(&js))?) else {
                return Err(error!(Failed, "the script engine did not start"));
            };
            let mut options = EvalOptions::default();
            (options.filename, options.strict) = (Some(FILE_NAME.into()), false);
            let script = js.eval_with_options::<Function, _>(format!("(async function () {{{code}\n}})"), options);
            let script =
                script.map_err(|_| stop().unwrap_or_else(|| error!(InvalidArguments, "{}", caught(&js).message)))?;
            start.call::<_, ()>((script,)).map_err(|_| failed(&js))?;
            Ok(Persistent::save(&js, settle))
        })?;
        loop {
            while stop().is_none() && context.with(|js| js.drain_jobs().is_err()) {}
            stop().map_or(Ok(()), Err)?;
            // A call that the script did not wait for still lands, rather than being cut off at some point.
            if engine.run.borrow().unanswered == 0 {
                let stuck = || {
                    Err(error!(Failed, "the script waits for a promise that nothing can settle, or ran out of memory"))
                };
                return engine.run.borrow_mut().outcome.take().unwrap_or_else(stuck);
            }
            if let Ok((id, result)) = answered.recv_timeout(LOOK_UP) {
                engine.run.borrow_mut().unanswered -= 1;
                let answer =
                    result.as_ref().map_or_else(|error| json!(error).to_string(), |reply| reply.data.to_string());
                context.with(|js| {
                    let settled = settle
                        .clone()
                        .restore(&js)
                        .and_then(|settle| settle.call::<_, ()>((id, result.is_ok(), answer)));
                    settled.map_err(|_| failed(&js))
                })?;
            }
        }
    };
    let started = Runtime::new().and_then(|runtime| Ok((rquickjs::Context::full(&runtime)?, runtime)));
    let started = started.map_err(|cause| error!(Failed, "the script engine did not start: {cause}"));
    (started.and_then(|(context, runtime)| drive(runtime, context)), engine.run.take())
}
