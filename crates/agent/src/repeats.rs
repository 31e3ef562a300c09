//! Noticing when a model makes the same calls again and again.

use toolrack_model::ToolCall;

use crate::Message;

/// Calling these again and again is how one waits.
const WAITING_TOOLS: [&str; 3] = ["job", "task_wait", "task_status"];
/// This many turns in a row with the same calls and the same results end a run.
const MAX_SAME_RESULTS: usize = 3;
/// This many with the same calls end it whatever their results.
const MAX_SAME_CALLS: usize = 8;
const WARNING: &str = "\n[this repeats your last call and its result; once more ends the run]";

/// A call in a form that ignores its id, its spacing and the order of its keys.
#[derive(PartialEq)]
struct NormalizedCall {
    name: String,
    arguments: String,
}

impl NormalizedCall {
    fn of(call: &ToolCall) -> Self {
        let arguments = match call.parsed_arguments() {
            Ok(mut arguments) => {
                arguments.sort_all_objects();
                arguments.to_string()
            }
            Err(_) => call.arguments.clone(),
        };
        Self { name: call.name.clone(), arguments }
    }
}

/// The last turn with calls, and how many in a row were like it.
#[derive(Default)]
pub(crate) struct Repeats {
    last_calls: Vec<NormalizedCall>,
    last_results: Vec<String>,
    turns_with_same_calls: usize,
    turns_with_same_results: usize,
}

impl Repeats {
    /// Takes note of a turn, and warns in its `results` if it repeats the last. True once it is time to stop.
    pub fn is_stuck(&mut self, calls: &[ToolCall], results: &mut [Message]) -> bool {
        let mut texts = Vec::new();
        let mut all_failed = true;
        for result in results.iter() {
            if let Message::Tool { text, is_error, .. } = result {
                texts.push(text.clone());
                all_failed &= *is_error;
            }
        }
        let is_waiting = !all_failed && calls.iter().all(|call| WAITING_TOOLS.contains(&call.name.as_str()));

        let calls: Vec<NormalizedCall> = calls.iter().map(NormalizedCall::of).collect();
        let has_same_calls = !is_waiting && calls == self.last_calls;
        let has_same_results = has_same_calls && texts == self.last_results;
        self.turns_with_same_calls = if has_same_calls { self.turns_with_same_calls + 1 } else { 1 };
        self.turns_with_same_results = if has_same_results { self.turns_with_same_results + 1 } else { 1 };
        self.last_calls = calls;
        self.last_results = texts;

        if self.turns_with_same_results == MAX_SAME_RESULTS - 1
            && let Some(Message::Tool { text, .. }) = results.last_mut()
        {
            text.push_str(WARNING);
        }
        self.turns_with_same_results >= MAX_SAME_RESULTS || self.turns_with_same_calls >= MAX_SAME_CALLS
    }
}
