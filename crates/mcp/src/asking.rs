//! An approval or a model's questions as an MCP elicitation, and the client's reply as the answer.

use rmcp::model::{ElicitRequest, ErrorData, ServerRequest};
use rmcp::service::{PeerRequestOptions, RequestHandle};
use rmcp::{Peer, RoleServer};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use toolrack_api::{Answer, Answers, Approval, NoAnswer, Question};

/// A form that a call waits on.
pub(crate) struct Form {
    /// Its name in a stateless exchange.
    pub key: String,
    message: String,
    schema: Value,
    /// Gets what was filled in, or why nothing was.
    pub reply: oneshot::Sender<Result<Value, NoAnswer>>,
}

/// Where a call hands in its forms.
#[derive(Clone)]
pub(crate) struct Forms(pub mpsc::UnboundedSender<Form>);

impl Forms {
    async fn filled(&self, key: &str, message: String, schema: Value) -> Result<Value, NoAnswer> {
        let (reply, replied) = oneshot::channel();
        self.0.send(Form { key: key.into(), message, schema, reply }).map_err(|_| NoAnswer::CannotAsk)?;
        replied.await.unwrap_or(Err(NoAnswer::CannotAsk))
    }

    /// Some clients accept a form with no field by themselves, and others send a form's defaults unseen. So the one
    /// field is required and has no default.
    pub async fn approve(self, approval: Approval) -> Answer {
        let (choices, meaning) = match approval.lasting {
            Some(_) => {
                (json!(["no", "once", "session", "always"]), "no, once, for this session, or always in this workspace")
            }
            None => (json!(["no", "once"]), "no, or once"),
        };
        let schema = json!({
            "type": "object",
            "properties": { "allow": { "type": "string", "title": "Allow", "description": meaning, "enum": choices } },
            "required": ["allow"],
        });
        let filled = match self.filled("approval", approval.message(), schema).await {
            Ok(filled) => filled,
            Err(cause) => return Answer::Unanswered(cause),
        };
        match Answer::NAMED.iter().find(|(name, _)| filled["allow"] == *name) {
            Some((_, answer)) => *answer,
            None => Answer::Unanswered(NoAnswer::ClientDeclined),
        }
    }

    pub async fn ask(self, questions: Vec<Question>) -> Answers {
        let key = |name: &str, at: usize| if questions.len() == 1 { name.into() } else { format!("{name}{}", at + 1) };
        let (mut properties, mut lines) = (json!({}), Vec::new());
        for (at, Question { question, options, multi_select, .. }) in questions.iter().enumerate() {
            let labels: Vec<_> = options.iter().map(|option| &option.label).collect();
            properties[key("answer", at)] = match (labels.is_empty(), multi_select) {
                (true, _) => json!({ "type": "string", "title": question }),
                (_, true) => {
                    json!({ "type": "array", "title": question, "items": { "type": "string", "enum": labels } })
                }
                (_, false) => json!({ "type": "string", "title": question, "enum": labels }),
            };
            if !labels.is_empty() {
                properties[key("other", at)] =
                    json!({ "type": "string", "title": "Or in your own words", "description": question });
            }
            lines.push(question.clone());
            lines.extend(
                options
                    .iter()
                    .filter_map(|option| Some(format!("- {}: {}", option.label, option.description.as_ref()?))),
            );
        }
        let topic = questions.first().and_then(|first| first.header.as_deref()).unwrap_or("questions");
        let schema = json!({ "type": "object", "properties": properties });
        let filled = self.filled(topic, lines.join("\n"), schema).await.ok()?;
        let answer = |at: usize| {
            let given = ["answer", "other"].map(|name| &filled[key(name, at)]).into_iter();
            let texts = given
                .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))
                .filter_map(Value::as_str);
            texts.filter(|text| !text.is_empty()).map(Into::into).collect()
        };
        let answers: Vec<Vec<String>> = (0..questions.len()).map(answer).collect();
        // A form that comes back empty may never have been seen.
        answers.iter().any(|answer| !answer.is_empty()).then_some(answers)
    }
}

impl Form {
    pub fn request(&self) -> Result<ElicitRequest, ErrorData> {
        let params = json!({ "mode": "form", "message": self.message, "requestedSchema": self.schema });
        serde_json::from_value(params)
            .map(ElicitRequest::new)
            .map_err(|cause| ErrorData::internal_error(cause.to_string(), None))
    }

    /// Takes the client's reply.
    pub fn settle(self, reply: &Value) {
        let is_accepted = reply["action"] == "accept";
        let _ = self.reply.send(if is_accepted { Ok(reply["content"].clone()) } else { Err(NoAnswer::ClientDeclined) });
    }

    /// Asks a client of the era with `initialize`, by a request of the server's own.
    pub async fn put_to(mut self, peer: Peer<RoleServer>, closed: CancellationToken) {
        let Ok(request) = self.request() else { return };
        let sent = peer
            .send_cancellable_request(ServerRequest::ElicitRequest(request), PeerRequestOptions::no_options())
            .await;
        let Ok(mut handle): Result<RequestHandle<RoleServer>, _> = sent else { return };
        tokio::select! {
            reply = &mut handle.rx => match reply {
                Ok(Ok(reply)) => self.settle(&json!(reply)),
                Ok(Err(_)) if !closed.is_cancelled() => _ = self.reply.send(Err(NoAnswer::CannotAsk)),
                _ => _ = self.reply.send(Err(NoAnswer::ServerStopped)),
            },
            // The call has timed out or been cancelled, so the client should close its dialog.
            () = self.reply.closed() => drop(handle.cancel(None).await),
        }
    }
}
