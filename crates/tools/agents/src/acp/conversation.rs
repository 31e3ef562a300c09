//! Starting the agent's program, and holding one prompt's conversation with it.

use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    CancelNotification, ClientCapabilities, ContentBlock, FileSystemCapabilities, Implementation, InitializeRequest,
    NewSessionRequest, PromptRequest, SessionId, SessionNotification, SessionUpdate, StopReason,
};
use agent_client_protocol::{self as acp, ByteStreams, UntypedMessage};
use serde_json::json;
use tokio::io::AsyncReadExt;
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};
use toolrack_api::exec::{Command, Commands, Job, ProcessGroup};
use toolrack_api::util::lock;
use toolrack_api::{Error, Place, Result, Session, bail, clip, error};

use super::callbacks::Callbacks;
use super::settings::Profile;
use crate::task::Progress;

/// How long an agent gets to wind up after it is told to stop, and to say why after it has gone.
const GRACE_PERIOD: Duration = Duration::from_secs(1);
/// An answer of this length takes no further pieces.
const MAX_ANSWER_BYTES: usize = 512 << 10;
const MAX_PIECE_BYTES: usize = MAX_ANSWER_BYTES / 2;
/// How much of a tool call's title is shown as progress.
const MAX_TITLE_BYTES: usize = 200;
/// The library holds a whole line before it looks at it, so all that an agent sends is limited.
const MAX_RECEIVED_BYTES: u64 = 1 << 30;

/// An agent program that is ready to be started, and its task.
pub(crate) struct PreparedAgent {
    /// Its name in the settings.
    pub name: String,
    pub profile: Profile,
    pub prompt: String,
    pub cwd: Place,
    /// A variable that is not set makes the task fail, and not the call.
    pub command: Result<Command>,
}

/// One prompt to an agent program, from its start to its end.
pub(crate) struct Conversation {
    pub agent: PreparedAgent,
    /// The task's session, which makes the calls that the agent asks for.
    pub session: Session,
    pub commands: Commands,
    pub progress: Progress,
    pub timeout: Duration,
}

/// How a conversation ended.
pub(crate) struct Outcome {
    /// All that the agent wrote, even if it did not finish.
    pub answer: String,
    /// Why it did not finish.
    pub error: Option<Error>,
}

impl Outcome {
    /// For a conversation that never began.
    pub fn cancelled() -> Self {
        Self { answer: String::new(), error: Some(cancelled()) }
    }
}

fn cancelled() -> Error {
    error!(Cancelled, "it was cancelled")
}

impl Conversation {
    pub async fn run(self) -> Outcome {
        let answer = Arc::new(Mutex::new(String::new()));
        let result = self.run_program(answer.clone()).await;
        let answer = lock(&answer).trim().to_owned();
        Outcome { answer, error: result.err() }
    }

    /// The program ends when this returns.
    async fn run_program(&self, answer: Arc<Mutex<String>>) -> Result<()> {
        // Not the session's group, whose programs end at once when it is cancelled.
        let processes = ProcessGroup::default();
        let commands = self.commands.in_group(&processes);
        let (program, stdin, stdout) = commands.start_piped(self.agent.command.clone()?).await?;
        let transport = ByteStreams::new(stdin.compat_write(), stdout.take(MAX_RECEIVED_BYTES).compat());
        let callbacks = Callbacks::new(self.session.handle(), &self.agent)?;

        let program_exited = async {
            program.job().until(|status| status.exited).await;
            tokio::time::sleep(GRACE_PERIOD).await;
        };
        let ending = tokio::select! {
            ending = self.connect(transport, Arc::new(callbacks), answer) => ending,
            () = program_exited => Err(acp::Error::internal_error()),
        };
        match ending {
            Ok(reason) => self.check_stop_reason(reason),
            Err(cause) => Err(self.explain_failure(cause, program.job()).await),
        }
    }

    /// Sends the prompt, and handles the agent's own messages until it has answered.
    async fn connect(
        &self,
        transport: impl acp::ConnectTo<acp::Client> + 'static,
        callbacks: Arc<Callbacks>,
        answer: Arc<Mutex<String>>,
    ) -> acp::Result<StopReason> {
        let progress = self.progress.clone();
        acp::Client
            .v1()
            .on_receive_notification(
                async move |notification: SessionNotification, _| {
                    apply_update(notification.update, &mut lock(&answer), &progress);
                    Ok(())
                },
                acp::on_receive_notification!(),
            )
            .on_receive_request(
                async move |request: UntypedMessage, responder, connection: ConnectionTo<acp::Agent>| {
                    // A callback may wait long, for a person or a command, and must not hold up the others.
                    let callbacks = callbacks.clone();
                    connection.spawn(async move { responder.respond_with_result(callbacks.answer(request).await) })
                },
                acp::on_receive_request!(),
            )
            .connect_with(transport, async |connection| self.send_prompt(connection).await)
            .await
    }

    async fn send_prompt(&self, connection: ConnectionTo<acp::Agent>) -> acp::Result<StopReason> {
        let mut must_stop = pin!(self.cancelled_or_timed_out());
        let session_id = tokio::select! {
            opened = self.open_session(&connection) => opened?,
            () = &mut must_stop => return Ok(StopReason::Cancelled),
        };

        let prompt = self.session.redacted(&self.agent.prompt);
        let request = PromptRequest::new(session_id.clone(), vec![prompt.into()]);
        let mut response = pin!(connection.send_request(request).block_task());
        tokio::select! {
            response = &mut response => Ok(response?.stop_reason),
            () = must_stop => {
                connection.send_notification(CancelNotification::new(session_id))?;
                let _ = tokio::time::timeout(GRACE_PERIOD, response).await;
                Ok(StopReason::Cancelled)
            }
        }
    }

    async fn cancelled_or_timed_out(&self) {
        let ended = self.session.ended();
        let _ = tokio::time::timeout(self.timeout, ended.cancelled()).await;
    }

    async fn open_session(&self, connection: &ConnectionTo<acp::Agent>) -> acp::Result<SessionId> {
        let files = FileSystemCapabilities::new().read_text_file(true).write_text_file(true);
        let initialize = InitializeRequest::new(ProtocolVersion::V1)
            .client_capabilities(ClientCapabilities::new().fs(files).terminal(true))
            .client_info(Implementation::new("toolrack", env!("CARGO_PKG_VERSION")));
        connection.send_request(initialize).block_task().await?;

        let new_session = NewSessionRequest::new(self.agent.cwd.path());
        let response = connection.send_request(new_session).block_task().await?;
        Ok(response.session_id)
    }

    /// Fails unless the agent finished its answer.
    fn check_stop_reason(&self, reason: StopReason) -> Result<()> {
        match reason {
            StopReason::EndTurn => Ok(()),
            StopReason::Cancelled if self.session.ended().is_cancelled() => Err(cancelled()),
            StopReason::Cancelled => bail!(Timeout, "it stopped, or reached its time limit of {:?}", self.timeout),
            _ => bail!(Failed, "it stopped short: {}", json!(reason)),
        }
    }

    /// If the program has died, its exit code and last output say more than the broken connection does.
    async fn explain_failure(&self, cause: acp::Error, program: &Job) -> Error {
        let name = &self.agent.name;
        if cause.code == acp::ErrorCode::AUTH_REQUIRED {
            return error!(Unavailable, "{name} wants a sign-in; run it once by hand");
        }

        let _ = tokio::time::timeout(GRACE_PERIOD, program.until(|status| status.exited)).await;
        let status = program.status();
        if let Some(failure) = status.failure {
            return failure;
        }
        match status.exit_code {
            None | Some(0) => error!(Failed, "{name} failed: {:.500}", cause.to_string()),
            Some(code) => error!(Failed, "{name} exited with {code}. {}", program.recent().trim()),
        }
    }
}

/// Adds the agent's words to `answer`, and shows its tool calls as progress.
fn apply_update(update: SessionUpdate, answer: &mut String, progress: &Progress) {
    match update {
        SessionUpdate::AgentMessageChunk(chunk) => {
            if let ContentBlock::Text(piece) = chunk.content
                && answer.len() < MAX_ANSWER_BYTES
            {
                answer.push_str(&clip(&piece.text, MAX_PIECE_BYTES));
            }
        }
        SessionUpdate::ToolCall(call) => {
            // The words before and after a call would otherwise run together.
            if !answer.is_empty() && !answer.ends_with('\n') {
                answer.push('\n');
            }
            progress.send(clip(&call.title, MAX_TITLE_BYTES).into());
        }
        _ => {}
    }
}
