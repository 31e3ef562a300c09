//! An approval as an MCP elicitation, and the client's reply as an answer.

use rmcp::model::{ElicitRequest, ErrorData, ServerRequest};
use rmcp::service::{PeerRequestOptions, RequestHandle};
use rmcp::{Peer, RoleServer};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use toolrack_core::{Answer, Approval};

const CHOICES: [(&str, Answer); 4] =
    [("once", Answer::Once), ("session", Answer::Session), ("always", Answer::Always), ("no", Answer::No)];

/// A call that waits in the gate.
pub(crate) struct Question {
    pub approval: Approval,
    pub answer: oneshot::Sender<Answer>,
}

impl Question {
    /// Accepting with nothing chosen means once, so a client that shows only two buttons works too.
    pub fn request(&self) -> Result<ElicitRequest, ErrorData> {
        let choice = json!({
            "type": "string",
            "title": "Allow",
            "description": "once, for this session, always (saved in the settings), or no",
            "enum": CHOICES.map(|(name, _)| name),
            "default": "once",
        });
        let properties = if self.approval.lasting.is_some() { json!({ "allow": choice }) } else { json!({}) };
        let schema = json!({ "type": "object", "properties": properties });
        let params = json!({ "mode": "form", "message": self.approval.message(), "requestedSchema": schema });
        serde_json::from_value(params)
            .map(ElicitRequest::new)
            .map_err(|cause| ErrorData::internal_error(cause.to_string(), None))
    }

    /// Anything but a clear yes is a no.
    pub fn settle(self, reply: &Value) {
        let chosen = match &reply["content"]["allow"] {
            Value::Null => Some(Answer::Once),
            chosen => CHOICES.iter().find(|(name, _)| chosen == name).map(|(_, answer)| *answer),
        };
        let _ = self.answer.send(chosen.filter(|_| reply["action"] == "accept").unwrap_or(Answer::No));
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
            () = self.answer.closed() => drop(handle.cancel(None).await),
        }
    }
}
