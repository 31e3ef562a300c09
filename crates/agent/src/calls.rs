//! Running tool calls: the model's, and the loop's own.

use serde_json::Value;
use toolrack_api::{Call, Error, Reply, Result, Session, clip, error};
use toolrack_model::{Ending, ToolCall};

use crate::event::Listener;
use crate::{Event, Message};

const MAX_CALLS_AT_ONCE: usize = 16;
/// How much of arguments that are not JSON is quoted back.
const MAX_QUOTED_BYTES: usize = 300;
const CANCELLED: &str = "cancelled: the run was stopped, and this call may or may not have had its effect";

/// Calls that run together, each with its position in the answer.
type Batch<'a> = Vec<(usize, &'a ToolCall)>;

/// Splits the calls of one answer into batches, which run one after the other.
///
/// Calls that only look run together. One that changes things runs alone, since a model that writes a file and then
/// tests it means that order.
pub(crate) fn batches<'a>(session: &Session, calls: &'a [ToolCall]) -> Vec<Batch<'a>> {
    let mut batches: Vec<Batch> = Vec::new();
    let mut previous_only_looks = false;
    for (position, call) in calls.iter().enumerate() {
        let only_looks = !session.may_change(&call.name);
        match batches.last_mut() {
            Some(batch) if only_looks && previous_only_looks && batch.len() < MAX_CALLS_AT_ONCE => {
                batch.push((position, call));
            }
            _ => batches.push(vec![(position, call)]),
        }
        previous_only_looks = only_looks;
    }
    batches
}

/// Runs one call of an answer that had this `ending`, and gives the message with its result.
pub(crate) async fn run(session: &Session, call: &ToolCall, listener: &Listener, ending: Ending) -> Message {
    let arguments = call.parsed_arguments();
    listener(Event::Call(&call.name, arguments.as_ref().unwrap_or(&Value::Null)));

    let result = match arguments {
        Ok(arguments) => {
            let listener = listener.clone();
            let on_progress = move |report: &str| listener(Event::Progress(report));
            session.run(Call::new(&call.name, arguments).on_progress(on_progress)).await
        }
        Err(cause) => Err(malformed_arguments(call, cause, ending)),
    };

    listener(Event::Result(&call.name, &result));
    result_message(call, result)
}

fn malformed_arguments(call: &ToolCall, cause: serde_json::Error, ending: Ending) -> Error {
    let error = if ending == Ending::Truncated {
        error!(TooLarge, "your answer reached its length limit inside this call, so nothing ran; send less at once")
    } else {
        let quoted = clip(&call.arguments, MAX_QUOTED_BYTES);
        error!(InvalidArguments, "the arguments are not JSON ({cause}); nothing ran. They were: {quoted}")
    };
    error.with_source(cause)
}

fn result_message(call: &ToolCall, result: Result<Reply>) -> Message {
    let call_id = call.id.clone();
    match result {
        Ok(reply) => {
            let text = if reply.text.trim().is_empty() { "(no output)".into() } else { reply.text };
            Message::Tool { call_id, text, images: reply.images, is_error: false }
        }
        Err(error) => Message::Tool { call_id, text: error.to_string(), images: Vec::new(), is_error: true },
    }
}

/// Adds a result for each call of the last answer that has none. Every provider wants one, even after a cancellation.
pub(crate) fn answer_open_calls(messages: &mut Vec<Message>) {
    let Some(last) = messages.iter().rposition(|message| !matches!(message, Message::Tool { .. })) else { return };
    let Some(Message::Assistant(answer)) = messages.get(last) else { return };

    let call_ids: Vec<String> = answer.calls.iter().map(|call| call.id.clone()).collect();
    for call_id in call_ids {
        let has_result = messages.iter().skip(last).any(|message| message.is_result_of(&call_id));
        if !has_result {
            messages.push(Message::Tool { call_id, text: CANCELLED.into(), images: Vec::new(), is_error: true });
        }
    }
}

/// Runs a call of the loop's own, and gives its data. If the tool is off or denied, that is null, and the run goes on.
pub(crate) async fn run_optional(session: &Session, call: Call) -> Value {
    match session.run(call.scripted()).await {
        Ok(reply) => reply.data,
        Err(_) => Value::Null,
    }
}
