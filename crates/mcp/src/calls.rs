//! `tools/call`: progress, cancellation, and approvals.
//!
//! The stateless protocol asks by ending the request, and the client repeats it with the reply. The call itself stays
//! here meanwhile, waiting in the gate, under a random token that works once. So an approval can only ever reach the
//! call that it was given for.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::pin::Pin;
use std::sync::{Arc, Mutex};

use rmcp::RoleServer;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ErrorData, InputRequest,
    InputRequiredResult, JsonObject, ProgressNotificationParam,
};
use rmcp::service::RequestContext;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use toolrack_api::util::{lock, random_secret};
use toolrack_api::{Call, ErrorCode, Reply, Result, Session, envelope, error};
use toolrack_engine::in_trace;

use crate::Slots;
use crate::asking::{Form, Forms};

const MAX_WAITING: usize = 256;

/// So that a person can tell this toolrack from others.
pub(crate) fn note_client(session: &Session, client: Option<&rmcp::model::Implementation>) {
    if let (Some(client), Ok(state)) = (client, toolrack_engine::SessionState::of(session)) {
        state.engine().set_client(|| client.name.clone());
    }
}

struct Running {
    name: String,
    /// Kept only if the call may have to be recognised again.
    arguments: Option<JsonObject>,
    result: Pin<Box<dyn Future<Output = Result<Reply>> + Send>>,
    reports: mpsc::Receiver<String>,
    forms: mpsc::UnboundedReceiver<Form>,
}

/// A call that waits for the client to send it again with a reply.
struct Suspended {
    running: Running,
    form: Form,
}

pub(crate) struct Calls {
    session: Arc<Session>,
    structured: bool,
    ask: bool,
    slots: Slots,
    /// Fires when the server stops.
    closed: CancellationToken,
    /// Marks the tokens that were made here.
    seal: RandomState,
    waiting: Mutex<HashMap<String, Suspended>>,
}

impl Calls {
    pub fn new(session: Arc<Session>, structured: bool, ask: bool, slots: Slots, closed: CancellationToken) -> Self {
        Self { session, structured, ask, slots, closed, seal: RandomState::new(), waiting: Mutex::default() }
    }

    pub async fn answer(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let _slot = match self.slots.take() {
            Ok(slot) => slot,
            Err(too_busy) => return Ok(self.finish(Err(too_busy))),
        };
        let mut running = match &request.request_state {
            None => self.start(request, &context),
            Some(token) if self.is_garbled(token) => {
                return Err(ErrorData::invalid_params(
                    "denied: this requestState is not one that the server gave",
                    None,
                ));
            }
            Some(token) => {
                let Some(running) = self.resume(token, &request) else {
                    let spent =
                        error!(Denied, "this approval has expired, was used already, or belongs to another call");
                    return Ok(self.finish(Err(spent)));
                };
                running
            }
        };

        let is_stateless = context.protocol_version().is_some_and(|version| !version.has_initialize());
        let mut reports = 0;
        let result = loop {
            tokio::select! {
                biased;
                () = context.ct.cancelled() => break Err(error!(Cancelled, "the call was cancelled")),
                Some(message) = running.reports.recv() => {
                    reports += 1;
                    report_progress(&context, reports, message).await;
                }
                Some(form) = running.forms.recv() => {
                    if is_stateless {
                        return self.suspend(running, form);
                    }
                    tokio::spawn(form.put_to(context.peer.clone(), self.closed.clone()));
                }
                result = &mut running.result => break result,
            }
        };
        match result {
            // An unknown name inside `call_tool` is that tool's error, for the model to read.
            Err(error)
                if error.code == ErrorCode::UnknownTool
                    && !self.session.with_view(|view| view.is_built_in(&running.name)) =>
            {
                Err(ErrorData::invalid_params(error.to_string(), None))
            }
            result => Ok(self.finish(result)),
        }
    }

    fn start(&self, request: CallToolRequestParams, context: &RequestContext<RoleServer>) -> Running {
        note_client(&self.session, context.client_info().as_ref());
        let elicitation = context.client_capabilities().and_then(|client| client.elicitation);
        let can_ask = elicitation.is_some_and(|elicitation| elicitation.supports_form());
        let name = request.name.into_owned();
        let arguments = can_ask.then(|| request.arguments.clone().unwrap_or_default());
        let (reporter, reports) = mpsc::channel(16);
        let (form_sender, forms) = mpsc::unbounded_channel();

        let mut call = Call::new(&name, request.arguments.map_or(Value::Null, Value::Object));
        if can_ask || context.meta.get_progress_token().is_some() {
            call = call.on_progress(move |message| {
                // A report that does not fit is dropped: the result holds all that matters.
                let _ = reporter.try_send(message.into());
            });
        }
        if can_ask && self.ask {
            let client = Forms(form_sender.clone());
            call = call.approver(move |approval| client.clone().approve(approval));
        }
        if can_ask {
            let client = Forms(form_sender);
            call = call.asker(move |questions| client.clone().ask(questions));
        }
        let session = self.session.clone();
        let call = in_trace(call, trace_parent(context));
        let result = Box::pin(async move { session.run(call).await });
        Running { name, arguments, result, reports, forms }
    }

    fn is_garbled(&self, token: &str) -> bool {
        token.split_once('.').is_some_and(|(secret, _)| self.sealed(secret) != token)
    }

    /// The seal only tells a garbled token from a spent one. What cannot be guessed is the secret.
    fn sealed(&self, secret: &str) -> String {
        format!("{secret}.{:x}", self.seal.hash_one(secret))
    }

    fn suspend(&self, running: Running, form: Form) -> Result<CallToolResponse, ErrorData> {
        let secret = random_secret().map_err(|cause| ErrorData::internal_error(cause.message, None))?;
        let token = self.sealed(&secret);
        let requests = [(form.key.clone(), InputRequest::Elicitation(form.request()?))];

        let mut waiting = lock(&self.waiting);
        waiting.retain(|_, suspended| !suspended.form.reply.is_closed());
        if waiting.len() >= MAX_WAITING {
            let too_many = error!(Denied, "{MAX_WAITING} approvals are waiting already; answer those first");
            return Ok(self.finish(Err(too_many)));
        }
        waiting.insert(token.clone(), Suspended { running, form });
        Ok(InputRequiredResult::new(Some(requests.into()), Some(token)).into())
    }

    /// The call that waits under `token`, if `request` repeats it exactly.
    fn resume(&self, token: &str, request: &CallToolRequestParams) -> Option<Running> {
        let mut waiting = lock(&self.waiting);
        let first = &waiting.get(token)?.running;
        if first.name != request.name || first.arguments != Some(request.arguments.clone().unwrap_or_default()) {
            return None;
        }
        let Suspended { running, form } = waiting.remove(token)?;
        let reply = request.input_responses.as_ref().and_then(|replies| replies.get(&form.key));
        form.answer_with(reply.unwrap_or(&Value::Null));
        Some(running)
    }

    fn finish(&self, mut result: Result<Reply>) -> CallToolResponse {
        // Pictures go as content blocks only, and not in the envelope too.
        let mut images = Vec::new();
        if let Ok(reply) = &mut result {
            images = std::mem::take(&mut reply.images);
        }
        let structured = self.structured.then(|| envelope(&result));
        let mut answer = match result {
            Ok(reply) => {
                let mut blocks = vec![ContentBlock::text(reply.text)];
                blocks.extend(images.into_iter().map(|image| ContentBlock::image(image.data, image.mime_type)));
                CallToolResult::success(blocks)
            }
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.to_string())]),
        };
        answer.structured_content = structured;
        answer.into()
    }
}

/// That of the message, or else of its HTTP request.
fn trace_parent(context: &RequestContext<RoleServer>) -> Option<String> {
    if let Some(parent) = context.meta.get("traceparent").and_then(Value::as_str) {
        return Some(parent.into());
    }
    #[cfg(feature = "http")]
    if let Some(request) = context.extensions.get::<http::request::Parts>() {
        return Some(request.headers.get("traceparent")?.to_str().ok()?.into());
    }
    None
}

/// Passes a tool's report on, if the client asked for progress.
async fn report_progress(context: &RequestContext<RoleServer>, number: u32, message: String) {
    let Some(token) = context.meta.get_progress_token() else { return };
    let mut progress = ProgressNotificationParam::new(token, number.into());
    progress.message = Some(message);
    let _ = context.peer.notify_progress(progress).await;
}
