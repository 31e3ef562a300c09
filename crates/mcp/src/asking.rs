//! An approval or a model's questions as an MCP elicitation, and the client's reply as the answer.

use rmcp::model::{ElicitRequest, ErrorData, ServerRequest};
use rmcp::service::{PeerRequestOptions, RequestHandle};
use rmcp::{Peer, RoleServer};
use serde::Deserialize;
use serde_json::{Map, Value, json};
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
        let choices: Vec<&str> = approval.answers().into_iter().map(Answer::name).collect();
        let meaning = match (&approval.lasting, approval.offers_workspace) {
            (Some(_), true) => {
                "no, once, for this session, all that stays in the workspace, or always in this workspace"
            }
            (Some(_), false) => "no, once, for this session, or always in this workspace",
            (None, true) => "no, once, or all that stays in the workspace",
            (None, false) => "no, or once",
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
        let keys: Vec<FieldKeys> = (0..questions.len()).map(|at| FieldKeys::new(at, questions.len())).collect();
        let mut properties = Map::new();
        let mut lines = Vec::new();
        for (question, keys) in questions.iter().zip(&keys) {
            add_fields(question, keys, &mut properties);
            lines.push(question.question.clone());
            for option in &question.options {
                if let Some(description) = &option.description {
                    lines.push(format!("- {}: {description}", option.label));
                }
            }
        }
        let topic = questions.first().and_then(|first| first.header.as_deref()).unwrap_or("questions");
        let schema = json!({ "type": "object", "properties": properties });
        let filled = self.filled(topic, lines.join("\n"), schema).await.ok()?;

        let mut answers = Vec::new();
        for keys in &keys {
            answers.push([texts_in(&filled[&keys.answer]), texts_in(&filled[&keys.own_words])].concat());
        }
        // A form that comes back empty may never have been seen.
        if answers.iter().all(Vec::is_empty) {
            return None;
        }
        Some(answers)
    }
}

/// The names of one question's fields in a form.
struct FieldKeys {
    answer: String,
    own_words: String,
}

impl FieldKeys {
    fn new(position: usize, questions: usize) -> Self {
        let number = if questions == 1 { String::new() } else { (position + 1).to_string() };
        Self { answer: format!("answer{number}"), own_words: format!("other{number}") }
    }
}

fn add_fields(question: &Question, keys: &FieldKeys, properties: &mut Map<String, Value>) {
    let title = &question.question;
    let labels: Vec<&String> = question.options.iter().map(|option| &option.label).collect();
    if labels.is_empty() {
        properties.insert(keys.answer.clone(), json!({ "type": "string", "title": title }));
        return;
    }
    let choice = if question.multi_select {
        json!({ "type": "array", "title": title, "items": { "type": "string", "enum": labels } })
    } else {
        json!({ "type": "string", "title": title, "enum": labels })
    };
    properties.insert(keys.answer.clone(), choice);
    let own_words = json!({ "type": "string", "title": "Or in your own words", "description": title });
    properties.insert(keys.own_words.clone(), own_words);
}

/// What was typed or chosen in one field.
fn texts_in(field: &Value) -> Vec<String> {
    match field {
        Value::Array(chosen) => chosen.iter().flat_map(texts_in).collect(),
        Value::String(text) if !text.is_empty() => vec![text.clone()],
        _ => Vec::new(),
    }
}

/// A client's reply to a form.
#[derive(Deserialize)]
struct FormReply {
    action: String,
    #[serde(default)]
    content: Value,
}

impl Form {
    pub fn request(&self) -> Result<ElicitRequest, ErrorData> {
        let params = json!({ "mode": "form", "message": self.message, "requestedSchema": self.schema });
        serde_json::from_value(params)
            .map(ElicitRequest::new)
            .map_err(|cause| ErrorData::internal_error(cause.to_string(), None))
    }

    /// Takes the client's reply.
    pub fn answer_with(self, reply: &Value) {
        let filled = match FormReply::deserialize(reply) {
            Ok(reply) if reply.action == "accept" => Ok(reply.content),
            _ => Err(NoAnswer::ClientDeclined),
        };
        let _ = self.reply.send(filled);
    }

    fn fail(self, cause: NoAnswer) {
        let _ = self.reply.send(Err(cause));
    }

    /// Asks a client that began with `initialize`, by a request of the server's own.
    pub async fn put_to(mut self, peer: Peer<RoleServer>, closed: CancellationToken) {
        let Ok(request) = self.request() else { return };
        let sent = peer
            .send_cancellable_request(ServerRequest::ElicitRequest(request), PeerRequestOptions::no_options())
            .await;
        let Ok(mut handle): Result<RequestHandle<RoleServer>, _> = sent else { return };
        tokio::select! {
            reply = &mut handle.rx => match reply {
                Ok(Ok(reply)) => self.answer_with(&json!(reply)),
                Ok(Err(_)) if !closed.is_cancelled() => self.fail(NoAnswer::CannotAsk),
                _ => self.fail(NoAnswer::ServerStopped),
            },
            // The call has timed out or been cancelled, so the client should close its dialog.
            () = self.reply.closed() => drop(handle.cancel(None).await),
        }
    }
}
