//! Running the calls of one answer, and noticing when a model goes round in circles.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use toolrack_api::{Call, Session, clip, error};

use crate::conversation::ToolCall;
use crate::event::Listener;
use crate::{Event, Message};

/// Calling these again and again is how one waits.
const WAITING_TOOLS: [&str; 3] = ["job", "task_wait", "task_status"];
const MAX_SAME_RESULTS: usize = 3;
const MAX_SAME_CALLS: usize = 8;
const MAX_AT_ONCE: usize = 16;

async fn run_one(session: &Session, call: &ToolCall, listener: &Listener, was_cut: bool) -> Message {
    let (arguments, reporter) = (call.parsed(), listener.clone());
    listener(Event::Call(&call.name, arguments.as_ref().unwrap_or(&serde_json::Value::Null)));
    let result = match arguments {
        Ok(arguments) => {
            session
                .run(Call::new(&call.name, arguments).on_progress(move |report| reporter(Event::Progress(report))))
                .await
        }
        Err(_) if was_cut => Err(error!(
            TooLarge,
            "your answer reached its length limit inside this call, so nothing ran; send less at once"
        )),
        Err(fault) => Err(error!(
            InvalidArguments,
            "the arguments are not JSON ({fault}); nothing ran. They were: {}",
            clip(&call.arguments, 300)
        )),
    };
    listener(Event::Result(&call.name, &result));
    let is_error = result.is_err();
    let (text, images) =
        result.map_or_else(|error| (error.to_string(), Vec::new()), |reply| (reply.text, reply.images));
    Message::Tool {
        call_id: call.id.clone(),
        text: if text.trim().is_empty() { "(no output)".into() } else { text },
        images,
        is_error,
    }
}

/// Hands over each result as it comes, with its call's place. Calls that only look run together; one that changes things runs alone,
/// in its turn, since a model that writes a file and then tests it means that order.
pub(crate) async fn run_all(
    session: &Session,
    calls: &[ToolCall],
    listener: &Listener,
    was_cut: bool,
    mut take: impl FnMut(usize, Message),
) {
    let numbered: Vec<_> = calls.iter().enumerate().collect();
    let go_together =
        |(_, a): &(_, &ToolCall), (_, b): &(_, &ToolCall)| !session.may_change(&a.name) && !session.may_change(&b.name);
    let groups: Vec<_> = numbered.chunk_by(go_together).flat_map(|group| group.chunks(MAX_AT_ONCE)).collect();
    for together in groups {
        let mut running = FuturesUnordered::new();
        for &(place, call) in together {
            running.push(async move { (place, run_one(session, call, listener, was_cut).await) });
        }
        while let Some((place, result)) = running.next().await {
            take(place, result);
        }
    }
}

#[derive(Default)]
pub(crate) struct Repeats {
    calls: Vec<(String, String)>,
    results: Vec<String>,
    same_calls: usize,
    same_results: usize,
}

impl Repeats {
    /// Takes note of a turn, and warns in its `results` if it repeats the last. True once it is time to stop.
    pub fn is_stuck(&mut self, calls: &[ToolCall], results: &mut [Message]) -> bool {
        let spelt = |call: &ToolCall| {
            (
                call.name.clone(),
                call.parsed().map_or(call.arguments.clone(), |mut value| {
                    value.sort_all_objects();
                    value.to_string()
                }),
            )
        };
        let (mut texts, mut all_failed) = (Vec::new(), true);
        for result in results {
            if let Message::Tool { text, is_error, .. } = result {
                all_failed &= *is_error;
                texts.push(text);
            }
        }
        let is_waiting = !all_failed && calls.iter().all(|call| WAITING_TOOLS.contains(&&*call.name));
        let (calls, results): (Vec<_>, Vec<String>) =
            (calls.iter().map(spelt).collect(), texts.iter().map(|text| text.to_string()).collect());
        let is_repeat = calls == self.calls && !is_waiting;
        self.same_calls = if is_repeat { self.same_calls + 1 } else { 1 };
        self.same_results = if is_repeat && results == self.results { self.same_results + 1 } else { 1 };
        (self.calls, self.results) = (calls, results);
        if let Some(text) = texts.pop().filter(|_| self.same_results == MAX_SAME_RESULTS - 1) {
            text.push_str("\n[this repeats your last call and its result; once more ends the run]");
        }
        self.same_results >= MAX_SAME_RESULTS || self.same_calls >= MAX_SAME_CALLS
    }
}
