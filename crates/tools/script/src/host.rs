//! The functions that the prelude calls, and what they record about a script's run.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::mpsc;

use rquickjs::{Ctx, Exception, Function, Object};
use serde::de::DeserializeOwned;
use serde_json::Value;
use toolrack_api::util::check_json_size;
use toolrack_api::{Call, Context, ErrorCode, Reply, Result, clip, error};

use crate::thrown::Thrown;
use crate::{MAX_CALLS, MEMORY_BYTES};

const PAGING_ARGUMENTS: [&str; 4] = ["limit", "offset", "start_line", "end_line"];
const MAX_LOG_BYTES: usize = 12_000;
/// How much of a tool's name an error repeats.
const SHOWN_NAME_BYTES: usize = 80;

/// What a script has done so far.
#[derive(Default)]
pub(crate) struct RunState {
    pub calls: usize,
    /// The calls whose result the script has not been given yet.
    pub pending_calls: usize,
    pub logs: Vec<String>,
    /// The number of the first call whose result was cut, although it had asked for no part.
    pub first_cut_call: Option<usize>,
    /// What the script returned or threw, once it has.
    pub outcome: Option<Result<Value>>,
    /// Arguments leave the engine's heap, so they are counted apart.
    argument_bytes: usize,
    logged_bytes: usize,
}

/// The end of one of a script's calls.
pub(crate) struct CallResult {
    pub id: usize,
    pub result: Result<Reply>,
    asked_for_part: bool,
}

/// The prelude's functions, by which the engine drives a script.
pub(crate) struct Prelude<'js> {
    /// Takes the script as a function, and runs it.
    pub start: Function<'js>,
    /// Takes a call's id, whether it succeeded, and its data or error as JSON.
    pub settle: Function<'js>,
}

/// The world outside a script.
pub(crate) struct Host {
    pub state: RefCell<RunState>,
    cx: Context,
    results: mpsc::Sender<CallResult>,
}

impl Host {
    pub fn new(cx: Context, results: mpsc::Sender<CallResult>) -> Rc<Self> {
        Rc::new(Self { state: RefCell::default(), cx, results })
    }

    /// Runs the prelude, which gives the script its globals.
    pub fn install<'js>(self: &Rc<Self>, js: &Ctx<'js>) -> rquickjs::Result<Prelude<'js>> {
        let host = self.clone();
        let send = move |js: Ctx<'js>, tool: String, args: String| host.start_call(js, tool, &args);
        let send = Function::new(js.clone(), send)?;

        let host = self.clone();
        let log = Function::new(js.clone(), move |line: String| host.log(&line))?;

        let host = self.clone();
        let finish = Function::new(js.clone(), move |ok: bool, json: String| host.finish(ok, &json))?;

        let prelude: Function = js.eval(include_str!("prelude.js"))?;
        let exports: Object = prelude.call((send, log, finish))?;
        Ok(Prelude { start: exports.get("start")?, settle: exports.get("settle")? })
    }

    /// Starts a call on the async threads, and gives the id under which its result will come.
    fn start_call(&self, js: Ctx, tool: String, args: &str) -> rquickjs::Result<usize> {
        let mut state = self.state.borrow_mut();
        state.argument_bytes += args.len();
        if state.calls == MAX_CALLS || state.argument_bytes > MEMORY_BYTES {
            let message = format!("a script can make {MAX_CALLS} calls, with {} MiB of arguments", MEMORY_BYTES >> 20);
            let exception = Exception::from_message(js, &message)?;
            exception.set("code", ErrorCode::TooLarge.as_str())?;
            return Err(exception.throw());
        }
        state.calls += 1;
        state.pending_calls += 1;

        let id = state.calls;
        let args = check_json_size(args.as_bytes()).and_then(|()| {
            serde_json::from_str(args)
                .map_err(|cause| error!(InvalidArguments, "the arguments: {cause}").with_source(cause))
        });
        let names_a_part = |args: &Value| PAGING_ARGUMENTS.iter().any(|name| args.get(name).is_some());
        let asked_for_part = args.as_ref().is_ok_and(names_a_part);
        let cx = self.cx.clone();
        let results = self.results.clone();
        tokio::spawn(async move {
            let result = match args {
                Ok(args) => cx.run(Call::new(&tool, args).scripted()).await,
                Err(error) => Err(error),
            };
            let result = result.map_err(|error| error.within(clip(&tool, SHOWN_NAME_BYTES)));
            // Nobody listens if the script has been stopped.
            let _ = results.send(CallResult { id, result, asked_for_part });
        });
        Ok(id)
    }

    pub fn note_end(&self, call: &CallResult) {
        let mut state = self.state.borrow_mut();
        state.pending_calls -= 1;
        if !call.asked_for_part && call.result.as_ref().is_ok_and(|reply| reply.data["truncated"] == true) {
            state.first_cut_call.get_or_insert(call.id);
        }
    }

    fn log(&self, line: &str) {
        let mut state = self.state.borrow_mut();
        let room = MAX_LOG_BYTES.saturating_sub(state.logged_bytes);
        if room == 0 {
            return;
        }

        let kept = clip(line, room);
        self.cx.progress(&kept);
        state.logs.push(kept.into_owned());

        state.logged_bytes += line.len() + 1;
        if state.logged_bytes >= MAX_LOG_BYTES {
            state.logs.push("[the log is full; return what you need]".into());
        }
    }

    /// `json` is what the script returned if `ok`, and otherwise a [`Thrown`].
    fn finish(&self, ok: bool, json: &str) {
        let outcome = if ok {
            parse_outcome(json)
        } else {
            Err(match parse_outcome::<Thrown>(json) {
                Ok(thrown) => thrown.into_error(),
                Err(error) => error,
            })
        };
        self.state.borrow_mut().outcome = Some(outcome);
    }
}

fn parse_outcome<T: DeserializeOwned>(json: &str) -> Result<T> {
    check_json_size(json.as_bytes()).map_err(|error| error.within("the returned value"))?;
    serde_json::from_str(json).map_err(|cause| error!(Failed, "the returned value: {cause}").with_source(cause))
}
