//! `tools/call`: progress, cancellation, and approvals in both eras.
//!
//! The stateless era asks by ending the request, and the client repeats it with the reply. The call itself stays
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
use tokio::sync::{Semaphore, mpsc};
use tokio_util::sync::CancellationToken;
use toolrack_api::util::{lock, random_secret};
use toolrack_api::{Call, ErrorCode, Reply, Result, Session, envelope, error};

use crate::asking::{Form, Forms};

const MAX_WAITING: usize = 256;

/// The refusal of a call beyond the server's limit.
pub fn too_busy() -> toolrack_api::Error {
    error!(Unavailable, "too many calls are running; try again shortly, or raise http.max_concurrent_calls")
}

struct Running {
    name: String,
    /// Kept only if the call may have to be recognised again.
    arguments: Option<JsonObject>,
    result: Pin<Box<dyn Future<Output = Result<Reply>> + Send>>,
    reports: mpsc::Receiver<String>,
    questions: mpsc::UnboundedReceiver<Form>,
}

pub(crate) struct Calls {
    session: Arc<Session>,
    structured: bool,
    ask: bool,
    /// One for each call that may run at once.
    places: Option<Arc<Semaphore>>,
    /// Fires when the server stops.
    closed: CancellationToken,
    /// Marks the tokens that were made here.
    seal: RandomState,
    waiting: Mutex<HashMap<String, (Running, Form)>>,
}

impl Calls {
    pub fn new(
        session: Arc<Session>,
        structured: bool,
        ask: bool,
        places: Option<Arc<Semaphore>>,
        closed: CancellationToken,
    ) -> Self {
        Self { session, structured, ask, places, closed, seal: RandomState::new(), waiting: Mutex::default() }
    }

    pub async fn answer(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Ok(_place) = self.places.as_ref().map(|places| places.try_acquire()).transpose() else {
            return Ok(self.finish(Err(too_busy())));
        };
        let mut running = match &request.request_state {
            Some(token) if token.split_once('.').is_some_and(|(secret, _)| self.sealed(secret) != *token) => {
                return Err(ErrorData::invalid_params(
                    "denied: this requestState is not one that the server gave",
                    None,
                ));
            }
            None => self.start(request, &context),
            Some(token) => match self.resume(token, &request) {
                Some(running) => running,
                None => {
                    return Ok(self.finish(Err(error!(
                        Denied,
                        "this approval has expired, was used already, or belongs to another call"
                    ))));
                }
            },
        };
        let (token, mut count) = (context.meta.get_progress_token(), 0.0);
        let result = loop {
            tokio::select! {
                biased;
                () = context.ct.cancelled() => break Err(error!(Cancelled, "the call was cancelled")),
                Some(message) = running.reports.recv() => if let Some(token) = &token {
                    count += 1.0;
                    let mut progress = ProgressNotificationParam::new(token.clone(), count);
                    progress.message = Some(message);
                    let _ = context.peer.notify_progress(progress).await;
                },
                Some(question) = running.questions.recv() => match context.protocol_version() {
                    Some(version) if !version.has_initialize() => return self.suspend(running, question),
                    _ => _ = tokio::spawn(question.put_to(context.peer.clone(), self.closed.clone())),
                },
                result = &mut running.result => break result,
            }
        };
        match result {
            // An unknown name inside `call_tool` is that tool's error, for the model to read.
            Err(error)
                if error.code == ErrorCode::UnknownTool
                    && !self.session.rack().with_view(|view| view.is_built_in(&running.name)) =>
            {
                Err(ErrorData::invalid_params(error.to_string(), None))
            }
            result => Ok(self.finish(result)),
        }
    }

    fn start(&self, request: CallToolRequestParams, context: &RequestContext<RoleServer>) -> Running {
        let can_ask =
            context.client_capabilities().and_then(|client| client.elicitation).is_some_and(|can| can.supports_form());
        let (name, arguments) =
            (request.name.into_owned(), can_ask.then(|| request.arguments.clone().unwrap_or_default()));
        let ((reporter, reports), (asker, questions)) = (mpsc::channel(16), mpsc::unbounded_channel());
        let mut call = Call::new(&name, request.arguments.map_or(Value::Null, Value::Object));
        if can_ask || context.meta.get_progress_token().is_some() {
            // A report that does not fit is dropped: the result holds all that matters.
            call = call.on_progress(move |message| _ = reporter.try_send(message.into()));
        }
        if can_ask && self.ask {
            let forms = Forms(asker.clone());
            call = call.approver(move |approval| forms.clone().approve(approval));
        }
        if can_ask {
            call = call.asker(move |questions| Forms(asker.clone()).ask(questions));
        }
        let session = self.session.clone();
        Running { name, arguments, result: Box::pin(async move { session.run(call).await }), reports, questions }
    }

    /// The seal only tells a garbled token from a spent one. What cannot be guessed is the secret.
    fn sealed(&self, secret: &str) -> String {
        format!("{secret}.{:x}", self.seal.hash_one(secret))
    }

    fn suspend(&self, running: Running, question: Form) -> Result<CallToolResponse, ErrorData> {
        let secret = random_secret().map_err(|cause| ErrorData::internal_error(cause.message, None))?;
        let (token, request, mut waiting) = (self.sealed(&secret), question.request()?, lock(&self.waiting));
        waiting.retain(|_, (_, question)| !question.reply.is_closed());
        if waiting.len() >= MAX_WAITING {
            return Ok(
                self.finish(Err(error!(Denied, "{MAX_WAITING} approvals are waiting already; answer those first")))
            );
        }
        let key = question.key.clone();
        waiting.insert(token.clone(), (running, question));
        Ok(InputRequiredResult::new(Some([(key, InputRequest::Elicitation(request))].into()), Some(token)).into())
    }

    fn resume(&self, token: &str, request: &CallToolRequestParams) -> Option<Running> {
        let mut waiting = lock(&self.waiting);
        let arguments = Some(request.arguments.clone().unwrap_or_default());
        waiting.get(token).filter(|(running, _)| running.name == request.name && running.arguments == arguments)?;
        let (running, question) = waiting.remove(token)?;
        let reply =
            request.input_responses.as_ref().and_then(|replies| replies.get(&question.key)).unwrap_or(&Value::Null);
        question.settle(reply);
        Some(running)
    }

    fn finish(&self, mut result: Result<Reply>) -> CallToolResponse {
        let images = result.as_mut().map(|reply| std::mem::take(&mut reply.images)).unwrap_or_default();
        let images = images.into_iter().map(|image| ContentBlock::image(image.data, image.mime_type));
        let structured = self.structured.then(|| envelope(&result));
        let mut answer = match result {
            Ok(reply) => CallToolResult::success([ContentBlock::text(reply.text)].into_iter().chain(images).collect()),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.to_string())]),
        };
        answer.structured_content = structured;
        answer.into()
    }
}
