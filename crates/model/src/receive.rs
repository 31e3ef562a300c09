//! Reading a successful response into an [`Answer`].

use std::time::Duration;

use serde_json::Value;
use tokio::sync::Notify;
use toolrack_api::net::Response;
use toolrack_api::{Result, error};

use crate::events::Events;
use crate::failure::Failure;
use crate::provider::AnswerReader;
use crate::{Answer, Ending, Listener, Model, ServerError};

/// A local model may read a long prompt for minutes before its first word.
pub(crate) const SILENCE_TIMEOUT: Duration = Duration::from_secs(600);
/// How long the end of the response is awaited after its last event. Some servers keep it open.
const END_TIMEOUT: Duration = Duration::from_millis(500);
const MAX_RESPONSE_BYTES: usize = 64 << 20;
/// The data of the event that ends a stream.
const DONE: &str = "[DONE]";

pub(crate) async fn receive(
    model: &Model,
    mut response: Response,
    listener: Listener<'_>,
    answer: &mut Answer,
) -> Result<(), Failure> {
    let last_event = Notify::new();
    let mut receiver = Receiver {
        reader: model.provider().reader(),
        listener,
        answer,
        body: Vec::new(),
        has_events: false,
        has_last_event: false,
        last_event: &last_event,
        server_error: None,
    };

    // Reading goes on past the last event, since only a response that was read to its end frees its connection.
    let kept_open = async {
        last_event.notified().await;
        tokio::time::sleep(END_TIMEOUT).await;
    };
    let received = tokio::select! {
        biased;
        received = receiver.read(&mut response) => received,
        () = kept_open => Ok(()),
    };
    receiver.outcome(received, model.section)
}

struct Receiver<'a> {
    reader: Box<dyn AnswerReader>,
    listener: Listener<'a>,
    answer: &'a mut Answer,
    /// The response so far, while it may be one document rather than events.
    body: Vec<u8>,
    has_events: bool,
    has_last_event: bool,
    /// Notified when `has_last_event` is set.
    last_event: &'a Notify,
    /// An error that came in place of an event.
    server_error: Option<ServerError>,
}

impl Receiver<'_> {
    /// A server that does not stream sends one JSON document. Only the body tells which it is, since servers label both
    /// with either content type.
    async fn read(&mut self, response: &mut Response) -> Result<()> {
        let mut events = Events::default();
        let take = |part: &[u8]| {
            if !self.has_events {
                self.body.extend_from_slice(part);
            }
            for data in events.feed(part) {
                self.take_event(&data);
            }
            Ok(())
        };
        let received = response.stream_while_alive(MAX_RESPONSE_BYTES, SILENCE_TIMEOUT, take).await;

        for data in events.finish() {
            self.take_event(&data);
        }
        if !self.has_events {
            let document = String::from_utf8_lossy(&self.body).into_owned();
            self.take_json(&document);
        }
        received.map(|_size| ())
    }

    fn take_event(&mut self, data: &str) {
        if self.has_last_event {
            return;
        }
        self.has_events = true;

        let is_done = data.trim() == DONE;
        if !is_done {
            self.take_json(data);
        } else if self.answer.ending == Ending::Open {
            self.answer.ending = Ending::Complete;
        }

        if is_done || self.reader.has_last_event() {
            self.has_last_event = true;
            self.last_event.notify_one();
        }
    }

    /// What is not JSON is passed over.
    fn take_json(&mut self, text: &str) {
        let Ok(json) = serde_json::from_str::<Value>(text) else { return };
        match ServerError::in_json(&json) {
            Some(reported) => self.server_error = Some(reported),
            None => self.reader.read(&json, self.answer, self.listener),
        }
    }

    /// Whether there is an answer. One that has ended counts even if the connection broke afterwards.
    fn outcome(self, received: Result<()>, section: &str) -> Result<(), Failure> {
        if let Some(reported) = &self.server_error {
            let message = &reported.message;
            if reported.says_too_long() && self.answer.message.text.is_empty() {
                let error = error!(TooLarge, "the conversation is too long for the model: {message}");
                return Err(Failure::Permanent(error));
            }
            let error = error!(Unavailable, "the model's server failed: {message}");
            return Err(Failure::Transient { error, retry_after: reported.wait });
        }
        if self.answer.ending == Ending::Aborted {
            return Err(Failure::transient(error!(Unavailable, "the model's server gave its answer up")));
        }
        if self.answer.ending != Ending::Open {
            return Ok(());
        }

        if let Err(cause) = received {
            let error = error!(Unavailable, "the model's server broke off: {}", cause.message);
            return Err(Failure::transient(error.with_source(cause)));
        }
        if self.has_events {
            let error = error!(Unavailable, "the model's server broke off before the end of its answer");
            return Err(Failure::transient(error));
        }
        let body = String::from_utf8_lossy(&self.body);
        let error = error!(Unavailable, "that is no model's answer; check {section}.base_url: {body:.200}");
        Err(Failure::Permanent(error))
    }
}
