//! An approval or a model's questions as an MCP elicitation, and the client's reply as the answer.

use rmcp::model::{ElicitRequest, ErrorData, ServerRequest};
use rmcp::service::{PeerRequestOptions, RequestHandle};
use rmcp::{Peer, RoleServer};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use toolrack_core::{Answer, Answers, Approval, Question};

/// A form that a call waits on.
pub(crate) struct Form {
    /// Its name in a stateless exchange.
    pub key: String,
    message: String,
    properties: Value,
    /// Gets what was filled in, if the form is accepted.
    pub reply: oneshot::Sender<Value>,
}

/// Where a call hands in its forms.
#[derive(Clone)]
pub(crate) struct Forms(pub mpsc::UnboundedSender<Form>);

impl Forms {
    async fn filled(&self, key: &str, message: String, properties: Value) -> Option<Value> {
        let (reply, replied) = oneshot::channel();
        self.0.send(Form { key: key.into(), message, properties, reply }).ok()?;
        replied.await.ok()
    }

    /// Accepting with nothing chosen means once, so a client that shows only two buttons works too.
    pub async fn approve(self, approval: Approval) -> Answer {
        let choice = json!({
            "type": "string",
            "title": "Allow",
            "description": "once, for this session, always (saved in the settings), or no",
            "enum": Answer::NAMED.map(|(name, _)| name),
            "default": "once",
        });
        let properties = if approval.lasting.is_some() { json!({ "allow": choice }) } else { json!({}) };
        let chosen =
            self.filled("approval", approval.message(), properties).await.and_then(|filled| match &filled["allow"] {
                Value::Null => Some(Answer::Once),
                chosen => Answer::NAMED.iter().find(|(name, _)| chosen == name).map(|(_, answer)| *answer),
            });
        chosen.unwrap_or(Answer::No)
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
        let filled = self.filled(topic, lines.join("\n"), properties).await?;
        let answer = |at: usize| {
            let given = ["answer", "other"].map(|name| &filled[key(name, at)]).into_iter();
            let texts = given
                .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))
                .filter_map(Value::as_str);
            texts.filter(|text| !text.is_empty()).map(Into::into).collect()
        };
        Some((0..questions.len()).map(answer).collect())
    }
}

impl Form {
    pub fn request(&self) -> Result<ElicitRequest, ErrorData> {
        let schema = json!({ "type": "object", "properties": self.properties });
        let params = json!({ "mode": "form", "message": self.message, "requestedSchema": schema });
        serde_json::from_value(params)
            .map(ElicitRequest::new)
            .map_err(|cause| ErrorData::internal_error(cause.to_string(), None))
    }

    /// Anything but a clear yes is a no.
    pub fn settle(self, reply: &Value) {
        if reply["action"] == "accept" {
            let _ = self.reply.send(reply["content"].clone());
        }
    }

    /// Asks a client of the era with `initialize`, by a request of the server's own.
    pub async fn put_to(mut self, peer: Peer<RoleServer>) {
        let Ok(request) = self.request() else { return };
        let sent = peer
            .send_cancellable_request(ServerRequest::ElicitRequest(request), PeerRequestOptions::no_options())
            .await;
        let Ok(mut handle): Result<RequestHandle<RoleServer>, _> = sent else { return };
        tokio::select! {
            reply = &mut handle.rx => self.settle(&reply.ok().and_then(Result::ok).map(|reply| json!(reply)).unwrap_or_default()),
            // The call has timed out or been cancelled, so the client should close its dialog.
            () = self.reply.closed() => drop(handle.cancel(None).await),
        }
    }
}
